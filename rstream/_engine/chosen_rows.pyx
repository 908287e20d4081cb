"""The results of `xrange`, `xrevrange` and `xread` when they are given `fields=` or `where=`."""

cimport cython
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

from rstream._engine.columns cimport (
    rs_cells_texts, rs_field, rs_pick, rs_pick_list, rs_scanner_failure, rs_scanner_find,
    rs_scanner_ids, rs_scanner_open, rs_selection_at, rs_selection_size, rs_subset_at,
)
from rstream._engine.core cimport (
    RS_NODE_ENTRIES, RS_TOKEN_STREAMS, rs_id, rs_run, rs_slice, rs_slice_equal,
)
from rstream._engine.render cimport Renderer, TokenShape
from rstream._engine.scan cimport RangeShape, Scan, field_names, slice_of


@cython.final
cdef class RowsShape(RangeShape):
    cdef list names  # None for all

    cdef object result(self, Scan scan, Renderer renderer):
        return make_entries(scan, renderer, self.names)


@cython.final
cdef class StreamsShape(TokenShape):
    cdef list names

    cdef object make(self, Renderer renderer):
        if renderer.next.kind != RS_TOKEN_STREAMS:
            return renderer.item(False)
        cdef int64_t _, count = renderer.next.number
        cdef list streams = []
        cdef Scan scan
        renderer.next += 1
        for _ in range(count):
            stream = renderer.item(False)
            scan = Scan()
            scan.collect(renderer)
            streams.append([stream, make_entries(scan, renderer, self.names)])
        return streams


cdef RangeShape range_of_rows(fields):
    cdef RowsShape shape = RowsShape()
    shape.names = None if fields is None else field_names(fields)
    return shape


cdef TokenShape streams_of_rows(fields):
    cdef StreamsShape shape = StreamsShape()
    shape.names = field_names(fields)
    return shape


cdef list make_entries(Scan scan, Renderer renderer, list names):
    cdef list entries = [], of_node
    cdef const rs_pick *pick
    cdef size_t i
    for i in range(rs_selection_size(&scan.selection)):
        pick = rs_selection_at(&scan.selection, i)
        of_node = (whole_entries(renderer, pick) if names is None
                   else partial_entries(scan, renderer, pick, names))
        if scan.selection.reverse:
            of_node.reverse()
        entries += of_node
    return entries


cdef list whole_entries(Renderer renderer, const rs_pick *pick):
    cdef uint16_t[RS_NODE_ENTRIES] indexes
    cdef uint32_t end, start = 0
    cdef list entries = []
    rs_pick_list(pick, indexes)
    for end in range(1, pick.count + 1):
        if end == pick.count or indexes[end] != indexes[end - 1] + 1:
            entries += renderer.entries(rs_run(pick.block, indexes[start], end - start, False))
            start = end
    return entries


cdef list partial_entries(Scan scan, Renderer renderer, const rs_pick *pick, list names):
    cdef uint64_t[RS_NODE_ENTRIES] ms, seq
    cdef uint32_t _, row
    scan.check(rs_scanner_open(scan.scanner, pick, &scan.err))
    scan.check(rs_scanner_ids(scan.scanner, ms, seq, &scan.err))
    cdef list dicts = [{} for _ in range(pick.count)]
    for name in names:
        fill_field(scan, renderer, slice_of(name), dicts)
    return [(renderer.id(rs_id(ms[row], seq[row])), dicts[row]) for row in range(pick.count)]


cdef int fill_field(Scan scan, Renderer renderer, rs_slice name, list dicts) except -1:
    cdef rs_slice[RS_NODE_ENTRIES] texts
    cdef rs_field field
    cdef uint32_t i
    scan.check(rs_scanner_find(scan.scanner, name, &field, &scan.err))
    if field.rows.count == 0:
        return 0
    if not rs_cells_texts(&field.values, texts):
        scan.check(rs_scanner_failure(scan.scanner, &scan.err))
    key = renderer.text(name)
    value = None
    for i in range(field.rows.count):
        if i == 0 or not rs_slice_equal(texts[i], texts[i - 1]):
            value = renderer.text(texts[i])
        (<dict>dicts[rs_subset_at(field.rows, i)])[key] = value
    return 0
