"""Loops over every value of a page of XRANGE's plain reply, [[ID, [name, value...]]...], which in
Python would take several times as long as reading it."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr

from rstream._engine.core cimport (
    RS_NUMBER_ROOM, rs_format_double, rs_parse_i64, rs_slice, rs_slice_equal,
)


cdef extern from "columns/real.h" nogil:
    bint rs_real_from_text(rs_slice text, double *out)


cdef extern from "columns/type.h" nogil:
    bint rs_is_utf8(rs_slice text)


def weight_of(entries):
    """Return the bytes of all names and values, and one more for each."""
    cdef size_t size = 0
    cdef list pairs
    for _, pairs in entries:
        for text in pairs:
            size += len(text) + 1
    return size


def columns_of(list entries not None, *, bint padded):
    """Return the values of each name, or None if an entry repeats a name.

    Names are in order of appearance. A `padded` column has None for each entry that lacks it.
    """
    cdef dict columns = {}
    cdef list pairs, column, names = [], their_columns = []  # of the entry before
    cdef Py_ssize_t row, at
    for row in range(len(entries)):
        pairs = entries[row][1]
        if not has_names(pairs, names):
            names, their_columns = pairs[::2], []
            if len(set(names)) < len(names):
                return None
            for name in names:
                if name not in columns:
                    columns[name] = [None] * len(entries) if padded else []
                their_columns.append(columns[name])
        for at in range(len(their_columns)):
            column = their_columns[at]
            if padded:
                column[row] = pairs[2 * at + 1]
            else:
                column.append(pairs[2 * at + 1])
    return columns


def narrowed(entries, names):
    """Return the entries that have any of `names`, with those fields alone."""
    cdef list pairs, kept, result = []
    cdef Py_ssize_t at
    for id, pairs in entries:
        kept = []
        for at in range(0, len(pairs), 2):
            if pairs[at] in names:
                kept.append(pairs[at])
                kept.append(pairs[at + 1])
        if kept:
            result.append((id, kept))
    return result


cdef inline bint has_names(list pairs, list names) except -1:
    cdef Py_ssize_t at
    if len(pairs) != 2 * len(names):
        return False
    for at in range(len(names)):
        if not rs_slice_equal(as_slice(pairs[2 * at]), as_slice(names[at])):
            return False
    return True


# ---- What all the values of a column are ----

def are_text(list values not None):
    for value in values:
        if not rs_is_utf8(as_slice(value)):
            return False
    return True


def lack_nul(list values not None):
    cdef rs_slice text
    for value in values:
        text = as_slice(value)
        if memchr(text.data, 0, text.size):
            return False
    return True


def are_integers(list values not None):
    """Of 64 bits, and spelled as Python would."""
    cdef int64_t number
    for value in values:
        if not rs_parse_i64(as_slice(value), &number):
            return False
    return True


def are_floats(list values not None, *, bint zero_fraction):
    """Spelled as by `repr`, or without `zero_fraction` as that less a final ".0"."""
    cdef uint8_t[RS_NUMBER_ROOM] spelled
    cdef uint8_t *end
    cdef double number
    cdef rs_slice text
    for value in values:
        text = as_slice(value)
        if not rs_real_from_text(text, &number):
            return False
        end = rs_format_double(spelled, number)
        if not zero_fraction and end[-2] == c'.' and end[-1] == c'0':
            end -= 2
        if not rs_slice_equal(text, rs_slice(&spelled[0], end - &spelled[0])):
            return False
    return True


cdef inline rs_slice as_slice(bytes text) except *:
    return rs_slice(<const uint8_t *>text, len(text))
