#include "disk/replica.h"

#include "state/apply.h"

rs_status rs_replica_load(rs_replica *replica, const rs_dir *dir, rs_error *err) {
    RS_TRY(rs_checkpoint_load(dir, &replica->base, &replica->state, err));
    const rs_header *header = &replica->base.header;
    return rs_journal_open(dir, header->store, header->number, &replica->journal, err);
}

rs_status rs_replica_replay(rs_replica *replica, uint64_t limit, uint64_t *next_journal,
                            rs_error *err) {
    rs_journal *journal = &replica->journal;
    if (limit > journal->size) RS_TRY(rs_journal_measure(journal, err));
    rs_frame frame = {0};
    for (uint64_t start = journal->offset;
         !frame.next_journal && rs_journal_read(journal, limit, &frame); start = journal->offset) {
        rs_status status = rs_apply(replica->state, frame.records, NULL, err);
        if (status == RS_INVALID) return rs_os_damage(&journal->file, start, err->text, err);
        RS_TRY(status);
        if (rs_frame_ends_focus(start, journal->offset)) rs_state_unfocus(replica->state);
    }
    *next_journal = frame.next_journal;
    return RS_OK;
}

rs_status rs_replica_enter(rs_replica *replica, uint64_t number, rs_error *err) {
    rs_journal next;
    RS_TRY(
        rs_journal_open(replica->journal.file.dir, replica->base.header.store, number, &next, err));
    replica->earlier_bytes = rs_replica_backlog(replica);
    rs_journal_close(&replica->journal);
    replica->journal = next;
    rs_state_unfocus(replica->state);
    return RS_OK;
}

rs_status rs_replica_advance(rs_replica *replica, rs_position end, rs_error *err) {
    const rs_journal *journal = &replica->journal;
    while (rs_position_before(rs_replica_position(replica), end)) {
        bool is_last = rs_position_journal(end, journal->header.number) == journal->header.number;
        uint64_t limit = is_last ? rs_position_offset(end) : UINT64_MAX, next_journal;
        RS_TRY(rs_replica_replay(replica, limit, &next_journal, err));
        if (next_journal)
            RS_TRY(rs_replica_enter(replica, next_journal, err));
        else if (journal->offset != limit)
            return rs_os_damage(&journal->file, journal->offset, "a bad frame in published data",
                                err);
    }
    return RS_OK;
}

rs_status rs_replica_open(rs_replica *replica, const rs_dir *dir, const rs_shared *shared,
                          rs_error *err) {
    for (;;) {
        rs_status status = rs_replica_load(replica, dir, err);
        if (status == RS_OK) status = rs_replica_advance(replica, shared->end, err);
        if (status == RS_OK) return RS_OK;
        uint64_t tried = replica->base.header.number;
        rs_replica_free(replica);
        if (status != RS_MISSING) return status;

        /* Files are removed only after a newer checkpoint has taken its name. */
        rs_header newest;
        RS_TRY(rs_checkpoint_peek(dir, &newest, err));
        if (newest.number == tried) return RS_CORRUPT;
    }
}

void rs_replica_free(rs_replica *replica) {
    rs_state_free(replica->state);
    rs_buf_free(&replica->base.segments);
    rs_journal_close(&replica->journal);
    *replica = (rs_replica){0};
}
