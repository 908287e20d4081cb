#include "node/reader.h"

/* A reader that one huge node has made larger than this is not kept. */
enum { LARGEST_KEPT = 2 << 20 };

static rs_status read_row(rs_reader *reader, const rs_rows *rows, uint32_t index, rs_entry *out,
                          rs_error *err) {
    rs_row row = rs_rows_get(rows, index);
    const uint8_t *at = row.names.data;
    uint32_t fields = (uint32_t)rs_read_varint(&at);
    rs_slice *values = (rs_slice *)rs_buf_reserve(&reader->values, fields * sizeof *values);
    if (!values) return rs_no_memory(err);
    at = row.values.data;
    for (uint32_t i = 0; i < fields; i++) values[i] = rs_read_string(&at);
    *out = (rs_entry){row.id, row.names, fields, values};
    return RS_OK;
}

static rs_status open_block(rs_reader *reader, rs_block *block, rs_error *err) {
    RS_TRY(rs_block_verify(block, err));
    if (!reader->unpacker && !(reader->unpacker = rs_unpacker_new())) return rs_no_memory(err);
    rs_block_release(reader->block);
    reader->block = NULL;
    RS_TRY(
        rs_block_blame(block, rs_unpacker_open(reader->unpacker, block->sealed.bytes, err), err));
    reader->block = rs_block_retain(block);
    return RS_OK;
}

rs_status rs_reader_entry(rs_reader *reader, rs_block *block, uint32_t index, rs_entry *out,
                          rs_error *err) {
    if (!block->is_sealed) return read_row(reader, &block->rows, index, out, err);
    if (reader->block != block) RS_TRY(open_block(reader, block, err));
    rs_status status = rs_unpacker_entry(reader->unpacker, index, out, err);
    return RS_LIKELY(status == RS_OK) ? RS_OK : rs_block_blame(block, status, err);
}

void rs_reader_close(rs_reader *reader) {
    rs_unpacker_free(reader->unpacker);
    rs_block_release(reader->block);
    rs_buf_free(&reader->values);
    *reader = (rs_reader){0};
}

static bool take(struct rs_shelved *place) {
    return !atomic_exchange_explicit(&place->taken, true, memory_order_acquire);
}

rs_reader *rs_reader_take(rs_shelf *shelf, const rs_block *block) {
    for (size_t i = 0; i < RS_SHELF_READERS; i++) {
        struct rs_shelved *place = &shelf->places[i];
        if (atomic_load_explicit(&place->open, memory_order_relaxed) == block && take(place))
            return &place->reader;
    }
    for (size_t i = 0; i < RS_SHELF_READERS; i++) {
        struct rs_shelved *place = &shelf->places[shelf->turn++ % RS_SHELF_READERS];
        if (take(place)) return &place->reader;
    }
    return NULL;
}

void rs_reader_return(rs_reader *reader) {
    struct rs_shelved *place = RS_CONTAINER(reader, struct rs_shelved, reader);
    if (reader->unpacker && rs_unpacker_memory(reader->unpacker) > LARGEST_KEPT)
        rs_reader_close(reader);
    atomic_store_explicit(&place->open, reader->block, memory_order_relaxed);
    atomic_store_explicit(&place->taken, false, memory_order_release);
}

void rs_shelf_clear(rs_shelf *shelf) {
    for (size_t i = 0; i < RS_SHELF_READERS; i++) {
        struct rs_shelved *place = &shelf->places[i];
        if (!take(place)) continue;
        rs_reader_close(&place->reader);
        rs_reader_return(&place->reader);
    }
}
