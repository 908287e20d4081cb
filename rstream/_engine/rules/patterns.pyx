"""Redis's glob patterns: `*`, `?`, `[abc]`, `[^a-z]`, and a backslash to escape any of them."""

from libc.stdint cimport uint8_t

from rstream._engine.core cimport rs_slice


cdef Pattern make_pattern(rs_slice glob) noexcept nogil:
    cdef Pattern pattern
    cdef size_t at = 0
    pattern.glob = glob
    pattern.tail = pattern.tail_width = 0
    while at < glob.size:
        if glob.data[at] == c'*':
            at += 1
            pattern.tail, pattern.tail_width = at, 0
        else:
            step(glob, &at, 0)
            pattern.tail_width += 1
    return pattern


cdef Pattern match_all() noexcept nogil:
    return make_pattern(rs_slice(<const uint8_t *>"*", 1))


cdef bint matches(const Pattern *pattern, rs_slice text) noexcept nogil:
    # On a mismatch only the latest star takes one more byte. Whatever an earlier star could gain
    # by taking more, the latest can too, so there is no deeper backtracking.
    cdef rs_slice glob = pattern.glob
    cdef size_t at = 0, taken = 0
    cdef size_t after_star = 0, star_end = 0
    if text.size == 0 and glob.size > 1:
        return False  # as in Redis, even for "**"
    while at < glob.size:
        if glob.data[at] == c'*':
            at += 1
            if at == pattern.tail:
                return text.size - taken >= pattern.tail_width and ends_with_tail(pattern, text)
            after_star = at
            star_end = taken
        elif taken == text.size:
            return False
        elif step(glob, &at, text.data[taken]):
            taken += 1
        elif after_star:
            star_end += 1
            at = after_star
            taken = star_end
        else:
            return False
    return taken == text.size


cdef inline bint ends_with_tail(const Pattern *pattern, rs_slice text) noexcept nogil:
    cdef size_t i, at = pattern.tail
    for i in range(text.size - pattern.tail_width, text.size):
        if not step(pattern.glob, &at, text.data[i]):
            return False
    return True


cdef inline bint step(rs_slice pattern, size_t *at, uint8_t byte) noexcept nogil:
    """Move past the element at `at`, and tell whether it matches the byte."""
    cdef uint8_t element = pattern.data[at[0]]
    at[0] += 1
    if element == c'?':
        return True
    if element == c'[':
        return step_over_set(pattern, at, byte)
    if element == c'\\' and at[0] < pattern.size:
        element = pattern.data[at[0]]
        at[0] += 1
    return element == byte


cdef bint step_over_set(rs_slice pattern, size_t *at, uint8_t byte) noexcept nogil:
    """The same after a `[`. A set that is never closed ends with the pattern."""
    cdef const uint8_t *next = pattern.data + at[0]
    cdef const uint8_t *end = pattern.data + pattern.size
    cdef bint found = False, negated = next < end and next[0] == c'^'
    if negated:
        next += 1
    while next < end and next[0] != c']':
        if next[0] == c'\\' and end - next >= 2:
            found |= next[1] == byte
            next += 2
        elif end - next >= 3 and next[1] == c'-':
            found |= min(next[0], next[2]) <= byte <= max(next[0], next[2])
            next += 3
        else:
            found |= next[0] == byte
            next += 1
    at[0] = next + 1 - pattern.data if next < end else pattern.size
    return found != negated
