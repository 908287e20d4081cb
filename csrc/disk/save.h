/* save.h: turns a private state into segments and the next checkpoint. */
#ifndef RS_SAVE_H
#define RS_SAVE_H

#include "base/progress.h"
#include "disk/checkpoint.h"

typedef enum {
    RS_SAVE_TIDILY,   /* moves the live nodes out of segments that are small or mostly dead */
    RS_SAVE_FRUGALLY, /* for a full disk: moves nothing, and writes one copy of the checkpoint */
    RS_SAVE_ELSEWHERE /* for another directory: verifies and writes every node */
} rs_save_manner;

/* Seals the closed nodes, and the open ones that are too large to repeat in every checkpoint.
 * Unless frugal, it also rewrites the sealed nodes that are mostly dead. */
RS_MUST_CHECK rs_status rs_save_seal(rs_state *state, rs_save_manner manner, rs_error *err);

/* Writes and syncs segments for the nodes that are in none, and RS_NEXT_CHECKPOINT_NAME.
 *
 * `manifest` comes with its header set, and gets its segments. New files are numbered by raising
 * `*last_number`; after a failure they are left for rs_checkpoint_sweep(). */
RS_MUST_CHECK rs_status rs_save(const rs_dir *dir, const rs_state *state, rs_save_manner manner,
                                _Atomic uint64_t *last_number, rs_manifest *manifest,
                                rs_progress *progress, rs_error *err);

#endif
