"""The base of everything that has redis-py's methods: it lends out a request and takes it back."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF, Py_INCREF, Py_XDECREF

from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command


cdef extern from *:
    """
    #ifdef Py_GIL_DISABLED
    #include <stdatomic.h>
    static inline PyObject *rs_swap_spare(rs_spare *spares, PyObject *request) {
        static _Atomic size_t threads;
        static _Thread_local size_t number;
        if (!number) number = ++threads;
        return atomic_exchange((PyObject *_Atomic *)&spares[number % RS_SPARE_PLACES].request,
                               request);
    }
    #else
    static inline PyObject *rs_swap_spare(rs_spare *spares, PyObject *request) {
        PyObject *previous = spares->request;
        spares->request = request;
        return previous;
    }
    #endif
    """
    # Puts a reference, or NULL, in the calling thread's place, and returns what was there.
    PyObject *swap_spare "rs_swap_spare" (Spare *spares, PyObject *request)


PLAIN = object()


cdef class Executor:
    def __dealloc__(self):
        cdef int i
        for i in range(<int>SPARE_PLACES):
            Py_XDECREF(self.spares[i].request)

    cdef Request begin(self, const Command *command):
        cdef Request request
        cdef PyObject *spare = swap_spare(self.spares, NULL)
        if spare == NULL:  # another thread has it, or a call further up this thread's stack
            request = Request.__new__(Request)
        else:
            request = <Request>spare
            Py_DECREF(request)
        request.command = command
        if command != NULL:
            request.add_name(command)
        return request

    cdef object finish(self, Request request, shape):
        raise TypeError("only rstream.open() makes a store")

    cdef void recycle(self, Request request) noexcept:
        request.reset()
        Py_INCREF(request)
        Py_XDECREF(swap_spare(self.spares, <PyObject *>request))
