#include "node/load.h"

#include "codec/envelope.h"

enum { LONG_VALUE = 512, MOST_BYTES_UNPROBED = 512 << 10 };

static void drop_lone_nodes(rs_load *load) {
    RS_EACH (rs_block *, block, &load->lone_nodes) rs_block_release(*block);
    rs_buf_free(&load->lone_nodes);
    load->lone_bytes = 0;
}

void rs_load_free(rs_load *load) {
    drop_lone_nodes(load);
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

/* Rows share their names, but a node's limit of bytes counts them for each entry. */
static size_t most_in_draft(const rs_load *load) {
    size_t for_names = 1 + RS_SEALED_MAX_BYTES / 4 / (load->longest_names + 1);
    return RS_MIN(RS_MIN(load->row_count, RS_NODE_ENTRIES), for_names);
}

/* Drafts all the rows that wait, which are more than one node's only if their values are long. */
static rs_status draft_rows(rs_load *load, rs_error *err) {
    size_t most = most_in_draft(load);
    rs_row *rows = start_sealer(load) ? rs_malloc(most * sizeof *rows) : NULL;
    if (!rows) return rs_no_memory(err);
    rs_load_cursor cursor = rs_load_start(load);
    rs_status status = RS_OK;
    for (size_t left = load->row_count, count = 0, size = 0; left-- && status == RS_OK;) {
        const uint8_t *start = cursor.at;
        const rs_block *lone = rs_load_next_row(&cursor);
        size += lone ? rs_block_size(lone) : (size_t)(cursor.at - start);
        rows[count++] = cursor.row;
        if (left && count < most && size < rs_node_bytes(rs_row_fields(&cursor.row))) continue;
        rs_draft draft;
        status = rs_draft_rows(load->sealer, rows, (uint32_t)count, &load->bytes, &draft, err);
        if (status == RS_OK) status = list_draft(load, &draft, err);
        count = size = 0;
    }
    rs_free(rows);
    rs_buf_reset(&load->rows);
    drop_lone_nodes(load);
    load->row_values = load->row_count = load->most_fields = 0;
    load->latest_names = load->longest_names = 0;
    return status;
}

bool rs_load_keeps_rows(const rs_load *load, uint64_t entries, uint64_t values, uint64_t bytes) {
    if (load->shrinks || bytes < values * LONG_VALUE) return false;
    return bytes >= entries * (RS_LONE_BYTES / 2) ||
           (!load->drafts.size && entries < RS_NODE_ENTRIES);
}

static bool rows_are_kept(const rs_load *load) {
    return rs_load_keeps_rows(load, load->row_count, load->row_values,
                              load->rows.size + load->lone_bytes);
}

/* Long values that shrink repay their drafting, in all the writes and copies of a journal. */
static rs_status probe(rs_load *load, rs_error *err) {
    if (!start_sealer(load)) return rs_no_memory(err);
    load->is_probed = true;
    rs_slice text = rs_buf_slice(&load->rows);
    if (load->lone_bytes > text.size)
        text = rs_rows_get(&(*rs_load_start(load).lone_node)->rows, 0).values;
    return rs_draft_probe(load->sealer, text, &load->shrinks, err);
}

/* For rows that fill a node. */
static rs_status draft_rows_unless_kept(rs_load *load, rs_error *err) {
    if (load->is_journalled && !load->is_probed && rows_are_kept(load) &&
        load->rows.size + load->lone_bytes >= MOST_BYTES_UNPROBED)
        RS_TRY(probe(load, err));
    return rows_are_kept(load) ? RS_OK : draft_rows(load, err);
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

/* ---- Rows ---- */

static bool put_lone_row(rs_load *load, const rs_slice *pairs, size_t fields) {
    rs_put_bytes(&load->rows, "\0", 2);
    if (load->rows.failed || !rs_buf_reserve(&load->lone_nodes, sizeof(rs_block *))) return false;
    rs_block *block = rs_block_new_lone(pairs, fields);
    if (!block) return false;
    rs_put_bytes(&load->lone_nodes, &block, sizeof block);
    load->lone_bytes += rs_block_size(block);
    load->latest_names = 0;
    return true;
}

static inline bool put_row(rs_load *load, const rs_slice *pairs, size_t fields, size_t size,
                           size_t values_size) {
    rs_buf *rows = &load->rows;
    uint8_t *to = rs_buf_reserve(rows, size + (2 * fields + 3) * RS_VARINT_MAX);
    if (!to) return false;
    if (load->latest_names && rs_names_match(rows->data + load->latest_names, pairs, fields)) {
        *to++ = 0;
    } else {
        const uint8_t *names = to;
        to = rs_write_names(to, pairs, fields);
        rs_slice packed = rs_read_string(&names);
        load->latest_names = (size_t)(packed.data - rows->data);
        load->longest_names = RS_MAX(load->longest_names, packed.size);
        load->most_fields = RS_MAX(load->most_fields, (uint32_t)fields);
    }
    to = rs_pack(rs_write_varint(to, values_size), pairs + 1, fields);
    rows->size = (size_t)(to - rows->data);
    return true;
}

rs_status rs_load_add_row(rs_load *load, const rs_slice *pairs, size_t fields, rs_error *err) {
    RS_ASSERT(fields);
    size_t size = 0, values_size = 0;
    for (const rs_slice *pair = pairs; pair < pairs + 2 * fields; pair += 2) {
        size += pair[0].size + pair[1].size;
        values_size += rs_varint_size(pair[1].size) + pair[1].size;
    }
    RS_TRY(rs_check_entry(fields, size, err));
    bool added = rs_goes_alone(pairs, fields, size)
                     ? put_lone_row(load, pairs, fields)
                     : put_row(load, pairs, fields, size, values_size);
    if (!added) return rs_no_memory(err);
    load->count++;
    load->raw_bytes += size;
    load->row_values += fields;
    bool full = ++load->row_count >= RS_NODE_ENTRIES ||
                load->rows.size + load->lone_bytes >= rs_node_bytes(fields);
    return full ? draft_rows_unless_kept(load, err) : RS_OK;
}
