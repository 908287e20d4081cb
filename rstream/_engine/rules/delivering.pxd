from libc.stdint cimport int64_t

from rstream._engine.core cimport rs_id, rs_status
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport Member
from rstream._engine.rules.paging cimport Page


cdef enum:
    NO_CLAIM = -1
    NO_DELIVERY = -1


ctypedef struct Terms:
    bint no_ack
    int64_t min_idle  # of CLAIM, or NO_CLAIM


# Serves `>`: idle entries under CLAIM, then new ones. With neither, the page is left as it is.
# Sets `active` if the consumer was given something to acknowledge.
cdef rs_status deliver_unread(Call *call, const Member *member, const Terms *terms, Page *page,
                              bint *active) noexcept nogil

# Serves an ID: the consumer's own pending entries above it, even if there are none.
cdef rs_status deliver_history(Call *call, const Member *member, rs_id after,
                               Page *page) noexcept nogil

# The delivery time of the first entry that CLAIM would consider, or NO_DELIVERY.
cdef rs_status find_oldest_delivery(Call *call, const Member *member, int64_t *time) noexcept nogil
