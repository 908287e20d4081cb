"""One client's MULTI and WATCH, guarded against being used by two threads at once."""

cimport cython

from rstream._engine.handle cimport Handle
from rstream._engine.request cimport Request
from rstream._engine.rules.session cimport session_free
from rstream._engine.threads cimport move_in, move_out


@cython.final
cdef class Conversation:
    def __cinit__(self, Handle handle not None):
        self.handle = handle

    def __dealloc__(self):
        session_free(&self.session)

    cdef int enter(self) except -1:
        if not move_in(&self.tenancy):
            raise RuntimeError("a client or pipeline serves one call at a time; make one for each "
                               "thread")
        return 0

    cdef void leave(self) noexcept:
        move_out(&self.tenancy)

    cdef object execute(self, Request request, shape):
        self.enter()
        try:
            return self.handle.execute(request, &self.session, shape)
        finally:
            self.leave()

    cdef int forget(self) except -1:
        self.enter()
        session_free(&self.session)
        self.leave()
        return 0
