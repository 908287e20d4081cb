/* Running a job: lock, catch up, decide, write, publish, unlock, wake. */
#include "base/fault.h"
#include "db/handle.h"
#include "db/timers.h"

enum {
    SPINS = 200,               /* a few microseconds, in which a running owner lets go */
    QUICK_CATCH_UP = 64 << 10, /* bytes of frames that rs_db_try() will apply */
    OWNER_PROBE_US = 10000,    /* how often a waiter looks whether the owner is dead */
    OPENING_POLL_US = 1000,
    IDLE_CHECKPOINTER_US = 2000, /* how often a writer on a full disk looks whether one is done */
    LETTING_GO_US = 400000,      /* in which other handles unmap what a checkpoint has removed */
};

/* Who runs a job, which decides what it may wait for. */
typedef enum { HURRIED, PATIENT, INSIDE } manner;

/* What is left to do once the locks are let go. */
typedef struct {
    rs_slot_set wake_slots;
    bool keeper, compactor;
} aftermath;

/* ---- Before: each of these holds the mutex ---- */

static rs_status join(rs_db *db, rs_error *err) {
    rs_error notice = {0};
    rs_status status = rs_disk_join(db->disk, &notice, err);
    db->shared = db->disk->control.shared;
    RS_TRY(status);
    if (notice.text[0]) rs_db_post_notice(db, &notice);
    if (rs_thread_nudge(&db->keeper)) return RS_OK;
    rs_replica_free(&db->disk->replica);
    rs_control_leave(&db->disk->control);
    return rs_fail(err, RS_NOMEM, "cannot start a thread");
}

static inline rs_status catch_up(rs_disk *disk, manner how, rs_error *err) {
    const rs_shared *shared = disk->control.shared;
    uint64_t behind = atomic_load_explicit(&shared->end, memory_order_acquire) -
                      rs_replica_position(&disk->replica);
    if (RS_LIKELY(!behind && disk->replica.state)) return RS_OK;
    if (how == HURRIED && (behind > QUICK_CATCH_UP || !disk->replica.state)) return RS_BUSY;
    return rs_disk_catch_up(disk, err);
}

static inline rs_status lock_store(rs_disk *disk, manner how, rs_error *err) {
    rs_control *control = &disk->control;
    for (int spins = SPINS; spins; spins--, rs_os_relax())
        if (!atomic_load_explicit(&control->shared->lock, memory_order_relaxed) &&
            rs_control_try_lock(control))
            return RS_OK;
    if (how == HURRIED) return RS_BUSY;
    RS_TRY(rs_control_bury_owner(control, err));
    return rs_control_try_lock(control) ? RS_OK : RS_BUSY;
}

/* Makes the replica current. For a writer, returns with the store lock if it succeeds. */
RS_INLINE rs_status enter_disk(rs_db *db, bool writes, manner how, rs_error *err) {
    rs_disk *disk = db->disk;
    if (RS_UNLIKELY(!rs_disk_has_joined(disk))) RS_TRY(how == HURRIED ? RS_BUSY : join(db, err));
    if (RS_UNLIKELY(atomic_load_explicit(&db->shared->failed, memory_order_relaxed)))
        return rs_sync_has_failed(&disk->dir, db->shared, err);
    RS_TRY(catch_up(disk, how, err)); /* most of it, before others have to wait for us */
    if (!writes) return RS_OK;
    if (RS_UNLIKELY(atomic_load_explicit(&db->shared->damaged, memory_order_acquire)))
        return rs_fail(err, RS_CORRUPT, "%s", db->shared->damage);
    RS_TRY(lock_store(disk, how, err));
    rs_fault("store locked");
    rs_status status = catch_up(disk, how, err);
    if (status != RS_OK) rs_control_unlock(&disk->control);
    return status;
}

RS_INLINE rs_status enter(rs_db *db, bool writes, manner how, rs_error *err) {
    if (RS_UNLIKELY(
            atomic_load_explicit(how == INSIDE ? &db->closed : &db->closing, memory_order_relaxed)))
        return rs_fail(err, RS_CLOSED, "the store is closed");
    if (RS_UNLIKELY(db->pause_us) && how == HURRIED) return RS_BUSY;
    if (db->disk)
        RS_TRY(enter_disk(db, writes, how, err));
    else if (RS_UNLIKELY(!db->memory))
        return rs_fail(err, RS_IO,
                       "this in-memory store ran out of memory half-way through a "
                       "change, and its content is lost");
    rs_txn *txn = &db->txn;
    txn->state = db->disk ? db->disk->replica.state : db->memory;
    txn->state->woken.used = 0; /* the frames that we caught up with have had their waking */
    txn->err = err;
    txn->now = 0;
    txn->writer = writes || !db->disk;
    txn->frame.size = txn->applied = RS_FRAME_HEADER;
    return RS_OK;
}

/* ---- After ---- */

static inline void raise_wake_word(rs_shared *shared, unsigned slot, rs_slot_set *waited_on) {
    uint32_t word = shared->wake[slot];
    if (RS_LIKELY(!(word & 1))) return;
    shared->wake[slot] = word + 1;
    rs_slots_add(waited_on, slot);
}

/* Empties `woken`, and changes the words of its slots that have waiters, before the frame is
 * published: if we die before waking them, they notice the change when they next look.
 *
 * RS_WAKE_ANY comes last. A watcher marks that word without the lock and then reads the others, so
 * either we see its mark or it sees our changes. That takes sequential consistency on both sides.
 */
static inline void raise_wake_words(rs_shared *shared, rs_slot_set *woken, rs_slot_set *waited_on) {
    if (!woken->used) return;
    for (int slot; (slot = rs_slots_take(woken)) != RS_NO_SLOT;)
        raise_wake_word(shared, (unsigned)slot, waited_on);
    raise_wake_word(shared, RS_WAKE_ANY, waited_on);
}

static void undo(rs_db *db) {
    if (db->disk) {
        rs_replica_free(&db->disk->replica);
    } else {
        rs_state_free(db->memory);
        db->memory = NULL;
    }
}

static inline bool commits(rs_status status) {
    return status == RS_OK || status == RS_REFUSED || status == RS_BLOCKED;
}

/* Commits or undoes the effects so far, as `status` says, and returns how the job has ended. */
static inline rs_status conclude(rs_db *db, rs_status status, aftermath *after) {
    rs_txn *txn = &db->txn;
    if (txn->changed && commits(status) && db->disk) {
        rs_status written = rs_disk_write(db->disk, &txn->frame, &txn->inserts,
                                          txn->frame.size + txn->inserted, txn->err);
        if (written != RS_OK) status = written;
    }
    if (txn->changed && commits(status)) {
        rs_state *state = txn->state;
        raise_wake_words(db->shared, &state->woken, &after->wake_slots);
        if (db->disk) {
            rs_fault("frame written");
            rs_disk_publish(db->disk);
        }
        if (db->disk ? db->disk->replica.journal.offset - db->reviewed_at > RS_REVIEW_BYTES
                     : state->nodes.queued_bytes > RS_REVIEW_BYTES)
            after->compactor = rs_compactor_review(db);
        if (RS_UNLIKELY(state->flushed)) after->compactor = true;
    } else if (txn->changed) {
        undo(db);
    }
    if (RS_UNLIKELY(txn->inserts.size)) rs_txn_drop_inserts(txn);
    txn->changed = txn->frame.failed = false;
    txn->frame.size = txn->applied = RS_FRAME_HEADER;
    return status;
}

static inline rs_position position(const rs_db *db) {
    return db->disk ? rs_replica_position(&db->disk->replica) : 0;
}

/* Retention that the job has made due is enforced in the job's own frame. */
RS_INLINE rs_status run_rule(rs_db *db, rs_job *job, aftermath *after) {
    rs_txn *txn = &db->txn;
    rs_status status = job->run(job, txn);
    if (RS_UNLIKELY(txn->state->next_due) && commits(status)) {
        rs_status enforced = txn->changed ? rs_timers_run(txn) : RS_OK;
        if (enforced != RS_OK) status = enforced;
        after->keeper |= txn->state->next_due && txn->state->next_due < db->alarm;
    }
    return conclude(db, status, after);
}

/* Runs the jobs in line on those of `slots` that have news, other than `own`, which has just run.
 */
static void serve_line(rs_db *db, const rs_job *own, rs_slot_set slots, aftermath *after) {
    rs_status status = RS_OK;
    for (rs_job *job = rs_line_take_news(&db->line, db->shared, slots); job;
         job = job->line.next_due) {
        if (job == own) continue;
        if (commits(status)) { /* after a failure, each is left to run itself */
            db->txn.err = job->line.err;
            status = run_rule(db, job, after);
        }
        if (status == RS_BLOCKED) {
            atomic_fetch_or(job->wake_word, 1);
            continue;
        }
        rs_line_ring(job);
        if (!commits(status)) continue;
        rs_line_leave(&db->line, job);
        job->line.served = true;
        job->line.outcome = status;
        job->position = position(db);
    }
}

RS_INLINE rs_status work(rs_db *db, rs_job *job, aftermath *after) {
    rs_txn *txn = &db->txn;
    /* In a frame of their own, so that a job that fails has nothing of theirs to undo. */
    if (!job->skips_timers && rs_timers_are_due(txn))
        RS_TRY(conclude(db, rs_timers_run(txn), after));
    rs_status status = run_rule(db, job, after);
    job->position = position(db);
    if (RS_UNLIKELY(status == RS_BLOCKED)) {
        if (!txn->writer) return RS_NEED_LOCK;
        job->wake_word = &db->shared->wake[job->wake_slot];
        job->wake_value = atomic_fetch_or(job->wake_word, 1) | 1;
        if (job->stands_in_line) rs_line_stand(&db->line, job, txn->err);
    }
    if (RS_UNLIKELY(db->line.length) && commits(status)) {
        rs_slot_set slots = after->wake_slots;
        if (job->line.standing) rs_slots_add(&slots, job->wake_slot);
        if (job->line.standing && status != RS_BLOCKED) rs_line_leave(&db->line, job);
        serve_line(db, job, slots, after);
    }
    return status;
}

/* Unlike rs_buf_reset(), it always leaves room for a frame's header. */
static inline void shed_memory(rs_buf *frame) {
    rs_buf small = {0};
    if (!rs_buf_is_oversized(frame) || !rs_buf_reserve(&small, RS_FRAME_HEADER)) return;
    rs_buf_free(frame);
    *frame = small;
}

/* Takes over the mutex, and lets it go. */
RS_INLINE rs_status attempt(rs_db *db, rs_job *job, manner how, rs_error *err) {
    aftermath after = {0};
    rs_status status = job->line.outcome;
    while (!job->line.served) {
        if ((status = enter(db, job->writes, how, err)) != RS_OK) break;
        status = work(db, job, &after);
        if (db->disk && job->writes) rs_control_unlock(&db->disk->control);
        shed_memory(&db->txn.frame);
        if (status != RS_NEED_LOCK) break;
        job->writes = true;
    }
    rs_db_unlock(db);

    if (after.wake_slots.used) rs_fault("frame published");
    for (int slot; (slot = rs_slots_take(&after.wake_slots)) != RS_NO_SLOT;)
        rs_os_wake(&db->shared->wake[slot], INT32_MAX);
    if (after.keeper) rs_thread_nudge(&db->keeper);
    if (after.compactor) rs_thread_nudge(&db->compactor);
    return status;
}

/* ---- Entry points ---- */

rs_status rs_db_try(rs_db *db, rs_job *job, rs_error *err) {
    for (int spins = SPINS; pthread_mutex_trylock(&db->mutex); rs_os_relax())
        if (!spins--) return RS_BUSY;
    rs_status status = attempt(db, job, HURRIED, err);
    return RS_UNLIKELY(status == RS_FULL) ? RS_BUSY : status;
}

static rs_status persist(rs_db *db, rs_job *job, manner how, rs_error *err) {
    for (int64_t deadline = 0;;) {
        rs_db_lock(db);
        int64_t pause = how == PATIENT ? db->pause_us : 0;
        if (pause) {
            db->pause_us = 0;
            rs_db_unlock(db);
            rs_os_sleep_us(pause);
            rs_db_lock(db);
        }
        rs_shared *shared = db->disk && rs_disk_has_joined(db->disk) ? db->shared : NULL;
        rs_status status = attempt(db, job, how, err);
        if (status != RS_BUSY) return status;

        int64_t now = rs_os_steady_us();
        if (!deadline) deadline = now + RS_LONGEST_WAIT_US;
        if (now >= deadline) return RS_BUSY;
        if (shared)
            rs_control_await_lock(shared, OWNER_PROBE_US);
        else
            rs_os_sleep_us(OPENING_POLL_US);
    }
}

rs_status rs_db_run_inside(rs_db *db, rs_job *job, rs_error *err) {
    return persist(db, job, INSIDE, err);
}

/* A removed file keeps its space until every handle has let go of it. */
static bool space_may_come(rs_db *db, rs_job *job) {
    int64_t now = rs_os_steady_us();
    if (!job->full_since) job->full_since = now;
    if (now - job->full_since > LETTING_GO_US) return false;
    rs_db_lock(db);
    bool may = rs_disk_has_joined(db->disk) &&
               (db->shared->checkpointing || now - db->shared->swept_at <= LETTING_GO_US) &&
               !rs_control_is_alone(&db->disk->control);
    rs_db_unlock(db);
    return may;
}

rs_status rs_db_run(rs_db *db, rs_job *job, rs_error *err) {
    rs_status status = persist(db, job, PATIENT, err);
    if (status != RS_FULL) return status;

    /* The space of the journal, and of what has been trimmed, comes back with a checkpoint. */
    rs_error ignored;
    if (rs_db_compact(db, &ignored) != RS_BUSY) {
        status = persist(db, job, PATIENT, err);
        if (status != RS_FULL || !space_may_come(db, job)) return status;
    }
    rs_os_sleep_us(IDLE_CHECKPOINTER_US);
    return RS_BUSY;
}

bool rs_db_is_settled(const rs_db *db, rs_position position) {
    if (!db->disk || db->disk->mode != RS_SYNC_ALWAYS) return true;
    return !position || rs_is_synced(db->shared, position);
}

rs_status rs_db_sync(rs_db *db, rs_position position, rs_error *err) {
    return db->disk ? rs_sync_to(&db->disk->syncer, position, err) : RS_OK;
}
