/* The keeper thread: timers, the sync of "everysec", and keeping an idle handle current. */
#include "db/handle.h"

enum {
    TICK_US = 100000,
    SYNC_INTERVAL_US = 900000, /* with the tick, at most a second */
    IDLE_AFTER_US = 1000000,
    /* Trying again may mean loading the whole store. */
    AFTER_FAILURE_US = 1000000,
    AFTER_DAMAGE_US = 60000000,
};

typedef struct {
    rs_job job;
    rs_db *db;
    int64_t next_due;
    bool compact;
} survey;

/* Being run at all has caught the handle up and run the timers that are due. */
static rs_status look(rs_job *job, rs_txn *txn) {
    survey *found = (survey *)job;
    rs_db *db = found->db;
    found->next_due = txn->state->next_due;
    db->alarm = found->next_due ? found->next_due : INT64_MAX;
    found->compact = txn->state->flushed != NULL;
    if (db->disk) {
        const rs_replica *replica = &db->disk->replica;
        found->compact |= db->shared->checkpoint > replica->base.header.number ||
                          db->shared->checkpointing ||
                          rs_checkpoint_is_due(replica, db->idle ? RS_WHEN_IDLE : RS_WHEN_BUSY);
    }
    return RS_OK;
}

/* A failure is either remembered by the store, or tried again at the next tick. */
static void tend_disk(rs_db *db) {
    int64_t now = rs_os_steady_us();
    rs_position end = db->shared->end;
    bool quiet = end == db->watch.end;
    if (!quiet) db->watch.changed_at = now;
    db->watch.end = end;
    db->idle = now - db->watch.changed_at >= IDLE_AFTER_US;

    rs_error ignored;
    rs_syncer *syncer = &db->disk->syncer;
    if (db->disk->mode == RS_SYNC_EVERYSEC && now - db->watch.synced_at >= SYNC_INTERVAL_US &&
        rs_sync_to(syncer, end, &ignored) == RS_OK)
        db->watch.synced_at = now;
    /* While there are writes their syncs keep the mark, but this handle's may be old. */
    if (quiet || db->shared->checkpoint != db->watch.checkpoint)
        if (rs_sync_mark(syncer, false, &ignored) == RS_OK)
            db->watch.checkpoint = db->shared->checkpoint;
}

int64_t rs_keeper_job(void *context) {
    rs_db *db = context;
    if (db->disk) tend_disk(db);

    survey found = {.job = {.run = look}, .db = db};
    rs_error ignored;
    if (rs_os_steady_us() < db->watch.retry_at) return TICK_US;
    rs_status status = rs_db_run_inside(db, &found.job, &ignored);
    if (status != RS_OK && status != RS_BUSY)
        db->watch.retry_at =
            rs_os_steady_us() + (status == RS_CORRUPT ? AFTER_DAMAGE_US : AFTER_FAILURE_US);
    if (status != RS_OK) return TICK_US;
    if (found.compact) rs_thread_nudge(&db->compactor);

    if (!found.next_due) return db->disk ? TICK_US : RS_UNTIL_NUDGED;
    /* The wall clock can step, so even a distant timer is looked at every tick. */
    return RS_MIN(RS_MAX(found.next_due - rs_os_now_ms(), 0), TICK_US / 1000) * 1000;
}
