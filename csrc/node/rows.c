#include "node/rows.h"

/* How many of the newest sets of names a row is compared with before its own are stored again. */
enum { NAMES_SEARCHED = 16 };

static uint32_t place_names(rs_rows *rows, rs_slice names) {
    uint32_t offset = rows->newest_names;
    for (int i = 0; rows->count && i < NAMES_SEARCHED; i++) {
        if (rs_slice_equal(rs_rows_names(rows, offset), names)) return offset;
        if (offset == 0) break;
        offset = rs_load32(rows->data + offset);
    }
    offset = rows->used;
    rs_store32(rows->data + offset, rows->newest_names);
    rows->used = (uint32_t)(rs_write_string(rows->data + offset + 4, names) - rows->data);
    rows->name_count += (uint32_t)rs_read_varint(&names.data);
    return rows->newest_names = offset;
}

void rs_rows_append(rs_rows *rows, const rs_row *row) {
    RS_ASSERT(rs_rows_needed(rows, row) <= rows->capacity);
    if (!rows->count) rows->base_ms = row->id.ms;
    uint32_t names = place_names(rows, row->names);
    uint32_t offset = rows->used, count = rows->count + 1;
    uint8_t *data = rows->data;
    uint8_t *to = rs_write_varint(data + offset, row->id.ms - rows->base_ms);
    to = rs_write_varint(to, row->id.seq);
    to = rs_write_varint(to, names);
    rows->used = (uint32_t)(rs_write_string(to, row->values) - data);
    rows->count = count;
    rs_store32(data + rows->capacity - 4 * (size_t)count, offset);
}

void rs_rows_move(rs_rows *to, const rs_rows *from) {
    size_t index_size = 4 * (size_t)from->count;
    memcpy(to->data, from->data, from->used);
    memcpy(to->data + to->capacity - index_size, from->data + from->capacity - index_size,
           index_size);
    to->base_ms = from->base_ms;
    to->used = from->used;
    to->count = from->count;
    to->newest_names = from->newest_names;
    to->name_count = from->name_count;
}

/* ---- Lone nodes. The seq is padded to the longest varint, so that any can take its place. ---- */

size_t rs_rows_lone_size(const rs_slice *pairs, size_t fields) {
    rs_row row = {.names.size = rs_packed_names_size(pairs, fields),
                  .values.size = rs_packed_size(pairs + 1, fields)};
    return rs_rows_needed(&(rs_rows){0}, &row);
}

void rs_rows_put_lone(rs_rows *rows, const rs_slice *pairs, size_t fields) {
    uint8_t *data = rows->data, *to = rs_write_names(data + 4, pairs, fields);
    rs_store32(data, 0);
    rs_store32(data + rows->capacity - 4, (uint32_t)(to - data));
    to = rs_write_varint(to, 0) + RS_VARINT_MAX;
    to = rs_write_varint(rs_write_varint(to, 0), rs_packed_size(pairs + 1, fields));
    rows->used = (uint32_t)(rs_pack(to, pairs + 1, fields) - data);
    rows->count = 1;
    rs_rows_set_lone_id(rows, RS_ID_MIN);
}

void rs_rows_set_lone_id(rs_rows *rows, rs_id id) {
    uint8_t *seq = (uint8_t *)rs_rows_at(rows, 0) + 1;
    rows->base_ms = id.ms;
    for (int i = 0; i < RS_VARINT_MAX - 1; i++, id.seq >>= 7) seq[i] = (uint8_t)id.seq | 0x80;
    seq[RS_VARINT_MAX - 1] = (uint8_t)id.seq;
}
