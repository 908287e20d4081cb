/* state.h: all that a store holds, as one process sees it: the sum of the records applied so far.
 */
#ifndef RS_STATE_H
#define RS_STATE_H

#include "state/stream.h"

enum {
    RS_REMOVAL_BUCKETS = 1024,
    RS_WAKE_SLOTS = 64,
    RS_WAKE_ANY = 0, /* the slot of readers that wait on several streams */
};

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
typedef struct {
    rs_radix streams;
    rs_focus focus;
    rs_radix timers;  /* of streams, by rs_stream.timer */
    int64_t next_due; /* the first timer's time, or 0 */
    uint64_t timer_serial;
    uint64_t version; /* counts the changes that break a WATCH */
    uint64_t woken;   /* a bit for each wake slot whose readers have news */
    rs_nodes nodes;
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

/* For WATCH: a number that differs after any change to the key that breaks a watch, and is the same
 * in every process. For a missing key it may also, rarely, differ after another key's removal. */
uint64_t rs_state_version(const rs_state *state, rs_slice key);

/* The slot on which readers of one stream wait, from rs_name_hash() of its key. */
static inline unsigned rs_wake_slot(uint64_t hash) {
    return 1 + (unsigned)(hash % (RS_WAKE_SLOTS - 1));
}

/* Every file of records begins with nothing in focus. */
void rs_state_unfocus(rs_state *state);

/* ---- For apply alone ---- */

/* The key must not be in use. NULL if out of memory. */
RS_MUST_CHECK rs_stream *rs_state_create(rs_state *state, rs_slice key);
void rs_state_delete(rs_state *state, rs_stream *stream);
void rs_state_flush(rs_state *state);
void rs_state_focus(rs_state *state, rs_stream *stream);
/* Notes that the stream's present key is about to have no stream. */
void rs_state_vacate(rs_state *state, const rs_stream *stream);
/* Follows a change to what rs_stream_due() returns. False if out of memory. */
RS_MUST_CHECK bool rs_state_schedule(rs_state *state, rs_stream *stream);

static inline void rs_state_touch(rs_state *state, rs_stream *stream) {
    stream->version = ++state->version;
}

static inline void rs_state_wake(rs_state *state, const rs_stream *stream) {
    state->woken |= 1ull << RS_WAKE_ANY | 1ull << rs_wake_slot(stream->name.key.ms);
}

#endif
