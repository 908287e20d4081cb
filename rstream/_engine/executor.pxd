from cpython.object cimport PyObject

from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command


cdef extern from "Python.h":
    """
    #ifdef Py_GIL_DISABLED
    enum { RS_SPARE_PLACES = 16 };
    typedef struct {
        PyObject *request;
        char rest_of_cache_line[56];
    } rs_spare;
    #else
    enum { RS_SPARE_PLACES = 1 };
    typedef struct {
        PyObject *request;
    } rs_spare;
    #endif
    """
    enum: SPARE_PLACES "RS_SPARE_PLACES"

    ctypedef struct Spare "rs_spare":
        PyObject *request  # owned, or NULL


cdef class Executor:
    cdef Spare[SPARE_PLACES] spares  # threads that run at once each keep to their own
    cdef bint is_on_disk
    cdef bint answers_at_once  # finish() always returns the result, so a method may act on it

    # Starts a command, with its name as the first argument (both words, for a subcommand). With
    # NULL the caller adds the name. A request that an exception leaves behind is simply dropped.
    cdef Request begin(self, const Command *command)

    # Ends it, and returns what the caller's method returns. `shape` is one of:
    #   PLAIN      the RESP2 reply: bytes, int, None and lists
    #   None       the same, but entries are (id, dict) tuples, a dangling one has an empty dict,
    #              maps are dicts with str keys, and a null array is []
    #   callable   is given the latter, and returns the result
    #   TokenShape makes the result from the reply's tokens (see render.pxd)
    # A store runs the command. A pipeline overrides this to queue it.
    cdef object finish(self, Request request, shape)

    cdef void recycle(self, Request request) noexcept
