"""Finds the libraries whose types we recognise, but which are too slow to import just for that."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF


cdef extern from "Python.h":
    PyObject *PyImport_GetModule(object name) except? NULL


cpdef object loaded_module(str name):
    """Return a module if the program has imported it, and else None.

    A module is in `sys.modules` before it has its contents, so this waits for another thread that
    is still importing it.
    """
    cdef PyObject *found = PyImport_GetModule(name)
    if found == NULL:
        return None
    module = <object>found
    Py_DECREF(module)
    return module
