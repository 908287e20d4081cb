from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status xack(Call *call) noexcept nogil
cdef rs_status xack_array(Call *call) noexcept nogil
cdef rs_status xnack(Call *call) noexcept nogil
