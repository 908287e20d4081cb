"""RS.SETTLE: a check of who holds pending entries, and a change to them, as one step.

MULTI cannot do this, since WATCH takes no notice of XACK and XCLAIM. rstream/workers/settle.lua
does the same on Redis, and has to be kept in step.

An entry is *held* if it is pending, belongs to `owner` and has been idle for `min-idle` ms. One
that XNACK released is held by the owner "", however long `min-idle` is.
"""

from libc.stdint cimport int64_t

from rstream._engine.core cimport (
    RS_ID_MIN, RS_OK, RS_TRY, rs_arena_alloc, rs_check_entry, rs_consumer, rs_consumer_of,
    rs_delivery, rs_effect_add, rs_effect_delete, rs_effect_deliver, rs_effect_drop_consumer, rs_id,
    rs_id_generate, rs_log_find, rs_no_memory, rs_now, rs_pairs_size, rs_pending_find, rs_place,
    rs_reply_array, rs_reply_id, rs_retention_admit, rs_slice, rs_slice_equal, rs_state_stream,
    rs_status, rs_stream,
)
from rstream._engine.rules.adding cimport require_ids_left
from rstream._engine.rules.answers cimport answer_integer
from rstream._engine.rules.arguments cimport parse_id, parse_ids, parse_integer
from rstream._engine.rules.batches cimport (
    Batch, ack_batch, add_to_batch, deliver_batch, empty_batch,
)
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport (
    Member, find_consumer, find_or_create_consumer, require_group_at, see_consumer, stream_at,
)
from rstream._engine.rules.refusals cimport refuse_syntax


cdef enum:  # where the arguments are that the subcommands share
    KEY = 2  # the group follows it
    OWNER = 4
    MIN_IDLE = 5


ctypedef struct Holder:
    Member member  # with no consumer if the owner does not exist
    bint is_nobody
    int64_t min_idle


# An entry to add to some stream.
ctypedef struct Output:
    rs_slice key
    const rs_slice *pairs
    size_t fields, size
    Output *next


# All that is to be added to one stream.
ctypedef struct Target:
    rs_slice key
    size_t entries, size
    Target *next


cdef rs_status settle_ack(Call *call) noexcept nogil:
    """RS.SETTLE ACK key group owner min-idle numids id... [id target numfields field value...]...

    Acknowledges the held entries, and adds each output whose ID is held. Replies with the IDs that
    are not held.
    """
    cdef Batch held = empty_batch(), lost = empty_batch()
    cdef Holder holder
    cdef rs_delivery delivery
    cdef rs_id *ids
    cdef Output *outputs
    cdef size_t i, count, at = MIN_IDLE + 1
    RS_TRY(find_holder(call, &holder))
    RS_TRY(parse_count(call, &at, 1, &count))
    RS_TRY(parse_ids(call, at, count, &ids))
    for i in range(count):
        RS_TRY(add_to_batch(call, &held if holds(call, &holder, ids[i], &delivery) else &lost,
                            ids[i], 0))
    RS_TRY(parse_outputs(call, at + count, &holder, &outputs))
    RS_TRY(admit(call, outputs, holder.member.stream))

    RS_TRY(add_outputs(call, outputs))
    RS_TRY(ack_batch(call, holder.member.stream, holder.member.group, &held))
    reply_ids(call, &lost)
    return RS_OK


cdef rs_status settle_pass(Call *call) noexcept nogil:
    """RS.SETTLE PASS key group owner min-idle heir count id...

    Gives the held entries to `heir`, who may be the owner, as delivered now and `count` times. A
    negative count keeps each entry's own. Replies with two lists of IDs that were left as they are:
    those not held, and those held whose stream entry is gone.
    """
    cdef Batch passed = empty_batch(), lost = empty_batch(), gone = empty_batch()
    cdef size_t i, first_id = MIN_IDLE + 3
    cdef Holder holder
    cdef Member *member = &holder.member
    cdef rs_delivery delivery
    cdef rs_place place
    cdef rs_id *ids
    cdef int64_t count
    RS_TRY(find_holder(call, &holder))
    RS_TRY(parse_integer(call, call.argv[MIN_IDLE + 2], &count))
    RS_TRY(parse_ids(call, first_id, call.argc - first_id, &ids))
    for i in range(call.argc - first_id):
        if not holds(call, &holder, ids[i], &delivery):
            RS_TRY(add_to_batch(call, &lost, ids[i], 0))
            continue
        RS_TRY(rs_log_find(&member.stream.log, ids[i], &place, call.err))
        RS_TRY(add_to_batch(call, &passed if place.node != NULL else &gone, ids[i],
                            count if count >= 0 else delivery.count))

    if passed.size:
        RS_TRY(find_or_create_consumer(call, call.argv[MIN_IDLE + 1], member))
        RS_TRY(deliver_batch(call, member, &passed, rs_now(call.txn)))
        RS_TRY(see_consumer(call, member, True))
    rs_reply_array(call.reply, 2)
    reply_ids(call, &lost)
    reply_ids(call, &gone)
    return RS_OK


cdef rs_status settle_leave(Call *call) noexcept nogil:
    """RS.SETTLE LEAVE key group consumer

    Removes the consumer if it has nothing pending. Replies 1 if it did so, and otherwise 0.
    """
    cdef Member member
    RS_TRY(require_member(call, &member))
    if member.consumer == NULL or member.consumer.owner.count:
        return answer_integer(call, 0)
    RS_TRY(rs_effect_drop_consumer(call.txn, member.stream, member.group, member.consumer))
    return answer_integer(call, 1)


cdef rs_status settle_revive(Call *call) noexcept nogil:
    """RS.SETTLE REVIVE key group heir id dead-key dead-id field value...

    Deletes a dead letter, and makes the entry `id` pending for `heir` as never delivered. If there
    is no such entry, it adds the fields as a new one. Replies 1, or 0 if the dead letter is gone.
    """
    cdef size_t id_at = OWNER + 1, dead_key_at = OWNER + 2, pairs_at = OWNER + 4
    cdef Member member
    cdef rs_id id, dead_id
    cdef rs_place place
    cdef Output copy
    RS_TRY(require_member(call, &member))
    RS_TRY(parse_id(call, call.argv[id_at], &id))
    RS_TRY(parse_id(call, call.argv[dead_key_at + 1], &dead_id))
    if (call.argc - pairs_at) % 2:
        return refuse_syntax(call)
    cdef rs_stream *dead = stream_at(call, dead_key_at)
    if dead != NULL:
        RS_TRY(rs_log_find(&dead.log, dead_id, &place, call.err))
    if dead == NULL or place.node == NULL:
        return answer_integer(call, 0)

    RS_TRY(rs_log_find(&member.stream.log, id, &place, call.err))
    if place.node != NULL:
        RS_TRY(find_or_create_consumer(call, call.argv[OWNER], &member))
        RS_TRY(rs_effect_deliver(call.txn, member.stream, member.group, member.consumer, &id, 1,
                                 rs_now(call.txn), 0))
    else:
        RS_TRY(make_output(call, call.argv[KEY], pairs_at, (call.argc - pairs_at) // 2, &copy))
        RS_TRY(admit(call, &copy, NULL))
        RS_TRY(add_outputs(call, &copy))
    RS_TRY(rs_effect_delete(call.txn, dead, &dead_id, 1, True))
    return answer_integer(call, 1)


# ---- Ownership ----

cdef rs_status require_member(Call *call, Member *member) noexcept nogil:
    RS_TRY(require_group_at(call, KEY, member))
    find_consumer(call, call.argv[OWNER], member)
    return RS_OK


cdef rs_status find_holder(Call *call, Holder *holder) noexcept nogil:
    RS_TRY(require_member(call, &holder.member))
    holder.is_nobody = call.argv[OWNER].size == 0
    return parse_integer(call, call.argv[MIN_IDLE], &holder.min_idle)


cdef inline bint holds(Call *call, const Holder *holder, rs_id id,
                       rs_delivery *delivery) noexcept nogil:
    if not rs_pending_find(&holder.member.group.pending, id, delivery):
        return False
    if delivery.owner == NULL:
        return holder.is_nobody
    cdef rs_consumer *owner = rs_consumer_of(delivery.owner)
    return owner == holder.member.consumer and (
        holder.min_idle <= 0 or rs_now(call.txn) - delivery.time >= holder.min_idle)


cdef void reply_ids(Call *call, const Batch *batch) noexcept nogil:
    cdef size_t i
    rs_reply_array(call.reply, batch.size)
    for i in range(batch.size):
        rs_reply_id(call.reply, batch.ids[i])


# ---- Outputs ----

cdef rs_status parse_count(Call *call, size_t *at, size_t width, size_t *count) noexcept nogil:
    """Take a positive count of items, each of `width` arguments, which must all follow it."""
    cdef int64_t number
    if at[0] >= call.argc:
        return refuse_syntax(call)
    RS_TRY(parse_integer(call, call.argv[at[0]], &number))
    at[0] += 1
    if number < 1 or <size_t>number > (call.argc - at[0]) // width:
        return refuse_syntax(call)
    count[0] = number
    return RS_OK


cdef rs_status parse_outputs(Call *call, size_t at, const Holder *holder,
                             Output **outputs) noexcept nogil:
    """List the outputs of held entries, in the order given."""
    cdef rs_delivery delivery
    cdef rs_id id
    cdef size_t key_at, fields
    outputs[0] = NULL
    while at < call.argc:
        RS_TRY(parse_id(call, call.argv[at], &id))
        key_at = at + 1
        at += 2
        RS_TRY(parse_count(call, &at, 2, &fields))
        if holds(call, holder, id, &delivery):
            outputs[0] = <Output *>rs_arena_alloc(call.arena, sizeof(Output))
            if outputs[0] == NULL:
                return rs_no_memory(call.err)
            RS_TRY(make_output(call, call.argv[key_at], at, fields, outputs[0]))
            outputs = &outputs[0].next
        at += 2 * fields
    return RS_OK


cdef rs_status make_output(Call *call, rs_slice key, size_t at, size_t fields,
                           Output *output) noexcept nogil:
    cdef size_t size = rs_pairs_size(call.argv + at, fields)
    RS_TRY(rs_check_entry(fields, size, call.err))
    output.key, output.pairs, output.fields, output.size = key, call.argv + at, fields, size
    output.next = NULL
    return RS_OK


cdef rs_status admit(Call *call, const Output *output, const rs_stream *source) noexcept nogil:
    """Refuse unless every stream can take all that is meant for it.

    `source` is never too full, since only acks such as this one can make room in it.
    """
    cdef Target *target = NULL
    cdef rs_stream *stream
    while output != NULL:
        RS_TRY(count_output(call, output, &target))
        output = output.next
    while target != NULL:
        stream = rs_state_stream(call.txn.state, target.key)
        if stream != NULL:
            RS_TRY(require_ids_left(call, stream.last_id, target.entries))
            if stream != source:
                RS_TRY(rs_retention_admit(call.txn, stream, target.entries, target.size))
        target = target.next
    return RS_OK


cdef rs_status count_output(Call *call, const Output *output, Target **targets) noexcept nogil:
    cdef Target *target = targets[0]
    while target != NULL and not rs_slice_equal(target.key, output.key):
        target = target.next
    if target == NULL:
        target = <Target *>rs_arena_alloc(call.arena, sizeof(Target))
        if target == NULL:
            return rs_no_memory(call.err)
        target.key, target.entries, target.size, target.next = output.key, 0, 0, targets[0]
        targets[0] = target
    target.entries += 1
    target.size += output.size
    return RS_OK


cdef rs_status add_outputs(Call *call, const Output *output) noexcept nogil:
    cdef rs_stream *stream
    cdef rs_id id
    while output != NULL:
        stream = rs_state_stream(call.txn.state, output.key)
        id = rs_id_generate(stream.last_id if stream != NULL else RS_ID_MIN, rs_now(call.txn))
        RS_TRY(rs_effect_add(call.txn, output.key, &stream, id, output.pairs, output.fields))
        output = output.next
    return RS_OK
