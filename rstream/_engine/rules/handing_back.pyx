"""Giving back the new entries of an XREADGROUP whose caller left before seeing them.

If the group has not touched them or read on, the read is undone and they are new again. Otherwise
the cursor cannot go back without delivering something twice, so they are released as by XNACK
SILENT: pending, with no owner and no delivery counted, and claimable at once.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from rstream._engine.core cimport (
    RS_OK, RS_TRY, rs_arena_alloc, rs_copy, rs_delivery, rs_effect_ack, rs_effect_set_cursor,
    rs_id, rs_id_equal, rs_log_find, rs_no_memory, rs_now, rs_pending_find, rs_place, rs_slice,
    rs_state_wake, rs_status,
)
from rstream._engine.rules.batches cimport Batch, add_to_batch, deliver_batch, empty_batch
from rstream._engine.rules.call cimport Call, Taking
from rstream._engine.rules.members cimport Member, find_consumer, find_group
from rstream._engine.rules.progress cimport Progress


cdef rs_status note_taking(Call *call, const Member *member, Progress before, bint no_ack,
                           const rs_id *ids, size_t count) noexcept nogil:
    cdef rs_slice key = member.stream.name.text, group = member.group.name.text
    cdef rs_slice consumer = member.consumer.name.text
    cdef size_t size = sizeof(Taking) + count * sizeof(rs_id)
    cdef Taking *taking = <Taking *>rs_arena_alloc(call.arena,
                                                   size + key.size + group.size + consumer.size)
    if taking == NULL:
        return rs_no_memory(call.err)
    cdef uint8_t *names = <uint8_t *>taking + size
    taking.key = copy_name(&names, key)
    taking.group = copy_name(&names, group)
    taking.consumer = copy_name(&names, consumer)
    taking.cursor = before.cursor
    taking.entries_read = before.entries_read
    taking.time = rs_now(call.txn)
    taking.no_ack = no_ack
    taking.ids = <rs_id *>memcpy(taking + 1, ids, count * sizeof(rs_id))
    taking.count = count
    taking.previous = call.takings[0]
    call.takings[0] = taking
    return RS_OK


cdef inline rs_slice copy_name(uint8_t **room, rs_slice name) noexcept nogil:
    cdef rs_slice copy = rs_slice(room[0], name.size)
    room[0] = rs_copy(room[0], name.data, name.size)
    return copy


cdef rs_status hand_back(Call *call, const Taking *taking) noexcept nogil:
    cdef Member member
    while taking != NULL:
        if find_group(call, taking.key, taking.group, &member):
            find_consumer(call, taking.consumer, &member)
            if can_undo(&member, taking):
                RS_TRY(undo(call, &member, taking))
            else:
                RS_TRY(release(call, &member, taking))
        taking = taking.previous
    return RS_OK


cdef bint is_untouched(const Member *member, const Taking *taking, rs_id id) noexcept nogil:
    cdef rs_delivery delivery
    if not rs_pending_find(&member.group.pending, id, &delivery):
        return taking.no_ack
    return (member.consumer != NULL and delivery.owner == &member.consumer.owner
            and delivery.time == taking.time and delivery.count == 1)


cdef bint can_undo(const Member *member, const Taking *taking) noexcept nogil:
    cdef size_t i
    for i in range(taking.count):
        if not is_untouched(member, taking, taking.ids[i]):
            return False
    return rs_id_equal(member.group.cursor, taking.ids[taking.count - 1])


cdef rs_status undo(Call *call, const Member *member, const Taking *taking) noexcept nogil:
    # In this order the entries never look both read and acknowledged, which retention would drop.
    RS_TRY(rs_effect_set_cursor(call.txn, member.stream, member.group, taking.cursor,
                                taking.entries_read))
    rs_state_wake(call.txn.state, member.stream)
    if taking.no_ack:
        return RS_OK
    return rs_effect_ack(call.txn, member.stream, member.group, taking.ids, taking.count)


cdef rs_status release(Call *call, const Member *member, const Taking *taking) noexcept nogil:
    cdef Member nobody = Member(member.stream, member.group, NULL)
    cdef Batch batch = empty_batch()
    cdef rs_place place
    cdef size_t i
    for i in range(taking.count):
        RS_TRY(rs_log_find(&member.stream.log, taking.ids[i], &place, call.err))
        if place.node != NULL and is_untouched(member, taking, taking.ids[i]):
            RS_TRY(add_to_batch(call, &batch, taking.ids[i], 0))
    return deliver_batch(call, &nobody, &batch, 0)
