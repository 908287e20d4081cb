/* Which handler a record goes to, and those for the focus and for keys. */
#include "state/applier.h"
#include "state/snapshot.h"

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

/* ---- Dispatch ---- */

/* What must be in focus. Each implies those before it. */
typedef enum { NOTHING, STREAM, GROUP, CONSUMER } depth;

static const struct {
    handler *handle;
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
    [RS_ADD] = {rs_on_add, STREAM},
    [RS_ADD_NODE] = {rs_on_add_node, STREAM},
    [RS_TRIM] = {rs_on_trim, STREAM},
    [RS_DELETE] = {rs_on_delete_entries, STREAM},
    [RS_SET_ID] = {rs_on_set_id, STREAM},
    [RS_NEW_GROUP] = {rs_on_new_group, STREAM},
    [RS_DROP_GROUP] = {rs_on_drop_group, GROUP},
    [RS_SET_CURSOR] = {rs_on_set_cursor, GROUP},
    [RS_NEW_CONSUMER] = {rs_on_new_consumer, GROUP},
    [RS_DROP_CONSUMER] = {rs_on_drop_consumer, CONSUMER},
    [RS_SEE] = {rs_on_see, CONSUMER},
    [RS_DELIVER] = {rs_on_deliver, CONSUMER},
    [RS_RELEASE] = {rs_on_release, GROUP},
    [RS_ACK] = {rs_on_ack, GROUP},
    [RS_IDMP_CONFIGURE] = {rs_on_idmp_configure, STREAM},
    [RS_IDMP_REMEMBER] = {rs_on_idmp_remember, STREAM},
    [RS_IDMP_FORGET] = {rs_on_idmp_forget, STREAM},
    [RS_IDMP_COUNTS] = {rs_on_idmp_counts, STREAM},
    [RS_SET_RETENTION] = {rs_on_set_retention, STREAM},
    [RS_DELAY] = {rs_on_delay, STREAM},
    [RS_ADMIT_DELAYED] = {rs_on_admit_delayed, STREAM},
    [RS_MAP_NODE] = {rs_on_map_node, STREAM},
    [RS_STREAM_VERSION] = {rs_on_stream_version, STREAM},
    [RS_STATE_VERSION] = {rs_on_state_version, NOTHING},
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
