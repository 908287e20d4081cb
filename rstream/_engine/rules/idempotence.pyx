"""Idempotent producers: XADD's options for them, XCFGSET and XIDMPRECORD."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, RS_REFUSED, RS_TRY, rs_effect_idmp_configure, rs_effect_idmp_remember, rs_fail, rs_id,
    rs_id_equal, rs_idmp_find, rs_log_find, rs_place, rs_receipt, rs_siphash, rs_slice, rs_status,
    rs_store64, rs_stream,
)
from rstream._engine.rules.answers cimport answer_ok
from rstream._engine.rules.arguments cimport is_option, parse_id, parse_integer
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport stream_at
from rstream._engine.rules.refusals cimport refuse, refuse_missing_key, refuse_syntax


cdef enum:
    MAX_DURATION = 86400
    MAX_RECEIPTS = 10000


# 0 stands for a setting that was not given.
ctypedef struct Settings:
    int64_t duration, max_size


cdef rs_status parse_sender_option(Call *call, size_t *at, Sender *sender) noexcept nogil:
    cdef bint automatic = is_option(call, at[0], "idmpauto", 1)
    if not automatic and not is_option(call, at[0], "idmp", 2):
        return RS_OK
    if sender.producer.size:
        return refuse(call, "ERR syntax error, IDMP/IDMPAUTO specified multiple times")

    sender.producer = call.argv[at[0] + 1]
    if automatic:
        if sender.producer.size == 0:
            return refuse(call, "ERR syntax error, IDMPAUTO requires a non-empty producer ID")
        sender.iid.size = 0
        at[0] += 2
        return RS_OK

    sender.iid = call.argv[at[0] + 2]
    if sender.producer.size == 0:
        return refuse(call, "ERR syntax error, IDMP requires a non-empty producer ID")
    if sender.iid.size == 0:
        return refuse(call, "ERR syntax error, IDMP requires a non-empty idempotent ID")
    at[0] += 3
    return RS_OK


cdef rs_slice digest_pairs(const rs_slice *pairs, size_t fields, uint8_t *digest) noexcept nogil:
    # Digests are stored, so this is part of the file format. Each value is hashed under a key made
    # from its name. A sum ignores order and, unlike XOR, does not cancel a repeated pair.
    cdef uint64_t half, total
    cdef size_t i
    for half in range(2):
        total = 0
        for i in range(fields):
            total += rs_siphash(rs_siphash(0, half, pairs[2 * i]), half, pairs[2 * i + 1])
        rs_store64(digest + 8 * half, total)
    return rs_slice(digest, DIGEST_SIZE)


cdef rs_status xcfgset(Call *call) noexcept nogil:
    """XCFGSET key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]"""
    cdef rs_stream *stream = stream_at(call, 1)
    cdef Settings given
    if stream == NULL:
        return refuse_missing_key(call)
    RS_TRY(parse_settings(call, &given))

    cdef int64_t duration = given.duration or stream.idmp.duration
    cdef int64_t max_size = given.max_size or stream.idmp.max_size
    if duration != stream.idmp.duration or max_size != stream.idmp.max_size:
        RS_TRY(rs_effect_idmp_configure(call.txn, stream, duration, max_size))
    return answer_ok(call)


cdef rs_status parse_settings(Call *call, Settings *given) noexcept nogil:
    cdef size_t at
    given[0] = Settings(0, 0)
    if call.argc == 2:
        return refuse(call, "ERR At least one parameter must be specified")
    for at in range(2, call.argc, 2):
        if is_option(call, at, "idmp-duration", 1):
            RS_TRY(parse_setting(call, call.argv[at + 1], "IDMP-DURATION", MAX_DURATION, "seconds",
                                 &given.duration))
        elif is_option(call, at, "idmp-maxsize", 1):
            RS_TRY(parse_setting(call, call.argv[at + 1], "IDMP-MAXSIZE", MAX_RECEIPTS, "entries",
                                 &given.max_size))
        else:
            return refuse_syntax(call)
    return RS_OK


cdef rs_status parse_setting(Call *call, rs_slice text, const char *name, int most,
                             const char *unit, int64_t *value) noexcept nogil:
    if value[0]:
        return rs_fail(call.err, RS_REFUSED, "ERR %s specified multiple times", name)
    RS_TRY(parse_integer(call, text, value))
    if not 1 <= value[0] <= most:
        return rs_fail(call.err, RS_REFUSED, "ERR %s must be between 1 and %d %s", name, most, unit)
    return RS_OK


cdef rs_status xidmprecord(Call *call) noexcept nogil:
    """XIDMPRECORD key producer iid id"""
    cdef rs_slice producer = call.argv[2], iid = call.argv[3]
    cdef rs_id id
    cdef rs_place place
    RS_TRY(parse_id(call, call.argv[4], &id))
    if producer.size == 0:
        return refuse(call, "ERR producer ID must be non-empty")
    if iid.size == 0:
        return refuse(call, "ERR idempotent ID must be non-empty")

    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        return refuse_missing_key(call)
    RS_TRY(rs_log_find(&stream.log, id, &place, call.err))
    if place.node == NULL:
        return refuse(call, "ERR No such message in stream")

    cdef const rs_receipt *receipt = rs_idmp_find(&stream.idmp, producer, iid)
    if receipt == NULL:
        RS_TRY(rs_effect_idmp_remember(call.txn, stream, producer, iid, id))
    elif not rs_id_equal(receipt.id, id):
        return refuse(call, "ERR IID already exists for this producer with a different stream ID")
    return answer_ok(call)
