/* load.h: the entries of one bulk write, made ready before any lock is taken.
 *
 *   | draft | draft | draft | row row row |
 *
 * Entries come as rows or as ready drafts (see codec/draft.h). Rows wait until they fill a node,
 * and are then drafted too. A few at the end stay rows, to join the stream's open node: many small
 * writes must not make many small nodes. So do wide rows that never fill a node, and long
 * values that do not shrink, which drafting would only copy more often. A load that has failed
 * can only be freed. */
#ifndef RS_LOAD_H
#define RS_LOAD_H

#include "codec/draft.h"

enum { RS_FEWEST_TO_DRAFT = RS_NODE_ENTRIES / 4 };

/* All zeros is an empty one. */
typedef struct {
    uint64_t count, raw_bytes; /* of all entries */
    rs_buf drafts;             /* of rs_draft */
    rs_buf bytes;              /* of the drafts, end to end */

    /* Two strings for each row: its packed names, or nothing if they are those of the row before,
     * and its packed values. */
    rs_buf rows;
    uint32_t row_count;

    /* The rest is private. */
    uint32_t most_fields;
    uint64_t row_values;
    size_t latest_names; /* where they are in `rows` */
    rs_sealer *sealer;
} rs_load;

void rs_load_free(rs_load *load);

/* Copies an entry of one or more fields: name, value, name, value... RS_INVALID past the limits in
 * entry.h. */
RS_MUST_CHECK rs_status rs_load_add_row(rs_load *load, const rs_slice *pairs, size_t fields,
                                        rs_error *err);

/* Whether entries with so many values, of so many bytes in all, are best added as rows. */
bool rs_load_keeps_rows(const rs_load *load, uint64_t values, uint64_t bytes);

/* To add a draft, open it, append its bytes to `bytes` with the sealer given, and close it. */
RS_MUST_CHECK rs_status rs_load_open_draft(rs_load *load, rs_sealer **sealer, rs_error *err);
RS_MUST_CHECK rs_status rs_load_close_draft(rs_load *load, const rs_draft *draft, rs_error *err);

/* Call it after the last entry. It also gives back the working memory. */
RS_MUST_CHECK rs_status rs_load_finish(rs_load *load, rs_error *err);

/* Reads the row at `*at` in `rows` over the one before it, and moves on. Leaves the ID alone. */
static inline void rs_load_next_row(const uint8_t **at, rs_row *row) {
    rs_slice names = rs_read_string(at);
    if (names.size) row->names = names;
    row->values = rs_read_string(at);
}

#endif
