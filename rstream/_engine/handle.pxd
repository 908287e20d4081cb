cimport cython
from libc.stdint cimport int64_t

from rstream._engine.core cimport rs_error, rs_status
from rstream._engine.db cimport rs_db, rs_job, rs_position
from rstream._engine.render cimport Renderer
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Call, Command, Session


# A job that runs one command.
ctypedef struct Task:
    rs_job job
    const Command *command
    Call call
    size_t reply_start


@cython.final
cdef class Handle:
    cdef rs_db *db
    cdef bint decode, is_on_disk

    # Runs a job to its end, and returns its status. It raises only for a signal. The GIL is let go
    # if the job is `heavy` or has to wait. The result may not be shown before settle().
    cdef int perform(self, rs_job *job, rs_error *err, bint heavy) except -1

    # Waits for the sync that the store's mode asks for.
    cdef int settle(self, rs_position position, rs_error *err) except -1

    # Runs a task to its end, through any blocking, and returns its status likewise.
    cdef int complete(self, Task *task, bint heavy) except -1

    # Runs a request's command, and returns its result in a shape (see Executor.finish).
    cdef object execute(self, Request request, Session *session, shape)

    cdef Renderer render(self, Request request)  # ready at the start of its reply
    cdef object shaped(self, Renderer renderer, shape)  # the next item


cdef void prepare_call(Call *call, Request request, Session *session) noexcept

# Makes a task of the command that is already in `task.command` and `task.call`.
cdef void prepare_job(Task *task) noexcept nogil

# How a job that wrote to a call's reply has ended, given that writing may have run out of memory.
cdef rs_status reply_status(const Call *call, rs_status status) noexcept nogil

# For a call that has just blocked for the first time: in steady microseconds, or INT64_MAX.
cdef int64_t deadline_of(const Call *call) noexcept nogil
cdef rs_status time_out(Call *call) noexcept nogil  # answers it, once that has passed

# Waits and runs a task that has just blocked again, until it has a result or the steady clock
# reaches `*deadline`, which another thread may bring forward. Then it is still RS_BLOCKED.
cdef int block_until(Handle self, Task *task, const int64_t *deadline) except -1

cdef int log_notice(Handle self) except -1  # may wait for the handle's mutex


cdef inline bint is_heavy(Request request, const Session *session) noexcept:
    return request.is_heavy() or session != NULL and session.queue.size > 4096
