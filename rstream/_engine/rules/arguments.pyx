"""Numbers and IDs in arguments, accepted and refused exactly as Redis does."""

from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_MAX, RS_ID_MIN, RS_OK, RS_TRY, rs_arena_alloc, rs_id, rs_id_decrement, rs_id_increment,
    rs_no_memory, rs_parse_i64, rs_parse_u64, rs_slice, rs_slice_equal, rs_status,
)
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.refusals cimport refuse


cdef enum:
    LONGEST_ID = 127
    SAFE_DIGITS = 19  # so many always fit in 64 bits


cdef rs_status parse_integer(Call *call, rs_slice text, int64_t *out) noexcept nogil:
    return parse_integer_or(call, text, out, "ERR value is not an integer or out of range")


cdef rs_status parse_integer_or(Call *call, rs_slice text, int64_t *out,
                                const char *refusal) noexcept nogil:
    return RS_OK if rs_parse_i64(text, out) else refuse(call, refusal)


cdef rs_status parse_cursor(Call *call, rs_slice text, uint64_t *out) noexcept nogil:
    return RS_OK if read_unsigned(text, out) else refuse(call, "ERR invalid cursor")


cdef bint read_unsigned(rs_slice text, uint64_t *out) noexcept nogil:
    """What C's strtoull() accepts: also leading spaces, zeros and a sign."""
    cdef int64_t negative
    cdef bint negate = False
    if rs_parse_u64(text, out):
        return True
    if rs_parse_i64(text, &negative):
        return False
    while text.size and (text.data[0] == c' ' or c'\t' <= text.data[0] <= c'\r'):
        text = after(text, 1)
    if text.size and (text.data[0] == c'+' or text.data[0] == c'-'):
        negate = text.data[0] == c'-'
        text = after(text, 1)
    if not rs_parse_u64(text, out):
        return False
    if negate:
        out[0] = 0 - out[0]
    return True


cdef bint read_id(rs_slice text, rs_id *out) noexcept nogil:
    return read_partial_id(text, 0, out)


cdef rs_status parse_id(Call *call, rs_slice text, rs_id *out) noexcept nogil:
    return parse_partial_id(call, text, 0, out)


cdef rs_status parse_id_or_extreme(Call *call, rs_slice text, rs_id *out) noexcept nogil:
    return RS_OK if read_extreme(text, out) else parse_id(call, text, out)


cdef rs_status parse_new_id(Call *call, rs_slice text, rs_id *out, bint *any_seq) noexcept nogil:
    cdef size_t dash = find_dash(text)
    any_seq[0] = text.size <= LONGEST_ID and dash + 2 == text.size and text.data[dash + 1] == c'*'
    return parse_id(call, before(text, dash) if any_seq[0] else text, out)


cdef rs_status parse_ids(Call *call, size_t first, size_t count, rs_id **out) noexcept nogil:
    cdef rs_id *ids = <rs_id *>rs_arena_alloc(call.arena, count * sizeof(rs_id))
    cdef rs_slice ms_text, known_text = rs_slice(NULL, 0)
    cdef uint64_t known_ms = 0
    cdef size_t i
    if ids == NULL:
        return rs_no_memory(call.err)
    for i in range(count):
        # Neighbours mostly share their millisecond, and comparing it is cheaper than reading it.
        ms_text = split_plain_id(call.argv[first + i], &ids[i].seq)
        if ms_text.size and (rs_slice_equal(ms_text, known_text) or
                             rs_parse_u64(ms_text, &known_ms)):
            known_text = ms_text
            ids[i].ms = known_ms
        else:
            known_text.size = 0
            RS_TRY(parse_id(call, call.argv[first + i], &ids[i]))
    out[0] = ids
    return RS_OK


cdef rs_status parse_start(Call *call, rs_slice text, rs_id *out) noexcept nogil:
    if not is_exclusive(text):
        return parse_id_or_extreme(call, text, out)
    RS_TRY(parse_id(call, after(text, 1), out))
    return RS_OK if rs_id_increment(out) else refuse(call, "ERR invalid start ID for the interval")


cdef rs_status parse_end(Call *call, rs_slice text, rs_id *out) noexcept nogil:
    if not is_exclusive(text):
        return RS_OK if read_extreme(text, out) else parse_partial_id(call, text, UINT64_MAX, out)
    RS_TRY(parse_partial_id(call, after(text, 1), UINT64_MAX, out))
    return RS_OK if rs_id_decrement(out) else refuse(call, "ERR invalid end ID for the interval")


cdef inline bint is_exclusive(rs_slice text) noexcept nogil:
    return text.size > 1 and text.data[0] == c'('


cdef inline bint read_extreme(rs_slice text, rs_id *out) noexcept nogil:
    if is_symbol(text, c'-'):
        out[0] = RS_ID_MIN
    elif is_symbol(text, c'+'):
        out[0] = RS_ID_MAX
    else:
        return False
    return True


cdef rs_status parse_partial_id(Call *call, rs_slice text, uint64_t default_seq,
                                rs_id *out) noexcept nogil:
    if read_partial_id(text, default_seq, out):
        return RS_OK
    return refuse(call, "ERR Invalid stream ID specified as stream command argument")


cdef bint read_partial_id(rs_slice text, uint64_t default_seq, rs_id *out) noexcept nogil:
    cdef rs_slice ms_text = split_plain_id(text, &out.seq)
    if ms_text.size and rs_parse_u64(ms_text, &out.ms):
        return True
    if text.size > LONGEST_ID:
        return False
    cdef size_t dash = find_dash(text)
    out.seq = default_seq
    if dash < text.size and not read_unsigned(after(text, dash + 1), &out.seq):
        return False
    return read_unsigned(before(text, dash), &out.ms)


cdef inline rs_slice split_plain_id(rs_slice text, uint64_t *seq) noexcept nogil:
    """Read the digits after the last dash, and return what is before it.

    The result is empty unless the ID has this usual form. Working from the end finds the dash
    soonest, since the sequence is the short part.
    """
    cdef size_t end = text.size
    cdef uint64_t value = 0, weight = 1
    cdef uint8_t digit
    while end and text.size - end < SAFE_DIGITS:
        digit = text.data[end - 1] - c'0'
        if digit > 9:
            break
        value += digit * weight
        weight *= 10
        end -= 1
    seq[0] = value
    if 0 < end < text.size <= LONGEST_ID and text.data[end - 1] == c'-':
        return before(text, end - 1)
    return before(text, 0)


cdef inline size_t find_dash(rs_slice text) noexcept nogil:
    """The position of the first dash, or the size if there is none."""
    cdef size_t at = 0
    while at < text.size and text.data[at] != c'-':
        at += 1
    return at


cdef inline rs_slice before(rs_slice text, size_t at) noexcept nogil:
    return rs_slice(text.data, at)


cdef inline rs_slice after(rs_slice text, size_t at) noexcept nogil:
    return rs_slice(text.data + at, text.size - at)
