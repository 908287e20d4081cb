"""Entries of XRANGE's plain reply as lines of text.

These loops copy the texts that need no care, and leave each of the others to a function of the
caller's, which holds the format's rules.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.string cimport memchr

from rstream._engine.core cimport rs_buf, rs_buf_free, rs_put_bytes
from rstream._engine.json_text cimport skip_number


@cython.final
@cython.internal
cdef class Output:
    cdef rs_buf text

    def __dealloc__(self):
        rs_buf_free(&self.text)

    cdef inline int put(self, bytes text) except -1:
        rs_put_bytes(&self.text, <const char *>text, len(text))
        return 0

    cdef bytes take(self):
        if self.text.failed:
            raise MemoryError
        return PyBytes_FromStringAndSize(<const char *>self.text.data, self.text.size)


@cython.final
@cython.internal
cdef class ByteSet:
    cdef uint8_t[256] has

    def __cinit__(self, bytes members not None):
        cdef uint8_t byte
        for byte in members:
            self.has[byte] = True

    cdef inline bint has_all(self, bytes text) except -1:
        cdef uint8_t byte
        for byte in text:
            if not self.has[byte]:
                return False
        return True


@cython.final
cdef class PairLines:
    """Lines in which each value follows its name.

    `pattern` is the line of an entry with two fields, where `ID`, `NAME` and `VALUE` stand for the
    texts. It may lack `ID`. `spell` gives the `str` to write for a name or a value, which must be
    `quote + text + quote` for a text that is not empty and has only `plain` bytes.

    The values of the names in `bare_names`, and any value that is `bare_value`, go as they are.
    """

    cdef bytes opening, after_id, colon, comma, closing, quote, bare_value
    cdef ByteSet plain
    cdef object spell
    cdef frozenset bare_names

    def __cinit__(self, bytes pattern not None, spell, *, bytes plain not None,
                  bytes quote not None=b"", bare_names=(), bytes bare_value=None):
        head, first, second = pattern.split(b"NAME")
        self.opening, has_id, after_id = head.partition(b"ID")
        self.after_id = after_id if has_id else None
        self.colon, self.comma = first.split(b"VALUE")
        self.closing = second.partition(b"VALUE")[2] + b"\n"
        self.spell, self.plain, self.quote = spell, ByteSet(plain), quote
        self.bare_names, self.bare_value = frozenset(bare_names), bare_value

    def write(self, entries):
        """Return a line for each entry, as UTF-8."""
        cdef Output output = Output()
        cdef list pairs
        cdef bytes value
        cdef Py_ssize_t at
        for id, pairs in entries:
            output.put(self.opening)
            if self.after_id is not None:
                output.put(id)
                output.put(self.after_id)
            for at in range(0, len(pairs), 2):
                name, value = pairs[at], pairs[at + 1]
                if at:
                    output.put(self.comma)
                self.put_text(output, name)
                output.put(self.colon)
                if name in self.bare_names or value == self.bare_value:
                    output.put(value)
                else:
                    self.put_text(output, value)
            output.put(self.closing)
        return output.take()

    cdef inline int put_text(self, Output output, bytes text) except -1:
        if not text or not self.plain.has_all(text):
            return output.put(self.spell(text).encode())
        output.put(self.quote)
        output.put(text)
        return output.put(self.quote)


@cython.final
cdef class CsvLines:
    """Rows of cells, in quotes if they have any of the `special` bytes. None is an empty cell.

    A cell that starts with one of the `suspect` bytes, and is no JSON number, goes through `guard`.
    """

    cdef bytes delimiter
    cdef ByteSet plain, suspect
    cdef object guard

    def __cinit__(self, bytes delimiter not None, guard, *, special, suspect):
        self.delimiter, self.guard, self.suspect = delimiter, guard, ByteSet(suspect)
        self.plain = ByteSet(bytes(range(256)).translate(None, special))

    def write(self, list columns not None):
        """Return a line for each row of these lists, which are all as long."""
        cdef Output output = Output()
        cdef list column
        cdef bytes cell
        cdef Py_ssize_t row, at
        for row in range(len(columns[0])):
            for at in range(len(columns)):
                column = columns[at]
                cell = column[row]
                if at:
                    output.put(self.delimiter)
                if cell:
                    self.put_cell(output, cell)
            output.put(b"\n")
        return output.take()

    cdef inline int put_cell(self, Output output, bytes cell) except -1:
        cdef const uint8_t *at = cell
        if self.suspect.has[at[0]] and skip_number(at) != at + len(cell):
            cell = self.guard(cell.decode()).encode()
        if self.plain.has_all(cell):
            return output.put(cell)
        output.put(b'"')
        output.put(cell.replace(b'"', b'""') if memchr(<char *>cell, c'"', len(cell)) else cell)
        return output.put(b'"')
