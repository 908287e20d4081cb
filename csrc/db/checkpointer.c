/* Making a checkpoint, and adopting one.
 *
 *   1. Prepare the next journal and sync the directory. Under the store lock, publish a closing
 *      frame that names it.
 *   2. Without any lock, replay the closed journals onto a private replica, and save that.
 *   3. Sync the directory, rename, sync the directory, and only then remove what is obsolete.
 *
 * A crash or failure at any point leaves either checkpoint with all that it needs. Each handle
 * then adopts the new one, to trade its rows on the heap for sealed nodes in shared mappings.
 *
 * The closed journal is synced only if somebody asks for that meanwhile. So under heavy writing
 * without `always`, most journals are removed before they have reached the drive. */
#include "base/fault.h"
#include "db/handle.h"
#include "disk/save.h"

enum { BUSY_FLOOR = 16 << 20, IDLE_FLOOR = 1 << 20 };

/* A checkpoint costs about its own size, so it must pay for that with what it clears away. */
uint64_t rs_checkpoint_threshold(const rs_replica *replica, rs_urgency urgency) {
    switch (urgency) {
    case RS_WHEN_BUSY: return RS_MAX(BUSY_FLOOR, replica->base.size);
    case RS_WHEN_IDLE: return RS_MAX(IDLE_FLOOR, replica->base.size / 2);
    default: return 0;
    }
}

/* The room that the journal was given for a large frame, which then failed. */
static uint64_t wasted_room(const rs_journal *journal) {
    enum { MOST_ROOM_AHEAD = 4 << 20 }; /* well above what it otherwise has */
    uint64_t room = journal->size - journal->offset;
    return room > MOST_ROOM_AHEAD ? room : 0;
}

bool rs_checkpoint_is_due(const rs_replica *replica, rs_urgency urgency) {
    uint64_t journal_bytes = rs_replica_backlog(replica) + wasted_room(&replica->journal);
    uint64_t garbage = RS_MAX(journal_bytes, replica->state->nodes.freed_bytes);
    return garbage > rs_checkpoint_threshold(replica, urgency);
}

/* ---- Steps that need the handle's own replica, each run as a job ---- */

typedef struct step {
    rs_job job;
    rs_disk *disk;
    rs_urgency urgency;
    uint64_t journal;
    bool outdated, due;
} step;

static rs_status assess(rs_job *job, rs_txn *txn) {
    (void)txn;
    step *plan = (step *)job;
    const rs_replica *replica = &plan->disk->replica;
    plan->outdated = plan->disk->control.shared->checkpoint > replica->base.header.number;
    plan->due = rs_checkpoint_is_due(replica, plan->urgency);
    /* An empty journal, left by an attempt that failed, serves as the next one. */
    bool empty = replica->journal.offset == RS_JOURNAL_START && !wasted_room(&replica->journal);
    plan->journal = empty ? replica->journal.header.number : 0;
    return RS_OK;
}

static rs_status switch_journal(rs_job *job, rs_txn *txn) {
    return rs_disk_switch_journal(((step *)job)->disk, ((step *)job)->journal, txn->err);
}

static rs_status lend_reserve(rs_job *job, rs_txn *txn) {
    return rs_disk_lend_reserve(((step *)job)->disk, txn->err);
}

static rs_status fit_reserve(rs_job *job, rs_txn *txn) {
    return rs_disk_fit_reserve(((step *)job)->disk, txn->err);
}

/* Waits out other handles for as long as this one stays open, unless the application waits too. */
static rs_status run_step(rs_db *db, step *plan, rs_status (*run)(rs_job *, rs_txn *),
                          rs_error *err) {
    rs_status status;
    do {
        plan->job = (rs_job){.run = run, .writes = run != assess, .skips_timers = true};
        status = rs_db_run_inside(db, &plan->job, err);
    } while (status == RS_BUSY && !db->closing && plan->urgency != RS_WHEN_ANYTHING);
    return status;
}

/* ---- Adopting ---- */

/* They have to see every removal that the successor has applied without them. */
static void hand_over_lookouts(rs_disk *disk, rs_state *successor) {
    rs_error ignored; /* a failure frees the state, and so dismisses them */
    const rs_state *state = disk->replica.state;
    if (!state || !state->lookouts.posted.count || rs_disk_catch_up(disk, &ignored) != RS_OK)
        return;
    successor->lookouts = disk->replica.state->lookouts;
    disk->replica.state->lookouts = (rs_lookouts){0};
}

/* Loads the replacement aside, so that jobs wait only while it covers the last few frames. */
static rs_status adopt(rs_db *db, rs_error *err) {
    rs_disk *disk = db->disk;
    rs_replica replica = {0};
    rs_status status = rs_replica_open(&replica, &disk->dir, db->shared, err);
    for (int round = 0; round < 3 && status == RS_OK; round++)
        status = rs_replica_advance(&replica, db->shared->end, err);
    if (status == RS_OK) {
        rs_db_lock(db);
        hand_over_lookouts(disk, replica.state);
        rs_replica outdated = disk->replica;
        disk->replica = replica;
        disk->prefaulted = 0;
        rs_db_unlock(db);
        replica = outdated;
        db->churned_bytes += rs_replica_backlog(&outdated) + outdated.base.size;
    }
    rs_replica_free(&replica);
    return status == RS_MISSING ? RS_BUSY : status;
}

/* ---- Making ---- */

static rs_status close_journal(rs_db *db, step *plan, uint64_t store, rs_error *err) {
    const rs_dir *dir = &db->disk->dir;
    plan->journal = ++db->shared->last_number;
    rs_status status = rs_journal_create(dir, store, plan->journal, err);
    if (status == RS_FULL) {
        RS_TRY(run_step(db, plan, lend_reserve, err));
        status = rs_journal_create(dir, store, plan->journal, err);
    }
    RS_TRY(status);
    RS_TRY(rs_os_sync_dir(dir, err));
    rs_fault("checkpoint: journal prepared");
    return run_step(db, plan, switch_journal, err);
}

/* Brings a freshly loaded replica up to the next journal, and saves it. On a full disk it tries
 * again with the reserve. */
static rs_status save(rs_db *db, step *plan, rs_replica *replica, rs_save_manner manner,
                      rs_manifest *next, rs_error *err) {
    const rs_dir *dir = &db->disk->dir;
    RS_TRY(rs_replica_advance(replica, rs_position_at(plan->journal, RS_JOURNAL_START), err));
    RS_TRY(rs_save_seal(replica->state, manner, err));
    for (;;) {
        rs_status status =
            rs_save(dir, replica->state, manner, &db->shared->last_number, next, NULL, err);
        if (status == RS_OK) return RS_OK;
        rs_checkpoint_sweep(dir, &replica->base);
        if (status != RS_FULL || db->shared->reserve_is_lent) return status;
        RS_TRY(run_step(db, plan, lend_reserve, err));
    }
}

/* For a checkpoint whose name is durable, as all the frames that went into it now are. */
static void retire_predecessors(rs_db *db, const rs_manifest *checkpoint) {
    rs_note_synced(db->shared, rs_position_at(checkpoint->header.number, RS_JOURNAL_START));
    rs_sync_let_go(&db->disk->syncer);
    rs_checkpoint_sweep(&db->disk->dir, checkpoint);
}

static rs_status make(rs_db *db, step *plan, rs_replica *replica, rs_manifest *next,
                      rs_error *err) {
    const rs_dir *dir = &db->disk->dir;
    RS_TRY(rs_replica_load(replica, dir, err));
    /* A predecessor may have died before its rename was durable, or before it had swept. */
    RS_TRY(rs_os_sync_dir(dir, err));
    retire_predecessors(db, &replica->base);

    if (plan->journal == replica->base.header.number) { /* and that was all that it left undone */
        db->shared->checkpoint = plan->journal;
        return RS_OK;
    }

    uint64_t store = replica->base.header.store;
    if (!plan->journal) RS_TRY(close_journal(db, plan, store, err));
    rs_fault("checkpoint: journal closed");

    next->header = (rs_header){RS_CHECKPOINT, store, plan->journal};
    rs_status status = save(db, plan, replica, RS_SAVE_TIDILY, next, err);
    if (status == RS_FULL) { /* the reserve covers only what is new, so move nothing else */
        rs_replica_free(replica);
        RS_TRY(rs_replica_load(replica, dir, err));
        status = save(db, plan, replica, RS_SAVE_FRUGALLY, next, err);
    }
    RS_TRY(status);
    rs_fault("checkpoint: saved");

    RS_TRY(rs_os_sync_dir(dir, err));
    RS_TRY(rs_os_rename(dir, RS_NEXT_CHECKPOINT_NAME, RS_CHECKPOINT_NAME, err));
    rs_fault("checkpoint: renamed");
    RS_TRY(rs_os_sync_dir(dir, err));
    retire_predecessors(db, next);
    db->shared->swept_at = rs_os_steady_us();
    rs_fault("checkpoint: swept");
    db->shared->checkpoint = plan->journal;
    return RS_OK;
}

/* With the checkpointer's file lock. */
static rs_status make_and_adopt(rs_db *db, step *plan, rs_error *err) {
    db->shared->checkpointing = true;
    rs_replica replica = {0};
    rs_manifest next = {0};
    rs_status status = make(db, plan, &replica, &next, err);
    rs_replica_free(&replica);
    rs_buf_free(&next.segments);
    if (status == RS_OK) status = adopt(db, err);
    rs_error ignored; /* if the reserve cannot be had now, the next entry will ask for it */
    if (run_step(db, plan, fit_reserve, &ignored) != RS_OK) db->shared->reserve_is_lent = false;
    db->shared->checkpointing = false;
    if (status != RS_MISSING && status != RS_CORRUPT) return status;
    if (!db->shared->damaged) memcpy(db->shared->damage, err->text, sizeof db->shared->damage);
    db->shared->damaged = true;
    return RS_CORRUPT;
}

rs_status rs_checkpoint_if_due(rs_db *db, rs_urgency urgency, rs_error *err) {
    step plan = {.disk = db->disk, .urgency = urgency};
    RS_TRY(run_step(db, &plan, assess, err));
    if (plan.outdated) {
        RS_TRY(adopt(db, err));
        RS_TRY(run_step(db, &plan, assess, err));
    }
    if (db->shared->damaged) return rs_fail(err, RS_CORRUPT, "%s", db->shared->damage);
    if (!plan.due && !db->shared->checkpointing) return RS_OK;

    RS_TRY(rs_control_lock_checkpoint(&db->disk->control, err));
    rs_status status = run_step(db, &plan, assess, err);
    if (status == RS_OK && plan.outdated) status = RS_BUSY; /* another has just finished */
    /* With the lock ours, a flag that is still set is a dead predecessor's, whose work we redo. */
    if (status == RS_OK && (plan.due || db->shared->checkpointing))
        status = make_and_adopt(db, &plan, err);
    rs_control_unlock_checkpoint(&db->disk->control);
    return status;
}
