"""XREAD and XREADGROUP: their options, the streams that they name, and waiting.

Every key, group and ID is checked before anything is served. A read that waits is simply run again
from the top, so all that it remembers is in its arguments.
"""

from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t

from rstream._engine.core cimport (
    RS_BLOCKED, RS_ID_MAX, RS_ID_MIN, RS_ID_ROOM, RS_OK, RS_REFUSED, RS_TRY, RS_WAKE_ANY,
    rs_arena_alloc, rs_fail, rs_format_id, rs_free, rs_id, rs_id_equal, rs_log_floor, rs_malloc,
    rs_name_hash, rs_no_memory, rs_now, rs_place, rs_reply_nil_array, rs_slice, rs_status,
    rs_stream, rs_wake_slot,
)
from rstream._engine.rules.answers cimport reply_entries
from rstream._engine.rules.arguments cimport (
    is_option, is_symbol, is_word, parse_id, parse_integer, parse_integer_or,
)
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.delivering cimport (
    NO_CLAIM, NO_DELIVERY, Terms, deliver_history, deliver_unread, find_oldest_delivery,
)
from rstream._engine.rules.members cimport (
    Member, find_group, find_or_create_consumer, see_consumer, stream_at,
)
from rstream._engine.rules.paging cimport (
    Page, clear_page, close_stream, is_full, is_measured, measure_entries, open_stream,
    room_in_stream, seek_after,
)
from rstream._engine.rules.refusals cimport refuse, refuse_syntax, refuse_words


cdef enum:
    NO_BLOCK = -1
    FEW_STREAMS = 16
    SHORTEST_POLL = 100  # ms


ctypedef struct Read:
    bint by_group
    size_t group_at  # where the names of the group and the consumer are; 0 if not given
    size_t keys_at, stream_count  # the IDs follow the keys
    int64_t timeout  # or NO_BLOCK
    Terms terms
    Page page


ctypedef enum Start:
    AFTER_ID
    AFTER_LAST  # $
    AT_NEWEST  # +
    AT_CURSOR  # >


ctypedef struct Source:
    Member member  # for XREAD only the stream, which may be NULL
    Start start
    rs_id id  # after which it starts


cdef rs_status xread(Call *call) noexcept nogil:
    """XREAD [COUNT n] [MAXCOUNT n] [MAXSIZE bytes] [BLOCK ms] STREAMS key... id..."""
    return run_read(call, False)


cdef rs_status xreadgroup(Call *call) noexcept nogil:
    """XREADGROUP GROUP group consumer [NOACK] [CLAIM min-idle], and the rest as in XREAD"""
    return run_read(call, True)


cdef rs_status run_read(Call *call, bint by_group) noexcept nogil:
    cdef Source[FEW_STREAMS] few
    cdef Read read
    RS_TRY(parse_read(call, by_group, &read))
    if read.stream_count <= FEW_STREAMS:
        return read_sources(call, &read, few)

    # Not from the arena, which would grow with every attempt of a long wait.
    cdef Source *many = <Source *>rs_malloc(read.stream_count * sizeof(Source))
    if many == NULL:
        return rs_no_memory(call.err)
    cdef rs_status status = read_sources(call, &read, many)
    rs_free(many)
    return status


cdef rs_status read_sources(Call *call, Read *read, Source *sources) noexcept nogil:
    cdef size_t i, visited = 0
    for i in range(read.stream_count):
        if read.by_group:
            RS_TRY(find_group_source(call, read, read.keys_at + i, &sources[i]))
        else:
            RS_TRY(find_plain_source(call, read, read.keys_at + i, &sources[i]))

    while visited < read.stream_count and not is_full(&read.page):
        if read.by_group:
            RS_TRY(serve_group(call, read, &sources[visited]))
        else:
            RS_TRY(serve_plain(call, &read.page, &sources[visited]))
        visited += 1

    if read.page.streams == 0:
        if read.timeout != NO_BLOCK and call.may_block:
            return wait(call, read, sources)
        rs_reply_nil_array(call.reply)
    elif read.by_group and call.resumed:
        for i in range(visited):  # what serve_group() put off
            RS_TRY(see_consumer(call, &sources[i].member, False))
    return RS_OK


# ---- Options ----

cdef inline rs_status parse_read(Call *call, bint by_group, Read *read) noexcept nogil:
    cdef size_t at = 1
    read.by_group = by_group
    read.group_at = 0
    read.timeout = NO_BLOCK
    read.terms = Terms(False, NO_CLAIM)
    clear_page(&read.page)
    while not is_option(call, at, "streams", 1):
        RS_TRY(parse_option(call, &at, read))
        if at == call.argc:
            return refuse_syntax(call)

    read.keys_at = at + 1
    read.stream_count = (call.argc - read.keys_at) // 2
    if (call.argc - read.keys_at) % 2:
        return refuse_unbalanced(call, by_group)
    if by_group and not read.group_at:
        return refuse(call, "ERR Missing GROUP option for XREADGROUP")
    if read.page.count > read.page.max_count:
        return refuse(call, "ERR MAXCOUNT must be greater than or equal to COUNT")
    return RS_OK


cdef inline rs_status parse_option(Call *call, size_t *next, Read *read) noexcept nogil:
    cdef size_t at = next[0]
    if is_option(call, at, "group", 2):
        next[0] += 3
        read.group_at = at + 1
        return require_xreadgroup(call, read, "GROUP")
    if is_word(call.argv[at], "noack"):
        next[0] += 1
        read.terms.no_ack = True
        return require_xreadgroup(call, read, "NOACK")
    if at + 1 == call.argc:
        return refuse_syntax(call)
    next[0] += 2
    return parse_numeric_option(call, call.argv[at], call.argv[at + 1], read)


cdef inline rs_status parse_numeric_option(Call *call, rs_slice name, rs_slice value,
                                           Read *read) noexcept nogil:
    cdef int64_t count
    if is_word(name, "count"):
        RS_TRY(parse_integer(call, value, &count))
        read.page.count = max(count, 0)
        return RS_OK
    if is_word(name, "block"):
        return parse_timeout(call, value, &read.timeout)
    if is_word(name, "claim"):
        RS_TRY(require_xreadgroup(call, read, "CLAIM"))
        return parse_min_idle(call, value, &read.terms.min_idle)
    if is_word(name, "maxcount"):
        return parse_limit(call, value, "MAXCOUNT", &read.page.max_count)
    if is_word(name, "maxsize"):
        return parse_limit(call, value, "MAXSIZE", &read.page.max_size)
    return refuse_syntax(call)


cdef rs_status parse_timeout(Call *call, rs_slice text, int64_t *timeout) noexcept nogil:
    RS_TRY(parse_integer_or(call, text, timeout, "ERR timeout is not an integer or out of range"))
    if timeout[0] < 0:
        return refuse(call, "ERR timeout is negative")
    # No clock has reached half of the range, so only a timeout beyond that needs a reading.
    if timeout[0] > INT64_MAX // 2 and not call.resumed:
        if timeout[0] > INT64_MAX - rs_now(call.txn):
            return refuse(call, "ERR timeout is out of range")
    return RS_OK


cdef rs_status parse_min_idle(Call *call, rs_slice text, int64_t *min_idle) noexcept nogil:
    RS_TRY(parse_integer_or(call, text, min_idle,
                            "ERR min-idle-time is not an integer or out of range"))
    if min_idle[0] < 0:
        return refuse(call, "ERR min-idle-time must be a positive integer")
    return RS_OK


cdef rs_status parse_limit(Call *call, rs_slice text, const char *name,
                           uint64_t *limit) noexcept nogil:
    cdef int64_t number
    RS_TRY(parse_integer(call, text, &number))
    if number < 1:
        return rs_fail(call.err, RS_REFUSED, "ERR %s must be a positive integer", name)
    limit[0] = number
    return RS_OK


cdef inline rs_status require_xreadgroup(Call *call, const Read *read,
                                         const char *option) noexcept nogil:
    if read.by_group:
        return RS_OK
    return rs_fail(call.err, RS_REFUSED, "ERR The %s option is only supported by XREADGROUP. You "
                                         "called XREAD instead.", option)


cdef rs_status refuse_unbalanced(Call *call, bint by_group) noexcept nogil:
    if by_group:
        return refuse(call, "ERR Unbalanced 'xreadgroup' list of streams: for each stream key an "
                            "ID or '>' must be specified.")
    return refuse(call, "ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', "
                        "or '$' must be specified.")


# ---- XREAD ----

cdef inline rs_status find_plain_source(Call *call, const Read *read, size_t key_at,
                                        Source *source) noexcept nogil:
    cdef rs_slice start = call.argv[key_at + read.stream_count]
    cdef rs_stream *stream = stream_at(call, key_at)
    source.member.stream = stream
    if is_symbol(start, c'$'):
        source.start = AFTER_LAST
        source.id = stream.last_id if stream != NULL else RS_ID_MIN
    elif is_symbol(start, c'+'):
        source.start = AT_NEWEST
    elif is_symbol(start, c'>'):
        return refuse(call, "ERR The > ID can be specified only when calling XREADGROUP using the "
                            "GROUP <group> <consumer> option.")
    else:
        source.start = AFTER_ID
        return parse_id(call, start, &source.id)
    return RS_OK


cdef inline rs_status serve_plain(Call *call, Page *page, const Source *source) noexcept nogil:
    cdef rs_stream *stream = source.member.stream
    cdef rs_place place
    if stream == NULL:
        return RS_OK
    if source.start == AT_NEWEST:
        RS_TRY(rs_log_floor(&stream.log, RS_ID_MAX, &place, call.err))
    else:
        RS_TRY(seek_after(call, stream, source.id, &place))
    if place.node == NULL:
        return RS_OK

    open_stream(call, page, stream.name.text)
    cdef uint64_t count = room_in_stream(page)
    if is_measured(page):
        RS_TRY(measure_entries(call, page, &stream.log, place, False, &count))
    RS_TRY(reply_entries(call, &stream.log, &place, RS_ID_MAX, False, count, &count))
    page.entries += count
    close_stream(call, page)
    return RS_OK


# ---- XREADGROUP ----

cdef inline rs_status find_group_source(Call *call, const Read *read, size_t key_at,
                                        Source *source) noexcept nogil:
    cdef rs_slice key = call.argv[key_at], group = call.argv[read.group_at]
    cdef rs_slice start = call.argv[key_at + read.stream_count]
    if not find_group(call, key, group, &source.member):
        return refuse_words(call, "NOGROUP No such key '%.*s' or consumer group '%.*s' in "
                                  "XREADGROUP with GROUP option", key, group)
    source.start = AT_CURSOR
    if is_symbol(start, c'>'):
        return RS_OK
    if is_symbol(start, c'$') or is_symbol(start, c'+'):
        return refuse_words(call, "ERR The %.*s ID is meaningless in the context of XREADGROUP: "
                                  "you want to read the history of this consumer by specifying a "
                                  "proper ID, or use the > ID to get new messages. The %.*s ID "
                                  "would just return an empty result set.", start, start)
    RS_TRY(parse_id(call, start, &source.id))
    if not rs_id_equal(source.id, RS_ID_MAX):
        source.start = AFTER_ID
    return RS_OK


cdef inline rs_status serve_group(Call *call, Read *read, Source *source) noexcept nogil:
    cdef Member *member = &source.member
    cdef bint active = False
    RS_TRY(find_or_create_consumer(call, call.argv[read.group_at + 1], member))
    if source.start == AT_CURSOR:
        RS_TRY(deliver_unread(call, member, &read.terms, &read.page, &active))
    else:
        read.terms.min_idle = NO_CLAIM  # as in Redis, for the streams that follow too
        RS_TRY(deliver_history(call, member, source.id, &read.page))
    if call.resumed and not active:
        return RS_OK  # a waiter that wakes for nothing must not write to the journal
    return see_consumer(call, member, active)


# ---- Waiting ----

cdef rs_status wait(Call *call, const Read *read, const Source *sources) noexcept nogil:
    cdef size_t i
    call.timeout = read.timeout
    call.alarm = 0
    call.wake_slot = RS_WAKE_ANY
    if read.stream_count == 1:
        call.wake_slot = rs_wake_slot(rs_name_hash(call.argv[read.keys_at]))
    for i in range(read.stream_count):
        if sources[i].start == AFTER_LAST:
            RS_TRY(rewrite_as_id(call, read.keys_at + read.stream_count + i, sources[i].id))
        elif read.terms.min_idle != NO_CLAIM:
            RS_TRY(advance_alarm(call, &sources[i].member, read.terms.min_idle))
    return RS_BLOCKED


cdef rs_status rewrite_as_id(Call *call, size_t at, rs_id id) noexcept nogil:
    cdef uint8_t *text = <uint8_t *>rs_arena_alloc(call.arena, RS_ID_ROOM)
    if text == NULL:
        return rs_no_memory(call.err)
    call.argv[at] = rs_slice(text, rs_format_id(text, id) - text)
    return RS_OK


cdef rs_status advance_alarm(Call *call, const Member *member, int64_t min_idle) noexcept nogil:
    """Have the alarm go off no later than when CLAIM could find something in this group."""
    cdef int64_t since
    RS_TRY(find_oldest_delivery(call, member, &since))
    if since == NO_DELIVERY:
        # A delivery to someone else wakes nobody, so look again; but never in a tight loop.
        since = rs_now(call.txn)
        min_idle = max(min_idle, <int64_t>SHORTEST_POLL)
    if min_idle <= INT64_MAX - since and (call.alarm == 0 or since + min_idle < call.alarm):
        call.alarm = since + min_idle
    return RS_OK
