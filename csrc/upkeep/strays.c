#include "upkeep/strays.h"

#include <stdlib.h>

static rs_status verify(rs_remains *remains, rs_stray *stray, rs_error *err) {
    RS_TRY(rs_remains_probe(remains, stray->segment, stray->bytes, err));
    if (rs_sealed_verify(stray->bytes, &stray->info, err) == RS_OK) return RS_OK;
    uint64_t offset = (uint64_t)(stray->bytes.data - stray->segment->map.data);
    return rs_damage(err, stray->segment->path, offset, err->text);
}

static rs_status list_segment(rs_remains *remains, rs_segment *segment, rs_slice labels,
                              rs_report *report, rs_buf *strays, rs_error *err) {
    rs_parser in = rs_parse(labels), nodes = rs_parse(segment->map);
    rs_get_bytes(&nodes, RS_HEADER_SIZE);
    while (rs_parser_left(&in)) {
        rs_stray stray = {.key = rs_get_string(&in), .segment = segment};
        while ((stray.bytes = rs_get_bytes(&nodes, rs_get_varint(&in))).size) {
            rs_status status = verify(remains, &stray, err);
            if (status == RS_OK) rs_put_bytes(strays, &stray, sizeof stray);
            RS_TRY(rs_report_damage(report, status, err));
        }
    }
    return RS_OK;
}

static int compare_strays(const void *left, const void *right) {
    const rs_stray *a = left, *b = right;
    int order = rs_slice_compare(a->key, b->key);
    if (order) return order;
    return rs_id_less(b->info.first, a->info.first) - rs_id_less(a->info.first, b->info.first);
}

rs_status rs_strays_find(rs_remains *remains, rs_report *report, rs_buf *strays, rs_error *err) {
    const rs_found_segment *found = (const rs_found_segment *)remains->found.data;
    RS_EACH (rs_segment *, segment, &remains->segments)
        RS_TRY(
            list_segment(remains, *segment, rs_buf_slice(&found++->labels), report, strays, err));
    if (strays->failed) return rs_no_memory(err);
    if (!strays->size) return RS_OK;

    rs_stray *all = (rs_stray *)strays->data, *last = all;
    size_t count = RS_COUNT(strays, rs_stray);
    qsort(all, count, sizeof *all, compare_strays);
    for (const rs_stray *next = all + 1; next < all + count; next++) {
        if (!rs_slice_equal(last->key, next->key) || rs_id_less(last->info.last, next->info.first))
            *++last = *next;
        else if (next->segment->number > last->segment->number)
            *last = *next;
    }
    strays->size = (size_t)(last + 1 - all) * sizeof *all;
    return RS_OK;
}
