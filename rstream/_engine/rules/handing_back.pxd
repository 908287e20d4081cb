from rstream._engine.core cimport rs_id, rs_status
from rstream._engine.rules.call cimport Call, Taking
from rstream._engine.rules.members cimport Member
from rstream._engine.rules.progress cimport Progress


# Puts a run of new entries, which the group had not read at `before`, first in `call.takings`.
cdef rs_status note_taking(Call *call, const Member *member, Progress before, bint no_ack,
                           const rs_id *ids, size_t count) noexcept nogil

# Gives back all that is in the list. Of several reads, hand back the latest first.
cdef rs_status hand_back(Call *call, const Taking *taking) noexcept nogil
