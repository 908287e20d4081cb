from rstream._engine.core cimport rs_slice


# A pattern that is ready for many texts. It borrows its bytes.
ctypedef struct Pattern:
    rs_slice glob
    size_t tail  # where the part after the last star begins, or 0 if there is no star
    size_t tail_width  # how many bytes that part matches


cdef Pattern make_pattern(rs_slice glob) noexcept nogil
cdef Pattern match_all() noexcept nogil

# Takes at most time in proportion to the product of the two sizes.
cdef bint matches(const Pattern *pattern, rs_slice text) noexcept nogil
