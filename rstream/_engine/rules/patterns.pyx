"""Redis's glob patterns: `*`, `?`, `[abc]`, `[^a-z]`, and a backslash to escape any of them."""

from libc.stdint cimport uint8_t

from rstream._engine.core cimport rs_slice


cdef bint matches(rs_slice pattern, rs_slice text) noexcept nogil:
    # On a mismatch only the latest star takes one more byte. Whatever an earlier star could gain
    # by taking more, the latest can too, so there is no deeper backtracking.
    cdef size_t at = 0, taken = 0
    cdef size_t after_star = 0, star_end = 0
    if text.size == 0 and pattern.size > 1:
        return False  # as in Redis, even for "**"
    while taken < text.size:
        if at < pattern.size and pattern.data[at] == c'*':
            at += 1
            after_star = at
            star_end = taken
        elif at < pattern.size and step(pattern, &at, text.data[taken]):
            taken += 1
        elif after_star:
            star_end += 1
            at = after_star
            taken = star_end
        else:
            return False
    while at < pattern.size and pattern.data[at] == c'*':
        at += 1
    return at == pattern.size


cdef bint step(rs_slice pattern, size_t *at, uint8_t byte) noexcept nogil:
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
