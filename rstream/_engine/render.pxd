cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint64_t

from rstream._engine.core cimport rs_error, rs_id, rs_reply, rs_run, rs_slice, rs_token
from rstream._engine.db cimport rs_reader


cdef enum:
    LAYOUTS = 32
    SHARED_TEXTS = 2048
    MAP_KEYS = 64


@cython.final
cdef class Layout:
    cdef bytes names  # packed
    cdef const uint8_t *address  # at which they are in the run numbered `run`
    cdef uint64_t run
    cdef tuple keys
    cdef bint met
    cdef dict template  # None until the names are met again, and for good if one repeats
    cdef PyObject **values  # those in `template`, borrowed from it
    cdef uint8_t *misses  # by field: how often in a row its value was not among the shared texts


@cython.final
cdef class Renderer:
    cdef bint decode
    cdef rs_reader reader
    cdef list layouts
    cdef size_t layout_turn
    cdef size_t strangers  # entries in a row whose names were in no layout
    cdef uint64_t run
    cdef PyObject **shared_texts
    cdef list map_keys  # by their hash; None until there is a map
    cdef object latest_name

    # The reply that is being rendered.
    cdef const rs_token *next
    cdef bint plain
    cdef rs_error *err

    cdef void start(self, const rs_reply *reply, rs_error *err) noexcept

    # Makes the reply's next item: in the plain RESP2 form, or with the shapes of Executor.finish().
    cdef object item(self, bint plain)

    # For a TokenShape: the pieces of a reply, as item(False) makes them.
    cdef list entries(self, rs_run run)
    cdef object id(self, rs_id id)
    cdef object text(self, rs_slice text)
    cdef object name(self)  # the next item: a text that is often the same as the last


# A shape that works from a reply's tokens, where making Python objects of them would be a waste.
cdef class TokenShape:
    # Returns the result for the item at `renderer.next`, and moves that past the item. The tokens
    # last only until it returns. No lock is held, so it may let go of the GIL.
    cdef object make(self, Renderer renderer)


cdef Renderer new_renderer(bint decode)
