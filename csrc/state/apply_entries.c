/* The records that add and remove entries, at once or by retention and delay. */
#include "base/alloc.h"
#include "state/applier.h"

/* ---- Entries ---- */

static inline rs_status count_additions(applier *a, rs_id last, int64_t count) {
    rs_stream *stream = a->focus->stream;
    stream->last_id = last;
    stream->entries_added += RS_MIN(count, INT64_MAX - stream->entries_added);
    rs_state_touch(a->state, stream);
    rs_state_wake(a->state, stream);
    return ask_for_review(a);
}

RS_INLINE rs_slice get_values(rs_parser *in, uint32_t fields) {
    const uint8_t *start = in->next;
    for (uint32_t left = fields; left; left--) rs_get_string(in);
    size_t size = (size_t)(in->next - start);
    if (!fields || size > 2 * RS_MAX_ENTRY_BYTES) rs_parser_fail(in);
    return (rs_slice){start, size};
}

RS_INLINE rs_status append(applier *a, const rs_row *row, size_t following) {
    if (!rs_log_append(&a->focus->stream->log, row, following)) return rs_no_memory(a->err);
    return count_additions(a, row->id, 1);
}

rs_status rs_on_add(applier *a) {
    rs_parser in = a->in;
    rs_row row = {.id = rs_get_new_id(&in, a->focus->stream->last_id),
                  .names = rs_buf_slice(&a->focus->names)};
    row.values = get_values(&in, a->focus->fields);
    a->in.next = in.next;
    return in.failed ? malformed(a) : append(a, &row, 0);
}

rs_status rs_apply_row(rs_state *state, const rs_row *row, size_t following, rs_error *err) {
    return append(&(applier){.state = state, .focus = &state->focus, .err = err}, row, following);
}

rs_status rs_apply_lone(rs_state *state, rs_block *block, rs_error *err) {
    applier a = {.state = state, .focus = &state->focus, .err = err};
    rs_id id = rs_rows_id(&block->rows, 0);
    rs_live live = rs_all_live(&(rs_sealed_info){.count = 1, .first = id, .last = id});
    if (!rs_log_append_node(&a.focus->stream->log, block, &live)) return rs_no_memory(err);
    return count_additions(&a, id, 1);
}

rs_status rs_on_add_node(applier *a) {
    rs_stream *stream = a->focus->stream;
    rs_block *block;
    rs_status status = rs_block_copy_sealed(rs_get_string(&a->in), &block, a->err);
    if (status != RS_OK) return status == RS_CORRUPT ? malformed(a) : status;
    rs_sealed_info info = block->sealed.info;
    rs_live live = rs_all_live(&info);
    status = rs_id_less(stream->last_id, info.first)
                 ? allocated(a, rs_log_append_node(&stream->log, block, &live))
                 : malformed(a);
    rs_block_release(block);
    return status == RS_OK && !a->in.failed ? count_additions(a, info.last, info.count) : status;
}

rs_status rs_on_trim(applier *a) {
    rs_id last = rs_get_id(&a->in);
    if (a->in.failed) return RS_OK;
    rs_state_touch(a->state, a->focus->stream);
    return rs_log_trim(&a->focus->stream->log, last, a->err);
}

rs_status rs_on_delete_entries(applier *a) {
    rs_stream *stream = a->focus->stream;
    bool mark = rs_get_byte(&a->in);
    rs_id ids[ID_BATCH];
    uint64_t ms = stream->last_id.ms;
    for (bool more = true; more;) {
        for (size_t i = 0, n = get_ids(a, &ms, ids, &more); i < n; i++) {
            RS_TRY(rs_log_delete(&stream->log, ids[i], a->err));
            if (mark && rs_id_less(stream->max_deleted_id, ids[i])) stream->max_deleted_id = ids[i];
        }
    }
    if (!a->in.failed) rs_state_touch(a->state, stream);
    return RS_OK;
}

/* New entries may now take IDs that were known to be gone for good. */
static void forget_findings(rs_stream *stream) {
    rs_holds_forget(&stream->holds);
    RS_EACH_NAMED (rs_group, group, &stream->groups) rs_pending_forget_passed(&group->pending);
}

rs_status rs_on_set_id(applier *a) {
    rs_stream *stream = a->focus->stream;
    rs_id last = rs_get_id(&a->in);
    int64_t entries_added = get_at_least(a, 0);
    rs_id max_deleted = rs_get_id(&a->in);
    const rs_node *tail = stream->log.tail;
    if (a->in.failed || (tail && rs_id_less(last, tail->live.last))) return malformed(a);
    if (rs_id_less(last, stream->last_id)) forget_findings(stream);
    stream->last_id = last;
    stream->entries_added = entries_added;
    stream->max_deleted_id = max_deleted;
    return reschedule(a);
}

/* ---- Retention and delay ---- */

rs_status rs_on_set_retention(applier *a) {
    rs_stream *stream = a->focus->stream;
    rs_limits limits;
    limits.max_length = rs_get_signed(&a->in);
    limits.max_age = rs_get_signed(&a->in);
    limits.max_bytes = rs_get_signed(&a->in);
    limits.unacked = rs_get_byte(&a->in);
    if (RS_MIN(limits.max_length, RS_MIN(limits.max_age, limits.max_bytes)) < RS_NO_LIMIT ||
        limits.unacked > RS_UNACKED_REJECT || a->in.failed)
        return malformed(a);
    RS_TRY(rs_log_count_bytes(&stream->log, limits.max_bytes != RS_NO_LIMIT, a->err));
    rs_free(stream->retention);
    stream->retention = NULL;
    if (RS_MAX(limits.max_length, RS_MAX(limits.max_age, limits.max_bytes)) == RS_NO_LIMIT)
        return reschedule(a);
    if (!(stream->retention = rs_calloc(1, sizeof *stream->retention))) return rs_no_memory(a->err);
    stream->retention->limits = limits;
    return ask_for_review(a);
}

rs_status rs_on_delay(applier *a) {
    rs_stream *stream = a->focus->stream;
    int64_t due = get_at_least(a, 1), before = rs_stream_next_delayed(stream);
    rs_row row = {.names = rs_get_string(&a->in)};
    row.values = get_values(&a->in, count_fields(row.names));
    if (a->in.failed) return RS_OK;
    if (!rs_delays_add(&stream->delays, due, &row)) return rs_no_memory(a->err);
    rs_state_recount(a->state, stream, NULL);
    if (before && before <= due) return RS_OK;
    /* The adder may be gone by then, so the handles of blocked readers have to learn the time. */
    rs_state_wake(a->state, stream);
    return reschedule(a);
}

rs_status rs_on_admit_delayed(applier *a) {
    rs_stream *stream = a->focus->stream;
    const rs_delayed *entry = rs_delays_next(&stream->delays, NULL);
    rs_id id = rs_get_new_id(&a->in, stream->last_id);
    if (!entry || a->in.failed) return malformed(a);
    rs_row row = rs_delayed_row(entry, id);
    RS_TRY(append(a, &row, 0));
    a->state->nodes.freed_bytes += row.names.size + row.values.size;
    rs_delays_remove(&stream->delays, entry);
    return recount_and_reschedule(a);
}
