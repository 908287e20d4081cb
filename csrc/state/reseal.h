/* reseal.h: gives a queued node a new, sealed block that holds only its live entries.
 *
 * It changes the form of the state and not its content, so it needs no record. The slow step runs
 * without the lock, and entries may be removed from the node meanwhile. One at a time per state. */
#ifndef RS_RESEAL_H
#define RS_RESEAL_H

#include "state/log.h"

/* All zeros is ready for use, on one node after another. */
typedef struct {
    rs_block *old_block, *new_block;
    rs_live live; /* as it was at the start */
    uint64_t dead[RS_DEAD_WORDS];
    rs_sealer *sealer;
    rs_reader reader;
    rs_buf rows, packed, sealed;
} rs_reseal;

/* With the lock: takes the oldest node off the queue. False if there is none. */
bool rs_reseal_begin(rs_reseal *job, rs_nodes *shared);

/* Without the lock. */
RS_MUST_CHECK rs_status rs_reseal_build(rs_reseal *job, rs_error *err);

/* With the lock, however the build went. A node whose build failed keeps its block.
 * `shared` is NULL if the state has been freed meanwhile. */
void rs_reseal_finish(rs_reseal *job, rs_nodes *shared);

void rs_reseal_free(rs_reseal *job);

#endif
