/* disk.h: one handle's hold on a store's files: joining, catching up, space, and committing.
 *
 * The caller holds the handle's mutex throughout, and the store lock where it says so.
 *
 * Space is allocated before it is used, so a full disk is an error and never a signal. Two stocks
 * let a full store shrink: the journal's headroom, for the records that ack, trim and delete, and
 * the reserve file, which grows with the journal and is lent to a checkpointer that runs out. */
#ifndef RS_DISK_H
#define RS_DISK_H

#include "disk/replica.h"
#include "disk/sync.h"

typedef enum { RS_SYNC_ALWAYS, RS_SYNC_EVERYSEC, RS_SYNC_NEVER } rs_sync_mode;

typedef struct rs_disk {
    rs_dir dir;
    rs_sync_mode mode;
    rs_control control;
    rs_replica replica; /* empty whenever it has to be loaded again */
    rs_syncer syncer;
    rs_position prefaulted;
    rs_position written; /* the end of this handle's last frame */
} rs_disk;

/* Opens the directory. The store in it is not touched until rs_disk_join(). */
RS_MUST_CHECK rs_status rs_disk_open(rs_disk *disk, const char *path, rs_sync_mode mode,
                                     rs_error *err);

/* Takes a slot, recovering the store if no other handle has one. RS_BUSY while another is opening.
 */
RS_MUST_CHECK rs_status rs_disk_join(rs_disk *disk, rs_error *notice, rs_error *err);

static inline bool rs_disk_has_joined(const rs_disk *disk) {
    return disk->control.slot != 0;
}

void rs_disk_close(rs_disk *disk);

/* Applies what others have published, loading the replica again if need be. */
RS_MUST_CHECK rs_status rs_disk_catch_up(rs_disk *disk, rs_error *err);

/* With the lock. */
RS_MUST_CHECK rs_status rs_disk_grow(rs_disk *disk, size_t frame_size, bool grows, rs_error *err);

/* With the lock: makes sure that the journal can take a frame of this size. */
RS_MUST_CHECK static inline rs_status rs_disk_make_room(rs_disk *disk, size_t frame_size,
                                                        bool grows, rs_error *err) {
    const rs_journal *journal = &disk->replica.journal;
    if (RS_LIKELY(journal->offset + frame_size + RS_JOURNAL_HEADROOM <= journal->size &&
                  frame_size <= RS_MAX_FRAME))
        return RS_OK;
    return rs_disk_grow(disk, frame_size, grows, err);
}

/* With the lock: writes a frame whose records the replica has applied, after room for its header.
 * It has `size` bytes with its inserts (see journal.h), and is not published yet. */
RS_MUST_CHECK rs_status rs_disk_write(rs_disk *disk, rs_buf *frame, const rs_buf *inserts,
                                      size_t size, rs_error *err);

static inline void rs_disk_publish(rs_disk *disk) {
    atomic_store_explicit(&disk->control.shared->end, rs_replica_position(&disk->replica),
                          memory_order_release);
}

/* With the lock: publishes a closing frame that names a prepared journal. */
RS_MUST_CHECK rs_status rs_disk_switch_journal(rs_disk *disk, uint64_t number, rs_error *err);

/* With the lock: gives the reserve file the size that the next checkpoint may need, or none. */
RS_MUST_CHECK rs_status rs_disk_fit_reserve(rs_disk *disk, rs_error *err);
RS_MUST_CHECK rs_status rs_disk_lend_reserve(rs_disk *disk, rs_error *err);

#endif
