from rstream._engine.core cimport rs_slice, rs_status
from rstream._engine.rules.arguments cimport is_word
from rstream._engine.rules.call cimport Call


# What removing an entry means for the groups that refer to it.
ctypedef enum Policy:
    NO_POLICY  # none was given, which acts as KEEPREF
    KEEPREF  # it stays pending, dangling
    DELREF  # it is no longer pending
    ACKED  # it is removed only if no group holds it: has it pending, or has yet to read it


cdef inline bint read_policy(rs_slice word, Policy *policy) noexcept nogil:
    """Take the word if it is a policy, and the first one."""
    if policy[0] != NO_POLICY:
        return False
    if is_word(word, "keepref"):
        policy[0] = KEEPREF
    elif is_word(word, "delref"):
        policy[0] = DELREF
    elif is_word(word, "acked"):
        policy[0] = ACKED
    return policy[0] != NO_POLICY


cdef rs_status xdel(Call *call) noexcept nogil
cdef rs_status xdelex(Call *call) noexcept nogil
cdef rs_status xackdel(Call *call) noexcept nogil
