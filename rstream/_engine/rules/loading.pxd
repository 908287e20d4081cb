from libc.stdint cimport uint8_t

from rstream._engine.core cimport rs_id, rs_status
from rstream._engine.load cimport rs_load
from rstream._engine.rules.call cimport Call


# The last argument of a bulk write. What it points to is the caller's, and outlives the call.
ctypedef struct Cargo:
    const rs_load *load  # finished
    rs_id *ids  # one for each entry, which the rule completes; NULL to generate them all
    const uint8_t *forms  # an IdForm for each; NULL if all are exact


# Answers with the first ID, or 0-0 if there are no entries. Generated IDs are consecutive.
cdef rs_status add_load(Call *call) noexcept nogil

# Writes `count` consecutive IDs from `next[0]`, and moves that past them.
cdef void count_ids_from(rs_id *next, rs_id *ids, size_t count) noexcept nogil
