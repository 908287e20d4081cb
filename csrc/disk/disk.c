#include "disk/disk.h"

#include <errno.h>

#include "base/fault.h"
#include "disk/recover.h"

enum {
    GROWTH_UNIT = 64 << 10, /* a multiple of every page size */
    PAGE = 4096,
    LARGEST_GROWTH = 1 << 20,
    RESERVE_SLACK = 256 << 10, /* the next journal, and the rounding up of files to blocks */
    PREPARED_AHEAD = 256 << 10,
    LARGEST_ZEROED = 32 << 10, /* for a larger frame, writing twice costs more than it saves */
};

static uint64_t round_up(uint64_t size) {
    return (size + GROWTH_UNIT - 1) / GROWTH_UNIT * GROWTH_UNIT;
}

/* ---- Joining and leaving ---- */

rs_status rs_disk_open(rs_disk *disk, const char *path, rs_sync_mode mode, rs_error *err) {
    disk->mode = mode;
    rs_syncer_init(&disk->syncer);
    bool made;
    RS_TRY(rs_os_make_dir(path, &made, err));
    RS_TRY(rs_os_open_dir(path, &disk->dir, err));
    if (disk->dir.is_local) return rs_recover_admit(&disk->dir, err);
    return rs_fail(err, RS_IO,
                   "%s is on a network file system, where processes cannot share memory safely; "
                   "put the store on a local disk",
                   path);
}

rs_status rs_disk_join(rs_disk *disk, rs_error *notice, rs_error *err) {
    rs_control *control = &disk->control;
    bool first;
    rs_status status = rs_control_join(control, &disk->dir, &first, err);
    if (status == RS_OK && first)
        status = rs_recover(&disk->dir, control->shared, &disk->replica, notice, err);
    if (status != RS_OK) {
        rs_replica_free(&disk->replica);
        rs_control_leave(control);
        return status;
    }
    rs_control_admit_others(control);
    rs_syncer_start(&disk->syncer, &disk->dir, control->shared);
    return RS_OK;
}

void rs_disk_close(rs_disk *disk) {
    rs_syncer_stop(&disk->syncer);
    rs_replica_free(&disk->replica);
    rs_control_leave(&disk->control);
    rs_os_close_dir(&disk->dir);
}

rs_status rs_disk_catch_up(rs_disk *disk, rs_error *err) {
    const rs_shared *shared = disk->control.shared;
    if (disk->replica.state) {
        rs_status status = rs_replica_advance(&disk->replica, shared->end, err);
        if (RS_LIKELY(status == RS_OK)) return RS_OK;
        rs_replica_free(&disk->replica);
        if (status != RS_MISSING) return status;
    }
    return rs_replica_open(&disk->replica, &disk->dir, shared, err);
}

/* ---- Space ---- */

static rs_status resize_reserve(rs_disk *disk, uint64_t size, bool may_shrink, rs_error *err) {
    rs_file file;
    RS_TRY(rs_os_open(&disk->dir, RS_RESERVE_NAME, RS_OPEN_OR_CREATE, &file, err));
    uint64_t present;
    rs_status status = rs_os_size(&file, &present, err);
    if (status == RS_OK && present < size) {
        status = rs_os_allocate(&file, present, size, err);
        rs_error ignored; /* a failure may have taken all that was free */
        if (status != RS_OK && !may_shrink && rs_os_truncate(&file, present, &ignored) != RS_OK)
            status = RS_FULL;
    }
    if (status == RS_OK && present > size && may_shrink) status = rs_os_truncate(&file, size, err);
    rs_os_close(&file);
    return status;
}

/* Sealing the journals' entries takes no more space than the journals do. */
static uint64_t reserve_for(const rs_replica *replica, uint64_t journal_size) {
    return round_up(replica->earlier_bytes + journal_size + replica->base.size + RESERVE_SLACK);
}

rs_status rs_disk_fit_reserve(rs_disk *disk, rs_error *err) {
    disk->control.shared->reserve_is_lent = false;
    RS_TRY(rs_journal_measure(&disk->replica.journal, err));
    uint64_t wanted = reserve_for(&disk->replica, disk->replica.journal.size);
    rs_status status = resize_reserve(disk, wanted, true, err);
    if (status != RS_FULL) return status;

    /* What is left free, another file may take. So hold as much as there is. */
    rs_error ignored;
    for (uint64_t held = 0, step = 1ull << RS_OFFSET_BITS; step >= GROWTH_UNIT; step /= 2)
        if (held + step < wanted && resize_reserve(disk, held + step, false, &ignored) == RS_OK)
            held += step;
    return status;
}

rs_status rs_disk_lend_reserve(rs_disk *disk, rs_error *err) {
    disk->control.shared->reserve_is_lent = true;
    return resize_reserve(disk, 0, true, err);
}

static rs_status no_room(const rs_disk *disk, rs_error *err) {
    rs_fail(err, RS_FULL, "cannot extend %s/%s: %s", disk->dir.path,
            disk->replica.journal.file.name, strerror(ENOSPC));
    err->os_error = ENOSPC;
    return RS_FULL;
}

static rs_status extend(rs_disk *disk, uint64_t size, bool grows, rs_error *err) {
    rs_journal *journal = &disk->replica.journal;
    if (size >> RS_OFFSET_BITS || (grows && disk->control.shared->reserve_is_lent))
        return no_room(disk, err);
    /* The journal can never be cut back, since others may have measured it. So a large step is
     * first tried on the reserve, which can. */
    uint64_t reserve = reserve_for(&disk->replica, size), step = size - journal->size;
    bool is_large = step > 2 * LARGEST_GROWTH;
    if (grows) RS_TRY(resize_reserve(disk, reserve + (is_large ? step : 0), false, err));
    if (grows && is_large) RS_TRY(resize_reserve(disk, reserve, true, err));
    RS_TRY(rs_os_allocate(&journal->file, journal->size, size, err));
    return rs_journal_measure(journal, err);
}

rs_status rs_disk_grow(rs_disk *disk, size_t frame_size, bool grows, rs_error *err) {
    if (frame_size > RS_MAX_FRAME)
        return rs_fail(err, RS_INVALID, "a transaction may write at most 2 GiB; split it");
    rs_journal *journal = &disk->replica.journal;
    uint64_t needed =
        journal->offset + frame_size + (grows ? RS_JOURNAL_HEADROOM : RS_CLOSING_FRAME_SIZE);
    if (needed > journal->size) RS_TRY(rs_journal_measure(journal, err));
    if (needed <= journal->size) return RS_OK;

    uint64_t generous = round_up(needed + RS_MIN(journal->size, LARGEST_GROWTH));
    rs_status status = extend(disk, generous, grows, err);
    return status == RS_FULL ? extend(disk, round_up(needed), grows, err) : status;
}

/* ---- Committing ---- */

/* How much to prepare beyond `from`: little while the journal is small. */
static uint64_t prepared_end(const rs_journal *journal, uint64_t from) {
    return RS_MIN(round_up(from + RS_MIN(from, PREPARED_AHEAD)), journal->size);
}

/* Syncing blocks that were only allocated has to commit the file system's own journal as well,
 * which takes several times longer. So they are written ahead, many for one such commit. */
static rs_status zero_ahead(rs_disk *disk, uint64_t from, rs_error *err) {
    const rs_journal *journal = &disk->replica.journal;
    rs_position *zeroed = &disk->control.shared->zeroed;
    if (!rs_position_before(*zeroed, rs_position_at(journal->header.number, from))) return RS_OK;
    uint64_t to = prepared_end(journal, from);
    /* Page by page: a larger write makes a large folio, which a mapped write then dirties whole. */
    for (uint64_t next; from < to; from = next) {
        next = (from / PAGE + 1) * PAGE;
        RS_TRY(rs_os_write_zeros(&journal->file, from, RS_MIN(next, to), err));
    }
    *zeroed = rs_position_at(journal->header.number, to);
    return RS_OK;
}

/* One call for many pages costs less than a fault on each. */
static void prefault_ahead(rs_disk *disk, uint64_t from) {
    const rs_journal *journal = &disk->replica.journal;
    if (RS_LIKELY(disk->prefaulted - rs_position_at(journal->header.number, from) <=
                  2 * PREPARED_AHEAD))
        return;
    uint64_t start = journal->offset / GROWTH_UNIT * GROWTH_UNIT, to = prepared_end(journal, from);
    rs_os_prefault(journal->map + start, to - start);
    disk->prefaulted = rs_position_at(journal->header.number, to);
}

rs_status rs_disk_write(rs_disk *disk, rs_buf *frame, const rs_buf *inserts, size_t size,
                        rs_error *err) {
    rs_journal *journal = &disk->replica.journal;
    uint64_t end = journal->offset + size;
    bool always = disk->mode == RS_SYNC_ALWAYS;
    /* After each sync, the first write through the mapping faults, which costs more than a call.
     * It pays only if several frames of this handle are to share the next sync. */
    uint64_t unsynced = rs_replica_position(&disk->replica) - disk->control.shared->synced;
    bool shares = unsynced > size && !rs_is_synced(disk->control.shared, disk->written);
    bool mapped =
        (!always || shares) && disk->dir.allocation_is_sure && size < GROWTH_UNIT && !inserts->size;
    disk->written = rs_position_at(journal->header.number, end);
    if (mapped && !always) prefault_ahead(disk, end);
    if (always && size < LARGEST_ZEROED && disk->dir.allocation_is_sure)
        RS_TRY(zero_ahead(disk, end, err));
    if (rs_frame_ends_focus(journal->offset, end)) rs_state_unfocus(disk->replica.state);
    if (RS_UNLIKELY(inserts->size))
        return rs_journal_append_spliced(journal, frame, inserts, size, always, err);
    return rs_journal_append(journal, frame->data, size, mapped, err);
}

rs_status rs_disk_switch_journal(rs_disk *disk, uint64_t number, rs_error *err) {
    RS_TRY(rs_disk_make_room(disk, 0, false, err));
    RS_TRY(rs_journal_write_closing(&disk->replica.journal, number, err));
    rs_fault("checkpoint: closing frame written");
    disk->control.shared->end = rs_position_at(number, RS_JOURNAL_START);
    return RS_OK;
}
