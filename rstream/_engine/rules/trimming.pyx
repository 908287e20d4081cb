"""XTRIM, and the trimming that XADD shares with it.

Redis's `~` removes whole nodes only. Here a trim inside a node costs no more than one between
nodes, so `~` is exact, and differs from `=` only in having a LIMIT.
"""

from libc.stdint cimport UINT64_MAX, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_MAX, RS_OK, RS_TRY, rs_delivery, rs_effect_trim, rs_group, rs_id, rs_id_decrement,
    rs_id_less, rs_log_count_below, rs_log_find, rs_log_nth, rs_pending_next, rs_pending_walk,
    rs_pending_walk_ids, rs_place, rs_remove_unheld, rs_status, rs_stream,
)
from rstream._engine.rules.answers cimport answer_integer
from rstream._engine.rules.arguments cimport is_option, is_symbol, parse_id, parse_integer
from rstream._engine.rules.batches cimport Batch, ack_batch, add_to_batch, empty_batch
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.deleting cimport ACKED, DELREF, read_policy
from rstream._engine.rules.members cimport first_group, next_group, stream_at
from rstream._engine.rules.refusals cimport refuse, refuse_syntax


cdef rs_status xtrim(Call *call) noexcept nogil:
    """XTRIM key MAXLEN | MINID [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]"""
    cdef Trim trim
    RS_TRY(parse_xtrim(call, &trim))
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        return answer_integer(call, 0)
    cdef uint64_t length = stream.log.length
    RS_TRY(trim_stream(call, stream, &trim))
    return answer_integer(call, length - stream.log.length)


# ---- Parsing ----

cdef rs_status parse_xtrim(Call *call, Trim *trim) noexcept nogil:
    cdef size_t start, at = 2
    clear_trim(trim)
    while at < call.argc:
        start = at
        RS_TRY(parse_trim_option(call, &at, trim))
        if at == start:
            return refuse_syntax(call)
    if trim.strategy == NO_STRATEGY and trim.limit <= 0:
        return refuse(call, "ERR syntax error, XTRIM must be called with a trimming strategy")
    return check_trim(call, trim)


cdef rs_status parse_trim_option(Call *call, size_t *at, Trim *trim) noexcept nogil:
    if is_option(call, at[0], "maxlen", 1):
        return parse_threshold(call, at, MAXLEN, trim)
    if is_option(call, at[0], "minid", 1):
        return parse_threshold(call, at, MINID, trim)
    if is_option(call, at[0], "limit", 1):
        RS_TRY(parse_integer(call, call.argv[at[0] + 1], &trim.limit))
        if trim.limit < 0:
            return refuse(call, "ERR The LIMIT argument must be >= 0.")
        at[0] += 2
    elif read_policy(call.argv[at[0]], &trim.policy):
        at[0] += 1
    return RS_OK


cdef rs_status parse_threshold(Call *call, size_t *at, Strategy strategy,
                               Trim *trim) noexcept nogil:
    cdef size_t value = at[0] + 1
    cdef int64_t length
    if trim.strategy != NO_STRATEGY:
        return refuse(call, "ERR syntax error, MAXLEN and MINID options at the same time are not "
                            "compatible")
    trim.strategy = strategy
    if value + 1 < call.argc:
        trim.approximate = is_symbol(call.argv[value], c'~')
        if trim.approximate or is_symbol(call.argv[value], c'='):
            value += 1
    at[0] = value + 1

    if strategy == MINID:
        return parse_id(call, call.argv[value], &trim.min_id)
    RS_TRY(parse_integer(call, call.argv[value], &length))
    if length < 0:
        return refuse(call, "ERR The MAXLEN argument must be >= 0.")
    trim.max_length = length
    return RS_OK


cdef rs_status check_trim(Call *call, const Trim *trim) noexcept nogil:
    if trim.limit > 0 and trim.strategy == NO_STRATEGY:
        return refuse(call, "ERR syntax error, LIMIT cannot be used without specifying a trimming "
                            "strategy")
    if trim.limit != LIMIT_NOT_GIVEN and not trim.approximate:
        return refuse(call, "ERR syntax error, LIMIT cannot be used without the special ~ option")
    return RS_OK


# ---- Trimming ----

cdef rs_status trim_stream(Call *call, rs_stream *stream, const Trim *trim) noexcept nogil:
    cdef uint64_t count = most_removals(stream, trim)
    cdef rs_place last
    if count == 0:
        return RS_OK
    if trim.policy == ACKED and stream.groups.count:
        return rs_remove_unheld(call.txn, stream, highest_past_threshold(trim), count)

    if trim.strategy == MINID:
        RS_TRY(rs_log_count_below(&stream.log, trim.min_id, count, &count, call.err))
    last.id = stream.log.first  # one for one, as on each XADD to a full stream, needs no search
    if count > 1:
        RS_TRY(rs_log_nth(&stream.log, count - 1, &last, call.err))
    if trim.policy == DELREF:
        RS_TRY(drop_references(call, stream, last.id))
    return rs_effect_trim(call.txn, stream, last.id)


cdef inline uint64_t most_removals(const rs_stream *stream, const Trim *trim) noexcept nogil:
    """A bound on how many entries go, which is 0 only if none is past the threshold."""
    cdef uint64_t limit = UINT64_MAX, length = stream.log.length
    if trim.limit > 0:
        limit = trim.limit
    elif trim.limit == LIMIT_NOT_GIVEN and trim.approximate:
        limit = APPROXIMATE_LIMIT

    if trim.strategy == MAXLEN and length > trim.max_length:
        return min(limit, length - trim.max_length)
    if trim.strategy == MINID and rs_id_less(stream.log.first, trim.min_id):
        return min(limit, length)
    return 0


cdef rs_status drop_references(Call *call, rs_stream *stream, rs_id last) noexcept nogil:
    """End all deliveries of the entries up to `last`. Those that already dangle stay."""
    cdef rs_group *group = first_group(stream)
    cdef Batch batch = empty_batch()
    cdef rs_pending_walk walk
    cdef rs_delivery delivery
    cdef rs_place place
    while group != NULL:
        rs_pending_walk_ids(&group.pending, NULL, stream.log.first, &walk)
        while rs_pending_next(&walk, &delivery) and not rs_id_less(last, delivery.id):
            RS_TRY(rs_log_find(&stream.log, delivery.id, &place, call.err))
            if place.node != NULL:
                RS_TRY(add_to_batch(call, &batch, delivery.id, 0))
        RS_TRY(ack_batch(call, stream, group, &batch))
        group = next_group(stream, group)
    return RS_OK


cdef rs_id highest_past_threshold(const Trim *trim) noexcept nogil:
    cdef rs_id bound = RS_ID_MAX
    if trim.strategy == MINID:
        bound = trim.min_id
        rs_id_decrement(&bound)
    return bound
