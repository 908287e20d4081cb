#include "disk/sync.h"

#include <sched.h>

#include "base/fault.h"
#include "disk/journal.h"

enum { MARK_INTERVAL_US = 100000, SINGLE_FILE_US = 8 };

void rs_syncer_init(rs_syncer *syncer) {
    *syncer = (rs_syncer){.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .ends = {RS_EVENT_INITIALIZER, RS_EVENT_INITIALIZER}};
}

void rs_syncer_start(rs_syncer *syncer, const rs_dir *dir, rs_shared *shared) {
    pthread_mutex_lock(&syncer->mutex);
    syncer->dir = dir;
    syncer->shared = shared;
    pthread_mutex_unlock(&syncer->mutex);
}

/* Waits for the turn. False, without it, as soon as `*position` (unless NULL) is synced.
 *
 * A thread waits for the end of the turn that will cover it: the present one or the next. The end
 * of a turn wakes all that it covered, and one of the others to take the next. */
static bool take_turn(rs_syncer *syncer, const rs_position *position) {
    for (;;) {
        pthread_mutex_lock(&syncer->mutex);
        bool synced = position && rs_is_synced(syncer->shared, *position), busy = syncer->busy;
        bool covered = position && !rs_position_before(syncer->covers, *position);
        uint64_t turn = syncer->turn + (busy && !covered);
        rs_event *end = &syncer->ends[turn % 2];
        uint32_t seen = end->count;
        if (!synced && !busy) {
            syncer->busy = true;
            if (position)
                syncer->covers = *position + (1ull << 62); /* all, until the sync begins */
        }
        pthread_mutex_unlock(&syncer->mutex);
        if (synced && !busy) rs_event_signal(end, false); /* in case we were the one */
        if (synced || !busy) return !synced;
        rs_event_wait(end, seen);
        if (syncer->turn > turn && position && rs_is_synced(syncer->shared, *position))
            return false;
    }
}

static void end_turn(rs_syncer *syncer) {
    pthread_mutex_lock(&syncer->mutex);
    syncer->busy = false;
    uint64_t turn = syncer->turn++;
    pthread_mutex_unlock(&syncer->mutex);
    rs_event_signal(&syncer->ends[(turn + 1) % 2], false);
    rs_event_signal(&syncer->ends[turn % 2], true);
}

/* Gives way until as many eager threads are waiting as last time, though for no longer than a few
 * syncs take. The stragglers of a large group would hold up more than they gain. */
static void gather(rs_syncer *syncer, rs_arrival own) {
    unsigned lapsed = own == RS_LAPSED, wanted = syncer->last_group - syncer->last_group / 8;
    if (syncer->waiting + lapsed >= wanted) return;
    int64_t end = rs_os_steady_us() + RS_MIN(4 * syncer->last_sync_us, RS_LONGEST_GATHERING_US);
    while (syncer->waiting + lapsed < wanted && rs_os_steady_us() < end) sched_yield();
}

/* The descriptor changes only under the mutex, so that a forked child can close it. */
static void close_file(rs_syncer *syncer) {
    pthread_mutex_lock(&syncer->mutex);
    rs_os_close(&syncer->file);
    pthread_mutex_unlock(&syncer->mutex);
}

void rs_sync_let_go(rs_syncer *syncer) {
    take_turn(syncer, NULL);
    close_file(syncer);
    end_turn(syncer);
}

void rs_syncer_stop(rs_syncer *syncer) {
    take_turn(syncer, NULL);
    close_file(syncer);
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

void rs_note_synced(rs_shared *shared, rs_position position) {
    raise_to(&shared->synced, position);
}

static uint64_t journal_of(const rs_syncer *syncer, rs_position position) {
    return rs_position_journal(position, syncer->shared->checkpoint);
}

/* RS_MISSING if the number is a segment's, or the journal has gone into a checkpoint. */
static rs_status turn_to(rs_syncer *syncer, uint64_t journal, rs_error *err) {
    if (syncer->file.dir && syncer->journal == journal) return RS_OK;
    pthread_mutex_lock(&syncer->mutex);
    rs_os_close(&syncer->file);
    syncer->journal = journal;
    rs_status status = rs_os_open(syncer->dir, rs_numbered_name(RS_JOURNAL, journal).text,
                                  RS_OPEN_WRITE, &syncer->file, err);
    pthread_mutex_unlock(&syncer->mutex);
    return status;
}

static rs_status sync_file(rs_syncer *syncer, rs_error *err) {
    if (rs_os_sync(&syncer->file, err) != RS_OK) syncer->shared->failed = (uint32_t)err->os_error;
    return syncer->shared->failed ? rs_sync_has_failed(syncer->dir, syncer->shared, err) : RS_OK;
}

static rs_status write_mark(rs_syncer *syncer, rs_position synced, rs_error *err) {
    rs_header header = {RS_JOURNAL, syncer->shared->store, journal_of(syncer, synced)};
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
    rs_shared *shared = syncer->shared;
    rs_position end = shared->end;
    syncer->covers = end;
    uint64_t last = journal_of(syncer, end);
    int64_t start = rs_os_steady_us();
    for (uint64_t journal = journal_of(syncer, shared->synced); journal <= last; journal++) {
        rs_status status = turn_to(syncer, journal, err);
        /* A journal is removed only once it counts as synced, so the last one is missing only if
         * the store itself has been removed. */
        if (status == RS_MISSING && (journal < last || rs_is_synced(shared, end))) continue;
        RS_TRY(status == RS_OK ? sync_file(syncer, err) : status);
    }
    rs_fault("journal synced");
    rs_note_synced(shared, end);

    int64_t now = rs_os_steady_us(), before = shared->marked_at;
    rs_latencies_add(&shared->syncs, (uint64_t)(now - start));
    if ((uint64_t)(now - before) >= MARK_INTERVAL_US &&
        atomic_compare_exchange_strong(&shared->marked_at, &before, now)) {
        rs_error ignored;
        write_mark(syncer, end, &ignored); /* the frames are durable either way */
    }
    return RS_OK;
}

static rs_status sync_with_others(rs_syncer *syncer, rs_position position, rs_arrival arrival,
                                  rs_error *err) {
    RS_TRY(check_usable(syncer, err));
    rs_bid bid = rs_baton_bid(&syncer->shared->baton, arrival);
    do {
        if (rs_is_synced(syncer->shared, position)) return RS_OK;
        RS_TRY(check_usable(syncer, err));
    } while (!rs_baton_take(&bid));
    rs_status status = sync_published(syncer, err);
    rs_baton_pass(&bid);
    return status;
}

/* The threads of a group all go on to want the same lock, Python's, on which a loser sleeps at
 * once. Waking it again costs more than the winner's whole call, so they leave one at a time: each
 * spins until the one before is back, or for as long as that usually takes. */
static void leave_in_single_file(rs_syncer *syncer) {
    int64_t end = 0;
    while (syncer->one_is_out || atomic_exchange(&syncer->one_is_out, true)) {
        int64_t now = rs_os_steady_us();
        if (!end) end = now + SINGLE_FILE_US;
        if (now >= end) return;
    }
}

static rs_arrival arrive(const rs_syncer *syncer, rs_pace *pace) {
    return rs_pace_arrive(pace, rs_os_steady_us(), rs_baton_patience(&syncer->shared->baton));
}

static rs_status lead(rs_syncer *syncer, rs_position position, rs_arrival of_thread,
                      rs_error *err) {
    rs_arrival of_handle = arrive(syncer, &syncer->pace);
    gather(syncer, of_thread);
    unsigned group = atomic_exchange(&syncer->waiting, 0);
    int64_t start = rs_os_steady_us();
    rs_error failure; /* `err` may hold the refusal that is waiting for this sync */
    rs_status status = sync_with_others(syncer, position, of_handle, &failure);
    if (status != RS_OK) *err = failure;
    syncer->pace.left_at = rs_os_steady_us();
    syncer->last_sync_us = syncer->pace.left_at - start;
    syncer->last_group = group + syncer->waiting;
    end_turn(syncer);
    return status;
}

rs_status rs_sync_to(rs_syncer *syncer, rs_position position, rs_error *err) {
    static _Thread_local rs_pace pace;
    syncer->one_is_out = false;
    if (rs_is_synced(syncer->shared, position)) return RS_OK; /* and is not counted in a group */
    rs_arrival arrival = arrive(syncer, &pace);
    if (arrival == RS_EAGER) syncer->waiting++;
    rs_status status = take_turn(syncer, &position) ? lead(syncer, position, arrival, err) : RS_OK;
    leave_in_single_file(syncer);
    pace.left_at = rs_os_steady_us();
    return status;
}

static rs_status update_mark(rs_syncer *syncer, bool durably, rs_error *err) {
    RS_TRY(check_usable(syncer, err));
    rs_shared *shared = syncer->shared;
    rs_position synced = shared->synced;
    if (syncer->journal != journal_of(syncer, synced)) close_file(syncer);
    _Atomic rs_position *reached = durably ? &shared->durably_marked : &shared->marked;
    if (!rs_position_before(*reached, synced)) return RS_OK;
    rs_status status = write_mark(syncer, synced, err);
    if (status == RS_OK && durably) status = sync_file(syncer, err);
    if (status == RS_OK) raise_to(reached, synced);
    return status == RS_MISSING ? RS_OK : status;
}

rs_status rs_sync_mark(rs_syncer *syncer, bool durably, rs_error *err) {
    take_turn(syncer, NULL);
    rs_status status = update_mark(syncer, durably, err);
    end_turn(syncer);
    return status;
}
