#include "disk/sync.h"

#include "base/fault.h"
#include "disk/journal.h"

enum { MARK_INTERVAL_US = 100000 };

void rs_syncer_init(rs_syncer *syncer) {
    *syncer = (rs_syncer){.mutex = PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER};
}

void rs_syncer_start(rs_syncer *syncer, const rs_dir *dir, rs_shared *shared, uint64_t store) {
    pthread_mutex_lock(&syncer->mutex);
    syncer->dir = dir;
    syncer->shared = shared;
    syncer->store = store;
    pthread_mutex_unlock(&syncer->mutex);
}

/* Waits for the turn to sync. False, without it, as soon as `*position` is synced. */
static bool take_turn(rs_syncer *syncer, const rs_position *position) {
    pthread_mutex_lock(&syncer->mutex);
    bool needed;
    while ((needed = !position || !rs_is_synced(syncer->shared, *position)) && syncer->busy)
        pthread_cond_wait(&syncer->finished, &syncer->mutex);
    if (needed) syncer->busy = true;
    pthread_mutex_unlock(&syncer->mutex);
    return needed;
}

static void end_turn(rs_syncer *syncer) {
    pthread_mutex_lock(&syncer->mutex);
    syncer->busy = false;
    pthread_mutex_unlock(&syncer->mutex);
    pthread_cond_broadcast(&syncer->finished);
}

void rs_syncer_stop(rs_syncer *syncer) {
    take_turn(syncer, NULL);
    rs_os_close(&syncer->file);
    syncer->dir = NULL;
    end_turn(syncer);
}

rs_status rs_sync_has_failed(const rs_dir *dir, const rs_shared *shared, rs_error *err) {
    rs_fail(err, RS_IO,
            "%s: a sync of the journal has failed (%s), so the latest writes may not be on the "
            "disk; close every handle on the store, then open it again",
            dir->path, strerror((int)shared->failed));
    err->os_error = (int)shared->failed;
    return RS_IO;
}

static void raise_to(_Atomic rs_position *position, rs_position to) {
    for (rs_position now = *position; rs_position_before(now, to);)
        if (atomic_compare_exchange_weak(position, &now, to)) return;
}

static uint64_t journal_of(const rs_syncer *syncer, rs_position position) {
    return rs_position_journal(position, syncer->shared->checkpoint);
}

/* RS_MISSING if the number is a segment's, or the journal has gone into a checkpoint. */
static rs_status turn_to(rs_syncer *syncer, uint64_t journal, rs_error *err) {
    if (syncer->file.dir && syncer->journal == journal) return RS_OK;
    rs_os_close(&syncer->file);
    syncer->journal = journal;
    return rs_os_open(syncer->dir, rs_numbered_name(RS_JOURNAL, journal).text, RS_OPEN_WRITE,
                      &syncer->file, err);
}

static rs_status sync_file(rs_syncer *syncer, rs_error *err) {
    if (rs_os_sync(&syncer->file, err) != RS_OK) syncer->shared->failed = (uint32_t)err->os_error;
    return syncer->shared->failed ? rs_sync_has_failed(syncer->dir, syncer->shared, err) : RS_OK;
}

static rs_status write_mark(rs_syncer *syncer, rs_position synced, rs_error *err) {
    rs_header header = {RS_JOURNAL, syncer->store, journal_of(syncer, synced)};
    RS_TRY(turn_to(syncer, header.number, err));
    RS_TRY(rs_journal_write_mark(&syncer->file, &header, rs_position_offset(synced), err));
    raise_to(&syncer->shared->marked, synced);
    return RS_OK;
}

static rs_status check_usable(const rs_syncer *syncer, rs_error *err) {
    if (!syncer->dir) return rs_fail(err, RS_CLOSED, "the store was closed before it could sync");
    return syncer->shared->failed ? rs_sync_has_failed(syncer->dir, syncer->shared, err) : RS_OK;
}

static rs_status sync_published(rs_syncer *syncer, rs_error *err) {
    RS_TRY(check_usable(syncer, err));
    rs_shared *shared = syncer->shared;
    rs_position end = shared->end;
    uint64_t last = journal_of(syncer, end);
    for (uint64_t journal = journal_of(syncer, shared->synced); journal <= last; journal++) {
        rs_status status = turn_to(syncer, journal, err);
        /* A journal is removed only after it was synced, so the last one is missing only if the
         * store itself has been removed. */
        if (status == RS_MISSING && (journal < last || rs_is_synced(shared, end))) continue;
        RS_TRY(status == RS_OK ? sync_file(syncer, err) : status);
    }
    rs_fault("journal synced");
    raise_to(&shared->synced, end);

    int64_t now = rs_os_steady_us(), before = shared->marked_at;
    if ((uint64_t)(now - before) >= MARK_INTERVAL_US &&
        atomic_compare_exchange_strong(&shared->marked_at, &before, now)) {
        rs_error ignored;
        write_mark(syncer, end, &ignored); /* the frames are durable either way */
    }
    return RS_OK;
}

rs_status rs_sync_to(rs_syncer *syncer, rs_position position, rs_error *err) {
    if (!take_turn(syncer, &position)) return RS_OK;
    rs_status status = sync_published(syncer, err);
    end_turn(syncer);
    return status;
}

static rs_status update_mark(rs_syncer *syncer, bool durably, rs_error *err) {
    RS_TRY(check_usable(syncer, err));
    rs_position synced = syncer->shared->synced;
    if (syncer->journal != journal_of(syncer, synced)) rs_os_close(&syncer->file);
    if (!durably && !rs_position_before(syncer->shared->marked, synced)) return RS_OK;
    rs_status status = write_mark(syncer, synced, err);
    if (status == RS_MISSING) return RS_OK;
    return status == RS_OK && durably ? sync_file(syncer, err) : status;
}

rs_status rs_sync_mark(rs_syncer *syncer, bool durably, rs_error *err) {
    take_turn(syncer, NULL);
    rs_status status = update_mark(syncer, durably, err);
    end_turn(syncer);
    return status;
}
