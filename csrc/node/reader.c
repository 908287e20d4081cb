#include "node/reader.h"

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

rs_status rs_reader_enter(rs_reader *reader, rs_block *block, uint32_t index, rs_error *err) {
    rs_reader_rest(reader);
    RS_TRY(rs_block_verify(block, err));
    RS_TRY(rs_block_blame(block, rs_shelf_take(block, index, &reader->node, err), err));
    reader->block = rs_block_retain(block);
    return RS_OK;
}

rs_status rs_reader_entry(rs_reader *reader, rs_block *block, uint32_t index, rs_entry *out,
                          rs_error *err) {
    if (!block->is_sealed) return read_row(reader, &block->rows, index, out, err);
    if (reader->block != block) RS_TRY(rs_reader_enter(reader, block, index, err));
    reader->node->latest = index;
    rs_status status = rs_unpacker_entry(reader->node->unpacker, index, out, err);
    return RS_LIKELY(status == RS_OK) ? RS_OK : rs_block_blame(block, status, err);
}

void rs_reader_rest(rs_reader *reader) {
    if (!reader->block) return;
    rs_shelf_put_back(reader->node);
    rs_block_release(reader->block);
    reader->block = NULL;
}

void rs_reader_close(rs_reader *reader) {
    rs_reader_rest(reader);
    rs_buf_free(&reader->values);
}
