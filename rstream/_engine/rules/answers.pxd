from libc.stdint cimport int64_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, rs_id, rs_log, rs_name, rs_place, rs_radix, rs_reply, rs_reply_integer, rs_reply_status,
    rs_status,
)
from rstream._engine.rules.call cimport Call


cdef inline rs_status answer_ok(Call *call) noexcept nogil:
    rs_reply_status(call.reply, "OK")
    return RS_OK


cdef inline rs_status answer_integer(Call *call, int64_t number) noexcept nogil:
    rs_reply_integer(call.reply, number)
    return RS_OK


# An array with a status for each line of a literal, in which every line ends with "\0".
cdef rs_status answer_lines(Call *call, const char *lines) noexcept nogil

# A number as a bulk string.
cdef void reply_decimal(rs_reply *reply, uint64_t number) noexcept nogil

# Adds an item for each entry from `place` to `bound`, at most `most`, and tells how many.
cdef rs_status reply_entries(Call *call, rs_log *log, rs_place *place, rs_id bound, bint reverse,
                             uint64_t most, uint64_t *count) noexcept nogil

# Each adds an item to an array that is open. Neighbours in a node come to share one token.
cdef void reply_entry(rs_reply *reply, const rs_place *place) noexcept nogil
cdef void reply_claimed_entry(rs_reply *reply, const rs_place *place, int64_t idle,
                              int64_t deliveries) noexcept nogil

# Replaces an ID that had to be written before it was known.
cdef void correct_id(rs_reply *reply, size_t position, rs_id id) noexcept nogil

# The `names.count` named things in the byte order of their names, in the call's arena.
cdef rs_status sort_names(Call *call, const rs_radix *names, rs_name ***out) noexcept nogil
