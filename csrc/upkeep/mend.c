#include "upkeep/mend.h"

#include "base/os.h"
#include "upkeep/gaps.h"

void rs_mend_break(rs_mender *mender) {
    mender->report->history_broken = true;
    mender->broken_at = mender->state->version;
    rs_state_unfocus(mender->state);
}

/* Applies the records that the mender has written. */
static rs_status repair(rs_mender *mender, rs_error *err) {
    rs_buf *records = &mender->records;
    rs_status status = records->failed ? rs_no_memory(err)
                                       : rs_apply(mender->state, rs_buf_slice(records), NULL, err);
    rs_buf_reset(records);
    return status;
}

/* ---- Streams ---- */

/* Entries above a stream's last ID have been removed by records that are missing. */
static rs_status remove_above(rs_log *log, rs_id id, rs_error *err) {
    for (rs_node *tail; (tail = log->tail) && rs_id_less(id, tail->live.last);) {
        if (rs_id_less(id, tail->live.first))
            rs_log_remove_node(log, tail);
        else
            RS_TRY(rs_log_delete(log, tail->live.last, err));
    }
    return RS_OK;
}

/* Brings the stream in focus to a last ID, and counts the IDs from `first` to that as lost. */
static rs_status advance(rs_mender *mender, rs_id first, rs_id last, int64_t added, rs_error *err) {
    rs_stream *stream = mender->state->focus.stream;
    RS_TRY(remove_above(&stream->log, rs_id_lower(last, stream->last_id), err));
    uint64_t most = added > stream->entries_added ? (uint64_t)(added - stream->entries_added) : 0;
    if (rs_id_less(stream->last_id, last)) RS_TRY(rs_gap_add(stream, first, last, most, err));
    rs_record_set_id(&mender->records, last, added, stream->max_deleted_id);
    rs_state_touch(mender->state, stream);
    return repair(mender, err);
}

static rs_status use_stream(rs_mender *mender, rs_parser *in, rs_error *err) {
    rs_standing standing = rs_get_stream_standing(in);
    if (in->failed || standing.count < 0) return RS_OK;
    rs_stream *stream = rs_names_find(&mender->state->streams, standing.name);
    if (!stream && !(stream = rs_state_create(mender->state, standing.name)))
        return rs_no_memory(err);
    rs_state_focus(mender->state, stream);
    rs_id first = stream->last_id;
    rs_id_increment(&first);
    return advance(mender, first, standing.id, standing.count, err);
}

static rs_status admit_delayed(rs_mender *mender, rs_parser *in, rs_error *err) {
    const rs_stream *stream = mender->state->focus.stream;
    rs_id id = rs_get_new_id(in, stream->last_id);
    if (in->failed) return rs_fail(err, RS_INVALID, "a malformed ID");
    return advance(mender, id, id, stream->entries_added + (stream->entries_added < INT64_MAX),
                   err);
}

/* ---- Groups ---- */

/* Makes the entries after the cursor of the group in focus, up to `last`, free to claim. */
static rs_status release_up_to(rs_mender *mender, rs_id last, rs_error *err) {
    rs_stream *stream = mender->state->focus.stream;
    const rs_group *group = mender->state->focus.group;
    rs_span span = {stream->name.text, group->name.text, .first = group->cursor};
    if (!rs_id_less(span.first, last)) return RS_OK;
    rs_id_increment(&span.first);
    rs_place place;
    RS_TRY(rs_log_ceiling(&stream->log, span.first, &place, err));
    for (;;) {
        rs_id ids[RS_NODE_ENTRIES];
        rs_run run;
        RS_TRY(rs_log_take(&stream->log, &place, last, false, RS_NODE_ENTRIES, &run, ids, err));
        if (!run.count) break;
        if (run.block->is_gap) continue;
        if (!span.most) span.first = ids[0];
        span.last = ids[run.count - 1];
        span.most += run.count;
        rs_record_deliver(&mender->records, stream, NULL, ids, run.count, 0, 1);
        RS_TRY(repair(mender, err));
    }
    if (span.most) rs_report_span(mender->report, &mender->report->repeats, span);
    return RS_OK;
}

static rs_status use_group(rs_mender *mender, rs_parser *in, rs_error *err) {
    const rs_focus *focus = &mender->state->focus;
    rs_standing standing = rs_get_group_standing(in, focus->stream);
    if (in->failed) return RS_OK;
    const rs_group *group = rs_stream_group(focus->stream, standing.name);
    if (group) {
        rs_record_use_group(&mender->records, focus->stream, group);
    } else {
        /* A group that only a lost checkpoint knew is not given the stream's whole past again. */
        rs_id start = mender->report->checkpoint_lost ? standing.id : RS_ID_MIN;
        rs_record_new_group(&mender->records, standing.name, start, RS_UNKNOWN);
    }
    RS_TRY(repair(mender, err));
    RS_TRY(release_up_to(mender, standing.id, err));
    rs_record_set_cursor(&mender->records, focus->group, standing.id, standing.count);
    return repair(mender, err);
}

/* ---- Any record ---- */

/* Writes or applies what must come before a record whose operands are in `in`. Operands that do
 * not parse are left for the record itself to be refused. */
static rs_status prepare(rs_mender *mender, rs_record_type type, rs_parser in, rs_error *err) {
    rs_state *state = mender->state;
    rs_stream *stream = state->focus.stream;
    const rs_group *group = state->focus.group;
    rs_buf *out = &mender->records;
    if (type == RS_USE_STREAM) return use_stream(mender, &in, err);
    if (type == RS_USE_GROUP && stream) return use_group(mender, &in, err);
    if (type == RS_SET_ID && stream) {
        rs_id last = rs_get_id(&in);
        return in.failed ? RS_OK : remove_above(&stream->log, last, err);
    }

    rs_slice name = rs_get_string(&in);
    if (in.failed) return RS_OK;
    if (type == RS_NEW_STREAM && (stream = rs_names_find(&state->streams, name))) {
        rs_state_delete(state, stream);
    } else if (type == RS_NEW_GROUP && stream && (group = rs_stream_group(stream, name))) {
        rs_record_use_group(out, stream, group);
        rs_put_byte(out, RS_DROP_GROUP);
    } else if (type == RS_USE_CONSUMER && group && !rs_names_find(&group->consumers, name)) {
        rs_record_new_consumer(out, name, rs_os_now_ms(), RS_UNKNOWN);
    } else if (type == RS_NEW_CONSUMER && group && rs_names_find(&group->consumers, name)) {
        rs_record_text(out, RS_USE_CONSUMER, name);
        rs_put_byte(out, RS_DROP_CONSUMER);
    } else if (type == RS_IDMP_REMEMBER && stream &&
               rs_idmp_find(&stream->idmp, name, rs_get_string(&in))) {
        rs_record_number(out, RS_IDMP_FORGET, UINT64_MAX);
    }
    return repair(mender, err);
}

rs_status rs_mend_apply(rs_mender *mender, rs_parser *in, const rs_segments *segments,
                        rs_error *err) {
    if (mender->report->history_broken) {
        rs_parser operands = *in;
        rs_record_type type = rs_get_byte(&operands);
        if (type == RS_ADMIT_DELAYED && mender->state->focus.stream) {
            *in = operands;
            return admit_delayed(mender, in, err);
        }
        RS_TRY(prepare(mender, type, operands, err));
    }
    return rs_apply_one(mender->state, in, segments, err);
}

void rs_mend_finish(rs_mender *mender) {
    rs_report *report = mender->report;
    const rs_radix *streams = &mender->state->streams;
    RS_EACH_NAMED (rs_stream, stream, streams) {
        rs_gaps_close(stream, report);
        rs_span rest = {.key = stream->name.text, .first = stream->last_id, .last = RS_ID_MAX};
        bool heard_of = !report->history_broken || stream->version > mender->broken_at;
        if (!heard_of && rs_id_increment(&rest.first)) rs_report_span(report, &report->lost, rest);
        report->streams++;
        report->entries += stream->log.length;
    }
    rs_buf_free(&mender->records);
}
