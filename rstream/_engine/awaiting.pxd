cimport cython
from libc.stdint cimport int64_t

from rstream._engine.conversation cimport Conversation
from rstream._engine.driver cimport Driver, Operation
from rstream._engine.handle cimport Handle


# An operation that a coroutine waits for.
cdef class Awaited(Operation):
    cdef object owner, shape  # either may own memory that the job points to
    cdef Conversation conversation  # entered until it is over; or None
    cdef object future


# A store's coroutines on one loop.
@cython.final
cdef class Scheduler:
    cdef Driver driver
    cdef int64_t turn_ends  # steady microseconds; 0 if the loop has run since the last call
    cdef set withdrawals  # a future for each cancelled operation that is not over

    # Whether the caller has had the loop for so long that it should `await give_way()` first.
    cdef bint should_give_way(self) except -1

    # True if the operation is over. If not, `await wait(operation)`.
    cdef bint start(self, Awaited operation) except -1


# A store's schedulers.
@cython.final
cdef class Schedulers:
    cdef Handle handle
    cdef Scheduler latest  # a shortcut, only where the GIL guards it
    cdef dict by_loop

    cdef Scheduler current(self)  # the running loop's
