#include "upkeep/remains.h"

#include <errno.h>
#include <stdlib.h>

enum { PAGE = 4096 };

/* ---- The directory ---- */

/* Of the checkpoint, or 0 if it cannot be read. */
static uint64_t checkpoint_number(const rs_dir *dir) {
    rs_header header;
    rs_error ignored;
    return rs_checkpoint_peek(dir, &header, &ignored) == RS_OK ? header.number : 0;
}

/* For want of a checkpoint: the store to which the first file with a sound header belongs. */
static bool identify(rs_remains *remains, rs_file_kind kind, const rs_buf *numbers) {
    RS_EACH (const uint64_t, number, numbers) {
        rs_file file = {0};
        rs_header header;
        rs_error ignored;
        const rs_file_name name = rs_numbered_name(kind, *number);
        bool sound = rs_os_open(remains->dir, name.text, RS_OPEN_READ, &file, &ignored) == RS_OK &&
                     rs_header_read(&file, kind, 0, &header, &ignored) == RS_OK;
        rs_os_close(&file);
        if (!sound) continue;
        remains->store = header.store;
        return true;
    }
    return false;
}

/* Pages that the disk cannot read come as zeros, which no checksum accepts. */
static rs_status read_all(const rs_file *file, rs_buf *content, rs_error *err) {
    uint64_t size;
    RS_TRY(rs_os_size(file, &size, err));
    uint8_t *to = rs_buf_extend(content, size);
    if (!to) return rs_no_memory(err);
    rs_status status = rs_os_read(file, 0, to, size, err);
    if (status != RS_IO || err->os_error != EIO) return status;
    for (uint64_t at = 0; at < size; at += PAGE)
        if (rs_os_read(file, at, to + at, RS_MIN(size - at, PAGE), err) != RS_OK)
            memset(to + at, 0, RS_MIN(size - at, PAGE));
    return RS_OK;
}

/* ---- The checkpoint ---- */

static rs_status take_copy(rs_remains *remains, uint64_t at, rs_error *err) {
    const rs_file *file = &remains->checkpoint;
    rs_header header;
    RS_TRY(rs_header_read(file, RS_CHECKPOINT, at, &header, err));
    rs_buf_reset(&remains->copy.listings);
    RS_TRY(rs_checkpoint_parse(file, rs_buf_slice(&remains->content), at, &remains->copy, err));
    remains->store = header.store;
    remains->first_journal = header.number;
    return RS_OK;
}

static rs_status find_checkpoint(rs_remains *remains, rs_report *report, rs_error *err) {
    rs_file *file = &remains->checkpoint;
    rs_status status = rs_open_vital(remains->dir, RS_CHECKPOINT_NAME, RS_OPEN_READ, file, err);
    if (status == RS_OK) status = read_all(file, &remains->content, err);
    if (status == RS_OK) status = take_copy(remains, 0, err);
    rs_slice content = rs_buf_slice(&remains->content);
    if (status == RS_OK)
        return rs_report_damage(report,
                                rs_checkpoint_compare(file, content, remains->copy.size, err), err);
    RS_TRY(rs_report_damage(report, status, err));
    if (content.size) status = take_copy(remains, content.size / 2, err);
    report->checkpoint_lost = status != RS_OK;
    return status == RS_NOMEM ? status : RS_OK;
}

/* ---- Segments ---- */

/* `size` is that of its header and nodes, or 0 to go by its labels. */
static rs_status inspect_segment(const rs_file *file, const rs_header *header, uint64_t *size,
                                 rs_found_segment *found, rs_report *report, rs_error *err) {
    RS_TRY(rs_report_damage(report, rs_header_expect(file, header, err), err));
    RS_TRY(rs_os_size(file, &found->size, err));
    if (found->size < *size) return rs_os_damage(file, found->size, "the file is cut short", err);
    uint64_t labelled;
    rs_status status = rs_segment_read_labels(file, &found->labels, &labelled, err);
    if (status != RS_OK) rs_buf_free(&found->labels);
    if (status == RS_OK && !*size) *size = labelled;
    return status;
}

static rs_status add_segment(rs_remains *remains, uint64_t number, uint64_t size, rs_report *report,
                             rs_error *err) {
    rs_found_segment *found = rs_buf_extend(&remains->found, sizeof *found);
    if (!found) return rs_no_memory(err);
    *found = (rs_found_segment){0};
    rs_segment **segment = (rs_segment **)rs_buf_reserve(&remains->segments, sizeof *segment);
    if (!segment) return rs_no_memory(err);

    rs_header header = {RS_SEGMENT, remains->store, number};
    rs_file file = {0};
    const rs_file_name name = rs_numbered_name(RS_SEGMENT, number);
    rs_status status = rs_open_vital(remains->dir, name.text, RS_OPEN_READ, &file, err);
    if (status == RS_OK) status = inspect_segment(&file, &header, &size, found, report, err);
    status = rs_report_damage(report, status, err);
    /* A listed segment that is gone still needs addresses for its nodes, which nobody touches. */
    if (status == RS_OK && size)
        status =
            rs_segment_map(file.dir ? &file : &remains->checkpoint, number, size, segment, err);
    rs_os_close(&file);
    if (status == RS_OK && size)
        remains->segments.size += sizeof *segment;
    else if (status == RS_OK)
        remains->found.size -= sizeof *found;
    return status;
}

static int compare_segment(const void *number, const void *segment) {
    return rs_compare_u64(number, &(*(rs_segment *const *)segment)->number);
}

rs_status rs_remains_probe(rs_remains *remains, const rs_segment *segment, rs_slice node,
                           rs_error *err) {
    rs_segment **all = (rs_segment **)remains->segments.data;
    rs_segment **place = bsearch(&segment->number, all, RS_COUNT(&remains->segments, rs_segment *),
                                 sizeof *all, compare_segment);
    uint64_t offset = (uint64_t)(node.data - segment->map.data);
    if (offset + node.size > ((rs_found_segment *)remains->found.data)[place - all].size)
        return RS_MISSING;

    rs_file *file = &remains->open_segment;
    const rs_file_name name = rs_numbered_name(RS_SEGMENT, segment->number);
    if (!file->dir || strcmp(file->name, name.text)) {
        rs_os_close(file);
        rs_status status = rs_os_open(remains->dir, name.text, RS_OPEN_READ, file, err);
        /* If a checkpointer has removed it since, the mapping is all that there is. */
        if (status != RS_OK) return status == RS_MISSING ? RS_OK : status;
    }
    uint8_t *to = rs_buf_reserve(&remains->scratch, node.size);
    return to ? rs_os_read(file, offset, to, node.size, err) : rs_no_memory(err);
}

/* ---- Journals ---- */

/* The mark is read first: all that lies before it has stopped changing. */
static rs_status read_journal(const rs_dir *dir, rs_found_journal *found, rs_error *err) {
    rs_journal *journal = &found->journal;
    const rs_file_name name = rs_numbered_name(RS_JOURNAL, journal->header.number);
    found->status = rs_open_vital(dir, name.text, RS_OPEN_READ, &journal->file, &found->fault);
    if (found->status != RS_OK) return RS_OK;
    found->status = rs_header_expect(&journal->file, &journal->header, &found->fault);
    rs_status marked = rs_journal_read_mark(journal, &found->mark, err);
    if (found->status == RS_OK && marked != RS_OK) {
        found->status = marked;
        found->fault = *err;
    }
    rs_buf content = {0};
    rs_status status = read_all(&journal->file, &content, err);
    journal->map = content.data;
    journal->size = content.size;
    return status;
}

/* Newest first: one that has frames or a mark was preceded by its predecessor's closing frame. */
static rs_status read_journals(rs_remains *remains, const rs_buf *numbers, rs_error *err) {
    RS_EACH (const uint64_t, number, numbers) {
        if (*number < remains->first_journal) continue;
        rs_found_journal found = {.journal = rs_journal_start(remains->store, *number)};
        rs_put_bytes(&remains->journals, &found, sizeof found);
    }
    if (remains->journals.failed) return rs_no_memory(err);
    for (size_t i = RS_COUNT(&remains->journals, rs_found_journal); i--;)
        RS_TRY(read_journal(remains->dir, (rs_found_journal *)remains->journals.data + i, err));
    return RS_OK;
}

rs_status rs_remains_is_changing(rs_remains *remains, const rs_journal *journal, bool *out,
                                 rs_error *err) {
    rs_slice seen = rs_journal_leftovers(journal);
    *out = false;
    if (!seen.size) return RS_OK;
    uint8_t *now = rs_buf_reserve(&remains->scratch, seen.size);
    if (!now) return rs_no_memory(err);
    /* What cannot be read now could not be then. */
    *out = rs_os_read(&journal->file, journal->offset, now, seen.size, err) == RS_OK &&
           memcmp(now, seen.data, seen.size) != 0;
    return RS_OK;
}

/* ---- All of them ---- */

static rs_status gather(rs_remains *remains, const rs_inventory *files, rs_report *report,
                        rs_error *err) {
    RS_TRY(find_checkpoint(remains, report, err));
    if (!report->checkpoint_lost) {
        RS_EACH (const rs_segment_listing, listing, &remains->copy.listings)
            RS_TRY(add_segment(remains, listing->number, listing->size, report, err));
        return read_journals(remains, &files->journals, err);
    }
    if (!files->last_number && !checkpoint_number(remains->dir))
        return rs_fail(err, RS_IO, "there is no store at %s", remains->dir->path);
    if (!identify(remains, RS_JOURNAL, &files->journals))
        identify(remains, RS_SEGMENT, &files->segments);
    RS_EACH (const uint64_t, number, &files->segments)
        RS_TRY(add_segment(remains, *number, 0, report, err));
    return read_journals(remains, &files->journals, err);
}

rs_status rs_remains_gather(rs_remains *remains, const rs_dir *dir, rs_report *report,
                            rs_progress *progress, rs_error *err) {
    for (;;) {
        remains->dir = dir;
        rs_inventory before = {0}, after = {0};
        uint64_t checkpoint = checkpoint_number(dir);
        rs_status status = rs_inventory_take(dir, &before, err);
        if (status == RS_OK) status = gather(remains, &before, report, err);
        /* One of these changes whenever a checkpointer makes files obsolete. */
        bool steady = checkpoint_number(dir) == checkpoint;
        if (status == RS_OK) status = rs_inventory_take(dir, &after, err);
        steady &= rs_slice_equal(rs_buf_slice(&before.journals), rs_buf_slice(&after.journals));
        rs_inventory_free(&before);
        rs_inventory_free(&after);
        if (status != RS_OK || steady) return status;
        rs_remains_free(remains);
        rs_report_free(report);
        if (progress && !progress->proceed(progress)) return RS_BUSY;
    }
}

void rs_remains_free(rs_remains *remains) {
    RS_EACH (rs_found_journal, found, &remains->journals) {
        rs_free(found->journal.map);
        rs_os_close(&found->journal.file);
    }
    RS_EACH (rs_segment *, segment, &remains->segments) rs_segment_release(*segment);
    RS_EACH (rs_found_segment, found, &remains->found) rs_buf_free(&found->labels);
    rs_os_close(&remains->checkpoint);
    rs_os_close(&remains->open_segment);
    rs_buf *buffers[] = {&remains->content,  &remains->copy.listings, &remains->journals,
                         &remains->segments, &remains->found,         &remains->scratch};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) rs_buf_free(buffers[i]);
    *remains = (rs_remains){0};
}
