from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status xpending(Call *call) noexcept nogil
cdef rs_status xinfo_stream(Call *call) noexcept nogil
cdef rs_status xinfo_groups(Call *call) noexcept nogil
cdef rs_status xinfo_consumers(Call *call) noexcept nogil
cdef rs_status xinfo_help(Call *call) noexcept nogil
