from libc.stdint cimport int64_t, uint64_t

from rstream._engine.core cimport rs_id, rs_status, rs_stream
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.deleting cimport NO_POLICY, Policy


ctypedef enum Strategy:
    NO_STRATEGY
    MAXLEN
    MINID


cdef enum:
    LIMIT_NOT_GIVEN = -1
    APPROXIMATE_LIMIT = 10000  # unless one is given


ctypedef struct Trim:
    Strategy strategy
    Policy policy
    bint approximate
    int64_t limit  # on removals; 0 for none
    uint64_t max_length  # for MAXLEN
    rs_id min_id  # for MINID


cdef inline void clear_trim(Trim *trim) noexcept nogil:
    trim.strategy = NO_STRATEGY
    trim.policy = NO_POLICY
    trim.approximate = False
    trim.limit = LIMIT_NOT_GIVEN


# If a trimming option starts at argument `at[0]`, takes it and moves `at` past it.
cdef rs_status parse_trim_option(Call *call, size_t *at, Trim *trim) noexcept nogil

# Refuses a LIMIT that does not go with the other options.
cdef rs_status check_trim(Call *call, const Trim *trim) noexcept nogil

cdef rs_status trim_stream(Call *call, rs_stream *stream, const Trim *trim) noexcept nogil

cdef rs_status xtrim(Call *call) noexcept nogil
