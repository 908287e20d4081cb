cimport cython

from rstream._engine.handle cimport Handle
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Session
from rstream._engine.threads cimport Tenancy


@cython.final
cdef class Conversation:
    cdef Handle handle
    cdef Session session
    cdef Tenancy tenancy

    # Between these two, the session is this thread's alone. A second user gets an exception.
    cdef int enter(self) except -1
    cdef void leave(self) noexcept

    cdef object execute(self, Request request, shape)
    cdef int forget(self) except -1  # the watches, and any MULTI
