/* replica.h: a state in memory, and how far into the journals it has come.
 *
 * It is only a cache of the files. Opening, recovering, checkpointing, recovering from a failed
 * transaction and falling far behind all take the same path: load the checkpoint, replay frames. */
#ifndef RS_REPLICA_H
#define RS_REPLICA_H

#include "disk/checkpoint.h"
#include "disk/control.h"
#include "disk/journal.h"

/* All zeros is an empty one. After any failure below it is fit only to be freed. */
typedef struct {
    rs_state *state;
    rs_manifest base;
    rs_journal journal;
    uint64_t earlier_bytes; /* of frames in the closed journals since the checkpoint */
} rs_replica;

/* Loads the checkpoint and stands at the start of the journal that follows it. */
RS_MUST_CHECK rs_status rs_replica_load(rs_replica *replica, const rs_dir *dir, rs_error *err);

/* Applies frames of the present journal until it has passed a closing frame, which sets
 * `*next_journal`, or until no valid frame ends by `limit`, which sets it to 0. */
RS_MUST_CHECK rs_status rs_replica_replay(rs_replica *replica, uint64_t limit,
                                          uint64_t *next_journal, rs_error *err);
RS_MUST_CHECK rs_status rs_replica_enter(rs_replica *replica, uint64_t journal, rs_error *err);

/* Applies the published frames up to `end`. RS_MISSING if a checkpoint has overtaken it. */
RS_MUST_CHECK rs_status rs_replica_advance(rs_replica *replica, rs_position end, rs_error *err);

/* Makes an empty replica current, while others may be writing and checkpointing. */
RS_MUST_CHECK rs_status rs_replica_open(rs_replica *replica, const rs_dir *dir,
                                        const rs_shared *shared, rs_error *err);
void rs_replica_free(rs_replica *replica);

static inline rs_position rs_replica_position(const rs_replica *replica) {
    return rs_position_at(replica->journal.header.number, replica->journal.offset);
}

/* The bytes of frames since the checkpoint. */
static inline uint64_t rs_replica_backlog(const rs_replica *replica) {
    return replica->earlier_bytes + replica->journal.offset - RS_JOURNAL_START;
}

#endif
