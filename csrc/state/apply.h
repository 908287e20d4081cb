/* apply.h: the only code that changes what a store holds.
 *
 * It reads no clock and decides nothing, so a live call, recovery, a checkpointer and a process
 * catching up all reach the same state from the same records. It trusts none of their bytes.
 *
 * What other headers keep "for apply" is also used by upkeep/, to repair a state of its own. */
#ifndef RS_APPLY_H
#define RS_APPLY_H

#include "state/record.h"

/* The segments that RS_MAP_NODE can name. */
typedef struct {
    rs_segment *const *items;
    size_t count;
} rs_segments;

/* RS_INVALID if the records are malformed or do not fit the state; RS_CORRUPT if a node that they
 * touch is damaged. After any failure the state is fit only to be freed, except that a failed
 * RS_ADD to a stream without retention has itself changed nothing. `segments` is NULL outside a
 * checkpoint. */
RS_MUST_CHECK rs_status rs_apply(rs_state *state, rs_slice records, const rs_segments *segments,
                                 rs_error *err);

/* The same for the next record alone. A salvage can go on after RS_INVALID: the record has changed
 * nothing but the focus, except that a list of IDs may have been applied in part. */
RS_MUST_CHECK rs_status rs_apply_one(rs_state *state, rs_parser *in, const rs_segments *segments,
                                     rs_error *err);

/* What RS_ADD does once its record is read, for a writer that has the row at hand: packed, or in a
 * lone node (see rows.h). Its names are in focus. For `following`, see rs_log_append(). */
RS_MUST_CHECK rs_status rs_apply_row(rs_state *state, const rs_row *row, size_t following,
                                     rs_error *err);
RS_MUST_CHECK rs_status rs_apply_lone(rs_state *state, rs_block *block, rs_error *err);

/* What RS_COPY does, for a key that is not in use. The source may belong to another state. */
RS_MUST_CHECK rs_status rs_apply_copy(rs_state *state, rs_slice key, const rs_stream *source,
                                      rs_error *err);

#endif
