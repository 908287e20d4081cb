"""A group's `entries-read` and `lag`.

Redis estimates both from a few stored numbers, and gives up when a deletion may lie in the way.
These are its estimates, not the true counts.
"""

from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_UNKNOWN, rs_group, rs_id, rs_id_equal, rs_id_is_zero, rs_id_less, rs_stream,
)


cdef void advance(Progress *progress, const rs_stream *stream, const rs_id *ids,
                  size_t count) noexcept nogil:
    cdef size_t i
    for i in range(count):
        if can_count_on(stream, progress):
            # That stays true as the cursor rises, so the rest are counted at once.
            progress.entries_read = min(<uint64_t>progress.entries_read + (count - i),
                                        <uint64_t>INT64_MAX)
            progress.cursor = ids[count - 1]
            return
        progress.entries_read = position_of(stream, ids[i])
        progress.cursor = ids[i]


cdef bint estimate_lag(const rs_stream *stream, const rs_group *group, int64_t *lag) noexcept nogil:
    cdef int64_t read = group.entries_read
    if stream.entries_added == 0 or stream.log.length == 0:
        lag[0] = 0
        return True
    if rs_id_less(group.cursor, stream.log.first) and has_no_holes(stream):
        lag[0] = stream.log.length
        return True
    if read == RS_UNKNOWN or not is_past_deletions(stream, group.cursor):
        read = position_of(stream, group.cursor)
    if read == RS_UNKNOWN:
        return False
    lag[0] = stream.entries_added - read
    return True


cdef inline bint can_count_on(const rs_stream *stream, const Progress *progress) noexcept nogil:
    """Whether the next entry is known to be the very next that was added."""
    return (progress.entries_read != RS_UNKNOWN and is_past_deletions(stream, progress.cursor) and
            not rs_id_less(progress.cursor, stream.log.first))


cdef int64_t position_of(const rs_stream *stream, rs_id id) noexcept nogil:
    """How many entries were ever added up to and including `id`, or RS_UNKNOWN."""
    cdef int64_t added = stream.entries_added
    cdef int64_t removed = added - <int64_t>stream.log.length
    if added == 0:
        return 0
    if stream.log.length == 0 and not rs_id_less(stream.last_id, id):
        return added
    if not rs_id_is_zero(id) and rs_id_less(id, stream.max_deleted_id):
        return RS_UNKNOWN
    if rs_id_equal(id, stream.last_id):
        return added
    if has_no_holes(stream) and rs_id_less(id, stream.log.first):
        return removed
    if has_no_holes(stream) and rs_id_equal(id, stream.log.first):
        return removed + 1
    return RS_UNKNOWN


cdef inline bint has_no_holes(const rs_stream *stream) noexcept nogil:
    return rs_id_less(stream.max_deleted_id, stream.log.first)


cdef inline bint is_past_deletions(const rs_stream *stream, rs_id cursor) noexcept nogil:
    return rs_id_is_zero(stream.max_deleted_id) or rs_id_less(stream.max_deleted_id, cursor)
