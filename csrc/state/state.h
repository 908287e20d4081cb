/* state.h: all that a store holds, as one process sees it: the sum of the records applied so far.
 */
#ifndef RS_STATE_H
#define RS_STATE_H

#include "base/number.h"
#include "state/lookouts.h"
#include "state/roster.h"
#include "state/wake.h"

/* What the next record is about. Records name a stream, group, consumer or set of field names only
 * when it differs from the previous record's, which keeps the journal small and spares lookups. */
typedef struct {
    rs_stream *stream;
    rs_group *group;       /* of `stream` */
    rs_consumer *consumer; /* of `group` */
    rs_buf names;          /* packed */
    uint32_t fields;
} rs_focus;

/* It must not move. */
typedef struct rs_state {
    rs_radix streams;
    rs_roster roster;
    rs_focus focus;
    rs_radix timers;  /* of streams, by rs_stream.timer */
    int64_t next_due; /* the first timer's time, or 0 */
    uint64_t timer_serial;
    uint64_t version;  /* counts the changes that break a WATCH */
    rs_slot_set woken; /* the slots of the streams whose readers have news */
    rs_nodes nodes;
    size_t memory;     /* of all streams, beside their logs */
    uint64_t expiring; /* streams */
    rs_int128 expiry_sum;
    rs_lookouts lookouts;
    /* NULL, or what the last flush removed: fit only for rs_state_free(), which whoever takes it
     * from here may call without a lock. Otherwise it goes with the next flush, or the state. */
    struct rs_state *flushed;
    /* The version at which a key was last removed, by the key's hash. */
    uint64_t removed[RS_REMOVAL_BUCKETS];
} rs_state;

RS_MUST_CHECK rs_state *rs_state_new(void);
void rs_state_free(rs_state *state); /* accepts NULL */

/* These return NULL if there is none. */
static inline rs_stream *rs_state_stream(const rs_state *state, rs_slice key) {
    rs_stream *stream = state->focus.stream;
    if (stream && rs_slice_equal(stream->name.text, key)) return stream;
    return rs_names_find(&state->streams, key);
}

static inline rs_consumer *rs_state_consumer(const rs_state *state, const rs_group *group,
                                             rs_slice name) {
    rs_consumer *consumer = state->focus.consumer;
    if (consumer && state->focus.group == group && rs_slice_equal(consumer->name.text, name))
        return consumer;
    return rs_names_find(&group->consumers, name);
}

/* Heap and mapped bytes, of all streams. */
static inline size_t rs_state_memory(const rs_state *state) {
    return state->memory + state->nodes.memory;
}

/* The mean of the times at which streams expire, or 0 if none does. */
static inline int64_t rs_state_mean_expiry(const rs_state *state) {
    return state->expiring ? (int64_t)(state->expiry_sum / state->expiring) : 0;
}

/* A key as WATCH found it. */
typedef struct {
    uint64_t version;
    rs_lookout *lookout; /* NULL if the key had a stream; the watcher releases it */
} rs_sighting;

/* False if out of memory. */
RS_MUST_CHECK bool rs_state_sight(rs_state *state, rs_slice key, rs_sighting *out);

/* Whether the key has had no change that breaks a watch. If the state was loaded anew meanwhile,
 * other than to adopt a checkpoint, the removal of one other key in 1,024 counts for a missing key.
 */
bool rs_state_is_unchanged(const rs_state *state, rs_slice key, const rs_sighting *sighting);

/* Every file of records begins with nothing in focus. */
void rs_state_unfocus(rs_state *state);

/* Follows a change to what rs_stream_due() returns. False if out of memory. */
RS_MUST_CHECK bool rs_state_schedule(rs_state *state, rs_stream *stream);

/* Has the readers of the stream woken once the transaction is committed. */
static inline void rs_state_wake(rs_state *state, const rs_stream *stream) {
    rs_slots_add(&state->woken, rs_wake_slot(stream->name.key.ms));
}

/* ---- For apply ---- */

/* The key must not be in use. NULL if out of memory. */
RS_MUST_CHECK rs_stream *rs_state_create(rs_state *state, rs_slice key);
void rs_state_delete(rs_state *state, rs_stream *stream);
void rs_state_flush(rs_state *state);
void rs_state_focus(rs_state *state, rs_stream *stream);
/* Notes that the stream's present key is about to have no stream. */
void rs_state_vacate(rs_state *state, const rs_stream *stream);
void rs_state_expire(rs_state *state, rs_stream *stream, int64_t at);

/* Follows a change in the size of a group or, if that is NULL, of the stream's own parts. */
static inline void rs_state_recount(rs_state *state, rs_stream *stream, rs_group *group) {
    size_t *part = group ? &group->memory : &stream->own_memory;
    size_t change = (group ? rs_group_measure(group) : rs_stream_measure(stream)) - *part;
    *part += change;
    if (group) stream->groups_memory += change;
    state->memory += change;
}

static inline void rs_state_touch(rs_state *state, rs_stream *stream) {
    stream->version = ++state->version;
}

#endif
