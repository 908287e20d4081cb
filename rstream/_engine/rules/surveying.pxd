from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status survey(Call *call) noexcept nogil
cdef rs_status storage(Call *call) noexcept nogil
