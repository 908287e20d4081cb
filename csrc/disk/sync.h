/* sync.h: group commit.
 *
 * A sync takes no store lock, and covers every frame that was published when it began, whoever
 * wrote it. Of a handle's threads one syncs while the others wait, and most then find their frames
 * covered. Handles take turns likewise (baton.h). A failed sync is never retried, since the kernel
 * may have dropped the pages: it stops every handle, and the next first opener rewrites what was
 * not synced. */
#ifndef RS_SYNC_H
#define RS_SYNC_H

#include "base/thread.h"
#include "disk/control.h"

typedef struct {
    const rs_dir *dir;
    rs_shared *shared;
    pthread_mutex_t mutex;
    _Atomic uint64_t turn;      /* counts those that have ended */
    rs_event ends[2];           /* of even and odd turns */
    _Atomic rs_position covers; /* how far the present turn will sync */
    _Atomic bool one_is_out;    /* see leave_in_single_file() */
    _Atomic unsigned waiting;   /* eager threads that have come since the last sync began */
    bool busy;                  /* a thread has the turn, and with it the members below */
    unsigned last_group;        /* how many of them were about, at the end of the last sync */
    int64_t last_sync_us;
    rs_pace pace; /* of the handle as a whole */
    rs_file file;
    uint64_t journal; /* the number of `file` */
} rs_syncer;

void rs_syncer_init(rs_syncer *syncer);
void rs_syncer_start(rs_syncer *syncer, const rs_dir *dir, rs_shared *shared);
/* Closes its journal, which would keep its space though removed. The next sync opens one again. */
void rs_sync_let_go(rs_syncer *syncer);
/* Waits for a sync in progress. Later ones fail unless they have nothing to do. */
void rs_syncer_stop(rs_syncer *syncer);

static inline bool rs_is_synced(const rs_shared *shared, rs_position position) {
    return !rs_position_before(shared->synced, position);
}

/* For frames up to `position` that have become durable, by a sync or in a checkpoint. */
void rs_note_synced(rs_shared *shared, rs_position position);

/* Returns once all frames up to `position` are durable. */
RS_MUST_CHECK rs_status rs_sync_to(rs_syncer *syncer, rs_position position, rs_error *err);

/* Brings the synced mark up to date, and with `durably` syncs that too. Also lets go of a journal
 * that has been left behind. */
RS_MUST_CHECK rs_status rs_sync_mark(rs_syncer *syncer, bool durably, rs_error *err);

/* The error that every call gets once `shared->failed` is set. */
RS_COLD rs_status rs_sync_has_failed(const rs_dir *dir, const rs_shared *shared, rs_error *err);

#endif
