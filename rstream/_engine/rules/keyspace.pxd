from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status del_(Call *call) noexcept nogil
cdef rs_status exists(Call *call) noexcept nogil
cdef rs_status type_(Call *call) noexcept nogil
cdef rs_status rename(Call *call) noexcept nogil
cdef rs_status renamenx(Call *call) noexcept nogil
cdef rs_status copy(Call *call) noexcept nogil
cdef rs_status keys(Call *call) noexcept nogil
cdef rs_status scan(Call *call) noexcept nogil
cdef rs_status dbsize(Call *call) noexcept nogil
cdef rs_status flushall(Call *call) noexcept nogil
