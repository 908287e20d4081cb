/* record.h: effect records, the language of journals and checkpoints, and how they are written.
 *
 * A record is one byte of type and then its operands, given below. Unmarked operands are varints;
 * see bytes.h for the others. It acts on the stream, group and consumer in focus (see state.h).
 *
 *   id    ms, seq
 *   ids   runs of IDs whose seq counts up by one: (length, signed ms less the previous run's, seq)
 *         for each, then 0. The first run's ms is relative to the stream's last ID.
 */
#ifndef RS_RECORD_H
#define RS_RECORD_H

#include "state/state.h"

/* The numbers are stored, so a new type goes at the end, with a new format version. */
typedef enum {
    /* Focus. The numbers repeat what is known. They are checked, and after damage they say what
     * was lost and give later records their starting point. */
    RS_USE_STREAM = 1, /* string key, id last, entries-added */
    RS_USE_GROUP,      /* string name, signed ms of its cursor less the last ID's, seq, signed
                          entries-read */
    RS_USE_CONSUMER,   /* string name */
    RS_USE_NAMES,      /* string packed names */
    /* Keys. What a record creates comes into focus, here and below. */
    RS_NEW_STREAM, /* string key */
    RS_DROP_STREAM,
    RS_FLUSH,
    RS_RENAME, /* string key */
    RS_COPY,   /* string key */
    RS_EXPIRE, /* time, or 0 */
    /* Entries */
    RS_ADD, /* ms less the last ID's; seq, less the last ID's if ms is the same; packed values */
    RS_ADD_NODE, /* string sealed node, whose IDs are above the last ID */
    RS_TRIM,     /* id: the last to go */
    RS_DELETE,   /* byte: raise max-deleted-entry-id; ids */
    RS_SET_ID,   /* id last, entries-added, id max-deleted */
    /* Groups */
    RS_NEW_GROUP, /* string name, then as RS_SET_CURSOR from zeros */
    RS_DROP_GROUP,
    RS_SET_CURSOR,   /* signed change of its ms, seq, signed change of entries-read */
    RS_NEW_CONSUMER, /* string name, seen-time, signed active-time */
    RS_DROP_CONSUMER,
    RS_SEE,     /* time, byte: it is the active-time too */
    RS_DELIVER, /* signed time less the consumer's seen-time, delivery count, ids */
    RS_RELEASE, /* delivery count, ids */
    RS_ACK,     /* ids */
    /* Idempotent producers */
    RS_IDMP_CONFIGURE, /* duration, max size */
    RS_IDMP_REMEMBER,  /* string producer, string iid, id */
    RS_IDMP_FORGET,    /* ms */
    RS_IDMP_COUNTS,    /* iids-added, iids-duplicates */
    /* Retention and delay */
    RS_SET_RETENTION, /* signed maximum length, age and bytes; byte rs_unacked */
    RS_DELAY,         /* time due, string packed names, packed values */
    RS_ADMIT_DELAYED, /* as RS_ADD without the values: the ID of the first that is due */
    /* Only in checkpoints */
    RS_MAP_NODE,       /* see rs_record_map_node() */
    RS_STREAM_VERSION, /* version */
    RS_STATE_VERSION,  /* version, then RS_REMOVAL_BUCKETS more */
    RS_RECORD_TYPES,
} rs_record_type;

enum { RS_LONGEST_ID_RUN = 256 };

static inline void rs_put_id(rs_buf *out, rs_id id) {
    rs_put_varint(out, id.ms);
    rs_put_varint(out, id.seq);
}

static inline rs_id rs_get_id(rs_parser *in) {
    uint64_t ms = rs_get_varint(in);
    return (rs_id){ms, rs_get_varint(in)};
}

void rs_put_ids(rs_buf *out, const rs_stream *stream, const rs_id *ids, size_t n);

enum { RS_ADD_ROOM = 1 + 2 * RS_VARINT_MAX };

/* The start of RS_ADD or RS_ADMIT_DELAYED, into that much room. */
static inline uint8_t *rs_write_add(uint8_t *to, rs_record_type type, rs_id last, rs_id id) {
    *to = (uint8_t)type;
    to = rs_write_varint(to + 1, id.ms - last.ms);
    return rs_write_varint(to, id.ms == last.ms ? id.seq - last.seq : id.seq);
}

static inline void rs_record_number(rs_buf *out, rs_record_type type, uint64_t number) {
    uint8_t *to = rs_buf_reserve(out, 1 + RS_VARINT_MAX);
    if (!to) return;
    *to = (uint8_t)type;
    out->size = (size_t)(rs_write_varint(to + 1, number) - out->data);
}

static inline void rs_record_numbers(rs_buf *out, rs_record_type type, uint64_t first,
                                     uint64_t second) {
    rs_record_number(out, type, first);
    rs_put_varint(out, second);
}

static inline void rs_record_set_cursor(rs_buf *out, const rs_group *group, rs_id cursor,
                                        int64_t entries_read) {
    rs_record_numbers(out, RS_SET_CURSOR, rs_zigzag((int64_t)(cursor.ms - group->cursor.ms)),
                      cursor.seq);
    rs_put_signed(out, (int64_t)((uint64_t)entries_read - (uint64_t)group->entries_read));
}

/* The operands of RS_USE_STREAM and RS_USE_GROUP. */
typedef struct {
    rs_slice name;
    rs_id id;
    int64_t count;
} rs_standing;

static inline rs_standing rs_get_stream_standing(rs_parser *in) {
    rs_standing standing = {.name = rs_get_string(in)};
    standing.id = rs_get_id(in);
    standing.count = (int64_t)rs_get_varint(in);
    return standing;
}

static inline rs_standing rs_get_group_standing(rs_parser *in, const rs_stream *stream) {
    rs_standing standing = {.name = rs_get_string(in)};
    standing.id.ms = stream->last_id.ms + (uint64_t)rs_get_signed(in);
    standing.id.seq = rs_get_varint(in);
    standing.count = rs_get_signed(in);
    return standing;
}

/* The ID of RS_ADD or RS_ADMIT_DELAYED. */
RS_INLINE rs_id rs_get_new_id(rs_parser *in, rs_id last) {
    rs_id delta = rs_get_id(in);
    rs_id id = {last.ms + delta.ms, delta.ms ? delta.seq : last.seq + delta.seq};
    if (!rs_id_less(last, id)) rs_parser_fail(in);
    return id;
}

/* Records that have more than one writer. */
void rs_record_text(rs_buf *out, rs_record_type type, rs_slice text);
void rs_record_use_stream(rs_buf *out, const rs_stream *stream);
void rs_record_use_group(rs_buf *out, const rs_stream *stream, const rs_group *group);
void rs_record_set_id(rs_buf *out, rs_id last_id, int64_t entries_added, rs_id max_deleted_id);
void rs_record_set_retention(rs_buf *out, const rs_limits *limits);
void rs_record_new_group(rs_buf *out, rs_slice name, rs_id cursor, int64_t entries_read);
void rs_record_new_consumer(rs_buf *out, rs_slice name, int64_t seen_time, int64_t active_time);
void rs_record_idmp_remember(rs_buf *out, rs_slice producer, rs_slice iid, rs_id id);
/* RS_DELIVER to the consumer, who is in focus, or RS_RELEASE if that is NULL. */
void rs_record_deliver(rs_buf *out, const rs_stream *stream, const rs_consumer *consumer,
                       const rs_id *ids, size_t n, int64_t time, int64_t count);

/* Where a sealed node is stored: an index into the checkpoint's table of segments, and an offset.
 */
typedef struct {
    uint64_t segment, offset;
} rs_location;

/* segment, offset, size; the block's count, id first, id last and raw bytes; then a byte for what
 * is live: 0 all; 1 head, end, id first, id last; 2 the same and 128 bytes of tombstones. */
void rs_record_map_node(rs_buf *out, const rs_node *node, rs_location location);

#endif
