from libc.stdint cimport INT64_MAX, int64_t

from rstream._engine.core cimport RS_OK, RS_TRY, rs_group, rs_id, rs_id_less, rs_status, rs_stream
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport Member


ctypedef struct Batch:
    rs_id *ids
    int64_t *counts  # the delivery count that each is to get, where that matters
    size_t size, capacity


cdef rs_status grow_batch(Call *call, Batch *batch) noexcept nogil

# Each has its effect, if there are any IDs, and empties the batch.
cdef rs_status deliver_batch(Call *call, const Member *member, Batch *batch,
                             int64_t time) noexcept nogil
cdef rs_status ack_batch(Call *call, rs_stream *stream, rs_group *group,
                         Batch *batch) noexcept nogil


cdef inline Batch empty_batch() noexcept nogil:
    return Batch(NULL, NULL, 0, 0)


cdef inline rs_status add_to_batch(Call *call, Batch *batch, rs_id id,
                                   int64_t count) noexcept nogil:
    if batch.size == batch.capacity:
        RS_TRY(grow_batch(call, batch))
    batch.ids[batch.size] = id
    batch.counts[batch.size] = count
    batch.size += 1
    return RS_OK


cdef inline bint may_hold(const Batch *batch, rs_id id) noexcept nogil:
    """Whether a batch of ascending IDs could have this one.

    A command that is given an ID twice must see what it did the first time, so it applies its
    batch before it goes on. That also keeps the batch ascending.
    """
    return batch.size and not rs_id_less(batch.ids[batch.size - 1], id)


cdef inline int64_t one_more(int64_t count) noexcept nogil:
    return count + (count < INT64_MAX)
