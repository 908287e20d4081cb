"""The bytes by which an import recognises rows, the same however they are held or batched.

    row     field... then a length of all ones
    field   length, name, length, value             (a length is 4 bytes, little-endian)
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t
from libc.string cimport memset

from rstream._engine.core cimport rs_buf, rs_buf_free, rs_put_bytes


def spell_rows(list rows not None):
    """`rows` are dicts of `str` or `bytes`."""
    cdef rs_buf out
    memset(&out, 0, sizeof(out))
    cdef dict row
    try:
        for row in rows:
            for name, value in row.items():
                put_text(&out, name)
                put_text(&out, value)
            put_length(&out, UINT32_MAX)
        return as_bytes(&out)
    finally:
        rs_buf_free(&out)


def spell_columns(list names not None, list columns not None):
    """None is an absent field."""
    cdef rs_buf out
    memset(&out, 0, sizeof(out))
    cdef Py_ssize_t row, at
    try:
        for row in range(len(columns[0])):
            for at in range(len(columns)):
                value = columns[at][row]
                if value is not None:
                    put_text(&out, names[at])
                    put_text(&out, value)
            put_length(&out, UINT32_MAX)
        return as_bytes(&out)
    finally:
        rs_buf_free(&out)


cdef inline int put_text(rs_buf *out, text) except -1:
    cdef const char *data
    cdef Py_ssize_t size
    if isinstance(text, bytes):
        data, size = <bytes>text, len(<bytes>text)
    else:
        data = PyUnicode_AsUTF8AndSize(text, &size)
    put_length(out, size)
    rs_put_bytes(out, data, size)
    return 0


cdef inline void put_length(rs_buf *out, uint32_t length) noexcept:
    cdef uint8_t[4] encoded = [length, length >> 8, length >> 16, length >> 24]
    rs_put_bytes(out, encoded, sizeof(encoded))


cdef bytes as_bytes(const rs_buf *out):
    if out.failed:
        raise MemoryError
    return PyBytes_FromStringAndSize(<const char *>out.data, out.size)
