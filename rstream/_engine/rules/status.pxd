from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status ping(Call *call) noexcept nogil
cdef rs_status echo(Call *call) noexcept nogil
cdef rs_status time(Call *call) noexcept nogil
cdef rs_status info(Call *call) noexcept nogil
cdef rs_status memory_usage(Call *call) noexcept nogil
cdef rs_status memory_help(Call *call) noexcept nogil
