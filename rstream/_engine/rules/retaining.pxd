from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status set_retention(Call *call) noexcept nogil
cdef rs_status get_retention(Call *call) noexcept nogil
cdef rs_status add_delayed(Call *call) noexcept nogil
cdef rs_status count_delayed(Call *call) noexcept nogil
cdef rs_status list_delayed(Call *call) noexcept nogil

cdef rs_status check_delayed_size(Call *call) noexcept nogil
