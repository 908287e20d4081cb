"""Commands on keys as such. A store is one database, number 0, and every key holds a stream."""

from libc.stdint cimport INT32_MAX, INT32_MIN, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, RS_TRY, rs_effect_copy, rs_effect_drop, rs_effect_flush, rs_effect_rename, rs_name,
    rs_names_from, rs_names_list, rs_names_next, rs_radix, rs_reply, rs_reply_array,
    rs_reply_set_count, rs_reply_status, rs_reply_texts, rs_roster_key, rs_slice, rs_slice_equal,
    rs_state, rs_status, rs_stream,
)
from rstream._engine.rules.answers cimport answer_integer, answer_ok, reply_decimal
from rstream._engine.rules.arguments cimport is_option, is_word, parse_cursor, parse_integer
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport stream_at
from rstream._engine.rules.patterns cimport Pattern, make_pattern, match_all, matches
from rstream._engine.rules.refusals cimport refuse, refuse_missing_key, refuse_syntax


cdef enum:
    DEFAULT_SCAN_COUNT = 10
    KEY_BATCH = 256


ctypedef struct Scan:
    uint64_t cursor
    int64_t count
    Pattern pattern
    bint wants_streams


# An array of the keys that match, which go into the reply a batch at a time.
ctypedef struct Listing:
    rs_reply *reply
    const Pattern *pattern
    size_t header, found
    rs_slice batch[KEY_BATCH]


cdef rs_status del_(Call *call) noexcept nogil:
    """DEL key..., and UNLINK"""
    cdef size_t at, deleted = 0
    cdef rs_stream *stream
    for at in range(1, call.argc):
        stream = stream_at(call, at)
        if stream != NULL:
            RS_TRY(rs_effect_drop(call.txn, stream))
            deleted += 1
    return answer_integer(call, deleted)


cdef rs_status exists(Call *call) noexcept nogil:
    """EXISTS key..."""
    cdef size_t at, found = 0
    for at in range(1, call.argc):
        found += stream_at(call, at) != NULL
    return answer_integer(call, found)


cdef rs_status type_(Call *call) noexcept nogil:
    """TYPE key"""
    if stream_at(call, 1) != NULL:
        rs_reply_status(call.reply, "stream")
    else:
        rs_reply_status(call.reply, "none")
    return RS_OK


cdef rs_status rename(Call *call) noexcept nogil:
    """RENAME key new-key"""
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        return refuse_missing_key(call)
    if not rs_slice_equal(call.argv[1], call.argv[2]):
        RS_TRY(rs_effect_rename(call.txn, stream, call.argv[2]))
    return answer_ok(call)


cdef rs_status renamenx(Call *call) noexcept nogil:
    """RENAMENX key new-key"""
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        return refuse_missing_key(call)
    if stream_at(call, 2) != NULL:
        return answer_integer(call, 0)
    RS_TRY(rs_effect_rename(call.txn, stream, call.argv[2]))
    return answer_integer(call, 1)


cdef rs_status copy(Call *call) noexcept nogil:
    """COPY key new-key [DB 0] [REPLACE]"""
    cdef bint replace
    RS_TRY(parse_copy(call, &replace))
    if rs_slice_equal(call.argv[1], call.argv[2]):
        return refuse(call, "ERR source and destination objects are the same")
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL or (not replace and stream_at(call, 2) != NULL):
        return answer_integer(call, 0)
    RS_TRY(rs_effect_copy(call.txn, stream, call.argv[2]))
    return answer_integer(call, 1)


cdef rs_status parse_copy(Call *call, bint *replace) noexcept nogil:
    cdef size_t at = 3
    replace[0] = False
    while at < call.argc:
        if is_word(call.argv[at], "replace"):
            replace[0] = True
            at += 1
        elif is_option(call, at, "db", 1):
            RS_TRY(check_database(call, call.argv[at + 1]))
            at += 2
        else:
            return refuse_syntax(call)
    return RS_OK


cdef rs_status check_database(Call *call, rs_slice text) noexcept nogil:
    cdef int64_t index
    RS_TRY(parse_integer(call, text, &index))
    if not INT32_MIN <= index <= INT32_MAX:
        return refuse(call, "ERR value is out of range, value must between -2147483648 and "
                            "2147483647")
    return RS_OK if index == 0 else refuse(call, "ERR DB index is out of range")


cdef rs_status dbsize(Call *call) noexcept nogil:
    return answer_integer(call, call.txn.state.streams.count)


cdef rs_status flushall(Call *call) noexcept nogil:
    """FLUSHALL [ASYNC | SYNC], and FLUSHDB"""
    if call.argc > 2:
        return refuse_syntax(call)
    if call.argc == 2 and not (is_word(call.argv[1], "async") or is_word(call.argv[1], "sync")):
        return refuse_syntax(call)
    if call.txn.state.streams.count:
        RS_TRY(rs_effect_flush(call.txn))
    return answer_ok(call)


# ---- Listing keys ----

cdef rs_status keys(Call *call) noexcept nogil:
    """KEYS pattern"""
    cdef const rs_state *state = call.txn.state
    cdef Pattern pattern = make_pattern(call.argv[1])
    cdef Listing listing
    cdef size_t i
    begin_listing(call, &pattern, &listing)
    for i in range(state.streams.count):
        offer(&listing, rs_roster_key(&state.roster, i))
    end_listing(&listing)
    return RS_OK


cdef rs_status scan(Call *call) noexcept nogil:
    """SCAN cursor [MATCH pattern] [COUNT count] [TYPE type]

    Keys are kept in the order of their hashes, and the cursor is the next hash to visit. So a key
    that exists throughout a scan is returned exactly once.
    """
    cdef const rs_radix *streams = &call.txn.state.streams
    cdef Scan wanted
    RS_TRY(parse_scan(call, &wanted))
    cdef const rs_name *first = <rs_name *>rs_names_from(streams, wanted.cursor)
    cdef const rs_name *end = first
    cdef size_t count = skip_keys(streams, &end, wanted.count)
    rs_reply_array(call.reply, 2)
    reply_decimal(call.reply, end.key.ms if end != NULL else 0)
    list_keys(call, first, count if wanted.wants_streams else 0, &wanted.pattern)
    return RS_OK


cdef rs_status parse_scan(Call *call, Scan *wanted) noexcept nogil:
    cdef size_t at
    wanted.count = DEFAULT_SCAN_COUNT
    wanted.pattern = match_all()
    wanted.wants_streams = True
    RS_TRY(parse_cursor(call, call.argv[1], &wanted.cursor))
    for at in range(2, call.argc, 2):
        if is_option(call, at, "count", 1):
            RS_TRY(parse_integer(call, call.argv[at + 1], &wanted.count))
            if wanted.count < 1:
                return refuse_syntax(call)
        elif is_option(call, at, "match", 1):
            wanted.pattern = make_pattern(call.argv[at + 1])
        elif is_option(call, at, "type", 1):
            wanted.wants_streams = is_word(call.argv[at + 1], "stream")
        else:
            return refuse_syntax(call)
    return RS_OK


cdef size_t skip_keys(const rs_radix *streams, const rs_name **name, size_t most) noexcept nogil:
    """Pass `most` keys, and any that share the last one's hash: no cursor lies between those."""
    cdef rs_name *batch[KEY_BATCH]
    cdef size_t size, count = 0
    cdef uint64_t last_hash = 0
    while name[0] != NULL and (count < most or name[0].key.ms == last_hash):
        size = min(most - count, <size_t>KEY_BATCH) if count < most else 1
        size = rs_names_list(streams, name[0], batch, size)
        count += size
        last_hash = batch[size - 1].key.ms
        name[0] = <rs_name *>rs_names_next(streams, batch[size - 1])
    return count


cdef void list_keys(Call *call, const rs_name *name, size_t count,
                    const Pattern *pattern) noexcept nogil:
    """Reply with those that match, of `count` keys from `name` on."""
    cdef const rs_radix *streams = &call.txn.state.streams
    cdef rs_name *batch[KEY_BATCH]
    cdef Listing listing
    cdef size_t i, size
    begin_listing(call, pattern, &listing)
    while count:
        size = rs_names_list(streams, name, batch, min(count, <size_t>KEY_BATCH))
        for i in range(size):
            offer(&listing, batch[i].text)
        count -= size
        name = <rs_name *>rs_names_next(streams, batch[size - 1])
    end_listing(&listing)


cdef void begin_listing(Call *call, const Pattern *pattern, Listing *listing) noexcept nogil:
    listing.reply = call.reply
    listing.pattern = pattern
    listing.header = rs_reply_array(call.reply, 0)
    listing.found = 0


cdef inline void offer(Listing *listing, rs_slice key) noexcept nogil:
    if not matches(listing.pattern, key):
        return
    listing.batch[listing.found % KEY_BATCH] = key
    listing.found += 1
    if listing.found % KEY_BATCH == 0:
        rs_reply_texts(listing.reply, listing.batch, KEY_BATCH)


cdef void end_listing(Listing *listing) noexcept nogil:
    rs_reply_texts(listing.reply, listing.batch, listing.found % KEY_BATCH)
    rs_reply_set_count(listing.reply, listing.header, listing.found)
