from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status xgroup_create(Call *call) noexcept nogil
cdef rs_status xgroup_setid(Call *call) noexcept nogil
cdef rs_status xgroup_destroy(Call *call) noexcept nogil
cdef rs_status xgroup_createconsumer(Call *call) noexcept nogil
cdef rs_status xgroup_delconsumer(Call *call) noexcept nogil
cdef rs_status xgroup_help(Call *call) noexcept nogil
