from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status xadd(Call *call) noexcept nogil
cdef rs_status xsetid(Call *call) noexcept nogil

# RS_INVALID if the entry of an XADD is past the limits in entry.h. Uses only the arguments.
cdef rs_status check_entry_size(Call *call) noexcept nogil
