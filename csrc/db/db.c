/* Opening and closing a handle. */
#include "base/alloc.h"
#include "db/handle.h"

enum { SPINS = 200 };

void rs_db_init_threading(rs_db *db) {
    pthread_mutex_init(&db->mutex, NULL);
    pthread_mutex_init(&db->compaction, NULL);
    pthread_mutex_init(&db->closer, NULL);
    rs_thread_init(&db->keeper, rs_keeper_job, db);
    rs_thread_init(&db->compactor, rs_compactor_job, db);
    db->alarm = INT64_MAX;
}

void rs_db_lock(rs_db *db) {
    for (int spins = SPINS; spins; spins--, rs_os_relax())
        if (pthread_mutex_trylock(&db->mutex) == 0) return;
    pthread_mutex_lock(&db->mutex);
}

static rs_status open_memory(rs_db *db, rs_error *err) {
    /* The allocator does not give rs_shared its alignment, so it is found within a larger block. */
    size_t alignment = _Alignof(rs_shared);
    db->shared_block = rs_calloc(1, sizeof(rs_shared) + alignment);
    if (!db->shared_block) return rs_no_memory(err);
    db->shared = (rs_shared *)(((uintptr_t)db->shared_block + alignment) & ~(alignment - 1));
    db->memory = rs_state_new();
    return db->memory ? RS_OK : rs_no_memory(err);
}

static rs_status open_disk(rs_db *db, const char *path, rs_sync_mode mode, rs_error *err) {
    db->txn.disk = db->disk = rs_calloc(1, sizeof *db->disk);
    return db->disk ? rs_disk_open(db->disk, path, mode, err) : rs_no_memory(err);
}

rs_status rs_db_open(const char *path, rs_sync_mode mode, rs_db **out, rs_error *err) {
    rs_db *db = rs_calloc(1, sizeof *db);
    if (!db) return rs_no_memory(err);
    rs_db_init_threading(db);
    rs_status status = path ? open_disk(db, path, mode, err) : open_memory(db, err);
    if (status == RS_OK && !rs_buf_reserve(&db->txn.frame, RS_FRAME_HEADER))
        status = rs_no_memory(err);
    rs_db_register(db);
    if (status == RS_OK)
        *out = db;
    else
        rs_db_free(db);
    return status;
}

/* Ends the application's jobs. Returns whether the handle has a slot in a store on disk. */
static bool begin_closing(rs_db *db) {
    rs_db_lock(db);
    db->closing = true;
    bool joined = db->disk && rs_disk_has_joined(db->disk);
    for (size_t slot = 0; db->shared && slot < RS_WAKE_SLOTS; slot++)
        if (db->shared->wake[slot] & 1) rs_os_wake(&db->shared->wake[slot], INT32_MAX);
    rs_db_unlock(db);
    return joined;
}

static rs_status sync_all(rs_db *db, rs_error *err) {
    rs_syncer *syncer = &db->disk->syncer;
    RS_TRY(rs_sync_to(syncer, db->shared->end, err));
    return rs_sync_mark(syncer, true, err);
}

rs_status rs_db_close(rs_db *db, rs_error *err) {
    pthread_mutex_lock(&db->closer);
    rs_status status = RS_OK;
    if (!db->closed) {
        bool joined = begin_closing(db);
        rs_thread_stop(&db->keeper);
        rs_thread_stop(&db->compactor);
        pthread_mutex_lock(&db->compaction);
        rs_compactor_finish(db, joined);
        if (joined) status = sync_all(db, err);

        rs_db_lock(db);
        db->closed = true;
        if (db->disk) rs_disk_close(db->disk);
        rs_state_free(db->memory);
        db->memory = NULL;
        rs_buf_free(&db->txn.frame);
        rs_db_forget_held(db);
        rs_db_unlock(db);
        pthread_mutex_unlock(&db->compaction);
    }
    pthread_mutex_unlock(&db->closer);
    return status;
}

void rs_db_free(rs_db *db) {
    rs_error ignored;
    rs_status status = rs_db_close(db, &ignored);
    (void)status; /* there is nobody left to tell */
    rs_db_unregister(db);
    if (db->disk) rs_control_unmap(&db->disk->control);
    rs_free(db->disk);
    rs_free(db->shared_block);
    rs_free(db);
}

void rs_db_post_notice(rs_db *db, const rs_error *notice) {
    db->notice = *notice;
    db->has_notice = true;
    db->pause_us = RS_MAX(db->pause_us, 1); /* makes the next rs_db_try() fail */
}

bool rs_db_take_notice(rs_db *db, rs_error *out) {
    if (!db->has_notice) return false;
    rs_db_lock(db);
    *out = db->notice;
    bool taken = atomic_exchange(&db->has_notice, false);
    rs_db_unlock(db);
    return taken;
}
