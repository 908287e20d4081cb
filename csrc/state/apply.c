#include "state/apply.h"

#include "base/alloc.h"
#include "state/snapshot.h"

enum { ID_BATCH = 2 * RS_LONGEST_ID_RUN };

/* Each handler reads its operands from `in`. One that finds them wrong fails the parser, and
 * changes nothing. */
typedef struct {
    rs_parser in;
    rs_state *state;
    rs_focus *focus;
    const rs_segments *segments;
    rs_error *err;
} applier;

static rs_status malformed(applier *a) {
    rs_parser_fail(&a->in);
    return RS_OK;
}

static rs_status allocated(applier *a, bool success) {
    return success ? RS_OK : rs_no_memory(a->err);
}

/* A varint that has to lie in [least, INT64_MAX]. */
static int64_t get_at_least(applier *a, int64_t least) {
    int64_t number = (int64_t)rs_get_varint(&a->in);
    if (number >= least) return number;
    malformed(a);
    return least;
}

/* Decodes the next runs of a list of IDs, up to ID_BATCH of them. Sets `*more` if it goes on. */
RS_INLINE size_t get_ids(applier *a, uint64_t *ms, rs_id *ids, bool *more) {
    size_t n = 0;
    while (n + RS_LONGEST_ID_RUN <= ID_BATCH) {
        uint64_t length = rs_get_varint(&a->in);
        if (length > RS_LONGEST_ID_RUN) malformed(a);
        if (!(*more = length && !a->in.failed)) break;
        *ms += (uint64_t)rs_get_signed(&a->in);
        for (uint64_t seq = rs_get_varint(&a->in); length--; seq++) ids[n++] = (rs_id){*ms, seq};
    }
    return a->in.failed ? 0 : n;
}

static rs_status reschedule(applier *a) {
    return allocated(a, rs_state_schedule(a->state, a->focus->stream));
}

/* Follows a change that may leave the stream's retention with something to remove. */
static inline rs_status ask_for_review(applier *a) {
    rs_retention *retention = a->focus->stream->retention;
    if (RS_LIKELY(!retention) || retention->review_at == RS_AT_ONCE) return RS_OK;
    retention->review_at = RS_AT_ONCE;
    return reschedule(a);
}

/* Follows a change to the size of the group in focus. */
static inline void recount_group(applier *a) {
    rs_state_recount(a->state, a->focus->stream, a->focus->group);
}

/* Follows a change to the receipts or the delayed entries. */
static rs_status recount_and_reschedule(applier *a) {
    rs_state_recount(a->state, a->focus->stream, NULL);
    return reschedule(a);
}

/* ---- Focus ---- */

static rs_status stands_at(applier *a, const rs_standing *standing, rs_id id, int64_t count) {
    return rs_id_equal(standing->id, id) && standing->count == count ? RS_OK : malformed(a);
}

static rs_status use_stream(applier *a) {
    rs_standing standing = rs_get_stream_standing(&a->in);
    rs_stream *stream = rs_names_find(&a->state->streams, standing.name);
    rs_state_focus(a->state, stream);
    return stream ? stands_at(a, &standing, stream->last_id, stream->entries_added) : malformed(a);
}

static bool focus_group(applier *a, rs_group *group) {
    a->focus->consumer = NULL;
    return (a->focus->stream->recent_group = a->focus->group = group) != NULL;
}

static rs_status use_group(applier *a) {
    rs_standing standing = rs_get_group_standing(&a->in, a->focus->stream);
    rs_group *group = rs_stream_group(a->focus->stream, standing.name);
    if (!focus_group(a, group)) return malformed(a);
    return stands_at(a, &standing, group->cursor, group->entries_read);
}

static rs_status use_consumer(applier *a) {
    a->focus->consumer = rs_names_find(&a->focus->group->consumers, rs_get_string(&a->in));
    return a->focus->consumer ? RS_OK : malformed(a);
}

/* 0 if the names are not valid. */
static uint32_t count_fields(rs_slice names) {
    return names.size <= 2 * RS_MAX_ENTRY_BYTES ? rs_names_validate(names) : 0;
}

static rs_status use_names(applier *a) {
    rs_slice names = rs_get_string(&a->in);
    uint32_t fields = count_fields(names);
    if (!fields) return malformed(a);
    rs_buf_reset(&a->focus->names);
    rs_put_bytes(&a->focus->names, names.data, names.size);
    a->focus->fields = a->focus->names.failed ? 0 : fields;
    return allocated(a, a->focus->fields);
}

/* ---- Keys ---- */

static rs_status new_stream(applier *a) {
    rs_slice key = rs_get_string(&a->in);
    if (a->in.failed || rs_names_find(&a->state->streams, key)) return malformed(a);
    rs_state_focus(a->state, rs_state_create(a->state, key));
    return allocated(a, a->focus->stream);
}

static rs_status drop_stream(applier *a) {
    rs_state_delete(a->state, a->focus->stream);
    return RS_OK;
}

static rs_status flush(applier *a) {
    rs_state_flush(a->state);
    return RS_OK;
}

/* Reads the key that a stream is renamed or copied to, and frees it. False if it is its own. */
static bool clear_target(applier *a, rs_slice *key) {
    *key = rs_get_string(&a->in);
    rs_stream *target = rs_names_find(&a->state->streams, *key);
    if (a->in.failed || target == a->focus->stream) return false;
    if (target) rs_state_delete(a->state, target);
    return true;
}

static rs_status rename_stream(applier *a) {
    rs_stream *stream = a->focus->stream;
    rs_slice key;
    if (!clear_target(a, &key)) return malformed(a);
    rs_state_vacate(a->state, stream);
    if (!rs_names_rename(&a->state->streams, &stream->name, key)) {
        rs_state_delete(a->state, stream);
        return rs_no_memory(a->err);
    }
    rs_roster_follow_rename(&a->state->roster, stream);
    rs_state_recount(a->state, stream, NULL);
    rs_state_touch(a->state, stream);
    rs_state_wake(a->state, stream);
    return RS_OK;
}

rs_status rs_apply_copy(rs_state *state, rs_slice key, const rs_stream *source, rs_error *err) {
    rs_stream *copy = rs_state_create(state, key);
    if (!copy || !rs_log_copy(&copy->log, &source->log)) return rs_no_memory(err);
    rs_state_wake(state, copy);

    rs_buf details = {0};
    rs_snapshot_details(source, &details);
    rs_state_focus(state, copy);
    rs_status status =
        details.failed ? rs_no_memory(err) : rs_apply(state, rs_buf_slice(&details), NULL, err);
    rs_state_focus(state, copy);
    rs_buf_free(&details);
    return status;
}

static rs_status copy_stream(applier *a) {
    rs_stream *source = a->focus->stream;
    rs_slice key;
    return clear_target(a, &key) ? rs_apply_copy(a->state, key, source, a->err) : malformed(a);
}

static rs_status expire(applier *a) {
    int64_t time = get_at_least(a, 0);
    if (a->in.failed) return RS_OK;
    rs_state_expire(a->state, a->focus->stream, time);
    rs_state_touch(a->state, a->focus->stream);
    return reschedule(a);
}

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

RS_INLINE rs_status append(applier *a, const rs_row *row) {
    if (!rs_log_append(&a->focus->stream->log, row)) return rs_no_memory(a->err);
    return count_additions(a, row->id, 1);
}

static rs_status add(applier *a) {
    rs_parser in = a->in;
    rs_row row = {.id = rs_get_new_id(&in, a->focus->stream->last_id),
                  .names = rs_buf_slice(&a->focus->names)};
    row.values = get_values(&in, a->focus->fields);
    a->in.next = in.next;
    return in.failed ? malformed(a) : append(a, &row);
}

rs_status rs_apply_lone(rs_state *state, rs_block *block, rs_error *err) {
    applier a = {.state = state, .focus = &state->focus, .err = err};
    rs_id id = rs_rows_id(&block->rows, 0);
    rs_live live = rs_all_live(&(rs_sealed_info){.count = 1, .first = id, .last = id});
    if (!rs_log_append_node(&a.focus->stream->log, block, &live)) return rs_no_memory(err);
    return count_additions(&a, id, 1);
}

static rs_status add_node(applier *a) {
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

static rs_status trim(applier *a) {
    rs_id last = rs_get_id(&a->in);
    if (a->in.failed) return RS_OK;
    rs_state_touch(a->state, a->focus->stream);
    return rs_log_trim(&a->focus->stream->log, last, a->err);
}

static rs_status delete_entries(applier *a) {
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

static rs_status set_id(applier *a) {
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

/* ---- Groups ---- */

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

static rs_status set_cursor(applier *a) {
    rs_standing to = get_cursor(&a->in, a->focus->group->cursor, a->focus->group->entries_read);
    return a->in.failed ? RS_OK : move_cursor(a, to);
}

static rs_status new_group(applier *a) {
    rs_radix *groups = &a->focus->stream->groups;
    rs_slice name = rs_get_string(&a->in);
    rs_standing start = get_cursor(&a->in, RS_ID_MIN, 0);
    if (a->in.failed || rs_names_find(groups, name)) return malformed(a);
    rs_group *group = rs_names_add(groups, name, sizeof *group);
    if (!focus_group(a, group)) return rs_no_memory(a->err);
    recount_group(a);
    return move_cursor(a, start);
}

static rs_status drop_group(applier *a) {
    rs_stream *stream = a->focus->stream;
    a->state->nodes.freed_bytes += rs_pending_memory(&a->focus->group->pending);
    a->state->memory -= a->focus->group->memory;
    rs_group_delete(stream, a->focus->group);
    rs_state_focus(a->state, stream);
    rs_state_wake(a->state, stream);
    return ask_for_review(a);
}

static rs_status new_consumer(applier *a) {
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

static rs_status drop_consumer(applier *a) {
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

static rs_status see(applier *a) {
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

static rs_status deliver(applier *a) {
    rs_consumer *consumer = a->focus->consumer;
    int64_t time = (int64_t)((uint64_t)consumer->seen_time + (uint64_t)rs_get_signed(&a->in));
    return time < 0 ? malformed(a) : set_pending(a, &consumer->owner, time);
}

static rs_status release(applier *a) {
    rs_state_wake(a->state, a->focus->stream);
    return set_pending(a, NULL, 0);
}

static rs_status ack(applier *a) {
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

/* ---- Idempotent producers ---- */

static rs_status idmp_configure(applier *a) {
    rs_idmp *idmp = &a->focus->stream->idmp;
    int64_t duration = get_at_least(a, 1), max_size = get_at_least(a, 1);
    if (a->in.failed || duration > INT32_MAX) return malformed(a);
    rs_idmp_clear(idmp);
    idmp->duration = duration;
    idmp->max_size = max_size;
    return recount_and_reschedule(a);
}

static rs_status idmp_remember(applier *a) {
    rs_idmp *idmp = &a->focus->stream->idmp;
    rs_slice producer = rs_get_string(&a->in), iid = rs_get_string(&a->in);
    rs_id id = rs_get_id(&a->in);
    if (a->in.failed || rs_idmp_find(idmp, producer, iid)) return malformed(a);
    if (!rs_idmp_remember(idmp, producer, iid, id)) return rs_no_memory(a->err);
    return recount_and_reschedule(a);
}

static rs_status idmp_forget(applier *a) {
    uint64_t ms = rs_get_varint(&a->in);
    if (a->in.failed) return RS_OK;
    if (!rs_idmp_forget(&a->focus->stream->idmp, ms)) return rs_no_memory(a->err);
    return recount_and_reschedule(a);
}

static rs_status idmp_counts(applier *a) {
    uint64_t added = rs_get_varint(&a->in), duplicates = rs_get_varint(&a->in);
    if (a->in.failed) return RS_OK;
    a->focus->stream->idmp.added = added;
    a->focus->stream->idmp.duplicates = duplicates;
    return RS_OK;
}

/* ---- Retention and delay ---- */

static rs_status set_retention(applier *a) {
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

static rs_status delay(applier *a) {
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

static rs_status admit_delayed(applier *a) {
    rs_stream *stream = a->focus->stream;
    const rs_delayed *entry = rs_delays_next(&stream->delays, NULL);
    rs_id id = rs_get_new_id(&a->in, stream->last_id);
    if (!entry || a->in.failed) return malformed(a);
    rs_row row = rs_delayed_row(entry, id);
    RS_TRY(append(a, &row));
    a->state->nodes.freed_bytes += row.names.size + row.values.size;
    rs_delays_remove(&stream->delays, entry);
    return recount_and_reschedule(a);
}

/* ---- Checkpoints ---- */

/* Reads which entries of a node are live, with room for tombstones in `dead`. */
static bool get_live(rs_parser *in, const rs_sealed_info *info, uint64_t *dead, rs_live *live) {
    uint8_t form = rs_get_byte(in);
    uint64_t head = form ? rs_get_varint(in) : 0, end = form ? rs_get_varint(in) : info->count;
    if (form > 2 || head >= end || end > info->count) return false;
    *live = (rs_live){info->first, info->last, NULL, (uint16_t)head, (uint16_t)end, 0};
    if (form) {
        live->first = rs_get_id(in);
        live->last = rs_get_id(in);
    }
    rs_slice bits = rs_get_bytes(in, form == 2 ? RS_DEAD_WORDS * sizeof *dead : 0);
    if (bits.size) live->dead = memcpy(dead, bits.data, bits.size);
    live->count = (uint16_t)rs_count_undead(live, live->head, live->end);
    return !in->failed && !rs_is_dead(live, live->head) && !rs_is_dead(live, live->end - 1u) &&
           !rs_id_less(live->last, live->first);
}

static rs_status map_node(applier *a) {
    rs_parser *in = &a->in;
    rs_stream *stream = a->focus->stream;
    uint64_t index = rs_get_varint(in), offset = rs_get_varint(in), size = rs_get_varint(in);
    uint64_t count = rs_get_varint(in);
    rs_sealed_info info = {.count = (uint32_t)count};
    info.first = rs_get_id(in);
    info.last = rs_get_id(in);
    info.raw_bytes = rs_get_varint(in);
    uint64_t dead[RS_DEAD_WORDS];
    rs_live live;
    if (!a->segments || index >= a->segments->count || count > RS_NODE_ENTRIES ||
        !get_live(in, &info, dead, &live) || !rs_id_less(stream->last_id, live.first))
        return malformed(a);
    /* A snapshot sets retention last. Counting bytes now would read a node that nobody checked. */
    if (stream->log.counts_bytes) return malformed(a);
    rs_segment *segment = a->segments->items[index];
    if (offset > segment->map.size || size > segment->map.size - offset) return malformed(a);

    rs_block *block = rs_block_map(segment, (rs_slice){segment->map.data + offset, size}, &info);
    bool added = block && rs_log_append_node(&stream->log, block, &live);
    rs_block_release(block);
    stream->last_id = live.last;
    return allocated(a, added);
}

static rs_status stream_version(applier *a) {
    uint64_t version = rs_get_varint(&a->in);
    if (!a->in.failed) a->focus->stream->version = version;
    return RS_OK;
}

static rs_status state_version(applier *a) {
    uint64_t version = rs_get_varint(&a->in), removed[RS_REMOVAL_BUCKETS];
    for (size_t i = 0; i < RS_REMOVAL_BUCKETS; i++) removed[i] = rs_get_varint(&a->in);
    if (a->in.failed) return RS_OK;
    a->state->version = version;
    memcpy(a->state->removed, removed, sizeof removed);
    return RS_OK;
}

/* What must be in focus. Each implies those before it. */
typedef enum { NOTHING, STREAM, GROUP, CONSUMER } depth;

static const struct {
    rs_status (*handle)(applier *a);
    depth needs;
} HANDLERS[RS_RECORD_TYPES] = {
    [RS_USE_STREAM] = {use_stream, NOTHING},
    [RS_USE_GROUP] = {use_group, STREAM},
    [RS_USE_CONSUMER] = {use_consumer, GROUP},
    [RS_USE_NAMES] = {use_names, NOTHING},
    [RS_NEW_STREAM] = {new_stream, NOTHING},
    [RS_DROP_STREAM] = {drop_stream, STREAM},
    [RS_FLUSH] = {flush, NOTHING},
    [RS_RENAME] = {rename_stream, STREAM},
    [RS_COPY] = {copy_stream, STREAM},
    [RS_EXPIRE] = {expire, STREAM},
    [RS_ADD] = {add, STREAM},
    [RS_ADD_NODE] = {add_node, STREAM},
    [RS_TRIM] = {trim, STREAM},
    [RS_DELETE] = {delete_entries, STREAM},
    [RS_SET_ID] = {set_id, STREAM},
    [RS_NEW_GROUP] = {new_group, STREAM},
    [RS_DROP_GROUP] = {drop_group, GROUP},
    [RS_SET_CURSOR] = {set_cursor, GROUP},
    [RS_NEW_CONSUMER] = {new_consumer, GROUP},
    [RS_DROP_CONSUMER] = {drop_consumer, CONSUMER},
    [RS_SEE] = {see, CONSUMER},
    [RS_DELIVER] = {deliver, CONSUMER},
    [RS_RELEASE] = {release, GROUP},
    [RS_ACK] = {ack, GROUP},
    [RS_IDMP_CONFIGURE] = {idmp_configure, STREAM},
    [RS_IDMP_REMEMBER] = {idmp_remember, STREAM},
    [RS_IDMP_FORGET] = {idmp_forget, STREAM},
    [RS_IDMP_COUNTS] = {idmp_counts, STREAM},
    [RS_SET_RETENTION] = {set_retention, STREAM},
    [RS_DELAY] = {delay, STREAM},
    [RS_ADMIT_DELAYED] = {admit_delayed, STREAM},
    [RS_MAP_NODE] = {map_node, STREAM},
    [RS_STREAM_VERSION] = {stream_version, STREAM},
    [RS_STATE_VERSION] = {state_version, NOTHING},
};

RS_INLINE rs_status apply_next(applier *a) {
    const rs_focus *focus = a->focus;
    unsigned type = rs_get_byte(&a->in);
    depth has = focus->consumer ? CONSUMER : focus->group ? GROUP : focus->stream != NULL;
    bool known = type && type < RS_RECORD_TYPES;
    RS_TRY(known && has >= HANDLERS[type].needs ? HANDLERS[type].handle(a) : malformed(a));
    if (a->in.failed) return rs_fail(a->err, RS_INVALID, "a malformed record of type %u", type);
    return RS_OK;
}

rs_status rs_apply(rs_state *state, rs_slice records, const rs_segments *segments, rs_error *err) {
    applier a = {rs_parse(records), state, &state->focus, segments, err};
    while (rs_parser_left(&a.in)) RS_TRY(apply_next(&a));
    return RS_OK;
}

rs_status rs_apply_one(rs_state *state, rs_parser *in, const rs_segments *segments, rs_error *err) {
    applier a = {*in, state, &state->focus, segments, err};
    rs_status status = apply_next(&a);
    *in = a.in;
    return status;
}
