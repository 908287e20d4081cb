"""XLEN, XRANGE and XREVRANGE."""

from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, RS_TRY, rs_log, rs_log_ceiling, rs_log_floor, rs_place, rs_reply_array,
    rs_reply_nil_array, rs_reply_set_count, rs_status, rs_stream,
)
from rstream._engine.rules.answers cimport answer_integer, reply_entries
from rstream._engine.rules.arguments cimport is_option, parse_end, parse_integer, parse_start
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport stream_at
from rstream._engine.rules.refusals cimport refuse_syntax


cdef rs_status xlen(Call *call) noexcept nogil:
    """XLEN key"""
    cdef rs_stream *stream = stream_at(call, 1)
    return answer_integer(call, stream.log.length if stream != NULL else 0)


cdef rs_status xrange_(Call *call) noexcept nogil:
    """XRANGE key start end [COUNT count]"""
    return answer_range(call, False)


cdef rs_status xrevrange(Call *call) noexcept nogil:
    """XREVRANGE key end start [COUNT count]"""
    return answer_range(call, True)


cdef rs_status answer_range(Call *call, bint reverse) noexcept nogil:
    cdef Range wanted
    RS_TRY(parse_range(call, reverse, &wanted))
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        rs_reply_array(call.reply, 0)
    elif wanted.count == 0:
        rs_reply_nil_array(call.reply)
    else:
        return reply_range(call, &stream.log, &wanted)
    return RS_OK


cdef rs_status parse_range(Call *call, bint reverse, Range *wanted) noexcept nogil:
    cdef int64_t count = INT64_MAX
    cdef size_t at
    RS_TRY(parse_start(call, call.argv[3 if reverse else 2], &wanted.start))
    RS_TRY(parse_end(call, call.argv[2 if reverse else 3], &wanted.end))
    for at in range(4, call.argc, 2):
        if not is_option(call, at, "count", 1):
            return refuse_syntax(call)
        RS_TRY(parse_integer(call, call.argv[at + 1], &count))
    wanted.count = max(count, 0)
    wanted.reverse = reverse
    return RS_OK


cdef rs_status reply_range(Call *call, rs_log *log, const Range *wanted) noexcept nogil:
    cdef size_t header = rs_reply_array(call.reply, 0)
    cdef uint64_t count
    cdef rs_place place
    if wanted.reverse:
        RS_TRY(rs_log_floor(log, wanted.end, &place, call.err))
        RS_TRY(reply_entries(call, log, &place, wanted.start, True, wanted.count, &count))
    else:
        RS_TRY(rs_log_ceiling(log, wanted.start, &place, call.err))
        RS_TRY(reply_entries(call, log, &place, wanted.end, False, wanted.count, &count))
    rs_reply_set_count(call.reply, header, count)
    return RS_OK
