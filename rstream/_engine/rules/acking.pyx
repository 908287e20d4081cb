"""XACK and XNACK: a consumer is done with an entry, or gives it back."""

from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, RS_TRY, rs_delivery, rs_effect_ack, rs_id, rs_log_find, rs_parse_i64, rs_pending_find,
    rs_place, rs_slice, rs_status,
)
from rstream._engine.rules.answers cimport answer_integer
from rstream._engine.rules.arguments cimport is_option, is_word, parse_ids, parse_integer
from rstream._engine.rules.batches cimport Batch, add_to_batch, deliver_batch, empty_batch, may_hold
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport Member, find_group, require_group
from rstream._engine.rules.refusals cimport refuse, refuse_word


cdef enum:
    NOT_GIVEN = -1


ctypedef enum Mode:
    SILENT  # the delivery does not count
    FAIL
    FATAL  # marked by the highest delivery count


ctypedef struct Release:
    Mode mode
    bint force
    int64_t retry_count  # or NOT_GIVEN
    size_t first_id, id_count


cdef rs_status xack(Call *call) noexcept nogil:
    """XACK key group id..."""
    cdef size_t count = call.argc - 3
    cdef Member member
    cdef rs_id *ids
    if not find_group(call, call.argv[1], call.argv[2], &member):
        return answer_integer(call, 0)
    RS_TRY(parse_ids(call, 3, count, &ids))
    return acknowledge(call, &member, ids, count)


cdef rs_status xack_array(Call *call) noexcept nogil:
    """XACK key group ids, where the last is an aligned array of rs_id. Only a method can ask it."""
    cdef size_t count = call.argv[3].size // sizeof(rs_id)
    cdef Member member
    if count == 0 or not find_group(call, call.argv[1], call.argv[2], &member):
        return answer_integer(call, 0)
    return acknowledge(call, &member, <const rs_id *>call.argv[3].data, count)


cdef inline rs_status acknowledge(Call *call, const Member *member, const rs_id *ids,
                                  size_t count) noexcept nogil:
    cdef uint64_t pending = member.group.pending.count
    if pending:
        RS_TRY(rs_effect_ack(call.txn, member.stream, member.group, ids, count))
    return answer_integer(call, pending - member.group.pending.count)


cdef rs_status xnack(Call *call) noexcept nogil:
    """XNACK key group SILENT | FAIL | FATAL IDS count id... [RETRYCOUNT count] [FORCE]"""
    cdef Batch batch = empty_batch()
    cdef size_t i, released = 0
    cdef Member nobody
    cdef Release release
    cdef rs_id *ids
    cdef rs_delivery delivery
    cdef rs_place place
    RS_TRY(require_group(call, &nobody))
    RS_TRY(parse_release(call, &release))
    RS_TRY(parse_ids(call, release.first_id, release.id_count, &ids))

    for i in range(release.id_count):
        if may_hold(&batch, ids[i]):
            RS_TRY(deliver_batch(call, &nobody, &batch, 0))
        if not rs_pending_find(&nobody.group.pending, ids[i], &delivery):
            if not release.force:
                continue
            RS_TRY(rs_log_find(&nobody.stream.log, ids[i], &place, call.err))
            if place.node == NULL:
                continue
            delivery.count = 0
        RS_TRY(add_to_batch(call, &batch, ids[i], count_after(&release, delivery.count)))
        released += 1
    RS_TRY(deliver_batch(call, &nobody, &batch, 0))
    return answer_integer(call, released)


cdef inline int64_t count_after(const Release *release, int64_t count) noexcept nogil:
    if release.retry_count != NOT_GIVEN:
        return release.retry_count
    if release.mode == SILENT:
        return max(count - 1, 0)
    return INT64_MAX if release.mode == FATAL else count


cdef rs_status parse_release(Call *call, Release *release) noexcept nogil:
    cdef size_t at = 4
    release[0] = Release(FAIL, False, NOT_GIVEN, 0, 0)
    RS_TRY(parse_mode(call, call.argv[3], &release.mode))
    while at < call.argc:
        if is_option(call, at, "ids", 1):
            RS_TRY(parse_id_count(call, at + 1, release))
            at = release.first_id + release.id_count
        elif is_option(call, at, "retrycount", 1):
            RS_TRY(parse_integer(call, call.argv[at + 1], &release.retry_count))
            if release.retry_count < 0:
                return refuse(call, "ERR Invalid RETRYCOUNT value, must be >= 0")
            at += 2
        elif is_word(call.argv[at], "force"):
            release.force = True
            at += 1
        else:
            return refuse_word(call, "ERR Unrecognized XNACK option '%.*s'", call.argv[at])
    return RS_OK if release.id_count else refuse(call, "ERR syntax error, expected IDS keyword")


cdef rs_status parse_mode(Call *call, rs_slice word, Mode *mode) noexcept nogil:
    if is_word(word, "silent"):
        mode[0] = SILENT
    elif is_word(word, "fail"):
        mode[0] = FAIL
    elif is_word(word, "fatal"):
        mode[0] = FATAL
    else:
        return refuse(call, "ERR mode must be SILENT, FAIL, or FATAL")
    return RS_OK


cdef rs_status parse_id_count(Call *call, size_t at, Release *release) noexcept nogil:
    cdef int64_t count
    if not rs_parse_i64(call.argv[at], &count) or count < 1:
        return refuse(call, "ERR numids must be a positive integer")
    release.first_id = at + 1
    release.id_count = count
    if release.id_count > call.argc - release.first_id:
        return refuse(call, "ERR number of IDs doesn't match numids")
    return RS_OK
