from libc.stdint cimport uint64_t

from rstream._engine.core cimport rs_id, rs_status
from rstream._engine.rules.call cimport Call


ctypedef enum IdForm:
    ANY_ID  # *
    ANY_SEQ  # ms-*
    EXACT_ID


cdef rs_status xadd(Call *call) noexcept nogil
cdef rs_status xsetid(Call *call) noexcept nogil

# Completes the ID of an entry that is to follow `last`, or refuses it.
cdef rs_status choose_id(Call *call, rs_id last, IdForm form, rs_id *id) noexcept nogil

# Refuses unless `count` more IDs follow `last`.
cdef rs_status require_ids_left(Call *call, rs_id last, uint64_t count) noexcept nogil

# RS_INVALID if the entry of an XADD is past the limits in entry.h. Uses only the arguments.
cdef rs_status check_entry_size(Call *call) noexcept nogil
