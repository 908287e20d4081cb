#include "state/state.h"

#include "base/alloc.h"

/* Up to so much is freed in about the time that it takes to wake another thread. */
enum { FEW_BYTES = 16 << 10 };

rs_state *rs_state_new(void) {
    return rs_calloc(1, sizeof(rs_state));
}

/* Its log may have come from another state, along with the nodes. */
static void clear_stream(rs_name *name, void *nodes) {
    rs_stream *stream = (rs_stream *)name;
    stream->log.shared = nodes;
    rs_stream_clear(stream);
}

void rs_state_free(rs_state *state) {
    if (!state) return;
    rs_state_free(state->flushed);
    rs_lookouts_clear(&state->lookouts);
    rs_radix_clear(&state->timers, NULL, NULL);
    rs_names_clear(&state->streams, clear_stream, &state->nodes);
    rs_buf_free(&state->roster.slots);
    rs_reader_close(&state->nodes.reader);
    rs_buf_free(&state->focus.names);
    rs_free(state);
}

bool rs_state_sight(rs_state *state, rs_slice key, rs_sighting *out) {
    const rs_stream *stream = rs_state_stream(state, key);
    *out = (rs_sighting){stream ? stream->version : 0, NULL};
    if (stream) return true;
    uint64_t hash = rs_name_hash(key);
    out->lookout =
        rs_lookouts_post(&state->lookouts, hash, state->removed[hash % RS_REMOVAL_BUCKETS]);
    return out->lookout != NULL;
}

bool rs_state_is_unchanged(const rs_state *state, rs_slice key, const rs_sighting *sighting) {
    const rs_stream *stream = rs_state_stream(state, key);
    const rs_lookout *lookout = sighting->lookout;
    if (!lookout) return stream && stream->version == sighting->version;
    return !stream && lookout->version == state->removed[lookout->hash % RS_REMOVAL_BUCKETS];
}

void rs_state_focus(rs_state *state, rs_stream *stream) {
    state->focus.stream = stream;
    state->focus.group = NULL;
    state->focus.consumer = NULL;
}

void rs_state_unfocus(rs_state *state) {
    rs_state_focus(state, NULL);
    state->focus.fields = 0;
}

rs_stream *rs_state_create(rs_state *state, rs_slice key) {
    rs_stream *stream = rs_names_add(&state->streams, key, sizeof *stream);
    if (!stream) return NULL;
    if (!rs_roster_add(&state->roster, stream)) {
        rs_names_delete(&state->streams, &stream->name);
        return NULL;
    }
    stream->log.shared = &state->nodes;
    stream->idmp.duration = stream->idmp.max_size = RS_IDMP_DEFAULT;
    rs_state_touch(state, stream);
    rs_state_recount(state, stream, NULL);
    return stream;
}

void rs_state_vacate(rs_state *state, const rs_stream *stream) {
    uint64_t hash = stream->name.key.ms, *removed = &state->removed[hash % RS_REMOVAL_BUCKETS];
    rs_lookouts_follow(&state->lookouts, hash, *removed, ++state->version);
    *removed = state->version;
    rs_state_wake(state, stream);
}

static bool set_timer(rs_state *state, rs_stream *stream, int64_t due) {
    if (stream->timer.ms == (uint64_t)due) return true;
    if (stream->timer.ms) rs_radix_remove(&state->timers, stream->timer);
    stream->timer = (rs_id){(uint64_t)due, ++state->timer_serial};
    bool set = !due || rs_radix_insert(&state->timers, &stream->timer);
    const rs_id *first = rs_radix_first(&state->timers);
    state->next_due = first ? (int64_t)first->ms : 0;
    return set;
}

bool rs_state_schedule(rs_state *state, rs_stream *stream) {
    return set_timer(state, stream, rs_stream_due(stream));
}

void rs_state_expire(rs_state *state, rs_stream *stream, int64_t at) {
    state->expiring += (uint64_t)((at != 0) - (stream->expires_at != 0));
    state->expiry_sum += at - stream->expires_at;
    stream->expires_at = at;
}

void rs_state_delete(rs_state *state, rs_stream *stream) {
    if (state->focus.stream == stream) rs_state_focus(state, NULL);
    rs_state_vacate(state, stream);
    set_timer(state, stream, 0);
    rs_state_expire(state, stream, 0);
    state->nodes.freed_bytes += stream->own_memory + stream->groups_memory;
    state->memory -= stream->own_memory + stream->groups_memory;
    rs_stream_clear(stream);
    rs_roster_remove(&state->roster, stream);
    rs_names_delete(&state->streams, &stream->name);
}

static void move_streams(rs_state *from, rs_state *to) {
    RS_EACH_NAMED (const rs_stream, stream, &from->streams) rs_state_vacate(from, stream);
    rs_state_focus(from, NULL);
    to->streams = from->streams;
    to->roster = from->roster;
    to->timers = from->timers;
    to->nodes = from->nodes;
    to->memory = from->memory;
    from->streams = from->timers = (rs_radix){0};
    from->roster = (rs_roster){0};
    from->nodes = (rs_nodes){.freed_bytes = to->nodes.freed_bytes + rs_state_memory(to)};
    from->memory = from->expiring = 0;
    from->next_due = from->expiry_sum = 0;
}

void rs_state_flush(rs_state *state) {
    rs_state_free(state->flushed);
    state->flushed = rs_state_memory(state) > FEW_BYTES ? rs_state_new() : NULL;
    if (state->flushed) move_streams(state, state->flushed);
    for (rs_stream *stream; (stream = rs_names_first(&state->streams));)
        rs_state_delete(state, stream);
}
