"""The C core's types, state and effects, as far as the rules use them. The headers explain."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "base/status.h" nogil:
    ctypedef enum rs_status:
        RS_OK, RS_REFUSED, RS_INVALID, RS_NOMEM, RS_IO, RS_FULL, RS_MISSING, RS_CORRUPT,
        RS_CLOSED, RS_BUSY, RS_NEED_LOCK, RS_BLOCKED

    ctypedef struct rs_error:
        int os_error
        char text[1024]

    rs_status rs_fail(rs_error *err, rs_status status, const char *format, ...)
    rs_status rs_no_memory(rs_error *err)

    # Returns from the calling function, which returns an rs_status, unless the status is RS_OK.
    void RS_TRY(rs_status status)


cdef extern from "base/alloc.h" nogil:
    ctypedef struct rs_arena:
        pass

    void *rs_malloc(size_t size)
    void *rs_calloc(size_t count, size_t size)
    void rs_free(void *memory)
    void *rs_arena_alloc(rs_arena *arena, size_t size)
    void rs_arena_reset(rs_arena *arena)
    void rs_arena_free(rs_arena *arena)


cdef extern from "base/bytes.h" nogil:
    ctypedef struct rs_slice:
        const uint8_t *data
        size_t size

    ctypedef struct rs_buf:
        uint8_t *data
        size_t size
        bint failed

    uint64_t rs_load64(const void *source)
    uint32_t rs_load32(const void *source)
    void rs_store64(void *target, uint64_t value)
    uint8_t *rs_copy(uint8_t *target, const uint8_t *source, size_t size)
    bint rs_slice_equal(rs_slice a, rs_slice b)
    int rs_slice_compare(rs_slice a, rs_slice b)
    uint64_t rs_read_varint(const uint8_t **source)
    rs_slice rs_read_string(const uint8_t **source)
    void *rs_buf_extend(rs_buf *buf, size_t size)
    void rs_buf_reset(rs_buf *buf)
    void rs_buf_free(rs_buf *buf)
    rs_slice rs_buf_slice(const rs_buf *buf)
    void rs_put_bytes(rs_buf *buf, const void *data, size_t size)


cdef extern from "base/id.h" nogil:
    ctypedef struct rs_id:
        uint64_t ms, seq

    const rs_id RS_ID_MIN, RS_ID_MAX

    bint rs_id_equal(rs_id a, rs_id b)
    bint rs_id_less(rs_id a, rs_id b)
    bint rs_id_is_zero(rs_id id)
    rs_id rs_id_generate(rs_id last, int64_t now)
    bint rs_id_increment(rs_id *id)
    bint rs_id_decrement(rs_id *id)


cdef extern from "base/number.h" nogil:
    enum:
        RS_NUMBER_ROOM, RS_ID_ROOM

    uint8_t *rs_format_u64(uint8_t *target, uint64_t value)
    uint8_t *rs_format_i64(uint8_t *target, int64_t value)
    uint8_t *rs_format_id(uint8_t *target, rs_id id)
    uint8_t *rs_format_double(uint8_t *target, double value)
    unsigned rs_count_digits(uint64_t value)
    bint rs_parse_i64(rs_slice text, int64_t *out)
    bint rs_parse_u64(rs_slice text, uint64_t *out)


cdef extern from "base/siphash.h" nogil:
    uint64_t rs_siphash(uint64_t key0, uint64_t key1, rs_slice bytes)


cdef extern from "index/radix.h" nogil:
    ctypedef struct rs_radix:
        size_t count
        uint32_t nodes


cdef extern from "index/names.h" nogil:
    ctypedef struct rs_name:
        rs_id key
        rs_slice text

    uint64_t rs_name_hash(rs_slice text)
    void *rs_names_first(const rs_radix *names)
    void *rs_names_from(const rs_radix *names, uint64_t hash)
    void *rs_names_next(const rs_radix *names, const rs_name *name)
    size_t rs_names_list(const rs_radix *names, const rs_name *first, rs_name **out, size_t most)


cdef extern from "index/pending.h" nogil:
    ctypedef struct rs_owner:
        uint64_t count

    ctypedef struct rs_pending:
        uint64_t count, released

    ctypedef struct rs_delivery:
        rs_id id
        rs_owner *owner
        int64_t time, count

    ctypedef struct rs_pending_walk:
        pass

    bint rs_pending_find(rs_pending *pending, rs_id id, rs_delivery *out)
    bint rs_pending_last(const rs_pending *pending, rs_delivery *out)
    void rs_pending_walk_ids(const rs_pending *pending, const rs_owner *owner, rs_id start,
                             rs_pending_walk *walk)
    void rs_pending_walk_ages(const rs_pending *pending, rs_pending_walk *walk)
    bint rs_pending_next(rs_pending_walk *walk, rs_delivery *out)
    void rs_pending_skip_alike(rs_pending_walk *walk)
    void rs_pending_walk_unpassed(const rs_pending *pending, rs_pending_walk *walk)
    bint rs_pending_next_unpassed(const rs_pending *pending, rs_pending_walk *walk,
                                  rs_delivery *out)
    void rs_pending_pass(rs_pending *pending, const rs_pending_walk *walk)


cdef extern from "node/block.h" nogil:
    enum:
        RS_NODE_ENTRIES, RS_MAX_FIELDS, RS_MAX_ENTRY_BYTES

    ctypedef struct rs_entry:
        rs_id id
        rs_slice names
        uint32_t fields
        const rs_slice *values

    ctypedef struct rs_block:
        pass

    ctypedef struct rs_run:
        rs_block *block
        uint16_t first, count
        bint reverse

    uint32_t rs_run_index(const rs_run *run, uint32_t nth)


cdef extern from "state/log.h" nogil:
    ctypedef struct rs_node:
        pass

    ctypedef struct rs_place:
        rs_node *node
        rs_id id

    ctypedef struct rs_log:
        rs_radix tree
        uint64_t length
        rs_id first

    rs_status rs_log_find(rs_log *log, rs_id id, rs_place *out, rs_error *err)
    rs_status rs_log_ceiling(rs_log *log, rs_id id, rs_place *out, rs_error *err)
    rs_status rs_log_floor(rs_log *log, rs_id id, rs_place *out, rs_error *err)
    rs_status rs_log_next(rs_log *log, rs_place *place, rs_error *err)
    rs_status rs_log_nth(rs_log *log, uint64_t skip, rs_place *out, rs_error *err)
    rs_status rs_log_count_below(rs_log *log, rs_id id, uint64_t most, uint64_t *out,
                                 rs_error *err)
    rs_status rs_log_take(rs_log *log, rs_place *place, rs_id bound, bint reverse, uint64_t most,
                          rs_run *run, rs_id *ids, rs_error *err)
    rs_run rs_place_run(const rs_place *place)
    rs_status rs_log_entry(rs_log *log, const rs_place *place, rs_entry *out, rs_error *err)


cdef extern from "state/roster.h" nogil:
    ctypedef struct rs_roster:
        pass

    rs_slice rs_roster_key(const rs_roster *roster, size_t index)


cdef extern from "state/state.h" nogil:
    enum:
        RS_UNKNOWN, RS_NO_LIMIT, RS_WAKE_ANY

    ctypedef struct rs_consumer:
        rs_name name
        rs_owner owner
        int64_t seen_time, active_time

    ctypedef struct rs_group:
        rs_name name
        rs_id cursor
        int64_t entries_read
        rs_pending pending
        rs_radix consumers

    ctypedef struct rs_receipt:
        rs_id id

    ctypedef struct rs_idmp:
        int64_t duration, max_size
        uint64_t tracked, added, duplicates
        rs_radix producers

    ctypedef enum rs_unacked:
        RS_UNACKED_KEEP, RS_UNACKED_DROP, RS_UNACKED_REJECT

    ctypedef struct rs_limits:
        int64_t max_length, max_age, max_bytes
        rs_unacked unacked

    ctypedef struct rs_retention:
        rs_limits limits

    ctypedef struct rs_delays:
        rs_radix waiting

    ctypedef struct rs_delayed:
        rs_id key
        uint32_t names_size
        const uint8_t *packed

    const rs_delayed *rs_delays_next(const rs_delays *delays, const rs_delayed *previous)

    ctypedef struct rs_stream:
        rs_name name
        rs_log log
        rs_id last_id, max_deleted_id
        int64_t entries_added
        rs_radix groups
        rs_idmp idmp
        rs_delays delays
        rs_retention *retention
        int64_t expires_at

    ctypedef struct rs_state:
        rs_radix streams
        rs_roster roster
        uint64_t expiring

    ctypedef struct rs_lookout:
        pass

    ctypedef struct rs_sighting:
        rs_lookout *lookout

    rs_consumer *rs_consumer_of(const rs_owner *owner)
    rs_group *rs_stream_group(const rs_stream *stream, rs_slice name)
    const rs_receipt *rs_idmp_find(const rs_idmp *idmp, rs_slice producer, rs_slice iid)
    size_t rs_stream_memory(const rs_stream *stream)
    rs_stream *rs_state_stream(const rs_state *state, rs_slice key)
    rs_consumer *rs_state_consumer(const rs_state *state, const rs_group *group, rs_slice name)
    size_t rs_state_memory(const rs_state *state)
    int64_t rs_state_mean_expiry(const rs_state *state)
    bint rs_state_sight(rs_state *state, rs_slice key, rs_sighting *out)
    bint rs_state_is_unchanged(const rs_state *state, rs_slice key, const rs_sighting *sighting)
    void rs_lookout_release(rs_lookout *lookout)
    unsigned rs_wake_slot(uint64_t hash)
    void rs_state_wake(rs_state *state, const rs_stream *stream)


cdef extern from "db/effect.h" nogil:
    ctypedef struct rs_txn:
        rs_error *err
        rs_state *state

    int64_t rs_now(rs_txn *txn)
    rs_status rs_effect_create(rs_txn *txn, rs_slice key, rs_stream **out)
    rs_status rs_effect_drop(rs_txn *txn, rs_stream *stream)
    rs_status rs_effect_flush(rs_txn *txn)
    rs_status rs_effect_rename(rs_txn *txn, rs_stream *stream, rs_slice key)
    rs_status rs_effect_copy(rs_txn *txn, rs_stream *stream, rs_slice key)
    rs_status rs_effect_expire(rs_txn *txn, rs_stream *stream, int64_t at)
    rs_status rs_effect_add(rs_txn *txn, rs_slice key, rs_stream **stream, rs_id id,
                            const rs_slice *pairs, size_t fields)
    rs_status rs_effect_add_node(rs_txn *txn, rs_stream *stream, rs_slice node)
    rs_status rs_effect_reserve(rs_txn *txn, size_t bytes, size_t lone_bytes)
    rs_status rs_effect_trim(rs_txn *txn, rs_stream *stream, rs_id id)
    rs_status rs_effect_delete(rs_txn *txn, rs_stream *stream, const rs_id *ids, size_t n,
                               bint mark)
    rs_status rs_effect_set_id(rs_txn *txn, rs_stream *stream, rs_id last_id,
                               int64_t entries_added, rs_id max_deleted_id)
    rs_status rs_effect_create_group(rs_txn *txn, rs_stream *stream, rs_slice name, rs_id cursor,
                                     int64_t entries_read)
    rs_status rs_effect_drop_group(rs_txn *txn, rs_stream *stream, rs_group *group)
    rs_status rs_effect_set_cursor(rs_txn *txn, rs_stream *stream, rs_group *group, rs_id cursor,
                                   int64_t entries_read)
    rs_status rs_effect_create_consumer(rs_txn *txn, rs_stream *stream, rs_group *group,
                                        rs_slice name, rs_consumer **out)
    rs_status rs_effect_drop_consumer(rs_txn *txn, rs_stream *stream, rs_group *group,
                                      rs_consumer *consumer)
    rs_status rs_effect_see(rs_txn *txn, rs_stream *stream, rs_group *group, rs_consumer *consumer,
                            bint active)
    rs_status rs_effect_deliver(rs_txn *txn, rs_stream *stream, rs_group *group,
                                rs_consumer *consumer, const rs_id *ids, size_t n, int64_t time,
                                int64_t count)
    rs_status rs_effect_ack(rs_txn *txn, rs_stream *stream, rs_group *group, const rs_id *ids,
                            size_t n)
    rs_status rs_effect_idmp_configure(rs_txn *txn, rs_stream *stream, int64_t duration,
                                       int64_t max_size)
    rs_status rs_effect_idmp_remember(rs_txn *txn, rs_stream *stream, rs_slice producer,
                                      rs_slice iid, rs_id id)
    rs_status rs_effect_idmp_repeat(rs_txn *txn, rs_stream *stream)
    rs_status rs_effect_set_retention(rs_txn *txn, rs_stream *stream, const rs_limits *limits)
    rs_status rs_effect_delay(rs_txn *txn, rs_stream *stream, int64_t due, const rs_slice *pairs,
                              size_t fields)
    rs_status rs_check_entry(size_t fields, size_t bytes, rs_error *err)
    size_t rs_pairs_size(const rs_slice *pairs, size_t fields)


cdef extern from "db/holding.h" nogil:
    rs_status rs_remove_unheld(rs_txn *txn, rs_stream *stream, rs_id bound, uint64_t most)


cdef extern from "db/retention.h" nogil:
    bint rs_retention_rejects(const rs_stream *stream)
    rs_status rs_retention_admit(rs_txn *txn, rs_stream *stream, uint64_t entries, uint64_t bytes)


cdef extern from "db/reply.h" nogil:
    ctypedef enum rs_token_kind:
        RS_TOKEN_INTEGER, RS_TOKEN_TEXT, RS_TOKEN_STATUS, RS_TOKEN_ERROR, RS_TOKEN_ID,
        RS_TOKEN_NIL, RS_TOKEN_NIL_ARRAY, RS_TOKEN_ARRAY, RS_TOKEN_MAP, RS_TOKEN_STREAMS,
        RS_TOKEN_ENTRIES, RS_TOKEN_CLAIMED, RS_TOKEN_DANGLING, RS_TOKEN_TEXTS

    ctypedef struct rs_texts:
        const uint8_t *packed
        uint32_t count

    ctypedef struct rs_token:
        rs_token_kind kind
        int64_t number
        rs_slice text
        rs_id id
        rs_run run
        rs_texts texts
        int64_t idle, deliveries

    ctypedef struct rs_reply:
        rs_buf tokens

    size_t rs_reply_size(const rs_reply *reply)
    rs_token *rs_reply_tokens(const rs_reply *reply)
    void rs_reply_integer(rs_reply *reply, int64_t number)
    void rs_reply_text(rs_reply *reply, rs_slice text)
    void rs_reply_texts(rs_reply *reply, const rs_slice *texts, uint32_t count)
    void rs_reply_word(rs_reply *reply, const char *constant)
    void rs_reply_status(rs_reply *reply, const char *constant)
    void rs_reply_error(rs_reply *reply, const char *text)
    void rs_reply_id(rs_reply *reply, rs_id id)
    void rs_reply_nil(rs_reply *reply)
    void rs_reply_nil_array(rs_reply *reply)
    void rs_reply_entries(rs_reply *reply, rs_run run)
    void rs_reply_claimed(rs_reply *reply, rs_run run, int64_t idle, int64_t deliveries)
    void rs_reply_dangling(rs_reply *reply, rs_id id)
    size_t rs_reply_array(rs_reply *reply, uint64_t count)
    size_t rs_reply_map(rs_reply *reply, uint64_t count)
    size_t rs_reply_streams(rs_reply *reply, uint64_t count)
    void rs_reply_set_count(rs_reply *reply, size_t position, uint64_t count)
    void rs_reply_truncate(rs_reply *reply, size_t position)
    void rs_reply_reset(rs_reply *reply)
    void rs_reply_free(rs_reply *reply)
