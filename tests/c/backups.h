/* backups.h: a store to back up, and a backup made as the bindings make it. */
#ifndef RS_TEST_BACKUPS_H
#define RS_TEST_BACKUPS_H

#include "upkeep/backup.h"
#include "workload.h"

/* It has had every action but the last two, which remove streams, and a checkpoint on the way. */
static inline rs_db *open_used_store(const char *path) {
    rs_db *db;
    rs_error err;
    CHECK_OK(rs_db_open(path, RS_SYNC_NEVER, &db, &err), &err);
    uint64_t seed = random_u64();
    for (size_t done = 0; done < COUNT_OF(ACTIONS) - 2; done++) {
        transaction next = nth_transaction(seed, done);
        CHECK_OK(call(db, &next.job, &err), &err);
        if (done == 10) CHECK_OK(rs_db_compact(db, &err), &err);
    }
    return db;
}

typedef struct {
    rs_job job;
    rs_state *state;
} snapshot_job;

static inline rs_status run_snapshot(rs_job *job, rs_txn *txn) {
    return rs_backup_snapshot(txn->state, &((snapshot_job *)job)->state, txn->err);
}

static inline rs_status back_up(rs_db *db, const char *path, rs_error *err) {
    snapshot_job snapshot = {.job = {.run = run_snapshot, .skips_timers = true}};
    rs_backup backup = {0};
    rs_status status = run_job(db, &snapshot.job, err);
    if (status == RS_OK) status = rs_backup_begin(&backup, path, err);
    if (status == RS_OK) status = rs_backup_write(&backup, snapshot.state, NULL, err);
    rs_backup_end(&backup);
    rs_state_free(snapshot.state);
    return status;
}

/* The digest of a snapshot, since a copy has its own versions of the streams. */
static inline rs_status digest_content(rs_db *db, uint64_t *out, rs_error *err) {
    snapshot_job snapshot = {.job = {.run = run_snapshot, .skips_timers = true}};
    rs_status status = run_job(db, &snapshot.job, err);
    if (status == RS_OK) status = rs_state_digest(snapshot.state, out, err);
    rs_state_free(snapshot.state);
    return status;
}

static inline rs_status digest_store(const char *path, uint64_t *out, rs_error *err) {
    rs_db *db;
    RS_TRY(rs_db_open(path, RS_SYNC_NEVER, &db, err));
    rs_status status = digest_content(db, out, err);
    rs_db_free(db);
    return status;
}

#endif
