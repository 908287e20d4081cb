from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport strlen

from rstream._engine.core cimport rs_id, rs_slice, rs_status
from rstream._engine.rules.call cimport Call


cdef inline bint is_symbol(rs_slice text, char symbol) noexcept nogil:
    return text.size == 1 and text.data[0] == symbol


cdef inline bint is_word(rs_slice text, const char *word) noexcept nogil:
    """Compare with a lower-case keyword in any case. For a literal, this unrolls to constants."""
    cdef size_t i, size = strlen(word)
    cdef uint8_t case_bit
    if text.size != size:
        return False
    for i in range(size):
        case_bit = 0x20 if word[i] >= c'a' else 0
        if text.data[i] | case_bit != word[i]:
            return False
    return True


cdef inline bint is_option(const Call *call, size_t at, const char *word,
                           size_t values) noexcept nogil:
    """Whether argument `at` is the keyword, with at least `values` arguments after it."""
    return is_word(call.argv[at], word) and at + values < call.argc


# The parse_ functions refuse what they cannot read; the read_ functions only return False.

cdef rs_status parse_integer(Call *call, rs_slice text, int64_t *out) noexcept nogil
cdef rs_status parse_integer_or(Call *call, rs_slice text, int64_t *out,
                                const char *refusal) noexcept nogil

# The cursor of a SCAN.
cdef rs_status parse_cursor(Call *call, rs_slice text, uint64_t *out) noexcept nogil

# "ms-seq", or "ms" for "ms-0".
cdef bint read_id(rs_slice text, rs_id *out) noexcept nogil
cdef rs_status parse_id(Call *call, rs_slice text, rs_id *out) noexcept nogil

# The same, or "-" or "+" for the smallest or the largest ID.
cdef rs_status parse_id_or_extreme(Call *call, rs_slice text, rs_id *out) noexcept nogil

# The same, or "ms-*", which gives "ms-0" and sets `any_seq`.
cdef rs_status parse_new_id(Call *call, rs_slice text, rs_id *out, bint *any_seq) noexcept nogil

# `count` IDs from argument `first` on, into the call's arena.
cdef rs_status parse_ids(Call *call, size_t first, size_t count, rs_id **out) noexcept nogil

# The ends of a range, where "(" excludes the ID. Both come out inclusive.
cdef rs_status parse_start(Call *call, rs_slice text, rs_id *out) noexcept nogil
cdef rs_status parse_end(Call *call, rs_slice text, rs_id *out) noexcept nogil
