from libc.stdint cimport uint8_t


# Returns the end of the JSON number at `at`, or `at` if there is none. A NUL must follow the text.
cdef const uint8_t *skip_number(const uint8_t *at) noexcept
