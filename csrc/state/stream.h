/* stream.h: a stream with its groups, consumers and idempotent producers.
 *
 * Rules read these structs directly. Only apply changes them. Times are Unix milliseconds. */
#ifndef RS_STREAM_H
#define RS_STREAM_H

#include "index/names.h"
#include "index/pending.h"
#include "state/delayed.h"
#include "state/log.h"

enum { RS_UNKNOWN = -1, RS_IDMP_DEFAULT = 100 };

typedef struct {
    rs_name name;
    rs_owner owner;
    int64_t seen_time;
    int64_t active_time; /* RS_UNKNOWN until its first delivery */
} rs_consumer;

static inline rs_consumer *rs_consumer_of(const rs_owner *owner) {
    return owner ? RS_CONTAINER(owner, rs_consumer, owner) : NULL;
}

typedef struct {
    rs_name name;
    rs_id cursor;         /* last-delivered-id */
    int64_t entries_read; /* or RS_UNKNOWN */
    rs_pending pending;
    rs_radix consumers;
} rs_group;

/* An idempotent ID, and the entry that it was first sent with. */
typedef struct rs_receipt {
    rs_name name;
    rs_id id;
    struct rs_receipt *newer;
} rs_receipt;

typedef struct {
    rs_name name;
    rs_radix receipts; /* never empty */
    rs_receipt *oldest, *newest;
} rs_producer;

typedef struct {
    int64_t duration; /* seconds */
    int64_t max_size; /* receipts per producer */
    uint64_t tracked, added, duplicates;
    uint64_t oldest_ms; /* no producer's oldest receipt has an ID below this */
    rs_radix producers;
} rs_idmp;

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

/* What this process knows from looking for entries that no group holds. It is not stored, and all
 * zeros knows nothing. Every entry up to `to` is pending, except perhaps in the range of IDs that
 * have been acknowledged since. */
typedef struct {
    rs_id to, acked_after, acked_to;
} rs_swept;

typedef struct {
    rs_name name;
    rs_log log;
    rs_id last_id, max_deleted_id;
    int64_t entries_added;
    rs_radix groups;
    rs_group *recent_group; /* the last to come into focus, which spares a lookup; or NULL */
    rs_idmp idmp;
    rs_swept swept;
    rs_delays delays;
    rs_retention *retention; /* NULL if it has no limits */
    int64_t expires_at;      /* 0 if never */
    uint64_t version;        /* see rs_state_version() */
    rs_id timer; /* its key among the state's timers: (when it is due, serial); or 0-0 */
} rs_stream;

static inline rs_group *rs_stream_group(const rs_stream *stream, rs_slice name) {
    rs_group *recent = stream->recent_group;
    if (recent && rs_slice_equal(recent->name.text, name)) return recent;
    return rs_names_find(&stream->groups, name);
}

/* NULL if the producer or the idempotent ID is not remembered. */
const rs_receipt *rs_idmp_find(const rs_idmp *idmp, rs_slice producer, rs_slice iid);

/* Each of these is a time, or 0 for never. The last is the earliest at which anything is due. */
int64_t rs_idmp_next_sweep(const rs_idmp *idmp);
int64_t rs_stream_next_delayed(const rs_stream *stream);
int64_t rs_stream_due(const rs_stream *stream);

/* Heap and mapped bytes. Takes time in proportion to its nodes and consumers. */
size_t rs_stream_memory(const rs_stream *stream);

/* ---- For apply alone ---- */

RS_MUST_CHECK bool rs_idmp_remember(rs_idmp *idmp, rs_slice producer, rs_slice iid, rs_id id);
/* Forgets receipts from the front of each list while their ID is at or below `ms`. */
void rs_idmp_forget(rs_idmp *idmp, uint64_t ms);

void rs_group_delete(rs_stream *stream, rs_group *group);
void rs_stream_clear(rs_stream *stream); /* frees all that it points to */

#endif
