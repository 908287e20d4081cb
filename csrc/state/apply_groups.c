/* The records about groups, their consumers and what is pending. */
#include "state/applier.h"

/* Reads a change to where a group stands, and returns where it stands then. */
RS_INLINE rs_standing get_cursor(rs_parser *in, rs_id cursor, int64_t entries_read) {
    rs_standing standing = {.id.ms = cursor.ms + (uint64_t)rs_get_signed(in)};
    standing.id.seq = rs_get_varint(in);
    standing.count = (int64_t)((uint64_t)entries_read + (uint64_t)rs_get_signed(in));
    return standing;
}

RS_INLINE rs_status move_cursor(applier *a, rs_standing to) {
    a->focus->group->cursor = to.id;
    a->focus->group->entries_read = to.count;
    rs_holds_note_cursor(&a->focus->stream->holds, to.id);
    return ask_for_review(a);
}

rs_status rs_on_set_cursor(applier *a) {
    rs_standing to = get_cursor(&a->in, a->focus->group->cursor, a->focus->group->entries_read);
    return a->in.failed ? RS_OK : move_cursor(a, to);
}

rs_status rs_on_new_group(applier *a) {
    rs_radix *groups = &a->focus->stream->groups;
    rs_slice name = rs_get_string(&a->in);
    rs_standing start = get_cursor(&a->in, RS_ID_MIN, 0);
    if (a->in.failed || rs_names_find(groups, name)) return malformed(a);
    rs_group *group = rs_names_add(groups, name, sizeof *group);
    if (!focus_group(a, group)) return rs_no_memory(a->err);
    recount_group(a);
    return move_cursor(a, start);
}

rs_status rs_on_drop_group(applier *a) {
    rs_stream *stream = a->focus->stream;
    a->state->nodes.freed_bytes += rs_pending_memory(&a->focus->group->pending);
    a->state->memory -= a->focus->group->memory;
    rs_group_delete(stream, a->focus->group);
    rs_state_focus(a->state, stream);
    rs_state_wake(a->state, stream);
    return ask_for_review(a);
}

rs_status rs_on_new_consumer(applier *a) {
    rs_radix *consumers = &a->focus->group->consumers;
    rs_slice name = rs_get_string(&a->in);
    int64_t seen_time = get_at_least(a, 0), active_time = rs_get_signed(&a->in);
    if (a->in.failed || active_time < RS_UNKNOWN || rs_names_find(consumers, name))
        return malformed(a);
    rs_consumer *consumer = a->focus->consumer = rs_names_add(consumers, name, sizeof *consumer);
    if (!consumer) return rs_no_memory(a->err);
    consumer->seen_time = seen_time;
    consumer->active_time = active_time;
    recount_group(a);
    return RS_OK;
}

static void note_acks(applier *a, const rs_id *ids, size_t n) {
    rs_stream *stream = a->focus->stream;
    if (RS_UNLIKELY(!rs_id_is_zero(stream->holds.swept_to)))
        rs_holds_note_acks(&stream->holds, ids, n, stream->log.length);
}

rs_status rs_on_drop_consumer(applier *a) {
    rs_pending_walk walk;
    rs_delivery held;
    rs_pending_walk_ids(&a->focus->group->pending, &a->focus->consumer->owner, RS_ID_MIN, &walk);
    while (rs_pending_next(&walk, &held) && !rs_id_less(a->focus->stream->holds.swept_to, held.id))
        note_acks(a, &held.id, 1);
    rs_pending_remove_owner(&a->focus->group->pending, &a->focus->consumer->owner);
    rs_names_delete(&a->focus->group->consumers, &a->focus->consumer->name);
    a->focus->consumer = NULL;
    recount_group(a);
    return ask_for_review(a);
}

rs_status rs_on_see(applier *a) {
    rs_consumer *consumer = a->focus->consumer;
    int64_t time = get_at_least(a, 0);
    bool is_active = rs_get_byte(&a->in);
    if (a->in.failed) return RS_OK;
    consumer->seen_time = time;
    if (is_active) consumer->active_time = time;
    return RS_OK;
}

static rs_status set_pending(applier *a, rs_owner *owner, int64_t time) {
    int64_t count = get_at_least(a, 0);
    rs_id ids[ID_BATCH];
    uint64_t ms = a->focus->stream->last_id.ms;
    for (bool more = true; more;) {
        size_t n = get_ids(a, &ms, ids, &more);
        rs_holds_note_pending(&a->focus->stream->holds, ids, n);
        if (n && !rs_pending_set(&a->focus->group->pending, ids, n, owner, time, count))
            return rs_no_memory(a->err);
    }
    recount_group(a);
    return RS_OK;
}

rs_status rs_on_deliver(applier *a) {
    rs_consumer *consumer = a->focus->consumer;
    int64_t time = (int64_t)((uint64_t)consumer->seen_time + (uint64_t)rs_get_signed(&a->in));
    return time < 0 ? malformed(a) : set_pending(a, &consumer->owner, time);
}

rs_status rs_on_release(applier *a) {
    rs_state_wake(a->state, a->focus->stream);
    return set_pending(a, NULL, 0);
}

rs_status rs_on_ack(applier *a) {
    rs_id ids[ID_BATCH];
    uint64_t ms = a->focus->stream->last_id.ms;
    for (bool more = true; more;) {
        size_t n = get_ids(a, &ms, ids, &more);
        rs_pending_remove(&a->focus->group->pending, ids, n);
        note_acks(a, ids, n);
    }
    recount_group(a);
    return ask_for_review(a);
}
