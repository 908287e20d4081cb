/* rows.h: a row node, the form in which entries arrive. A slotted page:
 *
 *   | names | row | row | names | row | ... free ... | u32 offset of row 2 | row 1 | row 0 |
 *
 *   names   u32 offset of the previous names, then the packed names as a string
 *   row     varints: ms - base.ms, seq, offset of its names; then the packed values as a string
 *
 * Every row decodes on its own, so a search bisects. Bytes once written never change: a reader may
 * go on reading the rows that it knows of while a writer appends more. */
#ifndef RS_ROWS_H
#define RS_ROWS_H

#include "codec/entry.h"

typedef struct {
    uint8_t *data;
    uint64_t base_ms;
    uint32_t capacity; /* a multiple of 4 */
    /* The rest is the writer's. */
    uint32_t used, count, newest_names;
    uint32_t name_count; /* in all the sets that are stored */
} rs_rows;

/* Opening a sealed node takes time for each name, so one whose names keep changing ends early. */
static inline bool rs_rows_are_full(const rs_rows *rows, const rs_row *newest) {
    enum { MANY_NAMES = 512, FEWEST_ROWS = 128 };
    return rows->count == RS_NODE_ENTRIES ||
           (rows->used >= RS_NODE_BYTES && rows->used >= rs_node_bytes(rs_row_fields(newest))) ||
           (rows->name_count >= MANY_NAMES && rows->count >= FEWEST_ROWS);
}

/* The capacity with which `row` is sure to fit after the present rows. */
static inline size_t rs_rows_needed(const rs_rows *rows, const rs_row *row) {
    return rows->used + 4 * ((size_t)rows->count + 2) + 4 * RS_VARINT_MAX + row->names.size +
           row->values.size;
}

void rs_rows_append(rs_rows *rows, const rs_row *row);

/* Copies `from` into `to`, whose data and capacity are set. */
void rs_rows_move(rs_rows *to, const rs_rows *from);

/* An entry of long values is copied only once: into a *lone* node, which it has to itself and which
 * is complete but for the ID. The journal is written from there. */
enum { RS_LONE_BYTES = 32 << 10 };

/* `pairs` is name, value, name, value... and has `size` bytes. */
static inline bool rs_goes_alone(const rs_slice *pairs, size_t fields, size_t size) {
    enum { COLUMN_COST = 32, LEAST_SHARE = 16 }; /* of values, to what no other entry will share */
    if (RS_LIKELY(size < RS_LONE_BYTES)) return false;
    size_t overhead = rs_packed_size(pairs, fields) + fields * COLUMN_COST;
    return size >= LEAST_SHARE * overhead;
}

/* The node is empty, and has the capacity that the first of these tells. */
size_t rs_rows_lone_size(const rs_slice *pairs, size_t fields);
void rs_rows_put_lone(rs_rows *rows, const rs_slice *pairs, size_t fields);
/* For as long as no log has the node. */
void rs_rows_set_lone_id(rs_rows *rows, rs_id id);

static inline const uint8_t *rs_rows_at(const rs_rows *rows, uint32_t index) {
    return rows->data + rs_load32(rows->data + rows->capacity - 4 * ((size_t)index + 1));
}

static inline rs_id rs_rows_read_id(const rs_rows *rows, const uint8_t **at) {
    uint64_t ms = rows->base_ms + rs_read_varint(at);
    return (rs_id){ms, rs_read_varint(at)};
}

static inline rs_id rs_rows_id(const rs_rows *rows, uint32_t index) {
    const uint8_t *at = rs_rows_at(rows, index);
    return rs_rows_read_id(rows, &at);
}

static inline rs_slice rs_rows_names(const rs_rows *rows, uint32_t offset) {
    const uint8_t *at = rows->data + offset + 4;
    return rs_read_string(&at);
}

static inline rs_row rs_rows_get(const rs_rows *rows, uint32_t index) {
    const uint8_t *at = rs_rows_at(rows, index);
    rs_id id = rs_rows_read_id(rows, &at);
    rs_slice names = rs_rows_names(rows, (uint32_t)rs_read_varint(&at));
    return (rs_row){id, names, rs_read_string(&at)};
}

#endif
