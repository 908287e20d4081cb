"""XCLAIM and XAUTOCLAIM: a consumer takes over pending entries.

Both also clear the dangling entries that they come across, whose stream entry is gone.
"""

from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_MIN, RS_OK, RS_TRY, rs_arena_alloc, rs_delivery, rs_effect_set_cursor, rs_id, rs_id_less,
    rs_log_find, rs_no_memory, rs_now, rs_parse_i64, rs_pending_find, rs_pending_next,
    rs_pending_walk, rs_pending_walk_ids, rs_place, rs_reply_array, rs_reply_id,
    rs_reply_set_count, rs_reply_size, rs_slice, rs_status,
)
from rstream._engine.rules.answers cimport correct_id, reply_entry
from rstream._engine.rules.arguments cimport (
    is_option, is_word, parse_id, parse_integer_or, parse_start, read_id,
)
from rstream._engine.rules.batches cimport (
    Batch, ack_batch, add_to_batch, deliver_batch, empty_batch, may_hold, one_more,
)
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport (
    Member, find_or_create_consumer, require_group, see_consumer,
)
from rstream._engine.rules.refusals cimport refuse, refuse_syntax, refuse_word


cdef enum:
    DEFAULT_COUNT = 100
    LOOKS_PER_COUNT = 10  # XAUTOCLAIM looks at no more entries than COUNT times this
    COUNT_DIVISOR = 16  # Redis refuses a COUNT above the largest integer divided by this


# What the two commands have in common: their terms, and what they have decided so far.
ctypedef struct Claim:
    Member member
    int64_t min_idle
    int64_t time  # to record as that of the delivery
    int64_t retry_count  # to record; if negative, the delivery is counted as usual
    bint just_id
    Batch taken, dangling
    uint64_t replied
    size_t header


ctypedef struct Selection:
    rs_id *ids
    size_t id_count
    bint force
    rs_id last_id


ctypedef struct Sweep:
    rs_id start
    int64_t count


cdef rs_status xclaim(Call *call) noexcept nogil:
    """XCLAIM key group consumer min-idle id... [IDLE ms] [TIME ms] [RETRYCOUNT count] [FORCE]
    [JUSTID] [LASTID id]"""
    cdef Claim claim
    cdef Member *member = &claim.member
    cdef Selection selection
    cdef size_t i
    clear_claim(call, &claim)
    RS_TRY(require_group(call, member))
    RS_TRY(parse_xclaim(call, &claim, &selection))

    if rs_id_less(member.group.cursor, selection.last_id):
        RS_TRY(rs_effect_set_cursor(call.txn, member.stream, member.group, selection.last_id,
                                    member.group.entries_read))
    RS_TRY(begin_claim(call, &claim))
    for i in range(selection.id_count):
        RS_TRY(claim_id(call, &claim, selection.ids[i], selection.force))
    return finish_claim(call, &claim)


cdef rs_status xautoclaim(Call *call) noexcept nogil:
    """XAUTOCLAIM key group consumer min-idle start [COUNT count] [JUSTID]"""
    cdef Claim claim
    cdef Sweep sweep
    cdef size_t i
    clear_claim(call, &claim)
    RS_TRY(parse_xautoclaim(call, &claim, &sweep))
    RS_TRY(require_group(call, &claim.member))

    rs_reply_array(call.reply, 3)
    cdef size_t cursor_position = rs_reply_size(call.reply)
    rs_reply_id(call.reply, RS_ID_MIN)
    RS_TRY(begin_claim(call, &claim))
    RS_TRY(claim_onwards(call, &claim, &sweep))
    correct_id(call.reply, cursor_position, sweep.start)
    rs_reply_array(call.reply, claim.dangling.size)
    for i in range(claim.dangling.size):
        rs_reply_id(call.reply, claim.dangling.ids[i])
    return finish_claim(call, &claim)


# ---- Claiming ----

cdef void clear_claim(Call *call, Claim *claim) noexcept nogil:
    claim.time = rs_now(call.txn)
    claim.retry_count = -1
    claim.just_id = False
    claim.taken = empty_batch()
    claim.dangling = empty_batch()
    claim.replied = 0


cdef rs_status begin_claim(Call *call, Claim *claim) noexcept nogil:
    claim.header = rs_reply_array(call.reply, 0)
    return find_or_create_consumer(call, call.argv[3], &claim.member)


cdef rs_status finish_claim(Call *call, Claim *claim) noexcept nogil:
    rs_reply_set_count(call.reply, claim.header, claim.replied)
    RS_TRY(ack_batch(call, claim.member.stream, claim.member.group, &claim.dangling))
    RS_TRY(deliver_batch(call, &claim.member, &claim.taken, claim.time))
    return see_consumer(call, &claim.member, claim.replied > 0)


cdef rs_status claim_id(Call *call, Claim *claim, rs_id id, bint force) noexcept nogil:
    cdef rs_delivery delivery
    cdef rs_place place
    if may_hold(&claim.taken, id):
        RS_TRY(deliver_batch(call, &claim.member, &claim.taken, claim.time))
    if rs_pending_find(&claim.member.group.pending, id, &delivery):
        return consider(call, claim, &delivery)
    if not force:
        return RS_OK
    RS_TRY(rs_log_find(&claim.member.stream.log, id, &place, call.err))
    return take(call, claim, &place, 1) if place.node != NULL else RS_OK


cdef rs_status claim_onwards(Call *call, Claim *claim, Sweep *sweep) noexcept nogil:
    """Go through the pending list, and leave in `sweep.start` where to go on: 0-0 at its end."""
    cdef uint64_t count = sweep.count, looks = count * LOOKS_PER_COUNT
    cdef rs_pending_walk walk
    cdef rs_delivery delivery
    rs_pending_walk_ids(&claim.member.group.pending, NULL, sweep.start, &walk)
    while rs_pending_next(&walk, &delivery):
        if looks == 0 or claim.replied + claim.dangling.size == count:
            sweep.start = delivery.id
            return RS_OK
        RS_TRY(consider(call, claim, &delivery))
        looks -= 1
    sweep.start = RS_ID_MIN
    return RS_OK


cdef rs_status consider(Call *call, Claim *claim, const rs_delivery *delivery) noexcept nogil:
    cdef rs_place place
    RS_TRY(rs_log_find(&claim.member.stream.log, delivery.id, &place, call.err))
    if place.node == NULL:
        return add_to_batch(call, &claim.dangling, delivery.id, 0)
    if (delivery.owner != NULL and claim.min_idle > 0 and
            rs_now(call.txn) - delivery.time < claim.min_idle):
        return RS_OK
    return take(call, claim, &place, delivery.count)


cdef rs_status take(Call *call, Claim *claim, const rs_place *place,
                    int64_t deliveries) noexcept nogil:
    if claim.just_id:
        rs_reply_id(call.reply, place.id)
    else:
        reply_entry(call.reply, place)
        deliveries = one_more(deliveries)
    claim.replied += 1
    return add_to_batch(call, &claim.taken, place.id,
                        claim.retry_count if claim.retry_count >= 0 else deliveries)


# ---- Parsing ----

cdef rs_status parse_xclaim(Call *call, Claim *claim, Selection *selection) noexcept nogil:
    cdef size_t at = 5
    RS_TRY(parse_integer_or(call, call.argv[4], &claim.min_idle,
                            "ERR Invalid min-idle-time argument for XCLAIM"))
    cdef rs_id *ids = <rs_id *>rs_arena_alloc(call.arena, (call.argc - at) * sizeof(rs_id))
    if ids == NULL:
        return rs_no_memory(call.err)
    selection.ids = ids
    selection.id_count = 0
    selection.force = False
    selection.last_id = RS_ID_MIN
    while at < call.argc and read_id(call.argv[at], &ids[selection.id_count]):
        selection.id_count += 1
        at += 1

    while at < call.argc:
        if is_word(call.argv[at], "force"):
            selection.force = True
        elif is_word(call.argv[at], "justid"):
            claim.just_id = True
        elif at + 1 < call.argc:
            RS_TRY(parse_xclaim_option(call, call.argv[at], call.argv[at + 1], claim, selection))
            at += 1
        else:
            return refuse_xclaim_option(call, call.argv[at])
        at += 1
    return RS_OK


cdef rs_status parse_xclaim_option(Call *call, rs_slice name, rs_slice value, Claim *claim,
                                   Selection *selection) noexcept nogil:
    # A time before 1970 or in the future is taken as now: the caller's clock may differ from ours.
    cdef int64_t ms, now = rs_now(call.txn)
    if is_word(name, "idle"):
        RS_TRY(parse_integer_or(call, value, &ms, "ERR Invalid IDLE option argument for XCLAIM"))
        claim.time = now - ms if 0 <= ms <= now else now
        return RS_OK
    if is_word(name, "time"):
        RS_TRY(parse_integer_or(call, value, &ms, "ERR Invalid TIME option argument for XCLAIM"))
        claim.time = ms if 0 <= ms <= now else now
        return RS_OK
    if is_word(name, "retrycount"):
        return parse_integer_or(call, value, &claim.retry_count,
                                "ERR Invalid RETRYCOUNT option argument for XCLAIM")
    if is_word(name, "lastid"):
        return parse_id(call, value, &selection.last_id)
    return refuse_xclaim_option(call, name)


cdef rs_status refuse_xclaim_option(Call *call, rs_slice name) noexcept nogil:
    return refuse_word(call, "ERR Unrecognized XCLAIM option '%.*s'", name)


cdef rs_status parse_xautoclaim(Call *call, Claim *claim, Sweep *sweep) noexcept nogil:
    cdef size_t at = 6
    RS_TRY(parse_integer_or(call, call.argv[4], &claim.min_idle,
                            "ERR Invalid min-idle-time argument for XAUTOCLAIM"))
    RS_TRY(parse_start(call, call.argv[5], &sweep.start))
    sweep.count = DEFAULT_COUNT
    while at < call.argc:
        if is_option(call, at, "count", 1):
            if (not rs_parse_i64(call.argv[at + 1], &sweep.count) or
                    not 1 <= sweep.count <= INT64_MAX // COUNT_DIVISOR):
                return refuse(call, "ERR COUNT must be > 0")
            at += 2
        elif is_word(call.argv[at], "justid"):
            claim.just_id = True
            at += 1
        else:
            return refuse_syntax(call)
    return RS_OK
