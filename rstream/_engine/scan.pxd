cimport cython
from libc.stdint cimport uint64_t

from rstream._engine.columns cimport rs_condition, rs_scanner, rs_selection
from rstream._engine.core cimport rs_error, rs_slice, rs_status
from rstream._engine.executor cimport Executor
from rstream._engine.render cimport Renderer, TokenShape
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command


# A selection of entries, and what it takes to read them. For one thread at a time.
@cython.final
cdef class Scan:
    cdef rs_selection selection
    cdef rs_scanner *scanner
    cdef rs_error err

    # Selects the array of entries that is the renderer's next item.
    cdef int collect(self, Renderer renderer) except -1

    # Whether reading it is work enough to be worth letting go of the GIL.
    cdef bint is_heavy(self) noexcept

    # Raises the failure of a call that was given `scanner` and `err`.
    cdef int check(self, rs_status status) except -1


# What `where=` asks for.
@cython.final
cdef class Filter:
    cdef Request texts  # owns the names and values
    cdef rs_condition *conditions
    cdef size_t count


# The shape of an XRANGE or XREVRANGE whose entries are filtered before they are decoded.
cdef class RangeShape(TokenShape):
    cdef Filter filter  # or None
    cdef uint64_t most  # matches
    cdef uint64_t window  # the entries that the command was asked for, among which they are sought

    cdef object result(self, Scan scan, Renderer renderer)


# Runs XRANGE or XREVRANGE, where `count` counts the entries that match.
cdef object read_range(Executor executor, const Command *command, name, start, end, count, where,
                       RangeShape shape)

# The names in `fields=` as bytes, each once.
cdef list field_names(fields)
cdef bytes field_name(name, str label)


cdef inline rs_slice slice_of(bytes text) noexcept:
    return rs_slice(<const unsigned char *><const char *>text, len(text))
