/* journal.h: one journal file, a chain of frames.
 *
 *   offset    0  header (files.h)
 *           512  synced mark    u64 offset up to which the file is known to be synced (0 if it
 *          1024  synced mark    never was), u32 CRC32C of that, seeded with the salt
 *          4096  frames, then zeros
 *
 *   frame     0  u32  CRC32C of the rest, seeded with the previous frame's XOR the salt
 *             4  u32  payload size, never 0; the top bit is set in a closing frame
 *             8  effect records: one command or one transaction
 *                or, in a closing frame, the u64 number of the journal that follows
 *
 * The salt comes from the store's identity and the file's number. So a frame is valid only after
 * the very history that it was written after, and neither stale bytes nor a user's value that looks
 * like a journal can pass for one.
 *
 * The frames' bytes are divided into stretches, and a frame that reaches the end of one leaves
 * nothing in focus. The next frame then names all that it is about, which lets a salvage go on
 * after damage. Counted from the first frame, a stretch that starts at n bytes has the size of the
 * largest power of two in n / 32, from 1 byte to 4 KiB. So damage costs a small store a small part
 * too.
 *
 * A published frame never changes, so reading takes no lock. The marks are in sectors of their own
 * and are written in turn, so a power cut tears at most one; the higher valid one counts. */
#ifndef RS_JOURNAL_H
#define RS_JOURNAL_H

#include "disk/files.h"

enum {
    RS_JOURNAL_START = 4096,
    RS_FRAME_HEADER = 8,
    RS_CLOSING_FRAME_SIZE = RS_FRAME_HEADER + 8,
    RS_MAX_FRAME = 0x7fffffff,
    /* Kept allocated ahead of new entries, for acks, trims and deletions on a full disk. */
    RS_JOURNAL_HEADROOM = 64 << 10,
};

/* A position in a journal, and a mapping through which to read it. All zeros is a closed one. */
typedef struct {
    rs_file file;
    rs_header header;
    uint8_t *map;
    size_t map_size;
    uint64_t size;   /* of the file, when last measured; all of it is allocated and mapped */
    uint64_t offset; /* of the next frame */
    uint32_t crc;    /* of the previous frame, or 0 */
    uint32_t salt;
} rs_journal;

static inline bool rs_frame_ends_focus(uint64_t start, uint64_t end) {
    uint64_t from = start - RS_JOURNAL_START, to = end - RS_JOURNAL_START, stretch = 4096;
    while (stretch > 1 && stretch > from / 32) stretch /= 2;
    return (from ^ to) >= stretch;
}

typedef struct {
    rs_slice records;      /* borrowed until the journal is next measured */
    uint64_t next_journal; /* 0 unless this is a closing frame */
} rs_frame;

/* Creates and syncs an empty journal. The caller syncs the directory. */
RS_MUST_CHECK rs_status rs_journal_create(const rs_dir *dir, uint64_t store, uint64_t number,
                                          rs_error *err);

/* A position at the first frame, with no file or bytes yet. */
rs_journal rs_journal_start(uint64_t store, uint64_t number);

/* Opens it at its first frame. */
RS_MUST_CHECK rs_status rs_journal_open(const rs_dir *dir, uint64_t store, uint64_t number,
                                        rs_journal *out, rs_error *err);
void rs_journal_close(rs_journal *journal);

/* Follows the growth of the file. */
RS_MUST_CHECK rs_status rs_journal_measure(rs_journal *journal, rs_error *err);

/* Reads the next frame and moves past it. False if no valid frame ends by `limit`. */
RS_MUST_CHECK bool rs_journal_read(rs_journal *journal, uint64_t limit, rs_frame *out);

/* The damage of having no valid frame at the journal's position, which is known to be synced. */
static inline rs_status rs_journal_lost_frame(const rs_journal *journal, rs_error *err) {
    return rs_os_damage(&journal->file, journal->offset, "a bad or missing frame in synced data",
                        err);
}

/* Moves from a bad frame to the next good one. False if there is none. */
RS_MUST_CHECK bool rs_journal_skip_damage(rs_journal *journal);

/* The bytes from the journal's position up to its last that is not zero. */
rs_slice rs_journal_leftovers(const rs_journal *journal);

/* Bytes that belong in a frame, before those at `offset` in its buffer. */
typedef struct {
    size_t offset;
    rs_slice bytes;
    void *owner; /* for the caller */
} rs_insert;

/* Fills in the header of `frame`, writes it, and moves past it. The file has room for it. With
 * `mapped` it is copied into the mapping, which is faster unless a sync follows. */
RS_MUST_CHECK rs_status rs_journal_append(rs_journal *journal, uint8_t *frame, size_t size,
                                          bool mapped, rs_error *err);

/* The same with a buffer of rs_insert, in the order of their offsets. `size` includes them. If a
 * sync follows, the drive is set going meanwhile. */
RS_MUST_CHECK rs_status rs_journal_append_spliced(rs_journal *journal, const rs_buf *frame,
                                                  const rs_buf *inserts, size_t size,
                                                  bool sync_follows, rs_error *err);

/* Writes a closing frame, and stays before it. */
RS_MUST_CHECK rs_status rs_journal_write_closing(const rs_journal *journal, uint64_t next_journal,
                                                 rs_error *err);

RS_MUST_CHECK rs_status rs_journal_read_mark(const rs_journal *journal, uint64_t *out,
                                             rs_error *err);

/* Overwrites the lower of the two marks. The file has been synced up to `offset`. */
RS_MUST_CHECK rs_status rs_journal_write_mark(const rs_file *file, const rs_header *header,
                                              uint64_t offset, rs_error *err);

#endif
