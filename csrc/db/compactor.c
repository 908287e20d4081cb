/* The compactor thread: frees flushed streams, and seals nodes or has checkpoints made. */
#include "base/alloc.h"
#include "db/handle.h"

enum {
    LAGGING_QUEUE = 16 << 20, /* bytes of unsealed nodes at which writers are slowed */
    PAUSE_STEP_US = 250,
    LONGEST_PAUSE_US = 10000,
    LINGER_US = 200000, /* the quiet after which the compactor gives its memory back */
    TRIM_WORTHWHILE = 1 << 20,
    FIRST_BACKOFF_US = 500000,
    LONGEST_BACKOFF_US = 30000000,
};

/* Nothing up to `tolerated`, and from there longer in proportion to the excess. */
static int64_t pause_for(uint64_t backlog, uint64_t tolerated) {
    if (backlog <= tolerated) return 0;
    uint64_t excess = backlog - tolerated;
    return (int64_t)RS_MIN(excess * 16 * PAUSE_STEP_US / tolerated, LONGEST_PAUSE_US);
}

bool rs_compactor_review(rs_db *db) {
    if (!db->disk) {
        uint64_t queued = db->memory->nodes.queued_bytes;
        if (queued > db->reviewed_at) db->pause_us = pause_for(queued, LAGGING_QUEUE);
        db->reviewed_at = queued;
        return true;
    }
    const rs_replica *replica = &db->disk->replica;
    db->reviewed_at = replica->journal.offset;
    if (db->shared->checkpointing)
        db->pause_us =
            pause_for(replica->journal.offset, rs_checkpoint_threshold(replica, RS_WHEN_BUSY));
    return rs_checkpoint_is_due(replica, RS_WHEN_BUSY);
}

static void free_reseal(rs_db *db) {
    if (db->reseal) rs_reseal_free(db->reseal);
    rs_free(db->reseal);
    db->reseal = NULL;
}

/* A node that cannot be sealed for lack of memory stays as rows. */
static rs_status seal_queue(rs_db *db, rs_error *err) {
    if (!db->reseal && !(db->reseal = rs_calloc(1, sizeof *db->reseal))) return rs_no_memory(err);
    rs_status status = RS_OK;
    rs_db_lock(db);
    while (status == RS_OK && !db->closing && db->memory &&
           rs_reseal_begin(db->reseal, &db->memory->nodes)) {
        rs_db_unlock(db);
        db->churned_bytes += rs_block_size(db->reseal->old_block);
        status = rs_reseal_build(db->reseal, err);
        rs_db_lock(db);
        rs_reseal_finish(db->reseal, db->memory ? &db->memory->nodes : NULL);
    }
    rs_db_unlock(db);
    return status;
}

static void report(rs_db *db, const rs_error *err) {
    rs_error notice;
    rs_fail(&notice, RS_OK, "a checkpoint failed: %s", err->text);
    rs_db_lock(db);
    rs_db_post_notice(db, &notice);
    rs_db_unlock(db);
}

static void checkpoint(rs_db *db, rs_urgency urgency) {
    rs_error err;
    rs_status status = rs_checkpoint_if_due(db, urgency, &err);
    if (status == RS_OK) db->backoff = 0;
    if (status == RS_OK || status == RS_BUSY) return;
    report(db, &err);
    db->backoff = RS_MIN(RS_MAX(2 * db->backoff, FIRST_BACKOFF_US), LONGEST_BACKOFF_US);
    db->retry_at = rs_os_steady_us() + db->backoff;
}

static void free_flushed(rs_db *db) {
    rs_db_lock(db);
    rs_state *state = db->disk ? db->disk->replica.state : db->memory;
    rs_state *flushed = state ? state->flushed : NULL;
    if (flushed) state->flushed = NULL;
    rs_db_unlock(db);
    if (flushed) db->churned_bytes += rs_state_memory(flushed);
    rs_state_free(flushed);
}

/* Returns whether there was anything to do. */
static bool compact(rs_db *db) {
    uint64_t before = db->churned_bytes;
    rs_error ignored;
    free_flushed(db);
    if (!db->disk)
        seal_queue(db, &ignored);
    else if (rs_os_steady_us() >= db->retry_at)
        checkpoint(db, db->idle ? RS_WHEN_IDLE : RS_WHEN_BUSY);
    return db->churned_bytes != before;
}

int64_t rs_compactor_job(void *context) {
    rs_db *db = context;
    pthread_mutex_lock(&db->compaction);
    int64_t now = rs_os_steady_us();
    if (compact(db)) db->worked_at = now = rs_os_steady_us();
    bool lingers = now - db->worked_at < LINGER_US;
    if (!lingers) {
        free_reseal(db);
        if (db->churned_bytes >= TRIM_WORTHWHILE) {
            rs_os_trim_heap();
            db->churned_bytes = 0;
        }
    }
    pthread_mutex_unlock(&db->compaction);
    return lingers ? LINGER_US : RS_UNTIL_NUDGED;
}

void rs_compactor_finish(rs_db *db, bool joined) {
    if (joined && !db->shared->failed && !db->shared->damaged) checkpoint(db, RS_WHEN_IDLE);
    free_reseal(db);
}

rs_status rs_db_compact(rs_db *db, rs_error *err) {
    if (pthread_mutex_trylock(&db->compaction)) return RS_BUSY;
    rs_status status = db->closing ? rs_fail(err, RS_CLOSED, "the store is closed")
                       : db->disk  ? rs_checkpoint_if_due(db, RS_WHEN_ANYTHING, err)
                                   : seal_queue(db, err);
    pthread_mutex_unlock(&db->compaction);
    return status;
}
