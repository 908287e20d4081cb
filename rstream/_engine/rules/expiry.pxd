from rstream._engine.core cimport rs_status
from rstream._engine.rules.call cimport Call


cdef rs_status expire(Call *call) noexcept nogil
cdef rs_status pexpire(Call *call) noexcept nogil
cdef rs_status expireat(Call *call) noexcept nogil
cdef rs_status pexpireat(Call *call) noexcept nogil
cdef rs_status ttl(Call *call) noexcept nogil
cdef rs_status pttl(Call *call) noexcept nogil
cdef rs_status expiretime(Call *call) noexcept nogil
cdef rs_status pexpiretime(Call *call) noexcept nogil
cdef rs_status persist(Call *call) noexcept nogil
