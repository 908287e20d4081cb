from rstream._engine.core cimport rs_slice


# Takes at most time in proportion to the product of the two sizes.
cdef bint matches(rs_slice pattern, rs_slice text) noexcept nogil
