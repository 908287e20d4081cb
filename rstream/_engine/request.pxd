cimport cython
from libc.stdint cimport int64_t

from rstream._engine.core cimport rs_arena, rs_buf, rs_error, rs_reply, rs_slice
from rstream._engine.rules.call cimport Call, Command


@cython.final
cdef class Request:
    cdef const Command *command  # NULL if the arguments are to be searched for it
    cdef rs_buf arguments  # of rs_slice
    cdef size_t large_bytes
    cdef list large  # arguments that are borrowed and not copied
    cdef rs_arena arena
    cdef rs_reply reply
    cdef rs_error err
    cdef Call call

    # Each appends to the argument vector. Values are encoded as redis-py does, or raise DataError.
    cdef int add(self, value) except -1
    cdef int add_each(self, values) except -1  # any iterable
    cdef int add_pairs(self, mapping) except -1  # a dict: key, value, key, value...
    cdef int add_columns(self, mapping) except -1  # a dict: all keys, then all values
    cdef int add_word(self, const char *constant) except -1
    cdef int add_integer(self, int64_t number) except -1

    cdef int add_slice(self, rs_slice text) except -1  # borrowed
    cdef void reset(self) noexcept
