from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status settle_ack(Call *call) noexcept nogil
cdef rs_status settle_pass(Call *call) noexcept nogil
cdef rs_status settle_leave(Call *call) noexcept nogil
cdef rs_status settle_revive(Call *call) noexcept nogil
