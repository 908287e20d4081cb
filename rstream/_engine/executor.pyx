"""The base of everything that has redis-py's methods: it lends out a request and takes it back."""

cimport cython

from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command

PLAIN = object()


cdef class Executor:
    cdef Request begin(self, const Command *command):
        cdef Request request
        with cython.critical_section(self):
            request = self.spare
            self.spare = None
        if request is None:  # another thread has it, or a call further up this thread's stack
            request = Request.__new__(Request)
        request.command = command
        if command != NULL:
            request.add_name(command)
        return request

    cdef object finish(self, Request request, shape):
        raise TypeError("only rstream.open() makes a store")

    cdef void recycle(self, Request request) noexcept:
        request.reset()
        with cython.critical_section(self):
            self.spare = request
