"""The EXPIRE and TTL families. Keys whose time has come are gone before any rule runs."""

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, RS_REFUSED, RS_TRY, rs_effect_drop, rs_effect_expire, rs_fail, rs_now, rs_slice,
    rs_status, rs_stream,
)
from rstream._engine.rules.answers cimport answer_integer
from rstream._engine.rules.arguments cimport is_word, parse_integer
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport stream_at
from rstream._engine.rules.refusals cimport refuse, refuse_word


cdef enum:
    MILLISECONDS = 1
    SECONDS = 1000
    EPOCH = 0
    NEVER = 0


ctypedef struct Conditions:
    bint if_none, if_any, if_later, if_sooner  # NX, XX, GT, LT


cdef rs_status expire(Call *call) noexcept nogil:
    return set_expiry(call, "expire", rs_now(call.txn), SECONDS)


cdef rs_status pexpire(Call *call) noexcept nogil:
    return set_expiry(call, "pexpire", rs_now(call.txn), MILLISECONDS)


cdef rs_status expireat(Call *call) noexcept nogil:
    return set_expiry(call, "expireat", EPOCH, SECONDS)


cdef rs_status pexpireat(Call *call) noexcept nogil:
    return set_expiry(call, "pexpireat", EPOCH, MILLISECONDS)


cdef rs_status ttl(Call *call) noexcept nogil:
    return answer_expiry(call, rs_now(call.txn), SECONDS)


cdef rs_status pttl(Call *call) noexcept nogil:
    return answer_expiry(call, rs_now(call.txn), MILLISECONDS)


cdef rs_status expiretime(Call *call) noexcept nogil:
    return answer_expiry(call, EPOCH, SECONDS)


cdef rs_status pexpiretime(Call *call) noexcept nogil:
    return answer_expiry(call, EPOCH, MILLISECONDS)


cdef rs_status persist(Call *call) noexcept nogil:
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL or stream.expires_at == NEVER:
        return answer_integer(call, 0)
    RS_TRY(rs_effect_expire(call.txn, stream, NEVER))
    return answer_integer(call, 1)


cdef rs_status set_expiry(Call *call, const char *command, int64_t origin,
                          int64_t unit) noexcept nogil:
    """command key time [NX | XX | GT | LT], where the time counts units from the origin"""
    cdef Conditions conditions
    cdef int64_t time
    RS_TRY(parse_conditions(call, &conditions))
    RS_TRY(parse_integer(call, call.argv[2], &time))
    if not INT64_MIN // unit <= time <= (INT64_MAX - origin) // unit:
        return rs_fail(call.err, RS_REFUSED, "ERR invalid expire time in '%s' command", command)
    time = origin + time * unit

    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL or not allows(&conditions, stream.expires_at, time):
        return answer_integer(call, 0)
    if time <= rs_now(call.txn):
        RS_TRY(rs_effect_drop(call.txn, stream))
    else:
        RS_TRY(rs_effect_expire(call.txn, stream, time))
    return answer_integer(call, 1)


cdef rs_status parse_conditions(Call *call, Conditions *conditions) noexcept nogil:
    cdef rs_slice word
    cdef size_t at
    conditions[0] = Conditions(False, False, False, False)
    for at in range(3, call.argc):
        word = call.argv[at]
        if is_word(word, "nx"):
            conditions.if_none = True
        elif is_word(word, "xx"):
            conditions.if_any = True
        elif is_word(word, "gt"):
            conditions.if_later = True
        elif is_word(word, "lt"):
            conditions.if_sooner = True
        else:
            return refuse_word(call, "ERR Unsupported option %.*s", word)
    if conditions.if_none and (conditions.if_any or conditions.if_later or conditions.if_sooner):
        return refuse(call, "ERR NX and XX, GT or LT options at the same time are not compatible")
    if conditions.if_later and conditions.if_sooner:
        return refuse(call, "ERR GT and LT options at the same time are not compatible")
    return RS_OK


cdef bint allows(const Conditions *conditions, int64_t present, int64_t time) noexcept nogil:
    if present == NEVER:
        return not (conditions.if_any or conditions.if_later)
    if conditions.if_later:
        return time > present
    if conditions.if_sooner:
        return time < present
    return not conditions.if_none


cdef rs_status answer_expiry(Call *call, int64_t origin, uint64_t unit) noexcept nogil:
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        return answer_integer(call, -2)
    if stream.expires_at == NEVER:
        return answer_integer(call, -1)
    cdef uint64_t milliseconds = max(stream.expires_at - origin, 0)
    return answer_integer(call, (milliseconds + unit // 2) // unit)
