#include "disk/recover.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/crc32c.h"
#include "base/fault.h"

enum { FIRST_JOURNAL = 1, REWRITE_SIZE = 64 << 10 };

/* ---- What the directory holds ---- */

static bool control_is_foreign(const rs_dir *dir) {
    rs_file file;
    rs_error ignored;
    uint64_t size = 0;
    if (rs_os_open(dir, RS_CONTROL_NAME, RS_OPEN_READ, &file, &ignored) != RS_OK) return false;
    bool measured = rs_os_size(&file, &size, &ignored) == RS_OK;
    rs_os_close(&file);
    /* A power cut during creation can leave any number of its sectors. */
    return !measured || size > RS_CONTROL_SIZE || size % 512;
}

rs_status rs_recover_admit(const rs_dir *dir, rs_error *err) {
    if (rs_checkpoint_peek(dir, &(rs_header){0}, err) == RS_OK) return RS_OK;
    rs_inventory found = {0};
    rs_status status = rs_inventory_take(dir, &found, err);
    rs_inventory_free(&found);
    RS_TRY(status);
    if (!found.has_checkpoint && control_is_foreign(dir)) strcpy(found.stranger, RS_CONTROL_NAME);
    if (!found.stranger[0] || found.last_number) return RS_OK;
    return rs_fail(err, RS_IO,
                   "%s is not an rstream store, and holds other files such as '%s'; choose a new "
                   "or empty directory",
                   dir->path, found.stranger);
}

/* The checkpoint comes first and gets its name last. So a journal without a checkpoint under either
 * name is damage, and is never taken for an unfinished creation and overwritten. */
static rs_status create(const rs_dir *dir, rs_error *err) {
    rs_header header = {RS_CHECKPOINT, rs_os_random(), FIRST_JOURNAL};
    RS_TRY(rs_checkpoint_write(dir, RS_FIRST_CHECKPOINT_NAME, &header, NULL, 0, (rs_slice){0}, 2,
                               err));
    RS_TRY(rs_os_sync_dir(dir, err));
    RS_TRY(rs_journal_create(dir, header.store, FIRST_JOURNAL, err));
    RS_TRY(rs_os_sync_dir(dir, err));
    RS_TRY(rs_os_sync_parent(dir, err));
    rs_fault("creation: files written");
    return rs_os_rename(dir, RS_FIRST_CHECKPOINT_NAME, RS_CHECKPOINT_NAME, err);
}

/* ---- Reading ---- */

/* A reserve that a copying tool has made sparse reserves nothing. */
static rs_status fill_reserve(const rs_dir *dir, rs_error *err) {
    rs_file file;
    RS_TRY(rs_os_open(dir, RS_RESERVE_NAME, RS_OPEN_WRITE, &file, err));
    rs_status status = rs_os_fill_holes(&file, err);
    if (status != RS_OK) status = rs_os_truncate(&file, 0, err);
    rs_os_close(&file);
    return status;
}

/* The frames of one journal that lie beyond its mark. */
typedef struct {
    uint64_t journal, from, to;
} unsynced;

/* Replays every valid frame, and adds an `unsynced` to `tails` for each journal. */
static rs_status replay_all(rs_replica *replica, rs_buf *tails, rs_error *err) {
    const rs_journal *journal = &replica->journal;
    for (;;) {
        uint64_t mark, next_journal;
        RS_TRY(rs_journal_read_mark(journal, &mark, err));
        /* On a full disk, touching a hole through the mapping would be a SIGBUS. */
        const rs_dir *dir = journal->file.dir;
        if (dir->allocation_is_sure || dir->reading_allocates)
            RS_TRY(rs_os_fill_holes(&journal->file, err));
        RS_TRY(rs_replica_replay(replica, UINT64_MAX, &next_journal, err));
        if (journal->offset < mark) return rs_journal_lost_frame(journal, err);
        unsynced tail = {journal->header.number, RS_MAX(mark, RS_JOURNAL_START), journal->offset};
        rs_put_bytes(tails, &tail, sizeof tail);
        if (!next_journal) return tails->failed ? rs_no_memory(err) : RS_OK;
        RS_TRY(rs_replica_enter(replica, next_journal, err));
    }
}

/* Journals are synced oldest first. If a later one has a mark, the last that we could reach was
 * synced whole, and its closing frame has been lost to damage. */
static rs_status check_unreached(const rs_journal *last, uint64_t number, rs_error *err) {
    rs_journal later;
    rs_status status = rs_journal_open(last->file.dir, last->header.store, number, &later, err);
    uint64_t mark = 0;
    if (status == RS_OK) {
        status = rs_journal_read_mark(&later, &mark, err);
        rs_journal_close(&later);
    }
    if (mark) return rs_journal_lost_frame(last, err);
    return status == RS_CORRUPT ? RS_OK : status; /* its creation was cut short */
}

/* ---- Repairing ---- */

/* After a failed sync the kernel can hold pages that look clean and are not on the disk. */
static rs_status rewrite(const rs_dir *dir, const unsynced *tail, rs_error *err) {
    if (tail->from == tail->to) return RS_OK;
    rs_file file;
    RS_TRY(rs_os_open(dir, rs_numbered_name(RS_JOURNAL, tail->journal).text, RS_OPEN_WRITE, &file,
                      err));
    uint8_t *buffer = rs_malloc(REWRITE_SIZE);
    rs_status status = buffer ? RS_OK : rs_no_memory(err);
    for (uint64_t at = tail->from; status == RS_OK && at < tail->to; at += REWRITE_SIZE) {
        size_t size = RS_MIN(tail->to - at, REWRITE_SIZE);
        status = rs_os_read(&file, at, buffer, size, err);
        if (status == RS_OK) status = rs_os_write(&file, at, (rs_slice){buffer, size}, err);
    }
    if (status == RS_OK) status = rs_os_sync(&file, err);
    rs_free(buffer);
    rs_os_close(&file);
    return status;
}

/* No call was promised that these bytes would last, so a disk too full for them stops nothing. */
static void set_aside(const rs_journal *journal, rs_slice torn, rs_error *notice) {
    const rs_dir *dir = journal->file.dir;
    char name[RS_NAME_ROOM];
    /* The checksum tells apart the tails of two crashes at one offset. */
    snprintf(name, sizeof name, "torn-%llu-%llu-%08x", (unsigned long long)journal->header.number,
             (unsigned long long)journal->offset, rs_crc32c(0, torn.data, torn.size));
    rs_file file = {0};
    rs_error ignored;
    bool saved = rs_os_open(dir, name, RS_OPEN_EMPTY, &file, &ignored) == RS_OK &&
                 rs_os_write(&file, 0, torn, &ignored) == RS_OK &&
                 rs_os_sync(&file, &ignored) == RS_OK && rs_os_sync_dir(dir, &ignored) == RS_OK;
    rs_os_close(&file);
    rs_fail(
        notice, RS_OK,
        "%s/%s, offset %llu: cut off %zu bytes that a crash left unfinished; they %s saved as %s",
        dir->path, journal->file.name, (unsigned long long)journal->offset, torn.size,
        saved ? "are" : "could not be", name);
}

static rs_status cut_tail(rs_journal *journal, rs_error *notice, rs_error *err) {
    rs_slice torn = rs_journal_leftovers(journal);
    if (!torn.size) return RS_OK;
    set_aside(journal, torn, notice);
    rs_fault("recovery: tail set aside");
    /* The last byte goes only once the rest is durably gone. Until then it shows the next recovery
     * how far to erase, though a kill or a failed sync has left zeros that are only in the cache.
     */
    uint64_t last = journal->offset + torn.size - 1;
    RS_TRY(rs_os_write_zeros(&journal->file, journal->offset, last, err));
    RS_TRY(rs_os_sync(&journal->file, err));
    return rs_os_write_zeros(&journal->file, last, last + 1, err);
}

/* A journal that no closing frame names was prepared by a checkpointer that died, or was being
 * written when a power cut took that frame. */
static void drop_unreached(const rs_journal *last, uint64_t number, rs_error *notice) {
    const rs_dir *dir = last->file.dir;
    rs_journal later;
    rs_error ignored;
    if (rs_journal_open(dir, last->header.store, number, &later, &ignored) == RS_OK) {
        rs_slice torn = rs_journal_leftovers(&later);
        if (torn.size) set_aside(&later, torn, notice);
        rs_journal_close(&later);
    }
    rs_os_remove(dir, rs_numbered_name(RS_JOURNAL, number).text);
}

static rs_status restore(const rs_dir *dir, const rs_inventory *found, rs_replica *replica,
                         rs_buf *tails, rs_error *notice, rs_error *err) {
    bool is_new = !found->has_checkpoint &&
                  (!found->last_number || (found->being_created && found->last_number == 1));
    if (is_new) RS_TRY(create(dir, err));
    RS_TRY(rs_replica_load(replica, dir, err));
    RS_TRY(replay_all(replica, tails, err));
    rs_journal *last = &replica->journal;
    RS_EACH (const uint64_t, number, &found->journals)
        if (*number > last->header.number) RS_TRY(check_unreached(last, *number, err));

    /* The store is sound. The checkpoint's name may not be durable yet, if its writer was killed.
     */
    rs_fault("recovery: journals read");
    RS_TRY(rs_os_sync_dir(dir, err));
    RS_EACH (const unsynced, tail, tails) RS_TRY(rewrite(dir, tail, err));
    RS_TRY(cut_tail(last, notice, err));
    rs_fault("recovery: journals synced");
    RS_EACH (const uint64_t, number, &found->journals)
        if (*number > last->header.number) drop_unreached(last, *number, notice);
    rs_checkpoint_sweep(dir, &replica->base);
    rs_error ignored; /* without a reserve, the next new entry makes one */
    fill_reserve(dir, &ignored);
    return rs_journal_write_mark(&last->file, &last->header, last->offset, err);
}

rs_status rs_recover(const rs_dir *dir, rs_shared *shared, rs_replica *replica, rs_error *notice,
                     rs_error *err) {
    rs_inventory found = {0};
    rs_buf tails = {0};
    rs_status status = rs_inventory_take(dir, &found, err);
    if (status == RS_OK) status = restore(dir, &found, replica, &tails, notice, err);
    rs_inventory_free(&found);
    rs_buf_free(&tails);
    if (status != RS_OK) {
        rs_replica_free(replica);
        return status == RS_MISSING ? RS_CORRUPT : status;
    }
    shared->store = replica->base.header.store;
    shared->checkpoint = replica->base.header.number;
    shared->last_number = RS_MAX(found.last_number, replica->journal.header.number);
    shared->end = shared->synced = shared->marked = shared->zeroed = rs_replica_position(replica);
    shared->durably_marked = shared->marked - 1; /* whoever wrote the mark may not have synced it */
    return RS_OK;
}
