/* ids.h: the IDs of a node.
 *
 *   packed  for each strip, the ms of its first ID        (packed: see bitpack.h; ints: ints.h)
 *   packed  for each strip, the seq of its first ID
 *   ints    for each ID, its ms minus the one before
 *   ints    for each ID, its seq minus what XADD would have generated for that ms
 *
 * The last is all zeros for generated IDs, and so takes no room. Each strip is checked against the
 * first ID of the next, so IDs are strictly ascending in whatever order strips are read. */
#ifndef RS_IDS_H
#define RS_IDS_H

#include "codec/context.h"

void rs_ids_put(rs_buf *out, rs_encoder *encoder, const rs_id *ids, uint32_t count);

typedef struct {
    uint32_t count;
    rs_id heads[RS_NODE_STRIPS], last;
    rs_ints gaps, skips;
} rs_ids;

/* Fails the parser unless the IDs can lie between `first` and `last`. */
void rs_ids_open(rs_parser *in, uint32_t count, rs_id first, rs_id last, rs_ids *ids);

/* Writes the strip's IDs: RS_STRIP of them, or fewer in the last. False if they are malformed. */
RS_MUST_CHECK bool rs_ids_read_strip(const rs_ids *ids, uint32_t strip, rs_id *out);

#endif
