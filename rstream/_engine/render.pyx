"""A reply on its way out: tokens made into Python objects, after all locks are let go.

Nearly all the time of a read is spent here, making and later freeing objects. So a wide entry's
dict is a copy of the previous one's with the changed values replaced, and a value that keeps coming
up is one shared object. Each renderer belongs to one request, and so to one thread at a time.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.dict cimport PyDict_Copy, PyDict_SetItem
from cpython.list cimport PyList_GET_ITEM, PyList_New, PyList_SET_ITEM
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_GET_ITEM
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_ROOM, RS_OK, RS_TOKEN_ARRAY, RS_TOKEN_CLAIMED, RS_TOKEN_DANGLING, RS_TOKEN_ENTRIES,
    RS_TOKEN_ERROR, RS_TOKEN_ID, RS_TOKEN_INTEGER, RS_TOKEN_MAP, RS_TOKEN_NIL, RS_TOKEN_NIL_ARRAY,
    RS_TOKEN_STREAMS, RS_TOKEN_TEXTS, rs_calloc, rs_entry, rs_error, rs_format_id, rs_free, rs_id,
    rs_load32, rs_load64, rs_read_string, rs_read_varint, rs_reply, rs_reply_tokens, rs_run,
    rs_run_index, rs_slice, rs_slice_equal, rs_status, rs_texts, rs_token,
)
from rstream._engine.db cimport rs_reader_close, rs_reader_entry, rs_reader_rest
from rstream._engine.failures cimport raise_failure

from rstream._errors import response_error


cdef extern from "Python.h":
    """
    /* Before 3.12 the collector runs inside allocations, and would go over a long reply again and
     * again while it is being built. No Python code runs meanwhile that could see it is off. */
    #define pause_collector() (PY_VERSION_HEX < 0x030c0000 && PyGC_Disable())
    """
    bint pause_collector()
    int PyGC_Enable()
    bint PyUnicode_IS_COMPACT_ASCII(PyObject *text)
    void *PyUnicode_DATA(PyObject *text)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject *text)


cdef enum:
    LONGEST_KEPT = 512  # bytes of a value that may outlive its reply, in a template or shared
    LONGEST_KEPT_NAMES = 16 << 10
    FEW_FIELDS = 5  # which a new dict takes without growing, so that copying one gains nothing
    STRANGERS_BETWEEN_SEARCHES = 16
    HOPELESS = 32  # misses in a row, after which a field's values are only now and then looked up


@cython.final
cdef class Layout:
    """One set of field names, and the fields of the last entry that had them."""

    def __dealloc__(self):
        rs_free(self.values)
        rs_free(self.misses)


cdef class TokenShape:
    cdef object make(self, Renderer renderer):
        raise NotImplementedError


cdef Renderer new_renderer(bint decode):
    cdef Renderer renderer = Renderer.__new__(Renderer)
    renderer.decode = decode
    renderer.layouts = []
    return renderer


@cython.final
cdef class Renderer:
    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(SHARED_TEXTS if self.shared_texts else 0):
            Py_XDECREF(self.shared_texts[i])
        rs_free(self.shared_texts)
        rs_reader_close(&self.reader)

    cdef void start(self, const rs_reply *reply, rs_error *err) noexcept:
        self.next = rs_reply_tokens(reply)
        self.err = err

    cdef object item(self, bint plain):
        self.plain = plain
        return make_item(self)

    cdef list entries(self, rs_run run):
        cdef rs_token token
        token.kind = RS_TOKEN_ENTRIES
        token.run = run
        self.plain = False
        return fill_entries(self, &token, PyList_New(run.count), 0)

    cdef object id(self, rs_id id):
        return make_id(self, id)

    cdef object text(self, rs_slice text):
        return make_text(self, text)

    cdef object name(self):
        cdef rs_slice text = self.next.text
        self.next += 1
        if self.latest_name is not None and holds(self, <PyObject *>self.latest_name, text):
            return self.latest_name
        name = make_text(self, text)
        self.latest_name = name if text.size <= LONGEST_KEPT else None
        return name


cdef object make_item(Renderer self):
    cdef const rs_token *token = self.next
    self.next += 1
    if token.kind == RS_TOKEN_ID:
        return make_id(self, token.id)
    if token.kind == RS_TOKEN_INTEGER:
        return token.number
    if token.kind == RS_TOKEN_ARRAY:
        return make_list(self, token.number)
    if token.kind == RS_TOKEN_STREAMS:
        return make_pairs(self, token.number)
    if token.kind == RS_TOKEN_MAP:
        return make_list(self, 2 * token.number) if self.plain else make_map(self, token.number)
    if token.kind == RS_TOKEN_NIL:
        return None
    if token.kind == RS_TOKEN_NIL_ARRAY:
        return None if self.plain else []
    if token.kind == RS_TOKEN_DANGLING:
        return [make_id(self, token.id), None] if self.plain else (make_id(self, token.id), {})
    if token.kind == RS_TOKEN_ENTRIES or token.kind == RS_TOKEN_CLAIMED:
        return fill_entries(self, token, PyList_New(1), 0)[0]
    if token.kind == RS_TOKEN_ERROR:
        return response_error(
            PyUnicode_DecodeUTF8(<const char *>token.text.data, token.text.size, "replace"))
    return make_text(self, token.text)


cdef inline object make_text(Renderer self, rs_slice text):
    if self.decode:
        return PyUnicode_DecodeUTF8(<const char *>text.data, text.size, NULL)
    return PyBytes_FromStringAndSize(<const char *>text.data, text.size)


cdef inline object make_id(Renderer self, rs_id id):
    cdef uint8_t[RS_ID_ROOM] room
    cdef uint8_t *text = room
    return make_text(self, rs_slice(text, rs_format_id(text, id) - text))


cdef list make_list(Renderer self, int64_t count):
    cdef list items = PyList_New(count)
    cdef int64_t filled = 0
    cdef const rs_token *token
    while filled < count:
        token = self.next
        if token.kind == RS_TOKEN_ENTRIES or token.kind == RS_TOKEN_CLAIMED:
            self.next += 1
            fill_entries(self, token, items, filled)
            filled += token.run.count
        elif token.kind == RS_TOKEN_TEXTS:
            self.next += 1
            fill_texts(self, token.texts, items, filled)
            filled += token.texts.count
        else:
            fill(items, filled, make_item(self))
            filled += 1
    return items


cdef int fill_texts(Renderer self, rs_texts texts, list items, Py_ssize_t start) except -1:
    cdef Py_ssize_t i
    for i in range(texts.count):
        fill(items, start + i, make_text(self, rs_read_string(&texts.packed)))
    return 0


cdef inline void fill(list items, Py_ssize_t index, item) noexcept:
    """Set a place in a list that is fresh from PyList_New()."""
    Py_INCREF(item)
    PyList_SET_ITEM(items, index, item)


cdef list make_pairs(Renderer self, int64_t count):
    cdef list pairs = PyList_New(count)
    cdef int64_t i
    for i in range(count):
        fill(pairs, i, make_list(self, 2))
    return pairs


cdef dict make_map(Renderer self, int64_t count):
    cdef dict mapping = {}
    cdef int64_t _
    for _ in range(count):
        key = map_key(self, self.next.text)
        self.next += 1
        mapping[key] = make_item(self)
    return mapping


cdef object map_key(Renderer self, rs_slice text):
    """Keys are the engine's own few words, so each is made and hashed only once."""
    if self.map_keys is None:
        self.map_keys = [""] * MAP_KEYS
    cdef size_t slot = sample_hash(text) % MAP_KEYS if text.size else 0
    if not holds_ascii(PyList_GET_ITEM(self.map_keys, slot), text):
        self.map_keys[slot] = PyUnicode_DecodeUTF8(<const char *>text.data, text.size, NULL)
    return <object>PyList_GET_ITEM(self.map_keys, slot)


# ---- Entries ----

cdef list fill_entries(Renderer self, const rs_token *token, list items, Py_ssize_t start):
    cdef bint paused = token.run.count > 16 and pause_collector()
    try:
        read_run(self, token, items, start)
    finally:
        rs_reader_rest(&self.reader)
        if paused:
            PyGC_Enable()
    return items


cdef int read_run(Renderer self, const rs_token *token, list items, Py_ssize_t start) except -1:
    cdef rs_entry entry
    cdef rs_status status
    cdef uint32_t nth
    cdef Layout layout = None
    cdef object item
    self.run += 1
    for nth in range(token.run.count):
        status = rs_reader_entry(&self.reader, token.run.block, rs_run_index(&token.run, nth),
                                 &entry, self.err)
        if status != RS_OK:
            raise_failure(status, self.err)
        if layout is None or layout.address != entry.names.data:
            layout = find_layout(self, entry.names)
        else:
            self.strangers = 0
        id = make_id(self, entry.id)
        if layout is None:
            item = make_stranger(self, id, &entry)
        elif self.plain:
            item = [id, make_flat_fields(self, layout, entry.values)]
        else:
            item = (id, make_fields(self, layout, entry.values))
        if token.kind == RS_TOKEN_CLAIMED:
            item += (token.idle, token.deliveries)
        fill(items, start + nth, item)
    return 0


cdef Layout find_layout(Renderer self, rs_slice names):
    """While names keep changing it mostly returns None, since a layout would be used only once."""
    cdef Py_ssize_t i, count = len(self.layouts)
    cdef PyObject *known
    self.strangers += 1
    if self.strangers > 2 * LAYOUTS and self.strangers % STRANGERS_BETWEEN_SEARCHES:
        return None
    for i in range(count):
        known = PyList_GET_ITEM(self.layouts, i)
        if ((<Layout>known).address == names.data and (<Layout>known).run == self.run
                or holds_bytes(<PyObject *>(<Layout>known).names, names)):
            (<Layout>known).address = names.data
            (<Layout>known).run = self.run
            self.strangers = 0
            return <Layout>known

    cdef Layout layout = make_layout(self, names)
    if names.size > LONGEST_KEPT_NAMES:
        pass
    elif count < LAYOUTS:
        self.layouts.append(layout)
    else:
        self.layout_turn += 1
        self.layouts[self.layout_turn % LAYOUTS] = layout
    return layout


cdef Layout make_layout(Renderer self, rs_slice names):
    cdef Layout layout = Layout.__new__(Layout)
    cdef const uint8_t *at = names.data
    cdef size_t fields = rs_read_varint(&at)
    layout.names = PyBytes_FromStringAndSize(<const char *>names.data, names.size)
    layout.address = names.data
    layout.run = self.run
    layout.keys = tuple([make_text(self, rs_read_string(&at)) for _ in range(fields)])
    return layout


cdef int start_template(Renderer self, Layout layout) except -1:
    cdef size_t fields = len(layout.keys)
    if self.shared_texts == NULL:
        self.shared_texts = <PyObject **>rs_calloc(SHARED_TEXTS, sizeof(PyObject *))
    layout.misses = <uint8_t *>rs_calloc(fields, 1)
    layout.values = <PyObject **>rs_calloc(fields, sizeof(PyObject *))
    if self.shared_texts == NULL or layout.misses == NULL or layout.values == NULL:
        raise MemoryError
    template = dict.fromkeys(layout.keys)
    if <size_t>len(template) == fields:
        layout.template = template
    return 0


cdef object make_stranger(Renderer self, id, const rs_entry *entry):
    cdef const uint8_t *at = entry.names.data
    cdef Py_ssize_t i, count = rs_read_varint(&at)
    fields = PyList_New(2 * count) if self.plain else {}
    for i in range(count):
        name = make_text(self, rs_read_string(&at))
        if self.plain:
            fill(<list>fields, 2 * i, name)
            fill(<list>fields, 2 * i + 1, make_text(self, entry.values[i]))
        else:
            PyDict_SetItem(fields, name, make_text(self, entry.values[i]))
    return [id, fields] if self.plain else (id, fields)


cdef list make_flat_fields(Renderer self, Layout layout, const rs_slice *values):
    cdef Py_ssize_t i, count = len(layout.keys)
    cdef list fields = PyList_New(2 * count)
    for i in range(count):
        fill(fields, 2 * i, <object>PyTuple_GET_ITEM(layout.keys, i))
        fill(fields, 2 * i + 1, make_text(self, values[i]))
    return fields


cdef inline dict make_fields(Renderer self, Layout layout, const rs_slice *values):
    cdef Py_ssize_t i, count = len(layout.keys)
    cdef bint any_long = False
    cdef dict fields
    if layout.template is None:
        # Names that are met only once are not worth a template.
        if layout.met and layout.misses == NULL:
            start_template(self, layout)
        layout.met = True
        fields = {}
        for i in range(count):
            PyDict_SetItem(fields, <object>PyTuple_GET_ITEM(layout.keys, i),
                           make_text(self, values[i]))
        return fields

    if count <= FEW_FIELDS:
        fields = {}
        for i in range(count):
            value = (make_text(self, values[i]) if values[i].size > LONGEST_KEPT
                     else share_text(self, values[i], &layout.misses[i]))
            PyDict_SetItem(fields, <object>PyTuple_GET_ITEM(layout.keys, i), value)
        return fields

    for i in range(count):
        if values[i].size > LONGEST_KEPT:
            any_long = True
        elif not holds(self, layout.values[i], values[i]):
            value = share_text(self, values[i], &layout.misses[i])
            PyDict_SetItem(layout.template, <object>PyTuple_GET_ITEM(layout.keys, i), value)
            layout.values[i] = <PyObject *>value
    fields = PyDict_Copy(layout.template)
    for i in range(count if any_long else 0):
        if values[i].size > LONGEST_KEPT:
            PyDict_SetItem(fields, <object>PyTuple_GET_ITEM(layout.keys, i),
                           make_text(self, values[i]))
    return fields


cdef inline bint holds_bytes(PyObject *known, rs_slice text) noexcept:
    return rs_slice_equal(text, rs_slice(<const uint8_t *>PyBytes_AS_STRING(<object>known),
                                         PyBytes_GET_SIZE(<object>known)))


cdef inline bint holds_ascii(PyObject *known, rs_slice text) noexcept:
    return PyUnicode_IS_COMPACT_ASCII(known) and rs_slice_equal(
        text, rs_slice(<const uint8_t *>PyUnicode_DATA(known), PyUnicode_GET_LENGTH(known)))


cdef inline bint holds(Renderer self, PyObject *known, rs_slice text) noexcept:
    """Whether an object that make_text() made, or NULL, is surely what it would make of `text`."""
    if known == NULL:
        return False
    return holds_ascii(known, text) if self.decode else holds_bytes(known, text)


cdef inline object share_text(Renderer self, rs_slice text, uint8_t *misses):
    misses[0] += 1  # wraps, which gives a hopeless field another chance
    if misses[0] > HOPELESS or text.size == 0:
        return make_text(self, text)
    cdef PyObject **slot = &self.shared_texts[sample_hash(text) % SHARED_TEXTS]
    if holds(self, slot[0], text):
        misses[0] = 0
        return <object>slot[0]
    made = make_text(self, text)
    Py_XDECREF(slot[0])
    Py_INCREF(made)
    slot[0] = <PyObject *>made
    return made


cdef inline size_t sample_hash(rs_slice text) noexcept:
    """Of the size and of bytes at both ends and in the middle. A collision only costs an object."""
    cdef const uint8_t *data = text.data
    cdef size_t size = text.size
    cdef uint64_t sample
    if size >= 8:
        sample = (rs_load64(data) + 3 * rs_load64(data + size // 2 - 4)
                  + 5 * rs_load64(data + size - 8))
        sample ^= sample >> 32
    elif size >= 4:
        sample = rs_load32(data) + (<uint64_t>rs_load32(data + size - 4) << 16)
    else:
        sample = data[0] | data[size // 2] << 8 | data[size - 1] << 16
    return (sample + size) * 0x9E3779B97F4A7C15ULL >> 44
