#include "upkeep/check.h"

#include "state/audit.h"
#include "upkeep/backup.h"
#include "upkeep/gaps.h"
#include "upkeep/mend.h"
#include "upkeep/rehearsal.h"
#include "upkeep/strays.h"

typedef struct {
    rs_remains remains;
    rs_mender mender;
    rs_rehearsal rehearsal; /* under way while the true focus is not known */
    bool salvages;
    rs_report *report;
    rs_progress *progress;
    rs_error *err;
} checker;

/* ---- Nodes and records ---- */

/* Reads the node that the stream in focus has just been given. A damaged one becomes a gap. */
static rs_status check_new_node(checker *c) {
    rs_stream *stream = c->mender.state->focus.stream;
    rs_node *node = stream->log.tail;
    const rs_segment *segment = node->block->sealed.segment;
    rs_slice bytes = node->block->sealed.bytes;
    if (segment) RS_TRY(rs_progress_add(c->progress, bytes.size));
    rs_status status = segment ? rs_remains_probe(&c->remains, segment, bytes, c->err) : RS_OK;
    if (status == RS_OK) status = rs_stream_check_last_node(stream, c->err);
    if (status == RS_OK) return RS_OK;
    if (status != RS_MISSING) RS_TRY(rs_report_damage(c->report, status, c->err));
    rs_live lost = node->live;
    rs_log_remove_node(&stream->log, node);
    return rs_gap_add(stream, lost.first, lost.last, lost.count, c->err);
}

/* Records that do not fit the state, for all their checksum, are damage at `offset`. */
static rs_status replay(checker *c, const rs_file *file, uint64_t offset, rs_slice records,
                        const rs_segments *segments) {
    for (rs_parser in = rs_parse(records); rs_parser_left(&in);) {
        rs_record_type type = *in.next;
        rs_status status = rs_mend_apply(&c->mender, &in, segments, c->err);
        if (status == RS_INVALID) return rs_os_damage(file, offset, c->err->text, c->err);
        RS_TRY(status);
        if (type == RS_MAP_NODE || type == RS_ADD_NODE) RS_TRY(check_new_node(c));
    }
    return RS_OK;
}

/* Reports damage that has cost records. */
static rs_status note_break(checker *c, rs_status status) {
    RS_TRY(rs_report_damage(c->report, status, c->err));
    rs_mend_break(&c->mender);
    return RS_OK;
}

/* ---- The checkpoint, or what has to do for it ---- */

static rs_status load_checkpoint(checker *c) {
    const rs_remains *remains = &c->remains;
    rs_segments segments = {(rs_segment **)remains->segments.data,
                            RS_COUNT(&remains->segments, rs_segment *)};
    rs_status status =
        replay(c, &remains->checkpoint, RS_HEADER_SIZE, remains->copy.records, &segments);
    return status == RS_OK ? RS_OK : note_break(c, status);
}

/* `after_hole` if nodes that are unreadable may have come just before it. */
static rs_status adopt(checker *c, const rs_stray *stray, bool after_hole) {
    rs_state *state = c->mender.state;
    rs_stream *stream = rs_state_stream(state, stray->key);
    if (!stream && !(stream = rs_state_create(state, stray->key))) return rs_no_memory(c->err);
    rs_state_focus(state, stream);
    rs_live live = rs_all_live(&stray->info);
    rs_id from = stream->last_id, to = live.first;
    if (after_hole && rs_id_increment(&from) && rs_id_decrement(&to) && !rs_id_less(to, from))
        RS_TRY(rs_gap_add(stream, from, to, 0, c->err));
    rs_block *block = rs_block_map(stray->segment, stray->bytes, &stray->info);
    bool added = block && rs_log_append_node(&stream->log, block, &live);
    rs_block_release(block);
    if (!added) return rs_no_memory(c->err);
    stream->last_id = live.last;
    stream->entries_added += live.count;
    return check_new_node(c);
}

static rs_status adopt_strays(checker *c) {
    rs_buf strays = {0};
    rs_status status = rs_strays_find(&c->remains, c->report, &strays, c->err);
    bool segments_damaged = RS_COUNT(&c->report->damage, rs_slice) > 1; /* one is the checkpoint */
    const rs_stray *previous = NULL;
    RS_EACH (const rs_stray, stray, &strays) {
        bool adjoins = previous && rs_slice_equal(previous->key, stray->key) &&
                       previous->bytes.data + previous->bytes.size == stray->bytes.data;
        if (status == RS_OK) status = adopt(c, stray, segments_damaged && !adjoins);
        previous = stray;
    }
    rs_buf_free(&strays);
    rs_mend_break(&c->mender);
    return status;
}

/* ---- Journals ---- */

static rs_status replay_frame(checker *c, const rs_journal *journal, uint64_t start,
                              rs_slice records) {
    bool stands_alone = true;
    if (c->rehearsal.mender.state)
        RS_TRY(rs_rehearse(&c->rehearsal, records, &c->mender, &stands_alone, c->err));
    if (stands_alone) RS_TRY(replay(c, &journal->file, start, records, NULL));
    if (rs_frame_ends_focus(start, journal->offset)) {
        rs_state_unfocus(c->mender.state);
        rs_rehearsal_end(&c->rehearsal);
    }
    return RS_OK;
}

/* Moves to the good frames, if any, that follow a bad one beyond the mark. A power cut explains
 * those, so they are no damage, and recovery would cut them off. But damage explains them too. */
static rs_status skip_unsynced_hole(checker *c, rs_journal *journal, bool *skipped) {
    bool in_use;
    RS_TRY(rs_remains_is_changing(&c->remains, journal, &in_use, c->err));
    *skipped = !in_use && rs_journal_skip_damage(journal);
    c->report->unsynced_hole |= *skipped;
    return RS_OK;
}

/* Sets `*next` to the journal that follows, or to 0 if no closing frame was found. A bad frame is
 * damage if it lies before `synced`. Otherwise only a salvage goes on after it. */
static rs_status replay_journal(checker *c, rs_journal *journal, uint64_t synced, uint64_t *next) {
    rs_frame frame = {0};
    while (!frame.next_journal) {
        uint64_t start = journal->offset;
        if (rs_journal_read(journal, UINT64_MAX, &frame)) {
            RS_TRY(rs_progress_add(c->progress, journal->offset - start));
            rs_status status = replay_frame(c, journal, start, frame.records);
            if (status == RS_OK) continue;
            RS_TRY(note_break(c, status));
        } else if (start >= synced) {
            bool skipped;
            RS_TRY(skip_unsynced_hole(c, journal, &skipped));
            if (!skipped || !c->salvages) break;
            rs_mend_break(&c->mender);
        } else {
            RS_TRY(note_break(c, rs_journal_lost_frame(journal, c->err)));
            if (!rs_journal_skip_damage(journal)) break;
        }
        RS_TRY(rs_rehearsal_begin(&c->rehearsal, c->err));
    }
    rs_rehearsal_end(&c->rehearsal);
    *next = frame.next_journal;
    return RS_OK;
}

/* How far a journal is known to have been synced. They are synced oldest first. */
static uint64_t synced_end(const rs_found_journal *found, const rs_found_journal *end) {
    for (const rs_found_journal *later = found + 1; later < end; later++)
        if (later->mark) return UINT64_MAX;
    if (found->mark || found->status == RS_OK) return found->mark;
    /* With its marks lost, any byte may have been synced, and so may any that is cut off. */
    const rs_journal *journal = &found->journal;
    uint64_t written = journal->offset + rs_journal_leftovers(journal).size;
    return written > RS_JOURNAL_START ? written : UINT64_MAX;
}

static rs_status note_missing_journal(checker *c, uint64_t number) {
    rs_file_name name = rs_numbered_name(RS_JOURNAL, number);
    return note_break(c, rs_file_missing(c->remains.dir, name.text, c->err));
}

static rs_status replay_journals(checker *c) {
    const rs_buf *journals = &c->remains.journals;
    uint64_t wanted = c->remains.first_journal; /* 0 for whichever comes next */
    RS_EACH (rs_found_journal, found, journals) {
        uint64_t number = found->journal.header.number;
        if (number < wanted) continue; /* prepared by a checkpointer that died */
        if (wanted && number > wanted) RS_TRY(note_missing_journal(c, wanted));
        *c->err = found->fault;
        RS_TRY(rs_report_damage(c->report, found->status, c->err));
        rs_state_unfocus(c->mender.state);
        const rs_found_journal *end = (rs_found_journal *)(journals->data + journals->size);
        uint64_t synced = synced_end(found, end), breaks = c->report->damage.size;
        RS_TRY(replay_journal(c, &found->journal, synced, &wanted));
        if (!wanted && c->report->damage.size == breaks) return RS_OK;
    }
    return wanted ? note_missing_journal(c, wanted) : RS_OK;
}

/* ---- The whole ---- */

static uint64_t bytes_to_read(const rs_remains *remains) {
    uint64_t total = 0;
    RS_EACH (rs_segment *, segment, &remains->segments) total += (*segment)->map.size;
    RS_EACH (const rs_found_journal, found, &remains->journals)
        total += rs_journal_leftovers(&found->journal).size;
    return total;
}

static rs_status rebuild(checker *c, const rs_dir *dir) {
    RS_TRY(rs_remains_gather(&c->remains, dir, c->report, c->progress, c->err));
    if (c->progress) c->progress->total = bytes_to_read(&c->remains);
    RS_TRY(c->report->checkpoint_lost ? adopt_strays(c) : load_checkpoint(c));
    RS_TRY(replay_journals(c));
    if (c->progress) c->progress->total = c->progress->done; /* dead nodes were not read */
    return RS_OK;
}

static rs_status examine(const rs_dir *dir, bool salvages, rs_state *state, rs_report *report,
                         rs_progress *progress, rs_error *err) {
    checker c = {.mender = {.state = state, .report = report},
                 .salvages = salvages,
                 .report = report,
                 .progress = progress,
                 .err = err};
    rs_status status = rebuild(&c, dir);
    rs_rehearsal_end(&c.rehearsal);
    rs_mend_finish(&c.mender);
    rs_remains_free(&c.remains);
    if (status == RS_OK && report->damage.failed) status = rs_no_memory(err);
    return status == RS_OK ? rs_state_check(state, err) : status;
}

rs_status rs_check(const char *path, const char *destination, rs_report *report,
                   rs_progress *progress, rs_error *err) {
    rs_dir dir;
    rs_status status = rs_os_open_dir(path, &dir, err);
    if (status == RS_MISSING) return rs_fail(err, RS_IO, "there is no store at %s", path);
    RS_TRY(status);
    rs_backup backup = {0};
    rs_state *state = rs_state_new();
    if (!state) status = rs_no_memory(err);
    if (status == RS_OK && destination) status = rs_backup_begin(&backup, destination, err);
    if (status == RS_OK) status = examine(&dir, destination != NULL, state, report, progress, err);
    if (status == RS_OK && destination) status = rs_backup_write(&backup, state, progress, err);
    rs_backup_end(&backup);
    rs_state_free(state);
    rs_os_close_dir(&dir);
    return status;
}
