#include "node/load.h"

void rs_load_free(rs_load *load) {
    rs_buf_free(&load->drafts);
    rs_buf_free(&load->bytes);
    rs_buf_free(&load->rows);
    rs_sealer_free(load->sealer);
    *load = (rs_load){0};
}

/* ---- Drafts ---- */

static bool start_sealer(rs_load *load) {
    return load->sealer || (load->sealer = rs_sealer_new());
}

static rs_status list_draft(rs_load *load, const rs_draft *draft, rs_error *err) {
    rs_put_bytes(&load->drafts, draft, sizeof *draft);
    return load->drafts.failed ? rs_no_memory(err) : RS_OK;
}

static rs_status draft_rows(rs_load *load, rs_error *err) {
    rs_row *rows = start_sealer(load) ? rs_malloc(load->row_count * sizeof *rows) : NULL;
    if (!rows) return rs_no_memory(err);
    const uint8_t *at = load->rows.data;
    rs_row row = {0};
    for (uint32_t i = 0; i < load->row_count; i++) {
        rs_load_next_row(&at, &row);
        rows[i] = row;
    }
    rs_draft draft;
    rs_status status =
        rs_draft_rows(load->sealer, rows, load->row_count, &load->bytes, &draft, err);
    rs_free(rows);
    rs_buf_reset(&load->rows);
    load->row_count = load->most_fields = 0;
    return status == RS_OK ? list_draft(load, &draft, err) : status;
}

rs_status rs_load_open_draft(rs_load *load, rs_sealer **sealer, rs_error *err) {
    if (load->row_count) RS_TRY(draft_rows(load, err));
    if (!start_sealer(load)) return rs_no_memory(err);
    *sealer = load->sealer;
    return RS_OK;
}

rs_status rs_load_close_draft(rs_load *load, const rs_draft *draft, rs_error *err) {
    load->count += draft->count;
    load->raw_bytes += draft->raw_bytes;
    return list_draft(load, draft, err);
}

rs_status rs_load_finish(rs_load *load, rs_error *err) {
    /* Sealing costs by the value, and adding rows by the entry. So wide rows that do not fill a
     * node are quicker left to the background. */
    enum { MOST_FIELDS_QUICK_TO_SEAL = 5 };
    bool pays = load->drafts.size || load->most_fields <= MOST_FIELDS_QUICK_TO_SEAL;
    if (pays && load->row_count >= RS_FEWEST_TO_DRAFT) RS_TRY(draft_rows(load, err));
    if (!load->row_count) rs_buf_free(&load->rows);
    rs_sealer_free(load->sealer);
    load->sealer = NULL;
    return RS_OK;
}

/* ---- Rows. `texts` is every other slice of their pairs: the names, or the values. ---- */

static inline size_t packed_size(const rs_slice *texts, size_t fields) {
    size_t size = 0;
    for (size_t i = 0; i < fields; i++)
        size += rs_varint_size(texts[2 * i].size) + texts[2 * i].size;
    return size;
}

static inline uint8_t *pack(uint8_t *to, const rs_slice *texts, size_t fields) {
    for (size_t i = 0; i < fields; i++) to = rs_write_string(to, texts[2 * i]);
    return to;
}

rs_status rs_load_add_row(rs_load *load, const rs_slice *pairs, size_t fields, rs_error *err) {
    RS_ASSERT(fields);
    size_t size = rs_pairs_size(pairs, fields);
    RS_TRY(rs_check_entry(fields, size, err));
    rs_buf *rows = &load->rows;
    uint8_t *to = rs_buf_reserve(rows, size + (2 * fields + 3) * RS_VARINT_MAX);
    if (!to) return rs_no_memory(err);

    if (load->row_count && rs_names_match(rows->data + load->latest_names, pairs, fields)) {
        *to++ = 0;
    } else {
        to = rs_write_varint(to, rs_varint_size(fields) + packed_size(pairs, fields));
        load->latest_names = (size_t)(to - rows->data);
        load->most_fields = RS_MAX(load->most_fields, (uint32_t)fields);
        to = pack(rs_write_varint(to, fields), pairs, fields);
    }
    to = pack(rs_write_varint(to, packed_size(pairs + 1, fields)), pairs + 1, fields);
    rows->size = (size_t)(to - rows->data);
    load->count++;
    load->raw_bytes += size;
    bool full = ++load->row_count == RS_NODE_ENTRIES || rows->size >= RS_NODE_BYTES;
    return full ? draft_rows(load, err) : RS_OK;
}
