"""The pieces of replies that several commands share."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport strlen

from rstream._engine.core cimport (
    RS_NUMBER_ROOM, RS_OK, RS_TOKEN_CLAIMED, RS_TOKEN_ENTRIES, RS_TRY, rs_arena_alloc,
    rs_format_u64, rs_id, rs_log, rs_log_take, rs_name, rs_names_first, rs_names_list,
    rs_no_memory, rs_place, rs_place_run, rs_radix, rs_reply, rs_reply_array, rs_reply_claimed,
    rs_reply_entries, rs_reply_set_count, rs_reply_size, rs_reply_status, rs_reply_text,
    rs_reply_tokens, rs_run, rs_slice, rs_slice_compare, rs_status, rs_token, rs_token_kind,
)
from rstream._engine.rules.call cimport Call


cdef rs_status answer_lines(Call *call, const char *lines) noexcept nogil:
    cdef size_t header = rs_reply_array(call.reply, 0)
    cdef size_t count = 0
    while lines[0]:
        rs_reply_status(call.reply, lines)
        lines += strlen(lines) + 1
        count += 1
    rs_reply_set_count(call.reply, header, count)
    return RS_OK


cdef void reply_decimal(rs_reply *reply, uint64_t number) noexcept nogil:
    cdef uint8_t[RS_NUMBER_ROOM] room
    cdef uint8_t *digits = room
    rs_reply_text(reply, rs_slice(digits, rs_format_u64(digits, number) - digits))


cdef rs_status reply_entries(Call *call, rs_log *log, rs_place *place, rs_id bound, bint reverse,
                             uint64_t most, uint64_t *count) noexcept nogil:
    cdef uint64_t left = most
    cdef rs_run run
    while left and place.node != NULL:
        RS_TRY(rs_log_take(log, place, bound, reverse, left, &run, NULL, call.err))
        if run.count == 0:
            break
        rs_reply_entries(call.reply, run)
        left -= run.count
    count[0] = most - left
    return RS_OK


cdef void reply_entry(rs_reply *reply, const rs_place *place) noexcept nogil:
    cdef rs_run run = rs_place_run(place)
    cdef rs_token *token = token_ending_before(reply, RS_TOKEN_ENTRIES, run)
    if token != NULL:
        token.run.count += 1
    else:
        rs_reply_entries(reply, run)


cdef void reply_claimed_entry(rs_reply *reply, const rs_place *place, int64_t idle,
                              int64_t deliveries) noexcept nogil:
    cdef rs_run run = rs_place_run(place)
    cdef rs_token *token = token_ending_before(reply, RS_TOKEN_CLAIMED, run)
    if token != NULL and token.idle == idle and token.deliveries == deliveries:
        token.run.count += 1
    else:
        rs_reply_claimed(reply, run, idle, deliveries)


cdef inline rs_token *token_ending_before(rs_reply *reply, rs_token_kind kind,
                                          rs_run run) noexcept nogil:
    """The reply's last token if `run` continues it, or else NULL."""
    if reply.tokens.failed:
        return NULL
    cdef rs_token *last = rs_reply_tokens(reply) + rs_reply_size(reply) - 1
    if last.kind != kind or last.run.block != run.block or last.run.reverse:
        return NULL
    return last if last.run.first + last.run.count == run.first else NULL


cdef void correct_id(rs_reply *reply, size_t position, rs_id id) noexcept nogil:
    if not reply.tokens.failed:
        rs_reply_tokens(reply)[position].id = id


cdef rs_status sort_names(Call *call, const rs_radix *names, rs_name ***out) noexcept nogil:
    cdef rs_name **ordered = <rs_name **>rs_arena_alloc(call.arena, names.count * sizeof(void *))
    if ordered == NULL:
        return rs_no_memory(call.err)
    rs_names_list(names, <rs_name *>rs_names_first(names), ordered, names.count)
    qsort(ordered, names.count, sizeof(void *), compare_names)
    out[0] = ordered
    return RS_OK


cdef int compare_names(const void *a, const void *b) noexcept nogil:
    return rs_slice_compare((<rs_name **>a)[0].text, (<rs_name **>b)[0].text)
