"""IDs that a rule collects in order to change them together.

An effect ends every walk over the state, and costs a record. So a rule first walks and decides,
and then has one effect for many IDs. A batch lives in the call's arena and grows with its content.
"""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from rstream._engine.core cimport (
    RS_OK, RS_TRY, rs_arena_alloc, rs_effect_ack, rs_effect_deliver, rs_group, rs_id, rs_no_memory,
    rs_status, rs_stream,
)
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport Member


cdef enum:
    FIRST_CAPACITY = 8


cdef rs_status grow_batch(Call *call, Batch *batch) noexcept nogil:
    cdef size_t capacity = 2 * batch.capacity if batch.capacity else FIRST_CAPACITY
    cdef rs_id *ids = <rs_id *>rs_arena_alloc(call.arena, capacity * sizeof(rs_id))
    cdef int64_t *counts = <int64_t *>rs_arena_alloc(call.arena, capacity * sizeof(int64_t))
    if ids == NULL or counts == NULL:
        return rs_no_memory(call.err)
    if batch.size:
        memcpy(ids, batch.ids, batch.size * sizeof(rs_id))
        memcpy(counts, batch.counts, batch.size * sizeof(int64_t))
    batch.ids = ids
    batch.counts = counts
    batch.capacity = capacity
    return RS_OK


cdef rs_status deliver_batch(Call *call, const Member *member, Batch *batch,
                             int64_t time) noexcept nogil:
    cdef size_t start = 0, end
    for end in range(1, batch.size + 1):
        if end == batch.size or batch.counts[end] != batch.counts[start]:
            RS_TRY(rs_effect_deliver(call.txn, member.stream, member.group, member.consumer,
                                     batch.ids + start, end - start, time, batch.counts[start]))
            start = end
    batch.size = 0
    return RS_OK


cdef rs_status ack_batch(Call *call, rs_stream *stream, rs_group *group,
                         Batch *batch) noexcept nogil:
    if batch.size:
        RS_TRY(rs_effect_ack(call.txn, stream, group, batch.ids, batch.size))
    batch.size = 0
    return RS_OK
