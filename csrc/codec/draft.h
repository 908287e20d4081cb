/* draft.h: a sealed node before it has IDs: its columns and directory (see sealed.h).
 *
 * Nearly all the work of sealing is in the draft, and none of it depends on the stream. So a bulk
 * write drafts with no lock held, and under the lock only stamps each draft with its IDs.
 *
 * A draft's bytes are appended to `out`. After a failure, what has been appended is of no use. */
#ifndef RS_DRAFT_H
#define RS_DRAFT_H

#include "codec/sealed.h"
#include "codec/values.h"

typedef struct {
    uint32_t count;
    uint64_t raw_bytes;
    size_t columns_size, size; /* of its bytes: up to the directory, and in all */
} rs_draft;

/* From rows, as rs_seal() takes them, but for their IDs. */
RS_MUST_CHECK rs_status rs_draft_rows(rs_sealer *sealer, const rs_row *rows, uint32_t count,
                                      rs_buf *out, rs_draft *draft, rs_error *err);

/* Tells from a sample whether long values made of `text` would be compressed in a draft. */
RS_MUST_CHECK rs_status rs_draft_probe(rs_sealer *sealer, rs_slice text, bool *shrinks,
                                       rs_error *err);

/* From columns: begin, give each column in the order of the entries' fields, and end. This one is
 * false if out of memory. */
RS_MUST_CHECK bool rs_draft_begin(rs_sealer *sealer, uint32_t count, uint32_t most_columns,
                                  const rs_buf *out);

/* No two names are equal, and each is borrowed until the end. If there are fewer values than
 * entries, `present` tells for each entry whether it has one. */
void rs_draft_column(rs_sealer *sealer, rs_slice name, const rs_values *values, const bool *present,
                     rs_buf *out);

/* RS_INVALID past the limits in envelope.h, or if an entry has no field. `*empty_entry` is always
 * set: to the first such entry, or else to the count. */
RS_MUST_CHECK rs_status rs_draft_end(rs_sealer *sealer, rs_buf *out, rs_draft *draft,
                                     uint32_t *empty_entry, rs_error *err);

/* Makes the node, with ascending IDs. `*node` borrows from the sealer until its next use. */
RS_MUST_CHECK rs_status rs_draft_stamp(rs_sealer *sealer, const rs_draft *draft,
                                       const uint8_t *bytes, const rs_id *ids, rs_slice *node,
                                       rs_error *err);

#endif
