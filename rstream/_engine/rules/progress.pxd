from libc.stdint cimport int64_t

from rstream._engine.core cimport rs_group, rs_id, rs_stream


# How far a group has read.
ctypedef struct Progress:
    rs_id cursor
    int64_t entries_read  # or RS_UNKNOWN


# Moves past newly delivered entries, whose IDs ascend.
cdef void advance(Progress *progress, const rs_stream *stream, const rs_id *ids,
                  size_t count) noexcept nogil

# False if the lag is unknown. A known one may be negative.
cdef bint estimate_lag(const rs_stream *stream, const rs_group *group, int64_t *lag) noexcept nogil
