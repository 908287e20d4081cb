from libc.stdint cimport uint8_t

from rstream._engine.core cimport rs_slice, rs_status
from rstream._engine.rules.call cimport Call


cdef enum:
    DIGEST_SIZE = 16


# XADD's IDMP or IDMPAUTO. Neither was given if the producer is empty, and the latter if the iid is.
ctypedef struct Sender:
    rs_slice producer, iid


# If one of the two options starts at argument `at[0]`, takes it and moves `at` past it.
cdef rs_status parse_sender_option(Call *call, size_t *at, Sender *sender) noexcept nogil

# IDMPAUTO's iid: the same for the same pairs in any order. It is written to `digest`.
cdef rs_slice digest_pairs(const rs_slice *pairs, size_t fields, uint8_t *digest) noexcept nogil

cdef rs_status xcfgset(Call *call) noexcept nogil
cdef rs_status xidmprecord(Call *call) noexcept nogil
