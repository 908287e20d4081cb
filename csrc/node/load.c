#include "node/load.h"

enum { LONG_VALUE = 512, MOST_BYTES_UNTRIED = 1 << 20, MOST_BYTES_IN_ROWS = 16 << 20 };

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

/* Drafts all the rows that wait, which are more than one node's only if their values are long. */
static rs_status draft_rows(rs_load *load, rs_error *err) {
    rs_row *rows = start_sealer(load) ? rs_malloc(load->row_count * sizeof *rows) : NULL;
    if (!rows) return rs_no_memory(err);
    const uint8_t *at = load->rows.data, *node_start = at;
    rs_row row = {0};
    rs_status status = RS_OK;
    for (uint32_t left = load->row_count, count = 0; left-- && status == RS_OK;) {
        rs_load_next_row(&at, &row);
        rows[count++] = row;
        if (left && at - node_start < RS_NODE_BYTES) continue;
        rs_draft draft;
        status = rs_draft_rows(load->sealer, rows, count, &load->bytes, &draft, err);
        if (status == RS_OK) status = list_draft(load, &draft, err);
        node_start = at;
        count = 0;
    }
    rs_free(rows);
    rs_buf_reset(&load->rows);
    load->row_values = load->row_count = load->most_fields = 0;
    return status;
}

bool rs_load_keeps_rows(const rs_load *load, uint64_t values, uint64_t bytes) {
    return !load->drafts.size && bytes >= values * LONG_VALUE && bytes < MOST_BYTES_IN_ROWS;
}

static bool rows_are_kept(const rs_load *load) {
    return rs_load_keeps_rows(load, load->row_values, load->rows.size);
}

/* Long values that shrink repay their drafting, in all the copies and writes that follow. */
static rs_status draft_rows_if_they_shrink(rs_load *load, rs_error *err) {
    bool shrink;
    if (!start_sealer(load)) return rs_no_memory(err);
    RS_TRY(rs_draft_probe(load->sealer, rs_buf_slice(&load->rows), &shrink, err));
    return shrink ? draft_rows(load, err) : RS_OK;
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
    if (pays && load->row_count >= RS_FEWEST_TO_DRAFT && !rows_are_kept(load))
        RS_TRY(draft_rows(load, err));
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
    size_t size = 0, values_size = 0;
    for (const rs_slice *pair = pairs; pair < pairs + 2 * fields; pair += 2) {
        size += pair[0].size + pair[1].size;
        values_size += rs_varint_size(pair[1].size) + pair[1].size;
    }
    RS_TRY(rs_check_entry(fields, size, err));
    rs_buf *rows = &load->rows;
    bool untried = rows->size < MOST_BYTES_UNTRIED;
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
    to = pack(rs_write_varint(to, values_size), pairs + 1, fields);
    rows->size = (size_t)(to - rows->data);
    load->count++;
    load->raw_bytes += size;
    load->row_values += fields;
    bool full = ++load->row_count == RS_NODE_ENTRIES ||
                (rows->size >= RS_NODE_BYTES && !rows_are_kept(load));
    if (full) return draft_rows(load, err);
    return untried && rows->size >= MOST_BYTES_UNTRIED ? draft_rows_if_they_shrink(load, err)
                                                       : RS_OK;
}
