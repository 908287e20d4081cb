"""RS.SURVEY and RS.STORAGE: all that a monitor asks, in few and short calls.

The replies are rows without field names, since there may be hundreds of thousands. Times are
milliseconds unless they say otherwise.
"""

from libc.stdint cimport int64_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_MIN, RS_OK, RS_TRY, rs_arena_alloc, rs_consumer, rs_delivery, rs_group, rs_names_first,
    rs_names_from, rs_names_next, rs_no_memory, rs_now, rs_owner, rs_pending_next,
    rs_pending_walk, rs_pending_walk_ids, rs_radix, rs_reply, rs_reply_array, rs_reply_id,
    rs_reply_integer, rs_reply_nil, rs_reply_set_count, rs_reply_text, rs_status,
    rs_stream, rs_stream_memory,
)
from rstream._engine.gauges cimport (
    RS_LATENCY_BOUNDS, rs_backlog, rs_has_files, rs_latency_bound_us, rs_measure_storage,
    rs_storage, rs_stream_backlogs,
)
from rstream._engine.rules.answers cimport reply_decimal
from rstream._engine.rules.arguments cimport is_word, parse_cursor
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.patterns cimport Pattern, make_pattern, match_all, matches
from rstream._engine.rules.refusals cimport refuse_syntax


cdef enum:
    ROWS_PER_PAGE = 1024  # under a millisecond's work
    NODES_PER_ROW = 16  # that take as long to walk as a row takes to write


cdef rs_status survey(Call *call) noexcept nogil:
    """RS.SURVEY cursor [MATCH pattern], which replies [streams, next cursor]

    The cursor is SCAN's. A page ends between streams, so each is seen whole at one moment.
    """
    cdef const rs_radix *streams = &call.txn.state.streams
    cdef Pattern pattern = match_all()
    cdef uint64_t cursor = 0, rows = 0, count = 0
    RS_TRY(parse_cursor(call, call.argv[1], &cursor))
    if call.argc == 4 and is_word(call.argv[2], "match"):
        pattern = make_pattern(call.argv[3])
    elif call.argc != 2:
        return refuse_syntax(call)

    rs_reply_array(call.reply, 2)
    cdef size_t header = rs_reply_array(call.reply, 0)
    cdef rs_stream *stream = <rs_stream *>rs_names_from(streams, cursor)
    while stream != NULL and (rows < ROWS_PER_PAGE or stream.name.key.ms == cursor):
        cursor = stream.name.key.ms
        rows += 1
        if matches(&pattern, stream.name.text):
            RS_TRY(describe_stream(call, stream, &rows))
            count += 1
        stream = <rs_stream *>rs_names_next(streams, &stream.name)
    rs_reply_set_count(call.reply, header, count)
    reply_decimal(call.reply, stream.name.key.ms if stream != NULL else 0)
    return RS_OK


cdef rs_status describe_stream(Call *call, rs_stream *stream, uint64_t *rows) noexcept nogil:
    """[name, length, bytes, entries added, delayed, groups]. Adds its work to `rows`."""
    cdef rs_reply *reply = call.reply
    cdef rs_backlog *backlogs = NULL
    cdef size_t i
    if stream.groups.count:
        backlogs = <rs_backlog *>rs_arena_alloc(call.arena,
                                                stream.groups.count * sizeof(rs_backlog))
        if backlogs == NULL:
            return rs_no_memory(call.err)
        RS_TRY(rs_stream_backlogs(stream, backlogs, call.err))
    rs_reply_array(reply, 6)
    rs_reply_text(reply, stream.name.text)
    rs_reply_integer(reply, stream.log.length)
    rs_reply_integer(reply, rs_stream_memory(stream))
    rs_reply_integer(reply, stream.entries_added)
    rs_reply_integer(reply, stream.delays.waiting.count)
    rs_reply_array(reply, stream.groups.count)
    for i in range(stream.groups.count):
        describe_group(reply, backlogs[i].group, backlogs[i].lag, rs_now(call.txn))
        rows[0] += 1 + backlogs[i].group.consumers.count
    rows[0] += stream.log.tree.count // NODES_PER_ROW
    return RS_OK


cdef void describe_group(rs_reply *reply, const rs_group *group, uint64_t lag,
                         int64_t now) noexcept nogil:
    """[name, last delivered ID, lag, pending, age of the first pending ID, consumers]"""
    cdef rs_delivery oldest
    cdef bint has_aged = find_oldest(group, NULL, &oldest) and oldest.id.ms < <uint64_t>now
    rs_reply_array(reply, 6)
    rs_reply_text(reply, group.name.text)
    rs_reply_id(reply, group.cursor)
    rs_reply_integer(reply, lag)
    rs_reply_integer(reply, group.pending.count)
    rs_reply_integer(reply, now - <int64_t>oldest.id.ms if has_aged else 0)
    rs_reply_array(reply, group.consumers.count)
    cdef const rs_consumer *consumer = <rs_consumer *>rs_names_first(&group.consumers)
    while consumer != NULL:
        describe_consumer(reply, group, consumer, now)
        consumer = <rs_consumer *>rs_names_next(&group.consumers, &consumer.name)


cdef void describe_consumer(rs_reply *reply, const rs_group *group, const rs_consumer *consumer,
                            int64_t now) noexcept nogil:
    """[name, pending, idle, idle time of its first pending entry]"""
    cdef rs_delivery oldest
    cdef bint holds_any = find_oldest(group, &consumer.owner, &oldest)
    rs_reply_array(reply, 4)
    rs_reply_text(reply, consumer.name.text)
    rs_reply_integer(reply, consumer.owner.count)
    rs_reply_integer(reply, max(now - consumer.seen_time, 0))
    rs_reply_integer(reply, max(now - oldest.time, 0) if holds_any else 0)


cdef bint find_oldest(const rs_group *group, const rs_owner *owner,
                      rs_delivery *oldest) noexcept nogil:
    """The pending entry with the lowest ID: of `owner`, or of anybody if that is NULL."""
    cdef rs_pending_walk walk
    rs_pending_walk_ids(&group.pending, owner, RS_ID_MIN, &walk)
    return rs_pending_next(&walk, oldest)


cdef rs_status storage(Call *call) noexcept nogil:
    """RS.STORAGE, which replies [file bytes, microseconds in syncs, buckets], or nil in memory

    A bucket is [upper bound in microseconds, syncs]. The last one's bound is nil.
    """
    cdef rs_storage found
    cdef unsigned bucket
    if not rs_has_files(call.txn):
        rs_reply_nil(call.reply)
        return RS_OK
    RS_TRY(rs_measure_storage(call.txn, &found))
    rs_reply_array(call.reply, 3)
    rs_reply_integer(call.reply, found.file_bytes)
    rs_reply_integer(call.reply, found.sync_total_us)
    rs_reply_array(call.reply, RS_LATENCY_BOUNDS + 1)
    for bucket in range(RS_LATENCY_BOUNDS + 1):
        rs_reply_array(call.reply, 2)
        if bucket < RS_LATENCY_BOUNDS:
            rs_reply_integer(call.reply, rs_latency_bound_us(bucket))
        else:
            rs_reply_nil(call.reply)
        rs_reply_integer(call.reply, found.syncs[bucket])
    return RS_OK
