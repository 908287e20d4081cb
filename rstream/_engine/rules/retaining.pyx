"""rstream's own commands for retention and delay. The core's timers carry both out."""

from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t

from rstream._engine.core cimport (
    RS_NO_LIMIT, RS_OK, RS_TRY, RS_UNACKED_DROP, RS_UNACKED_KEEP, RS_UNACKED_REJECT,
    rs_check_entry, rs_delayed, rs_delays_next, rs_effect_create, rs_effect_delay,
    rs_effect_set_retention, rs_limits, rs_now, rs_pairs_size, rs_read_string, rs_read_varint,
    rs_reply_array, rs_reply_integer, rs_reply_map, rs_reply_nil, rs_reply_text, rs_reply_word,
    rs_retention_admit, rs_status, rs_stream,
)
from rstream._engine.rules.answers cimport answer_integer, answer_ok
from rstream._engine.rules.arguments cimport is_option, is_word, parse_integer
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport stream_at
from rstream._engine.rules.refusals cimport refuse, refuse_arity, refuse_syntax


cdef enum:
    FIRST_PAIR = 4  # of RS.ADDDELAYED's arguments


cdef rs_status set_retention(Call *call) noexcept nogil:
    """RS.SETRETENTION key [MAXLEN n] [MAXAGE ms] [MAXBYTES n] [UNACKED KEEP | DROP | REJECT]"""
    cdef rs_limits limits
    RS_TRY(parse_limits(call, &limits))
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        RS_TRY(rs_effect_create(call.txn, call.argv[1], &stream))
    RS_TRY(rs_effect_set_retention(call.txn, stream, &limits))
    return answer_ok(call)


cdef rs_status parse_limits(Call *call, rs_limits *limits) noexcept nogil:
    cdef size_t at
    limits[0] = rs_limits(RS_NO_LIMIT, RS_NO_LIMIT, RS_NO_LIMIT, RS_UNACKED_KEEP)
    for at in range(2, call.argc, 2):
        if is_option(call, at, "maxlen", 1):
            RS_TRY(parse_amount(call, at + 1, &limits.max_length))
        elif is_option(call, at, "maxage", 1):
            RS_TRY(parse_amount(call, at + 1, &limits.max_age))
        elif is_option(call, at, "maxbytes", 1):
            RS_TRY(parse_amount(call, at + 1, &limits.max_bytes))
        elif not is_option(call, at, "unacked", 1):
            return refuse_syntax(call)
        elif is_word(call.argv[at + 1], "keep"):
            limits.unacked = RS_UNACKED_KEEP
        elif is_word(call.argv[at + 1], "drop"):
            limits.unacked = RS_UNACKED_DROP
        elif is_word(call.argv[at + 1], "reject"):
            limits.unacked = RS_UNACKED_REJECT
        else:
            return refuse(call, "ERR UNACKED must be KEEP, DROP or REJECT")
    return RS_OK


cdef rs_status parse_amount(Call *call, size_t at, int64_t *amount) noexcept nogil:
    RS_TRY(parse_integer(call, call.argv[at], amount))
    return RS_OK if amount[0] >= 0 else refuse(call, "ERR a limit or a time must be >= 0")


cdef rs_status get_retention(Call *call) noexcept nogil:
    """RS.GETRETENTION key: the options of RS.SETRETENTION as a map, or nil."""
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL or stream.retention == NULL:
        rs_reply_nil(call.reply)
        return RS_OK
    cdef const rs_limits *limits = &stream.retention.limits
    rs_reply_map(call.reply, 4)
    reply_limit(call, "maxlen", limits.max_length)
    reply_limit(call, "maxage", limits.max_age)
    reply_limit(call, "maxbytes", limits.max_bytes)
    rs_reply_word(call.reply, "unacked")
    if limits.unacked == RS_UNACKED_KEEP:
        rs_reply_word(call.reply, "keep")
    elif limits.unacked == RS_UNACKED_DROP:
        rs_reply_word(call.reply, "drop")
    else:
        rs_reply_word(call.reply, "reject")
    return RS_OK


cdef void reply_limit(Call *call, const char *name, int64_t limit) noexcept nogil:
    rs_reply_word(call.reply, name)
    if limit == RS_NO_LIMIT:
        rs_reply_nil(call.reply)
    else:
        rs_reply_integer(call.reply, limit)


cdef rs_status add_delayed(Call *call) noexcept nogil:
    """RS.ADDDELAYED key DELAY ms | AT unix-ms field value..."""
    cdef size_t fields = (call.argc - FIRST_PAIR) // 2
    cdef int64_t due
    if call.argc % 2:
        return refuse_arity(call.err, "rs.adddelayed")
    RS_TRY(parse_due(call, &due))
    RS_TRY(check_delayed_size(call))
    cdef rs_stream *stream = stream_at(call, 1)
    RS_TRY(rs_retention_admit(call.txn, stream, 1, rs_pairs_size(call.argv + FIRST_PAIR, fields)))
    if stream == NULL:
        RS_TRY(rs_effect_create(call.txn, call.argv[1], &stream))
    RS_TRY(rs_effect_delay(call.txn, stream, due, call.argv + FIRST_PAIR, fields))
    return answer_ok(call)


cdef rs_status parse_due(Call *call, int64_t *due) noexcept nogil:
    cdef bint relative = is_word(call.argv[2], "delay")
    if not relative and not is_word(call.argv[2], "at"):
        return refuse_syntax(call)
    RS_TRY(parse_amount(call, 3, due))
    # The present millisecond is partly over, and an entry must not come early.
    cdef int64_t start = rs_now(call.txn) + (due[0] > 0) if relative else 0
    if due[0] > INT64_MAX - start:
        return refuse(call, "ERR the delay is out of range")
    due[0] = max(due[0] + start, 1)
    return RS_OK


cdef rs_status check_delayed_size(Call *call) noexcept nogil:
    cdef size_t fields = (call.argc - FIRST_PAIR) // 2
    return rs_check_entry(fields, rs_pairs_size(call.argv + FIRST_PAIR, fields), call.err)


cdef rs_status count_delayed(Call *call) noexcept nogil:
    """RS.DELAYED key: how many entries are waiting."""
    cdef rs_stream *stream = stream_at(call, 1)
    return answer_integer(call, stream.delays.waiting.count if stream != NULL else 0)


cdef rs_status list_delayed(Call *call) noexcept nogil:
    """RS.LISTDELAYED key: [unix-ms, [field, value...]] for each waiting entry, soonest first."""
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        rs_reply_array(call.reply, 0)
        return RS_OK
    rs_reply_array(call.reply, stream.delays.waiting.count)
    cdef const rs_delayed *entry = rs_delays_next(&stream.delays, NULL)
    while entry != NULL:
        reply_delayed(call, entry)
        entry = rs_delays_next(&stream.delays, entry)
    return RS_OK


cdef void reply_delayed(Call *call, const rs_delayed *entry) noexcept nogil:
    cdef const uint8_t *name = entry.packed
    cdef const uint8_t *value = entry.packed + entry.names_size
    cdef uint64_t fields = rs_read_varint(&name)
    rs_reply_array(call.reply, 2)
    rs_reply_integer(call.reply, entry.key.ms)
    rs_reply_array(call.reply, 2 * fields)
    for _ in range(fields):
        rs_reply_text(call.reply, rs_read_string(&name))
        rs_reply_text(call.reply, rs_read_string(&value))
