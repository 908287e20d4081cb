from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status xclaim(Call *call) noexcept nogil
cdef rs_status xautoclaim(Call *call) noexcept nogil
