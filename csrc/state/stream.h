/* stream.h: a stream with its groups, consumers and idempotent producers.
 *
 * Rules read these structs directly. Only apply changes them. Times are Unix milliseconds. */
#ifndef RS_STREAM_H
#define RS_STREAM_H

#include "state/delayed.h"
#include "state/holds.h"
#include "state/idmp.h"
#include "state/log.h"

enum { RS_UNKNOWN = -1 };

typedef struct {
    rs_name name;
    rs_owner owner;
    int64_t seen_time;
    int64_t active_time; /* RS_UNKNOWN until its first delivery */
} rs_consumer;

static inline rs_consumer *rs_consumer_of(const rs_owner *owner) {
    return owner ? RS_CONTAINER(owner, rs_consumer, owner) : NULL;
}

typedef struct rs_group {
    rs_name name;
    rs_id cursor;         /* last-delivered-id */
    int64_t entries_read; /* or RS_UNKNOWN */
    rs_pending pending;
    rs_radix consumers;
    size_t memory; /* as of the last rs_state_recount() */
} rs_group;

enum { RS_NO_LIMIT = -1, RS_AT_ONCE = 1 };

/* What becomes of an entry past the limits that some group has not read and acknowledged. */
typedef enum { RS_UNACKED_KEEP, RS_UNACKED_DROP, RS_UNACKED_REJECT } rs_unacked;

typedef struct {
    int64_t max_length, max_age, max_bytes; /* or RS_NO_LIMIT */
    rs_unacked unacked;
} rs_limits;

typedef struct {
    rs_limits limits;
    int64_t review_at; /* not stored: a time, RS_AT_ONCE, or 0 for not until something changes */
} rs_retention;

typedef struct {
    rs_name name;
    rs_log log;
    rs_id last_id, max_deleted_id;
    int64_t entries_added;
    rs_radix groups;
    rs_group *recent_group; /* the last to come into focus, which spares a lookup; or NULL */
    rs_idmp idmp;
    rs_holds holds;
    rs_delays delays;
    rs_retention *retention; /* NULL if it has no limits */
    int64_t expires_at;      /* 0 if never */
    uint64_t version;        /* the state's, at its last change that breaks a WATCH */
    rs_id timer; /* its key among the state's timers: (when it is due, serial); or 0-0 */
    size_t roster_index;
    size_t own_memory, groups_memory; /* beside the log's, as of the last rs_state_recount() */
} rs_stream;

static inline rs_group *rs_stream_group(const rs_stream *stream, rs_slice name) {
    rs_group *recent = stream->recent_group;
    if (recent && rs_slice_equal(recent->name.text, name)) return recent;
    return rs_names_find(&stream->groups, name);
}

/* Each of these is a time, or 0 for never. The last is the earliest at which anything is due. */
int64_t rs_stream_next_delayed(const rs_stream *stream);
int64_t rs_stream_due(const rs_stream *stream);

/* Heap and mapped bytes. */
static inline size_t rs_stream_memory(const rs_stream *stream) {
    return stream->log.memory + stream->own_memory + stream->groups_memory;
}

/* What `memory` and `own_memory` should be by now. */
static inline size_t rs_group_measure(const rs_group *group) {
    return sizeof *group + group->consumers.count * sizeof(rs_consumer) +
           rs_pending_memory(&group->pending);
}

static inline size_t rs_stream_measure(const rs_stream *stream) {
    return sizeof *stream + stream->name.text.size + stream->delays.bytes +
           stream->idmp.producers.count * sizeof(rs_producer) +
           stream->idmp.tracked * sizeof(rs_receipt);
}

/* ---- For apply ---- */

void rs_group_delete(rs_stream *stream, rs_group *group);
void rs_stream_clear(rs_stream *stream); /* frees all that it points to */

#endif
