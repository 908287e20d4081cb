"""XDEL, XDELEX and XACKDEL: removing entries by ID."""

from libc.stdint cimport int64_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, RS_TRY, rs_delivery, rs_effect_ack, rs_effect_delete, rs_group, rs_id, rs_id_less,
    rs_log_find, rs_parse_i64, rs_pending_find, rs_place, rs_reply_array, rs_reply_integer,
    rs_status, rs_stream,
)
from rstream._engine.rules.answers cimport answer_integer
from rstream._engine.rules.arguments cimport is_option, parse_ids
from rstream._engine.rules.batches cimport Batch, ack_batch, add_to_batch, empty_batch, may_hold
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport Member, find_group, first_group, next_group, stream_at
from rstream._engine.rules.refusals cimport refuse, refuse_syntax


ctypedef enum Outcome:
    NOT_FOUND = -1
    DELETED = 1
    STILL_HELD = 2


ctypedef struct Options:
    Policy policy
    size_t first_id, id_count


# What has been decided and is yet to be done.
ctypedef struct Deletion:
    rs_stream *stream
    rs_group *group  # that acknowledges, or NULL
    Policy policy
    Batch acked  # in that group, or under DELREF in all
    Batch removed


cdef rs_status xdel(Call *call) noexcept nogil:
    """XDEL key id..."""
    cdef rs_stream *stream = stream_at(call, 1)
    cdef size_t i, count = call.argc - 2
    cdef rs_id *ids
    cdef Outcome outcome
    if stream == NULL:
        return answer_integer(call, 0)
    RS_TRY(parse_ids(call, 2, count, &ids))

    cdef uint64_t length = stream.log.length
    cdef Deletion deletion = Deletion(stream, NULL, KEEPREF, empty_batch(), empty_batch())
    for i in range(count):
        RS_TRY(decide(call, &deletion, ids[i], &outcome))
    RS_TRY(carry_out(call, &deletion))
    return answer_integer(call, length - stream.log.length)


cdef rs_status xdelex(Call *call) noexcept nogil:
    """XDELEX key [KEEPREF | DELREF | ACKED] IDS count id..."""
    cdef Options options
    RS_TRY(parse_options(call, 2, &options))
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        return answer_none_found(call, options.id_count)
    return delete_each(call, stream, NULL, &options)


cdef rs_status xackdel(Call *call) noexcept nogil:
    """XACKDEL key group [KEEPREF | DELREF | ACKED] IDS count id..."""
    cdef Options options
    cdef Member member
    RS_TRY(parse_options(call, 3, &options))
    if not find_group(call, call.argv[1], call.argv[2], &member):
        return answer_none_found(call, options.id_count)
    return delete_each(call, member.stream, member.group, &options)


cdef rs_status parse_options(Call *call, size_t at, Options *options) noexcept nogil:
    cdef int64_t count
    options[0] = Options(NO_POLICY, 0, 0)
    while at < call.argc:
        if read_policy(call.argv[at], &options.policy):
            at += 1
        elif is_option(call, at, "ids", 1):
            if not rs_parse_i64(call.argv[at + 1], &count) or count < 1:
                return refuse(call, "ERR Number of IDs must be a positive integer")
            options.first_id = at + 2
            options.id_count = count
            if options.id_count > call.argc - options.first_id:
                return refuse(call, "ERR The `numids` parameter must match the number of arguments")
            at = options.first_id + options.id_count
        else:
            return refuse_syntax(call)
    return RS_OK


cdef rs_status answer_none_found(Call *call, size_t count) noexcept nogil:
    rs_reply_array(call.reply, count)
    for _ in range(count):
        rs_reply_integer(call.reply, NOT_FOUND)
    return RS_OK


cdef rs_status delete_each(Call *call, rs_stream *stream, rs_group *group,
                           const Options *options) noexcept nogil:
    cdef Deletion deletion = Deletion(stream, group, options.policy, empty_batch(), empty_batch())
    cdef rs_id *ids
    cdef Outcome outcome
    cdef size_t i
    RS_TRY(parse_ids(call, options.first_id, options.id_count, &ids))
    rs_reply_array(call.reply, options.id_count)
    for i in range(options.id_count):
        RS_TRY(decide(call, &deletion, ids[i], &outcome))
        rs_reply_integer(call.reply, outcome)
    return carry_out(call, &deletion)


cdef rs_status decide(Call *call, Deletion *deletion, rs_id id, Outcome *outcome) noexcept nogil:
    cdef bint acknowledges = deletion.group != NULL
    cdef rs_delivery delivery
    cdef rs_place place
    if may_hold(&deletion.acked, id) or may_hold(&deletion.removed, id):
        RS_TRY(carry_out(call, deletion))

    outcome[0] = NOT_FOUND
    if acknowledges and not rs_pending_find(&deletion.group.pending, id, &delivery):
        return RS_OK
    if acknowledges or deletion.policy == DELREF:
        RS_TRY(add_to_batch(call, &deletion.acked, id, 0))
    if deletion.policy == ACKED and is_held(deletion, id):
        outcome[0] = STILL_HELD
        return RS_OK

    RS_TRY(rs_log_find(&deletion.stream.log, id, &place, call.err))
    if acknowledges or place.node != NULL:
        outcome[0] = DELETED
    return add_to_batch(call, &deletion.removed, id, 0) if place.node != NULL else RS_OK


cdef bint is_held(const Deletion *deletion, rs_id id) noexcept nogil:
    """Whether a group will hold the ID once this command has acknowledged it."""
    cdef rs_group *group = first_group(deletion.stream)
    cdef rs_delivery delivery
    while group != NULL:
        if rs_id_less(group.cursor, id):
            return True
        if group != deletion.group and rs_pending_find(&group.pending, id, &delivery):
            return True
        group = next_group(deletion.stream, group)
    return False


cdef rs_status carry_out(Call *call, Deletion *deletion) noexcept nogil:
    cdef Batch *removed = &deletion.removed
    if deletion.policy == DELREF:
        RS_TRY(ack_everywhere(call, deletion.stream, &deletion.acked))
    else:
        RS_TRY(ack_batch(call, deletion.stream, deletion.group, &deletion.acked))
    if removed.size:
        RS_TRY(rs_effect_delete(call.txn, deletion.stream, removed.ids, removed.size, True))
    removed.size = 0
    return RS_OK


cdef rs_status ack_everywhere(Call *call, rs_stream *stream, Batch *batch) noexcept nogil:
    cdef rs_group *group = first_group(stream)
    while batch.size and group != NULL:
        if group.pending.count:
            RS_TRY(rs_effect_ack(call.txn, stream, group, batch.ids, batch.size))
        group = next_group(stream, group)
    batch.size = 0
    return RS_OK
