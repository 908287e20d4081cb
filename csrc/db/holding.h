/* holding.h: the entries that groups hold, and removing the others from among them.
 *
 * An entry is held if some group has not read it, or has it pending. Each bound here is inclusive,
 * and 0-0 covers no entry. */
#ifndef RS_HOLDING_H
#define RS_HOLDING_H

#include "db/effect.h"

/* These two go through the groups only when what `stream->holds` knows does not settle it. */
bool rs_is_read_by_all(rs_stream *stream, rs_id id);
/* The highest ID, `bound` at most, up to which no entry is held. */
rs_id rs_unheld_prefix(rs_stream *stream, rs_id bound);

/* Removes the oldest entries up to `bound` that are not held, at most `most`. Over many calls it
 * looks at a held entry about once, and again only if it has been acknowledged. */
RS_MUST_CHECK rs_status rs_remove_unheld(rs_txn *txn, rs_stream *stream, rs_id bound,
                                         uint64_t most);

#endif
