/* gaps.h: stand-ins for lost entries, while a damaged store is replayed.
 *
 * A gap is a node with one row, at the last ID that is lost. So it follows its stream through
 * renames and copies, and goes when the stream is trimmed past it: what remains at the end is what
 * was really lost. Deleting that one ID leaves it in place. */
#ifndef RS_GAPS_H
#define RS_GAPS_H

#include "state/state.h"
#include "upkeep/report.h"

/* The IDs are above all that the stream has. `most` is as in rs_span. */
RS_MUST_CHECK rs_status rs_gap_add(rs_stream *stream, rs_id first, rs_id last, uint64_t most,
                                   rs_error *err);

/* Moves a stream's gaps into the report. To its groups, their entries look deleted. */
void rs_gaps_close(rs_stream *stream, rs_report *report);

#endif
