from libc.stdint cimport uint64_t

from rstream._engine.core cimport rs_id, rs_log, rs_status
from rstream._engine.rules.call cimport Call


ctypedef struct Range:
    rs_id start, end  # inclusive
    uint64_t count
    bint reverse


# Adds the array of a range's entries to the reply.
cdef rs_status reply_range(Call *call, rs_log *log, const Range *wanted) noexcept nogil

cdef rs_status xlen(Call *call) noexcept nogil
cdef rs_status xrange_(Call *call) noexcept nogil
cdef rs_status xrevrange(Call *call) noexcept nogil
