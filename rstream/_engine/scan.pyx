"""Reads that choose among entries and fields: what their rows and their columns have in common.

Such a read is an ordinary command. Its reply only names runs of entries in blocks that it keeps
alive, so all filtering and decoding happens in its shape, after the locks are let go.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from rstream._engine.columns cimport (
    rs_condition, rs_condition_prepare, rs_filter, rs_scanner_free, rs_scanner_new,
    rs_selection_add, rs_selection_add_gone, rs_selection_free, rs_selection_size,
)
from rstream._engine.core cimport (
    RS_BUSY, RS_OK, RS_TOKEN_DANGLING, rs_calloc, rs_free, rs_status, rs_token,
)
from rstream._engine.executor cimport Executor
from rstream._engine.failures cimport raise_failure
from rstream._engine.parameters cimport add_bound, positive_int, refuse
from rstream._engine.render cimport Renderer, TokenShape
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command


cdef extern from "Python.h":
    int check_signals "PyErr_CheckSignals" ()  # leaves the exception for the caller to pass on


cdef enum:
    MOST_NODES_WITH_GIL = 4
    FIRST_WINDOW = 16 << 10
    WINDOW_GROWTH = 16

cdef object TOO_FEW = object()


cdef bint is_interrupted() noexcept with gil:
    return check_signals() < 0


@cython.final
cdef class Scan:
    def __cinit__(self):
        self.scanner = rs_scanner_new(is_interrupted)
        if self.scanner == NULL:
            raise MemoryError

    def __dealloc__(self):
        rs_scanner_free(self.scanner)
        rs_selection_free(&self.selection)

    cdef int collect(self, Renderer renderer) except -1:
        cdef uint64_t count = renderer.next.number
        cdef const rs_token *token
        renderer.next += 1
        while self.selection.entries < count:
            token = renderer.next
            renderer.next += 1
            if not (rs_selection_add_gone(&self.selection, token.id)
                    if token.kind == RS_TOKEN_DANGLING
                    else rs_selection_add(&self.selection, token.run)):
                raise MemoryError
        return 0

    cdef bint is_heavy(self) noexcept:
        return rs_selection_size(&self.selection) > MOST_NODES_WITH_GIL

    cdef int check(self, rs_status status) except -1:
        if status == RS_BUSY:
            return -1  # with the exception of a signal's handler
        return 0 if status == RS_OK else raise_failure(status, &self.err)


# ---- where= ----

@cython.final
cdef class Filter:
    def __cinit__(self, where):
        if not hasattr(where, "items"):
            refuse("where", "a dict from field to a value or a list of values", where)
        cdef list items = list(where.items())
        cdef rs_condition *condition
        cdef size_t i, at = 0
        self.texts = Request.__new__(Request)
        self.count = len(items)
        self.conditions = <rs_condition *>rs_calloc(self.count + 1, sizeof(rs_condition))
        if self.conditions == NULL:
            raise MemoryError
        for i, (name, wanted) in enumerate(items):
            self.texts.add(field_name(name, "a key of where"))
            add_wanted(self.texts, wanted, &self.conditions[i])
        for i in range(self.count):  # only now do the arguments stay where they are
            condition = &self.conditions[i]
            condition.name = self.texts.argv()[at]
            condition.values = self.texts.argv() + at + 1
            rs_condition_prepare(condition)
            at += 1 + condition.count

    def __dealloc__(self):
        rs_free(self.conditions)


cdef int add_wanted(Request texts, wanted, rs_condition *condition) except -1:
    if type(wanted) in (str, bytes, int, float):
        cells = [wanted]
    else:
        from rstream._engine.cells import cells_matching
        cells = cells_matching(wanted)
    for value in cells:
        if value is None:
            condition.or_absent = True
            continue
        texts.add(value)
        condition.count += 1
    return 0


cdef rs_status keep_matches(Scan scan, Filter filter, uint64_t most) noexcept nogil:
    return rs_filter(&scan.selection, filter.conditions, filter.count, most, scan.scanner,
                     &scan.err)


# ---- Ranges ----

cdef class RangeShape(TokenShape):
    cdef object make(self, Renderer renderer):
        cdef Scan scan = Scan()
        cdef rs_status status
        scan.collect(renderer)
        if self.filter is None:
            return self.result(scan, renderer)

        cdef bint range_goes_on = scan.selection.entries == self.window
        if scan.is_heavy():
            with nogil:
                status = keep_matches(scan, self.filter, self.most)
        else:
            status = keep_matches(scan, self.filter, self.most)
        scan.check(status)
        if range_goes_on and scan.selection.entries < self.most:
            return TOO_FEW
        return self.result(scan, renderer)

    cdef object result(self, Scan scan, Renderer renderer):
        raise NotImplementedError


cdef object read_range(Executor executor, const Command *command, name, start, end, count, where,
                       RangeShape shape):
    """A few matches are sought in a window at the start of the range, and then in wider ones.

    Each try starts afresh, so the result is still that of one moment. A queued command has only
    one try: it takes references to all the range's nodes, but reads no more of them.
    """
    cdef Request request
    if where is not None:
        shape.filter = Filter(where)
    shape.most = shape.window = INT64_MAX
    if count is not None:
        shape.most = positive_int(count, "count")
        if where is None:
            shape.window = shape.most
        elif executor.answers_at_once:
            shape.window = max(wider(shape.most), <uint64_t>FIRST_WINDOW)
    while True:
        request = executor.begin(command)
        request.add(name)
        add_bound(request, start)
        add_bound(request, end)
        request.add_word("COUNT")
        request.add_integer(<int64_t>shape.window)
        result = executor.finish(request, shape)
        if result is not TOO_FEW:
            return result
        shape.window = wider(shape.window)


cdef inline uint64_t wider(uint64_t window) noexcept:
    return window * WINDOW_GROWTH if window < <uint64_t>INT64_MAX // WINDOW_GROWTH else INT64_MAX


# ---- fields= ----

cdef list field_names(fields):
    if isinstance(fields, (str, bytes, bytearray, memoryview)) or not hasattr(fields, "__iter__"):
        refuse("fields", "a list of names", fields)
    return list(dict.fromkeys([field_name(name, "a name in fields") for name in fields]))


cdef bytes field_name(name, str label):
    """The surrogates stand for the bytes of a name that is not UTF-8, as in a batch's names."""
    if isinstance(name, str):
        return str.encode(name, "utf-8", "surrogateescape")
    if not isinstance(name, (bytes, bytearray, memoryview)):
        refuse(label, "str or bytes", name)
    return bytes(name if type(name) is memoryview else memoryview(name))
