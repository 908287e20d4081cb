"""XPENDING and XINFO: looking at a stream and its groups without changing them."""

from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_MAX, RS_ID_MIN, RS_OK, RS_TRY, RS_UNKNOWN, rs_consumer, rs_consumer_of, rs_delivery,
    rs_group, rs_id, rs_id_less, rs_log_ceiling, rs_log_floor, rs_name, rs_now, rs_owner,
    rs_pending_last, rs_pending_next, rs_pending_skip_alike, rs_pending_walk, rs_pending_walk_ages,
    rs_pending_walk_ids, rs_place, rs_place_run, rs_reply, rs_reply_array, rs_reply_entries,
    rs_reply_id, rs_reply_integer, rs_reply_map, rs_reply_nil, rs_reply_nil_array,
    rs_reply_set_count, rs_reply_text, rs_reply_word, rs_slice, rs_status, rs_stream,
)
from rstream._engine.rules.answers cimport answer_lines, reply_decimal, sort_names
from rstream._engine.rules.arguments cimport is_word, parse_end, parse_integer, parse_start
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport (
    Member, find_consumer, find_group, refuse_missing_group, require_group, stream_at,
)
from rstream._engine.rules.progress cimport estimate_lag
from rstream._engine.rules.ranges cimport Range, reply_range
from rstream._engine.rules.refusals cimport (
    refuse_missing_key, refuse_subcommand_syntax, refuse_syntax,
)


cdef enum:
    DEFAULT_FULL_COUNT = 10
    STREAM_FIELDS = 13  # that describe_stream() writes
    PROGRESS_FIELDS = 3  # that describe_progress() writes


ctypedef struct Filter:
    rs_id start, end
    int64_t count, min_idle
    const rs_slice *consumer  # NULL for all


# ---- XPENDING ----

cdef rs_status xpending(Call *call) noexcept nogil:
    """XPENDING key group [[IDLE min-idle] start end count [consumer]]"""
    cdef Member member
    cdef Filter wanted
    if call.argc == 3:
        RS_TRY(require_group(call, &member))
        return summarize_pending(call, member.group)

    RS_TRY(parse_filter(call, &wanted))
    RS_TRY(require_group(call, &member))
    if wanted.min_idle > 0 and not has_idle(call, member.group, wanted.min_idle):
        rs_reply_array(call.reply, 0)
    elif wanted.consumer == NULL:
        list_pending(call, member.group, NULL, &wanted)
    elif find_consumer(call, wanted.consumer[0], &member):
        list_pending(call, member.group, &member.consumer.owner, &wanted)
    else:
        rs_reply_array(call.reply, 0)
    return RS_OK


cdef rs_status parse_filter(Call *call, Filter *wanted) noexcept nogil:
    cdef size_t at = 3
    if not 6 <= call.argc <= 9:
        return refuse_syntax(call)
    wanted.min_idle = 0
    if is_word(call.argv[at], "idle"):
        RS_TRY(parse_integer(call, call.argv[at + 1], &wanted.min_idle))
        at += 2
        if at + 3 > call.argc:
            return refuse_syntax(call)
    wanted.consumer = &call.argv[at + 3] if at + 3 < call.argc else NULL
    RS_TRY(parse_integer(call, call.argv[at + 2], &wanted.count))
    RS_TRY(parse_start(call, call.argv[at], &wanted.start))
    return parse_end(call, call.argv[at + 1], &wanted.end)


cdef bint has_idle(Call *call, const rs_group *group, int64_t min_idle) noexcept nogil:
    """The oldest delivery tells, which spares a poll that finds nothing the whole list."""
    cdef rs_pending_walk walk
    cdef rs_delivery oldest
    rs_pending_walk_ages(&group.pending, &walk)
    if not rs_pending_next(&walk, &oldest):
        return False
    return oldest.owner == NULL or rs_now(call.txn) - oldest.time >= min_idle


cdef rs_status summarize_pending(Call *call, const rs_group *group) noexcept nogil:
    cdef rs_reply *reply = call.reply
    cdef rs_pending_walk walk
    cdef rs_delivery first, last
    rs_reply_array(reply, 4)
    rs_reply_integer(reply, group.pending.count)
    rs_pending_walk_ids(&group.pending, NULL, RS_ID_MIN, &walk)
    if rs_pending_next(&walk, &first) and rs_pending_last(&group.pending, &last):
        rs_reply_id(reply, first.id)
        rs_reply_id(reply, last.id)
        return list_owners(call, group)
    rs_reply_nil(reply)
    rs_reply_nil(reply)
    rs_reply_nil_array(reply)
    return RS_OK


cdef rs_status list_owners(Call *call, const rs_group *group) noexcept nogil:
    cdef size_t i, owners = 0, header = rs_reply_array(call.reply, 0)
    cdef rs_name **names
    cdef const rs_consumer *consumer
    RS_TRY(sort_names(call, &group.consumers, &names))
    for i in range(group.consumers.count):
        consumer = <rs_consumer *>names[i]
        if consumer.owner.count:
            rs_reply_array(call.reply, 2)
            rs_reply_text(call.reply, consumer.name.text)
            reply_decimal(call.reply, consumer.owner.count)
            owners += 1
    rs_reply_set_count(call.reply, header, owners)
    return RS_OK


cdef void list_pending(Call *call, const rs_group *group, const rs_owner *owner,
                       const Filter *wanted) noexcept nogil:
    cdef size_t header = rs_reply_array(call.reply, 0)
    cdef int64_t idle, count = 0, now = rs_now(call.txn)
    cdef rs_pending_walk walk
    cdef rs_delivery delivery
    rs_pending_walk_ids(&group.pending, owner, wanted.start, &walk)
    while count < wanted.count and rs_pending_next(&walk, &delivery):
        if rs_id_less(wanted.end, delivery.id):
            break
        idle = max(now - delivery.time, 0)
        if delivery.owner != NULL and idle < wanted.min_idle:
            rs_pending_skip_alike(&walk)
            continue
        rs_reply_array(call.reply, 4)
        rs_reply_id(call.reply, delivery.id)
        reply_owner(call.reply, delivery.owner)
        rs_reply_integer(call.reply, idle if delivery.owner != NULL else -1)
        rs_reply_integer(call.reply, delivery.count)
        count += 1
    rs_reply_set_count(call.reply, header, count)


cdef void reply_owner(rs_reply *reply, const rs_owner *owner) noexcept nogil:
    if owner == NULL:
        rs_reply_word(reply, "")
    else:
        rs_reply_text(reply, rs_consumer_of(owner).name.text)


# ---- XINFO STREAM ----

cdef rs_status xinfo_stream(Call *call) noexcept nogil:
    """XINFO STREAM key [FULL [COUNT count]]"""
    cdef rs_stream *stream = stream_at(call, 2)
    cdef uint64_t most = 0
    if stream == NULL:
        return refuse_missing_key(call)
    if call.argc == 3:
        return describe_briefly(call, stream)
    RS_TRY(parse_full(call, &most))
    return describe_fully(call, stream, most)


cdef rs_status parse_full(Call *call, uint64_t *most) noexcept nogil:
    cdef int64_t count = DEFAULT_FULL_COUNT
    cdef bint has_count = call.argc == 6 and is_word(call.argv[4], "count")
    if not is_word(call.argv[3], "full") or not (call.argc == 4 or has_count):
        return refuse_subcommand_syntax(call, "XINFO")
    if has_count:
        RS_TRY(parse_integer(call, call.argv[5], &count))
    most[0] = DEFAULT_FULL_COUNT if count < 0 else count or INT64_MAX
    return RS_OK


cdef void describe_stream(rs_reply *reply, const rs_stream *stream) noexcept nogil:
    integer_field(reply, "length", stream.log.length)
    integer_field(reply, "radix-tree-keys", stream.log.tree.count)
    integer_field(reply, "radix-tree-nodes", stream.log.tree.nodes)
    id_field(reply, "last-generated-id", stream.last_id)
    id_field(reply, "max-deleted-entry-id", stream.max_deleted_id)
    integer_field(reply, "entries-added", stream.entries_added)
    id_field(reply, "recorded-first-entry-id", stream.log.first)
    integer_field(reply, "idmp-duration", stream.idmp.duration)
    integer_field(reply, "idmp-maxsize", stream.idmp.max_size)
    integer_field(reply, "pids-tracked", stream.idmp.producers.count)
    integer_field(reply, "iids-tracked", stream.idmp.tracked)
    integer_field(reply, "iids-added", stream.idmp.added)
    integer_field(reply, "iids-duplicates", stream.idmp.duplicates)


cdef rs_status describe_briefly(Call *call, rs_stream *stream) noexcept nogil:
    cdef rs_place place
    rs_reply_map(call.reply, STREAM_FIELDS + 3)
    describe_stream(call.reply, stream)
    integer_field(call.reply, "groups", stream.groups.count)
    RS_TRY(rs_log_ceiling(&stream.log, RS_ID_MIN, &place, call.err))
    entry_field(call.reply, "first-entry", &place)
    RS_TRY(rs_log_floor(&stream.log, RS_ID_MAX, &place, call.err))
    entry_field(call.reply, "last-entry", &place)
    return RS_OK


cdef rs_status describe_fully(Call *call, rs_stream *stream, uint64_t most) noexcept nogil:
    cdef Range oldest
    cdef rs_name **names
    cdef size_t i
    oldest.start, oldest.end = RS_ID_MIN, RS_ID_MAX
    oldest.count = most
    oldest.reverse = False
    rs_reply_map(call.reply, STREAM_FIELDS + 2)
    describe_stream(call.reply, stream)
    rs_reply_word(call.reply, "entries")
    RS_TRY(reply_range(call, &stream.log, &oldest))

    RS_TRY(sort_names(call, &stream.groups, &names))
    rs_reply_word(call.reply, "groups")
    rs_reply_array(call.reply, stream.groups.count)
    for i in range(stream.groups.count):
        RS_TRY(describe_group_fully(call, stream, <rs_group *>names[i], most))
    return RS_OK


cdef rs_status describe_group_fully(Call *call, const rs_stream *stream, const rs_group *group,
                                    uint64_t most) noexcept nogil:
    cdef rs_reply *reply = call.reply
    cdef rs_name **names
    cdef size_t i
    rs_reply_map(reply, PROGRESS_FIELDS + 5)
    name_field(reply, &group.name)
    describe_progress(reply, stream, group)
    integer_field(reply, "pel-count", group.pending.count)
    integer_field(reply, "nacked-count", group.pending.released)
    pending_field(reply, group, NULL, min(most, group.pending.count))

    RS_TRY(sort_names(call, &group.consumers, &names))
    rs_reply_word(reply, "consumers")
    rs_reply_array(reply, group.consumers.count)
    for i in range(group.consumers.count):
        describe_consumer_fully(reply, group, <rs_consumer *>names[i], most)
    return RS_OK


cdef void describe_consumer_fully(rs_reply *reply, const rs_group *group,
                                  const rs_consumer *consumer, uint64_t most) noexcept nogil:
    rs_reply_map(reply, 5)
    name_field(reply, &consumer.name)
    integer_field(reply, "seen-time", consumer.seen_time)
    integer_field(reply, "active-time", consumer.active_time)
    integer_field(reply, "pel-count", consumer.owner.count)
    pending_field(reply, group, &consumer.owner, min(most, consumer.owner.count))


cdef void pending_field(rs_reply *reply, const rs_group *group, const rs_owner *owner,
                        uint64_t count) noexcept nogil:
    """The first `count` deliveries: to one owner, or to all, each with its owner's name."""
    cdef rs_pending_walk walk
    cdef rs_delivery delivery
    rs_reply_word(reply, "pending")
    rs_reply_array(reply, count)
    rs_pending_walk_ids(&group.pending, owner, RS_ID_MIN, &walk)
    while count and rs_pending_next(&walk, &delivery):
        rs_reply_array(reply, 4 if owner == NULL else 3)
        rs_reply_id(reply, delivery.id)
        if owner == NULL:
            reply_owner(reply, delivery.owner)
        rs_reply_integer(reply, delivery.time)
        rs_reply_integer(reply, delivery.count)
        count -= 1


# ---- The other subcommands ----

cdef rs_status xinfo_groups(Call *call) noexcept nogil:
    """XINFO GROUPS key"""
    cdef rs_stream *stream = stream_at(call, 2)
    cdef rs_name **names
    cdef size_t i
    if stream == NULL:
        return refuse_missing_key(call)
    RS_TRY(sort_names(call, &stream.groups, &names))
    rs_reply_array(call.reply, stream.groups.count)
    for i in range(stream.groups.count):
        describe_group(call.reply, stream, <rs_group *>names[i])
    return RS_OK


cdef void describe_group(rs_reply *reply, const rs_stream *stream,
                         const rs_group *group) noexcept nogil:
    rs_reply_map(reply, PROGRESS_FIELDS + 3)
    name_field(reply, &group.name)
    integer_field(reply, "consumers", group.consumers.count)
    integer_field(reply, "pending", group.pending.count)
    describe_progress(reply, stream, group)


cdef void describe_progress(rs_reply *reply, const rs_stream *stream,
                            const rs_group *group) noexcept nogil:
    cdef int64_t lag = 0
    cdef bint lag_is_known = estimate_lag(stream, group, &lag)
    id_field(reply, "last-delivered-id", group.cursor)
    estimate_field(reply, "entries-read", group.entries_read, group.entries_read != RS_UNKNOWN)
    estimate_field(reply, "lag", lag, lag_is_known)


cdef rs_status xinfo_consumers(Call *call) noexcept nogil:
    """XINFO CONSUMERS key group"""
    cdef Member member
    cdef rs_name **names
    cdef size_t i
    if not find_group(call, call.argv[2], call.argv[3], &member):
        return refuse_missing_group(call) if member.stream != NULL else refuse_missing_key(call)
    RS_TRY(sort_names(call, &member.group.consumers, &names))
    rs_reply_array(call.reply, member.group.consumers.count)
    for i in range(member.group.consumers.count):
        describe_consumer(call.reply, <rs_consumer *>names[i], rs_now(call.txn))
    return RS_OK


cdef void describe_consumer(rs_reply *reply, const rs_consumer *consumer,
                            int64_t now) noexcept nogil:
    cdef bint was_active = consumer.active_time != RS_UNKNOWN
    rs_reply_map(reply, 4)
    name_field(reply, &consumer.name)
    integer_field(reply, "pending", consumer.owner.count)
    integer_field(reply, "idle", max(now - consumer.seen_time, 0))
    integer_field(reply, "inactive", max(now - consumer.active_time, 0) if was_active else -1)


cdef rs_status xinfo_help(Call *call) noexcept nogil:
    return answer_lines(
        call,
        "XINFO <subcommand> [<argument> ...], where the subcommand is one of:\0"
        "CONSUMERS <key> <group>\0"
        "    List the group's consumers.\0"
        "GROUPS <key>\0"
        "    List the stream's groups.\0"
        "STREAM <key> [FULL [COUNT <count>]]\0"
        "    Describe the stream. FULL adds its entries, groups and pending entries.\0"
        "HELP\0"
        "    Show this text.\0",
    )


# ---- Fields of a map ----

cdef void name_field(rs_reply *reply, const rs_name *name) noexcept nogil:
    rs_reply_word(reply, "name")
    rs_reply_text(reply, name.text)


cdef void integer_field(rs_reply *reply, const char *field, int64_t number) noexcept nogil:
    rs_reply_word(reply, field)
    rs_reply_integer(reply, number)


cdef void id_field(rs_reply *reply, const char *field, rs_id id) noexcept nogil:
    rs_reply_word(reply, field)
    rs_reply_id(reply, id)


cdef void estimate_field(rs_reply *reply, const char *field, int64_t number,
                         bint is_known) noexcept nogil:
    rs_reply_word(reply, field)
    if is_known:
        rs_reply_integer(reply, number)
    else:
        rs_reply_nil(reply)


cdef void entry_field(rs_reply *reply, const char *field, const rs_place *place) noexcept nogil:
    rs_reply_word(reply, field)
    if place.node != NULL:
        rs_reply_entries(reply, rs_place_run(place))
    else:
        rs_reply_nil(reply)
