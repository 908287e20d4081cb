#include "disk/journal.h"

#include "base/crc32c.h"
#include "base/fault.h"

enum { SECTOR = 512, MARK_SIZE = 12, SMALLEST_MAP = 64 << 20 };
#define CLOSING_BIT 0x80000000u

static uint32_t salt_of(const rs_header *header) {
    uint64_t salt[] = {header->store, header->number};
    return rs_crc32c(0, salt, sizeof salt);
}

/* ---- Marks ---- */

static rs_status put_mark(const rs_file *file, const rs_header *header, int copy, uint64_t offset,
                          rs_error *err) {
    uint8_t mark[MARK_SIZE];
    rs_store64(mark, offset);
    rs_store32(mark + 8, rs_crc32c(salt_of(header), mark, 8));
    return rs_os_write(file, SECTOR * (1u + (unsigned)copy), (rs_slice){mark, sizeof mark}, err);
}

/* A copy that is not valid reads as -1. */
static rs_status get_marks(const rs_file *file, const rs_header *header, int64_t marks[2],
                           rs_error *err) {
    uint8_t sectors[2][SECTOR];
    RS_TRY(rs_os_read(file, SECTOR, sectors, sizeof sectors, err));
    for (int copy = 0; copy < 2; copy++) {
        const uint8_t *mark = sectors[copy];
        bool valid = rs_load32(mark + 8) == rs_crc32c(salt_of(header), mark, 8);
        marks[copy] = valid ? (int64_t)rs_load64(mark) : -1;
    }
    return RS_OK;
}

rs_status rs_journal_read_mark(const rs_journal *journal, uint64_t *out, rs_error *err) {
    int64_t marks[2];
    RS_TRY(get_marks(&journal->file, &journal->header, marks, err));
    if (marks[0] < 0 && marks[1] < 0)
        return rs_os_damage(&journal->file, SECTOR, "bad checksum in both synced marks", err);
    *out = (uint64_t)RS_MAX(marks[0], marks[1]);
    return RS_OK;
}

rs_status rs_journal_write_mark(const rs_file *file, const rs_header *header, uint64_t offset,
                                rs_error *err) {
    int64_t marks[2];
    RS_TRY(get_marks(file, header, marks, err));
    if (RS_MAX(marks[0], marks[1]) >= (int64_t)offset) return RS_OK;
    return put_mark(file, header, marks[1] < marks[0], offset, err);
}

/* ---- The file ---- */

rs_status rs_journal_create(const rs_dir *dir, uint64_t store, uint64_t number, rs_error *err) {
    rs_header header = {RS_JOURNAL, store, number};
    rs_file file = {0};
    rs_status status = rs_create_numbered(dir, &header, &file, err);
    if (status == RS_OK)
        status = rs_os_allocate(&file, RS_HEADER_SIZE, RS_JOURNAL_START + RS_JOURNAL_HEADROOM, err);
    for (int copy = 0; copy < 2 && status == RS_OK; copy++)
        status = put_mark(&file, &header, copy, 0, err);
    if (status == RS_OK) status = rs_os_sync(&file, err);
    rs_os_close(&file);
    if (status != RS_OK) rs_os_remove(dir, rs_numbered_name(RS_JOURNAL, number).text);
    return status;
}

rs_journal rs_journal_start(uint64_t store, uint64_t number) {
    rs_header header = {RS_JOURNAL, store, number};
    return (rs_journal){.header = header, .offset = RS_JOURNAL_START, .salt = salt_of(&header)};
}

rs_status rs_journal_open(const rs_dir *dir, uint64_t store, uint64_t number, rs_journal *out,
                          rs_error *err) {
    rs_journal journal = rs_journal_start(store, number);
    RS_TRY(rs_open_numbered(dir, &journal.header, RS_OPEN_WRITE, &journal.file, err));
    rs_status status = rs_journal_measure(&journal, err);
    if (status == RS_OK)
        *out = journal;
    else
        rs_journal_close(&journal);
    return status;
}

void rs_journal_close(rs_journal *journal) {
    rs_os_unmap(journal->map, journal->map_size);
    rs_os_close(&journal->file);
    *journal = (rs_journal){0};
}

rs_status rs_journal_measure(rs_journal *journal, rs_error *err) {
    uint64_t size;
    RS_TRY(rs_os_size(&journal->file, &size, err));
    if (size < journal->offset)
        return rs_os_damage(&journal->file, size, "the file is cut short", err);
    if (size > journal->map_size) {
        size_t map_size = RS_MAX(2 * size, SMALLEST_MAP);
        uint8_t *map;
        RS_TRY(rs_os_map(&journal->file, map_size, true, &map, err));
        rs_os_unmap(journal->map, journal->map_size);
        journal->map = map;
        journal->map_size = map_size;
    }
    journal->size = size;
    return RS_OK;
}

/* ---- Frames ---- */

bool rs_journal_read(rs_journal *journal, uint64_t limit, rs_frame *out) {
    limit = RS_MIN(limit, journal->size);
    if (journal->offset + RS_FRAME_HEADER > limit) return false;
    const uint8_t *frame = journal->map + journal->offset, *payload = frame + RS_FRAME_HEADER;
    uint32_t word = rs_load32(frame + 4), size = word & ~CLOSING_BIT;
    bool closing = word & CLOSING_BIT;
    if (!size || size > limit - journal->offset - RS_FRAME_HEADER) return false;
    uint32_t crc = rs_crc32c(journal->crc ^ journal->salt, frame + 4, 4 + (size_t)size);
    if (crc != rs_load32(frame)) return false;
    if (closing && (size != 8 || rs_load64(payload) <= journal->header.number)) return false;

    *out = (rs_frame){{payload, closing ? 0 : size}, closing ? rs_load64(payload) : 0};
    journal->offset += RS_FRAME_HEADER + (uint64_t)size;
    journal->crc = crc;
    return true;
}

rs_slice rs_journal_leftovers(const rs_journal *journal) {
    if (journal->offset >= journal->size) return (rs_slice){0};
    const uint8_t *start = journal->map + journal->offset, *end = journal->map + journal->size;
    while (end - start >= 8 && !rs_load64(end - 8)) end -= 8;
    while (end > start && !end[-1]) end--;
    return (rs_slice){start, (size_t)(end - start)};
}

/* Where the frame that may start at `at` would end, or 0 if none can. */
static uint64_t claimed_end(const rs_journal *journal, uint64_t at) {
    if (at + RS_FRAME_HEADER > journal->size) return 0;
    uint64_t size = rs_load32(journal->map + at + 4) & ~CLOSING_BIT;
    return size && size <= journal->size - at - RS_FRAME_HEADER ? at + RS_FRAME_HEADER + size : 0;
}

/* A frame is recognised by its successor, whose checksum it seeds. Wrong guesses at large frames
 * have a budget, so that the time stays in proportion to the file. */
bool rs_journal_skip_damage(rs_journal *journal) {
    enum { CHEAP_GUESS = 1024, BUDGET_PER_BYTE = 256 };
    uint64_t last = journal->offset + rs_journal_leftovers(journal).size;
    uint64_t budget = BUDGET_PER_BYTE * journal->size;
    for (uint64_t at = journal->offset; at < last; at++) {
        uint64_t next = claimed_end(journal, at), end = next ? claimed_end(journal, next) : 0;
        if (!end || end - next > RS_MAX(budget, CHEAP_GUESS)) continue;
        budget -= RS_MIN(budget, end - next);
        journal->offset = next;
        journal->crc = rs_load32(journal->map + at);
        rs_journal trial = *journal;
        if (rs_journal_read(&trial, UINT64_MAX, &(rs_frame){0})) return true;
    }
    return false;
}

static uint32_t seal_frame(const rs_journal *journal, uint8_t *frame, size_t size, uint32_t flags) {
    RS_ASSERT(journal->offset + size <= journal->size);
    rs_store32(frame + 4, (uint32_t)(size - RS_FRAME_HEADER) | flags);
    uint32_t crc = rs_crc32c(journal->crc ^ journal->salt, frame + 4, size - 4);
    rs_store32(frame, crc);
    return crc;
}

rs_status rs_journal_append(rs_journal *journal, uint8_t *frame, size_t size, bool mapped,
                            rs_error *err) {
    uint32_t crc = seal_frame(journal, frame, size, 0);
    if (mapped) {
        uint8_t *to = journal->map + journal->offset;
        memcpy(to, frame, RS_FRAME_HEADER);
        rs_fault("frame half written");
        memcpy(to + RS_FRAME_HEADER, frame + RS_FRAME_HEADER, size - RS_FRAME_HEADER);
    } else {
        RS_TRY(rs_os_write(&journal->file, journal->offset, (rs_slice){frame, size}, err));
    }
    journal->offset += size;
    journal->crc = crc;
    return RS_OK;
}

rs_status rs_journal_write_closing(const rs_journal *journal, uint64_t next_journal,
                                   rs_error *err) {
    uint8_t frame[RS_CLOSING_FRAME_SIZE];
    rs_store64(frame + RS_FRAME_HEADER, next_journal);
    seal_frame(journal, frame, sizeof frame, CLOSING_BIT);
    return rs_os_write(&journal->file, journal->offset, (rs_slice){frame, sizeof frame}, err);
}

/* ---- Frames with inserts ---- */

/* The parts are in turn a stretch of the buffer and an insert, and end with a stretch. */
static rs_slice part_of(const rs_buf *frame, const rs_buf *inserts, size_t nth) {
    const rs_insert *next = (const rs_insert *)inserts->data + nth / 2;
    if (nth % 2) return next->bytes;
    size_t start = nth ? next[-1].offset : 0;
    size_t end = nth / 2 < RS_COUNT(inserts, rs_insert) ? next->offset : frame->size;
    return (rs_slice){frame->data + start, end - start};
}

/* Parts that are to be written with one call. */
typedef struct {
    const rs_file *file;
    uint64_t offset, end;
    bool sync_follows;
    size_t count;
    rs_slice parts[RS_MOST_PARTS];
} batch;

static rs_status write_batch(batch *own, rs_error *err) {
    RS_TRY(rs_os_write_parts(own->file, own->offset, own->parts, own->count, err));
    own->offset = own->end;
    own->count = 0;
    return RS_OK;
}

/* Writes end at whole steps of the file, so that the drive can start on each. */
static rs_status add_part(batch *own, rs_slice part, rs_error *err) {
    enum { STEP = 256 << 10 };
    while (part.size) {
        size_t size = RS_MIN(part.size, STEP - own->end % STEP);
        own->parts[own->count++] = (rs_slice){part.data, size};
        own->end += size;
        part = (rs_slice){part.data + size, part.size - size};
        bool at_step = own->end % STEP == 0;
        if (at_step || own->count == RS_MOST_PARTS) RS_TRY(write_batch(own, err));
        if (at_step && own->sync_follows) rs_os_start_sync(own->file, own->end);
    }
    return RS_OK;
}

rs_status rs_journal_append_spliced(rs_journal *journal, const rs_buf *frame, const rs_buf *inserts,
                                    size_t size, bool sync_follows, rs_error *err) {
    RS_ASSERT(journal->offset + size <= journal->size);
    size_t parts = 2 * RS_COUNT(inserts, rs_insert) + 1;
    rs_store32(frame->data + 4, (uint32_t)(size - RS_FRAME_HEADER));
    uint32_t crc = journal->crc ^ journal->salt;
    for (size_t nth = 0, skipped = 4; nth < parts; nth++, skipped = 0) {
        rs_slice part = part_of(frame, inserts, nth);
        crc = rs_crc32c(crc, part.data + skipped, part.size - skipped);
    }
    rs_store32(frame->data, crc);

    batch own = {.file = &journal->file,
                 .offset = journal->offset,
                 .end = journal->offset,
                 .sync_follows = sync_follows};
    for (size_t nth = 0; nth < parts; nth++)
        RS_TRY(add_part(&own, part_of(frame, inserts, nth), err));
    RS_TRY(write_batch(&own, err));
    journal->offset += size;
    journal->crc = crc;
    return RS_OK;
}
