/* load.h: the entries of one bulk write, made ready before any lock is taken.
 *
 *   | draft | draft | draft | row row row |
 *
 * Entries come as rows or as ready drafts (see codec/draft.h). Rows wait until they fill a node,
 * and are then drafted too. A few at the end stay rows, to join the stream's open node: many small
 * writes must not make many small nodes. So do wide rows that never fill a node, and long
 * values, which drafting would only copy more often, unless they shrink and are bound for a
 * journal. A load that has failed can only be freed. */
#ifndef RS_LOAD_H
#define RS_LOAD_H

#include "codec/draft.h"
#include "node/block.h"

enum { RS_FEWEST_TO_DRAFT = RS_NODE_ENTRIES / 4 };

/* All zeros is an empty one. */
typedef struct {
    bool is_journalled;        /* set by the caller, before the first entry */
    uint64_t count, raw_bytes; /* of all entries */
    rs_buf drafts;             /* of rs_draft */
    rs_buf bytes;              /* of the drafts, end to end */

    /* Two strings for each row: its packed names, or nothing if they are those of the row before,
     * and its packed values. For a row in a lone node (see rows.h), both are empty. */
    rs_buf rows;
    uint64_t row_count;
    rs_buf lone_nodes; /* of rs_block *, in the order of their rows */
    uint64_t lone_bytes;

    /* The rest is private. */
    bool is_probed, shrinks; /* as a sample of its long values does */
    uint32_t most_fields;
    uint64_t row_values;
    size_t latest_names;  /* where they are in `rows`, or 0 after a lone row */
    size_t longest_names; /* the size of any there */
    rs_sealer *sealer;
} rs_load;

void rs_load_free(rs_load *load);

/* Copies an entry of one or more fields: name, value, name, value... RS_INVALID past the limits in
 * entry.h. */
RS_MUST_CHECK rs_status rs_load_add_row(rs_load *load, const rs_slice *pairs, size_t fields,
                                        rs_error *err);

/* Whether so many entries, with so many values and bytes in all, are best added as rows. */
bool rs_load_keeps_rows(const rs_load *load, uint64_t entries, uint64_t values, uint64_t bytes);

/* To add a draft, open it, append its bytes to `bytes` with the sealer given, and close it. */
RS_MUST_CHECK rs_status rs_load_open_draft(rs_load *load, rs_sealer **sealer, rs_error *err);
RS_MUST_CHECK rs_status rs_load_close_draft(rs_load *load, const rs_draft *draft, rs_error *err);

/* Call it after the last entry. It also gives back the working memory. */
RS_MUST_CHECK rs_status rs_load_finish(rs_load *load, rs_error *err);

/* Goes through the rows. */
typedef struct {
    const uint8_t *at;
    rs_block *const *lone_node;
    rs_row row; /* the latest, with no ID */
} rs_load_cursor;

static inline rs_load_cursor rs_load_start(const rs_load *load) {
    return (rs_load_cursor){.at = load->rows.data, .lone_node = (rs_block **)load->lone_nodes.data};
}

/* Reads the next row, and returns its lone node or NULL. */
static inline rs_block *rs_load_next_row(rs_load_cursor *cursor) {
    rs_slice names = rs_read_string(&cursor->at);
    if (names.size) cursor->row.names = names;
    cursor->row.values = rs_read_string(&cursor->at);
    if (RS_LIKELY(cursor->row.values.size)) return NULL;
    cursor->row = rs_rows_get(&(*cursor->lone_node)->rows, 0);
    return *cursor->lone_node++;
}

#endif
