#include "upkeep/gaps.h"

/* The row's one value, as a string. */
typedef struct __attribute__((packed)) {
    uint8_t size;
    rs_id first;
    uint64_t most;
} note;

rs_status rs_gap_add(rs_stream *stream, rs_id first, rs_id last, uint64_t most, rs_error *err) {
    static const uint8_t ONE_EMPTY_NAME[] = {1, 0};
    note value = {sizeof value - 1, first, most};
    rs_row row = {
        last, {ONE_EMPTY_NAME, sizeof ONE_EMPTY_NAME}, {(const uint8_t *)&value, sizeof value}};
    rs_block *block = rs_block_new_rows(rs_rows_needed(&(rs_rows){0}, &row));
    if (!block) return rs_no_memory(err);
    block->is_gap = true;
    rs_rows_append(&block->rows, &row);
    bool added = rs_log_append_node(&stream->log, block, &(rs_live){last, last, NULL, 0, 1, 1});
    rs_block_release(block);
    return added ? RS_OK : rs_no_memory(err);
}

void rs_gaps_close(rs_stream *stream, rs_report *report) {
    for (rs_node *node = stream->log.head; node;) {
        if (!node->block->is_gap) {
            node = node->next;
            continue;
        }
        rs_span span = {.key = stream->name.text};
        bool counted = true;
        for (rs_node *next; node && node->block->is_gap; node = next) {
            note value;
            memcpy(&value, rs_rows_get(&node->block->rows, 0).values.data, sizeof value);
            if (rs_id_is_zero(span.last)) span.first = value.first;
            span.last = node->live.last;
            span.most += value.most;
            counted &= value.most != 0;
            next = node->next;
            rs_log_remove_node(&stream->log, node);
        }
        if (!counted) span.most = 0;
        stream->max_deleted_id = rs_id_higher(stream->max_deleted_id, span.last);
        rs_report_span(report, &report->lost, span);
    }
}
