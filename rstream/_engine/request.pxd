cimport cython
from libc.stdint cimport int64_t
from libc.string cimport strlen

from rstream._engine.core cimport rs_arena, rs_buf, rs_buf_extend, rs_error, rs_reply, rs_slice
from rstream._engine.render cimport Renderer
from rstream._engine.rules.call cimport Command


@cython.final
cdef class Request:
    cdef const Command *command  # NULL if the arguments are to be searched for it
    cdef rs_buf arguments  # of rs_slice
    cdef list large  # arguments that are borrowed and not copied, or None
    cdef size_t weight  # the bytes that it refers to beside its copies
    cdef rs_arena arena
    cdef rs_reply reply
    cdef Renderer renderer
    cdef rs_error err

    # Each appends to the argument vector. Values are encoded as redis-py does, or raise DataError.
    cdef int add(self, value) except -1
    cdef int add_each(self, values) except -1  # any iterable
    cdef int add_pairs(self, mapping) except -1  # a dict: key, value, key, value...
    cdef int add_columns(self, mapping) except -1  # a dict: all keys, then all values
    cdef int add_integer(self, int64_t number) except -1
    cdef int add_request(self, Request other) except -1  # copies of all its arguments
    cdef int add_name(self, const Command *command) except -1

    # Does as add_pairs() without copying, if that takes no Python code, or else returns False. The
    # caller holds the dict's critical section and runs no Python code while it uses the arguments.
    cdef int borrow_pairs(self, mapping) except -1

    cdef inline int add_slice(self, rs_slice text) except -1:  # borrowed
        cdef rs_slice *argument = <rs_slice *>rs_buf_extend(&self.arguments, sizeof(rs_slice))
        if argument == NULL:
            raise MemoryError
        argument[0] = text
        return 0

    cdef inline int add_word(self, const char *constant) except -1:
        return self.add_slice(rs_slice(<const unsigned char *>constant, strlen(constant)))

    cdef inline rs_slice *argv(self) noexcept nogil:
        return <rs_slice *>self.arguments.data

    cdef inline size_t argc(self) noexcept nogil:
        return self.arguments.size // sizeof(rs_slice)

    # Whether running it is work enough to be worth letting go of the GIL, or leaving an event loop.
    cdef inline bint is_heavy(self) noexcept:
        return self.is_bulky() or self.argc() > 20_000

    cdef inline bint is_bulky(self) noexcept:
        return self.weight > 256 << 10

    # Holds on to the owner of something that an argument refers to, of so many bytes.
    cdef int keep(self, borrowed, size_t size) except -1

    cdef void reset(self) noexcept
