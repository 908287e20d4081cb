"""A command on its way in: Python values encoded into an argument vector.

Encoding may run Python code, so it is all done before any lock is taken. The arguments are then
copies, or immutable objects that the request keeps alive, so nothing can change them.
"""

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.exc cimport PyErr_Clear
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.stdint cimport int64_t, uint8_t

from rstream._engine.core cimport (
    RS_MAX_ENTRY_BYTES, RS_NUMBER_ROOM, rs_arena_alloc, rs_arena_free, rs_arena_reset,
    rs_buf_extend, rs_buf_free, rs_buf_reset, rs_copy, rs_format_double, rs_format_i64,
    rs_reply_free, rs_reply_reset, rs_slice,
)
from rstream._engine.loaded cimport loaded_module
from rstream._engine.rules.call cimport Command

from rstream._errors import DataError


cdef extern from "Python.h":
    Py_ssize_t PyDict_GET_SIZE(object mapping)
    char *PyBytes_AS_STRING(PyObject *value)
    Py_ssize_t PyBytes_GET_SIZE(PyObject *value)
    double PyFloat_AS_DOUBLE(PyObject *value)
    long long PyLong_AsLongLongAndOverflow(PyObject *value, int *overflow)
    bint PyBytes_CheckExact(PyObject *value)
    bint PyFloat_CheckExact(PyObject *value)
    bint PyLong_CheckExact(PyObject *value)
    bint PyUnicode_CheckExact(PyObject *value)
    bint PyUnicode_IS_COMPACT_ASCII(PyObject *text)
    PyObject *PyUnicode_AsUTF8String(PyObject *text)
    void *PyUnicode_DATA(PyObject *text)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject *text)


cdef enum:
    LARGEST_COPIED = 32 << 10

cdef enum:  # what to add of a dict, and how
    KEYS = 1
    VALUES = 2
    BORROWED = 4


@cython.final
cdef class Request:
    def __dealloc__(self):
        rs_reply_free(&self.reply)
        rs_buf_free(&self.arguments)
        rs_arena_free(&self.arena)

    cdef void reset(self) noexcept:
        rs_reply_reset(&self.reply)
        rs_buf_reset(&self.arguments)
        rs_arena_reset(&self.arena)
        if self.large is not None:
            self.large = None
            self.weight = 0

    cdef int keep(self, borrowed, size_t size) except -1:
        if self.large is None:
            self.large = []
        self.large.append(borrowed)
        self.weight += size
        return 0

    cdef int add_name(self, const Command *command) except -1:
        cdef const uint8_t *name = <const uint8_t *>command.name
        self.add_slice(rs_slice(name, command.word_size))
        return self.add_word(command.name + command.word_size + 1) if name[command.word_size] else 0

    cdef int add_request(self, Request other) except -1:
        cdef size_t i
        if other.large is not None:
            self.keep(other.large, other.weight)
        for i in range(other.argc()):
            if other.argv()[i].size > LARGEST_COPIED:
                self.add_slice(other.argv()[i])
            elif not add_copy(self, other.argv()[i].data, other.argv()[i].size):
                raise MemoryError
        return 0

    cdef int add(self, value) except -1:
        if add_simple(self, <PyObject *>value, False):
            return 0
        return add_frozen(self, freeze(value))

    cdef int add_integer(self, int64_t number) except -1:
        cdef uint8_t *text = <uint8_t *>rs_arena_alloc(&self.arena, RS_NUMBER_ROOM)
        if text == NULL:
            raise MemoryError
        return self.add_slice(rs_slice(text, rs_format_i64(text, number) - text))

    cdef int add_each(self, values) except -1:
        cdef tuple items = tuple(values)
        cdef Py_ssize_t i
        for i in range(len(items)):
            if not add_simple(self, PyTuple_GET_ITEM(items, i), False):
                add_frozen(self, freeze(items[i]))
        return 0

    cdef int add_pairs(self, mapping) except -1:
        if not add_simple_items(self, mapping, KEYS | VALUES):
            for key, value in items_of(mapping):
                self.add(key)
                self.add(value)
        return 0

    cdef int borrow_pairs(self, mapping) except -1:
        return add_simple_items(self, mapping, KEYS | VALUES | BORROWED)

    cdef int add_columns(self, mapping) except -1:
        cdef size_t start = self.arguments.size
        with cython.critical_section(mapping):
            if len(mapping) == 1 and add_simple_items(self, mapping, KEYS | VALUES):
                return 0
            if (add_simple_items(self, mapping, KEYS)
                    and add_simple_items(self, mapping, VALUES)):
                return 0
        self.arguments.size = start
        items = items_of(mapping)
        for key, _ in items:
            self.add(key)
        for _, value in items:
            self.add(value)
        return 0


# The next five return False if they have added nothing, as when memory has run out. Having no
# exception to raise keeps them small enough to be inlined.

cdef inline bint push(Request request, const uint8_t *data, size_t size) noexcept:
    cdef rs_slice *argument = <rs_slice *>rs_buf_extend(&request.arguments, sizeof(rs_slice))
    if argument != NULL:
        argument[0] = rs_slice(data, size)
    return argument != NULL


cdef inline bint add_copy(Request request, const void *data, size_t size) noexcept:
    cdef uint8_t *copy = NULL
    if size <= LARGEST_COPIED:
        copy = <uint8_t *>rs_arena_alloc(&request.arena, size)
    return copy != NULL and push(request, copy, rs_copy(copy, <const uint8_t *>data, size) - copy)


cdef inline bint add_bytes(Request request, const void *data, size_t size, bint borrow) noexcept:
    if borrow:
        return size <= LARGEST_COPIED and push(request, <const uint8_t *>data, size)
    return add_copy(request, data, size)


cdef bint add_beyond_ascii(Request request, PyObject *text) noexcept:
    if PyUnicode_GET_LENGTH(text) > LARGEST_COPIED:
        return False
    cdef PyObject *utf8 = PyUnicode_AsUTF8String(text)
    if utf8 == NULL:
        PyErr_Clear()  # encode() will meet it again
        return False
    cdef bint added = add_copy(request, PyBytes_AS_STRING(utf8), PyBytes_GET_SIZE(utf8))
    Py_XDECREF(utf8)
    return added


cdef inline bint add_simple(Request request, PyObject *value, bint borrow) noexcept:
    """Add a value if that takes no Python code."""
    if PyUnicode_CheckExact(value):
        if not PyUnicode_IS_COMPACT_ASCII(value):
            return add_beyond_ascii(request, value)
        return add_bytes(request, PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value), borrow)
    if PyBytes_CheckExact(value):
        return add_bytes(request, PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value), borrow)

    cdef uint8_t *text = <uint8_t *>rs_arena_alloc(&request.arena, RS_NUMBER_ROOM)
    cdef int overflow
    cdef int64_t number
    if text != NULL and PyLong_CheckExact(value):
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
        return not overflow and push(request, text, rs_format_i64(text, number) - text)
    if text != NULL and PyFloat_CheckExact(value):
        return push(request, text, rs_format_double(text, PyFloat_AS_DOUBLE(value)) - text)
    return False


cdef inline int add_simple_items(Request request, mapping, int what) except -1:
    """Add all of a plain dict of simple values and return True, or else add nothing."""
    cdef size_t start = request.arguments.size
    cdef Py_ssize_t left, position = 0
    cdef PyObject *key
    cdef PyObject *value
    if type(mapping) is not dict:
        return False
    with cython.critical_section(mapping):
        left = PyDict_GET_SIZE(mapping)
        while left and PyDict_Next(mapping, &position, &key, &value):
            left -= 1
            if (what & KEYS and not add_simple(request, key, what & BORROWED)
                    or what & VALUES and not add_simple(request, value, what & BORROWED)):
                request.arguments.size = start
                return False
    return True


cdef list items_of(mapping):
    """Encode a mapping's items, which may run code that changes it."""
    cdef list items = list(mapping.items())
    encoded = [(freeze(key), freeze(value)) for key, value in items]
    if len(mapping) != len(items):
        raise DataError("the dict changed size while it was being read")
    return encoded


cdef int add_frozen(Request request, value) except -1:
    cdef size_t size = len(value)
    cdef const void *data = (<void *>PyBytes_AS_STRING(<PyObject *>value) if type(value) is bytes
                             else PyUnicode_DATA(<PyObject *>value))
    if add_copy(request, data, size):
        return 0
    if size <= LARGEST_COPIED:
        raise MemoryError
    request.keep(value, size)
    return request.add_slice(rs_slice(<const uint8_t *>data, size))


cdef object freeze(value):
    """Return an object that cannot change and holds the value's bytes: bytes, or an ASCII str."""
    if type(value) is bytes or type(value) is str and PyUnicode_IS_COMPACT_ASCII(<PyObject *>value):
        return within_limit(value, len(value))
    return encode(value)


cdef bytes encode(value):
    if isinstance(value, str):
        return str.encode(within_limit(value, str.__len__(value)))
    if isinstance(value, (bytes, bytearray, memoryview)):
        # CPython counts the views of a view without a lock, and threads may share this one.
        view = value if type(value) is memoryview else memoryview(value)
        return within_limit(view, view.nbytes).tobytes()
    numpy = loaded_module("numpy")
    if numpy is not None and isinstance(value, (numpy.integer, numpy.floating)):
        # str() of a float32 is its own shortest form: 0.1, where float() gives 0.10000000149...
        if not isinstance(value, numpy.timedelta64):
            return repr(int(value) if isinstance(value, numpy.integer)
                        else float(str(value))).encode()
    elif isinstance(value, (int, float)) and not isinstance(value, bool):
        return repr(value).encode()
    elif numpy is not None and isinstance(value, numpy.void) and value.dtype.names == ("ms", "seq"):
        return f"{value['ms']}-{value['seq']}".encode()  # an item of an ID array
    raise DataError(f"Invalid input of type: '{type(value).__name__}'. "
                    "Convert to a bytes, string, int or float first.")


cdef within_limit(value, size_t size):
    if size > RS_MAX_ENTRY_BYTES:
        raise DataError(f"a value of {size} bytes is past the limit of "
                        f"{RS_MAX_ENTRY_BYTES >> 20} MiB")
    return value
