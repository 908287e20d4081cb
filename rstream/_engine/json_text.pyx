"""JSON as `rstream import` stores it, which no library's parser gives without a call per value.

A string is its text. Any other value is compact JSON, with its keys in order and its numbers
spelled as they were written. As in Python's `json`, NaN and the infinities are numbers.
"""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport strchr, strlen, strncmp

from rstream._engine.core cimport rs_buf, rs_buf_free, rs_put_bytes, rs_slice, rs_slice_equal

cdef enum:
    DEEPEST = 500  # arrays and objects, one inside another
    KEPT_NAMES = 1024
    MOST_KEYS_COMPARED = 16  # each with each; more go through a set
    LONGEST_INTEGER = 19  # digits

cdef const char *ESCAPE_LETTERS = '"\\bfnrt/'
cdef const char *ESCAPED = '"\\\b\f\n\r\t/'
cdef const char *HEX_DIGITS = "0123456789abcdef"

ctypedef struct Span:
    size_t start, size


def read_objects(list lines not None, list objects not None):
    """Append a dict of texts for each line, or None for a blank one.

    A ValueError says what is wrong with the first line that has nothing appended.
    """
    cdef Parser parser = Parser()
    cdef const char *text
    cdef Py_ssize_t size
    for line in lines:
        text = PyUnicode_AsUTF8AndSize(line, &size)
        parser.start(text, size)
        objects.append(None if line.isspace() else parser.event())


def are_values(list texts not None):
    """Tell whether each of these UTF-8 `bytes` is what the reader makes of standard JSON other than
    a string. An integer of over 19 digits is not: it is a label, which readers would round."""
    cdef Parser parser = Parser()
    cdef bytes text
    for text in texts:
        parser.start(text, len(text))
        try:
            if not parser.is_value():
                return False
        except ValueError:
            return False
    return True


cdef const uint8_t *skip_number(const uint8_t *at) noexcept:
    cdef const uint8_t *start = at
    at += at[0] == c'-'
    if not is_digit(at[0]):
        return start
    at = at + 1 if at[0] == c'0' else skip_digits(at)
    if at[0] == c'.' and is_digit(at[1]):
        at = skip_digits(at + 1)
    if at[0] != c'e' and at[0] != c'E':
        return at
    start = at + 1 + (at[1] == c'+' or at[1] == c'-')
    return skip_digits(start) if is_digit(start[0]) else at


@cython.final
@cython.internal
cdef class Parser:
    """Reads text that has a NUL after its end, as `str` and `bytes` have. No token holds a NUL, so
    every loop stops there."""

    cdef const uint8_t *first
    cdef const uint8_t *at
    cdef const uint8_t *end
    cdef rs_buf out  # the value being read, where it differs from its spelling
    cdef rs_buf keys  # the Spans in `out` of the keys of the objects that are open
    cdef list names  # recent ones, by their hash
    cdef bint is_standard  # until it meets NaN or an infinity

    def __cinit__(self):
        self.names = [""] * KEPT_NAMES

    def __dealloc__(self):
        rs_buf_free(&self.out)
        rs_buf_free(&self.keys)

    cdef void start(self, const char *text, size_t size) noexcept:
        self.first = self.at = <const uint8_t *>text
        self.end = self.at + size

    cdef dict event(self):
        cdef dict event = {}
        cdef Py_ssize_t count = 0
        if self.takes(c'['):
            raise ValueError("expected a JSON object, not an array; if the file is one array, "
                             "convert it to JSON Lines, as `jq -c '.[]'` does")
        if not self.takes(c'{') or self.takes(c'}'):
            raise ValueError("expected a JSON object with at least one key; write one on each line")
        while not count or self.takes(c','):
            self.expect(c'"', "a key in double quotes")
            name = self.name(self.string())
            self.expect(c':', "':'")
            event[name] = as_str(self.string() if self.takes(c'"') else self.other_value())
            count += 1
            if len(event) < count:
                raise repeated(name)
        self.expect(c'}', "',' or '}'")
        self.skip_space()
        if self.at < self.end and not as_str(rs_slice(self.at, self.end - self.at)).isspace():
            self.fail("the end of the line")
        return event

    cdef bint is_value(self) except -1:
        cdef rs_slice text = rs_slice(self.at, self.end - self.at)
        cdef const uint8_t *digits = self.at + (self.at[0] == c'-')
        if self.end - digits > LONGEST_INTEGER and skip_digits(digits) == self.end:
            return False
        self.is_standard = True
        return self.at[0] != c'"' and rs_slice_equal(self.other_value(), text) and self.is_standard

    cdef str name(self, rs_slice text):
        cdef size_t i, slot = 0
        cdef Py_ssize_t size
        for i in range(text.size):
            slot = slot * 31 + text.data[i]
        slot %= KEPT_NAMES
        name = self.names[slot]
        cdef const char *kept = PyUnicode_AsUTF8AndSize(name, &size)
        if not rs_slice_equal(rs_slice(<const uint8_t *>kept, size), text):
            name = self.names[slot] = as_str(text)
        return name

    # ---- Values. A slice that is returned lasts until the next is asked for. ----

    cdef rs_slice string(self) except *:
        """After its opening quote."""
        cdef rs_slice run = self.plain_run()
        if self.at[0] == c'"':
            self.at += 1
            return run
        self.at = run.data
        self.out.size = 0
        self.copy_string(False)
        return self.written()

    cdef rs_slice other_value(self) except *:
        self.skip_space()
        if self.at[0] != c'[' and self.at[0] != c'{':
            return self.scalar()
        self.out.size = self.keys.size = 0
        self.copy_value(0)
        return self.written()

    cdef rs_slice scalar(self) except *:
        cdef const uint8_t *start = self.at
        self.at = skip_number(start)
        if self.at != start or self.takes_word("null"):
            pass
        elif self.takes_word("NaN") or self.takes_word("Infinity") or self.takes_word("-Infinity"):
            self.is_standard = False
        elif not (self.takes_word("true") or self.takes_word("false")):
            self.fail("a value")
        return rs_slice(start, self.at - start)

    cdef int copy_value(self, int depth) except -1:
        cdef rs_slice text
        if depth > DEEPEST:
            raise ValueError(f"the JSON is nested too deeply: the limit is {DEEPEST} levels")
        if self.copies(c'"'):
            self.copy_string(True)
        elif self.copies(c'['):
            self.copy_array(depth)
        elif self.copies(c'{'):
            self.copy_object(depth)
        else:
            text = self.scalar()
            rs_put_bytes(&self.out, text.data, text.size)
        return 0

    cdef int copy_array(self, int depth) except -1:
        if self.copies(c']'):
            return 0
        self.copy_value(depth + 1)
        while self.copies(c','):
            self.copy_value(depth + 1)
        return 0 if self.copies(c']') else self.fail("',' or ']'")

    cdef int copy_object(self, int depth) except -1:
        cdef size_t outer_keys = self.keys.size
        cdef Span key
        if self.copies(c'}'):
            return 0
        while True:
            if not self.copies(c'"'):
                self.fail("a key in double quotes")
            key.start = self.out.size
            self.copy_string(True)
            key.size = self.out.size - 1 - key.start
            rs_put_bytes(&self.keys, &key, sizeof(key))
            if not self.copies(c':'):
                self.fail("':'")
            self.copy_value(depth + 1)
            if not self.copies(c','):
                break
        if not self.copies(c'}'):
            self.fail("',' or '}'")
        return self.close_keys(outer_keys)

    cdef int close_keys(self, size_t outer_keys) except -1:
        cdef const uint8_t *text = self.written().data
        cdef const Span *keys = <const Span *>(self.keys.data + outer_keys)
        cdef size_t i, j, count = (self.keys.size - outer_keys) // sizeof(Span)
        cdef set seen = set() if count > MOST_KEYS_COMPARED else None
        cdef rs_slice key
        self.keys.size = outer_keys
        for i in range(count):
            key = rs_slice(text + keys[i].start, keys[i].size)
            if seen is not None:
                seen.add(key.data[:key.size])
                if <size_t>len(seen) == i:
                    raise repeated(as_str(key))
                continue
            for j in range(i):
                if rs_slice_equal(key, rs_slice(text + keys[j].start, keys[j].size)):
                    raise repeated(as_str(key))
        return 0

    # ---- Strings ----

    cdef inline rs_slice plain_run(self) noexcept:
        cdef const uint8_t *start = self.at
        cdef const uint8_t *at = start
        while not needs_escape(at[0]):
            at += 1
        self.at = at
        return rs_slice(start, at - start)

    cdef int copy_string(self, bint as_json) except -1:
        """As JSON it keeps its closing quote, and the escapes that it cannot do without."""
        cdef rs_slice run
        cdef uint32_t code
        while True:
            run = self.plain_run()
            rs_put_bytes(&self.out, run.data, run.size)
            if self.at[0] == c'"':
                rs_put_bytes(&self.out, self.at, as_json)
                self.at += 1
                return 0
            if self.at[0] != c'\\':
                self.fail("a closing quote, or an escape in place of a control character")
            code = self.escape()
            if as_json and needs_escape(code):
                put_escape(&self.out, code)
            else:
                put_utf8(&self.out, code)

    cdef int escape(self) except -1:
        cdef int code, low = 0
        cdef const char *letter = strchr(ESCAPE_LETTERS, self.at[1]) if self.at[1] else NULL
        if letter != NULL:
            self.at += 2
            return ESCAPED[letter - ESCAPE_LETTERS]
        code = self.code_unit()
        if not 0xD800 <= code <= 0xDFFF:
            return code
        if code < 0xDC00 and self.at[0] == c'\\' and self.at[1] == c'u':
            low = self.code_unit()
        if not 0xDC00 <= low <= 0xDFFF:
            raise ValueError("a \\u escape is half of a surrogate pair, which is not text")
        return 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00

    cdef int code_unit(self) except -1:
        cdef const char *digit
        cdef int i, code = 0
        if self.at[1] != c'u':
            self.fail("an escape such as \\n or \\\\")
        for i in range(2, 6):
            digit = strchr(HEX_DIGITS, self.at[i] | 0x20) if self.at[i] >= c'0' else NULL
            if digit == NULL:
                self.fail("four hexadecimal digits after \\u")
            code = code * 16 + (digit - HEX_DIGITS)
        self.at += 6
        return code

    # ---- Tokens ----

    cdef inline void skip_space(self) noexcept:
        while self.at[0] in b" \t\r\n":
            self.at += 1

    cdef inline bint takes(self, uint8_t symbol) noexcept:
        self.skip_space()
        cdef bint is_next = self.at[0] == symbol
        self.at += is_next
        return is_next

    cdef inline bint copies(self, uint8_t symbol) noexcept:
        if not self.takes(symbol):
            return False
        rs_put_bytes(&self.out, &symbol, 1)
        return True

    cdef inline bint takes_word(self, const char *word) noexcept:
        if strncmp(<const char *>self.at, word, strlen(word)) != 0:
            return False
        self.at += strlen(word)
        return True

    cdef inline int expect(self, uint8_t symbol, str description) except -1:
        return 0 if self.takes(symbol) else self.fail(description)

    cdef rs_slice written(self) except *:
        if self.out.failed or self.keys.failed:
            raise MemoryError
        return rs_slice(self.out.data, self.out.size)

    cdef int fail(self, str expected) except -1:
        before = as_str(rs_slice(self.first, self.at - self.first))
        column = len(before.rstrip() if self.at == self.end else before) + 1
        raise ValueError(f"bad JSON at column {column} (expected {expected}); "
                         "write one whole object on each line")


cdef repeated(str key):
    return ValueError(f"the key {key!r:.60} appears twice")


cdef inline str as_str(rs_slice text):
    return PyUnicode_DecodeUTF8(<const char *>text.data, text.size, NULL)


cdef inline bint is_digit(uint8_t byte) noexcept:
    return c'0' <= byte <= c'9'


cdef inline const uint8_t *skip_digits(const uint8_t *at) noexcept:
    while is_digit(at[0]):
        at += 1
    return at


cdef inline bint needs_escape(uint32_t code) noexcept:
    return code < 0x20 or code == c'"' or code == c'\\'


cdef void put_escape(rs_buf *out, uint8_t code) noexcept:
    cdef const char *escaped = strchr(ESCAPED, code) if code else NULL
    if escaped != NULL:
        rs_put_bytes(out, b"\\", 1)
        rs_put_bytes(out, &ESCAPE_LETTERS[escaped - ESCAPED], 1)
    else:
        rs_put_bytes(out, b"\\u00", 4)
        rs_put_bytes(out, &HEX_DIGITS[code >> 4], 1)
        rs_put_bytes(out, &HEX_DIGITS[code & 15], 1)


cdef void put_utf8(rs_buf *out, uint32_t code) noexcept:
    cdef uint8_t[4] encoded
    cdef int i, size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    for i in range(size - 1, 0, -1):
        encoded[i] = 0x80 | code & 0x3F
        code >>= 6
    encoded[0] = code if size == 1 else 0xFF00 >> size | code
    rs_put_bytes(out, encoded, size)
