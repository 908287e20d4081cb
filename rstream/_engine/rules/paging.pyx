"""The reply of a read, within COUNT, MAXCOUNT and MAXSIZE.

MAXSIZE counts the bytes that the reply has in RESP, whether or not it is ever encoded. The limit is
tested before each stream and each entry, so the entry that crosses it is still returned.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, RS_TRY, rs_count_digits, rs_entry, rs_id, rs_log, rs_log_entry, rs_log_next, rs_place,
    rs_read_string, rs_read_varint, rs_reply_dangling, rs_slice, rs_status,
)
from rstream._engine.rules.answers cimport reply_claimed_entry, reply_entry
from rstream._engine.rules.call cimport Call


cdef enum:
    SHORT_HEAD = 4  # "*2\r\n", or ":0\r\n"
    RESP2_NULL = 5  # "*-1\r\n"
    RESP3_NULL = 3  # "_\r\n"


cdef rs_status add_entry(Call *call, Page *page, rs_log *log, const rs_place *place) noexcept nogil:
    reply_entry(call.reply, place)
    page.entries += 1
    return measure_entry(call, page, log, place) if is_measured(page) else RS_OK


cdef rs_status add_claimed_entry(Call *call, Page *page, rs_log *log, const rs_place *place,
                                 int64_t idle, int64_t deliveries) noexcept nogil:
    reply_claimed_entry(call.reply, place, idle, deliveries)
    page.entries += 1
    if not is_measured(page):
        return RS_OK
    page.size += head_size(idle) + head_size(deliveries)
    return measure_entry(call, page, log, place)


cdef void add_dangling(Call *call, Page *page, rs_id id) noexcept nogil:
    rs_reply_dangling(call.reply, id)
    page.entries += 1
    if is_measured(page):
        page.size += SHORT_HEAD + id_size(id) + (RESP3_NULL if call.protocol == 3 else RESP2_NULL)


cdef void measure_opening(Page *page, rs_slice key, int protocol) noexcept nogil:
    page.size += text_size(key.size) + (0 if protocol == 3 else SHORT_HEAD)


cdef void measure_number(Page *page, uint64_t number) noexcept nogil:
    page.size += head_size(number)


cdef rs_status measure_entries(Call *call, Page *page, rs_log *log, rs_place place,
                               bint as_claimed, uint64_t *most) noexcept nogil:
    cdef uint64_t count = 0
    while count < most[0] and place.node != NULL and (count == 0 or page.size < page.max_size):
        RS_TRY(measure_entry(call, page, log, &place))
        if as_claimed:
            page.size += 2 * SHORT_HEAD
        count += 1
        RS_TRY(rs_log_next(log, &place, call.err))
    most[0] = count
    return RS_OK


cdef rs_status measure_entry(Call *call, Page *page, rs_log *log,
                             const rs_place *place) noexcept nogil:
    cdef rs_entry entry
    cdef uint32_t i
    RS_TRY(rs_log_entry(log, place, &entry, call.err))
    cdef const uint8_t *names = entry.names.data
    rs_read_varint(&names)
    page.size += SHORT_HEAD + id_size(place.id) + head_size(2 * entry.fields)
    for i in range(entry.fields):
        page.size += text_size(rs_read_string(&names).size) + text_size(entry.values[i].size)
    return RS_OK


cdef inline uint64_t head_size(uint64_t number) noexcept nogil:
    """A type byte, the number and a line end."""
    return 1 + rs_count_digits(number) + 2


cdef inline uint64_t text_size(uint64_t size) noexcept nogil:
    return head_size(size) + size + 2


cdef inline uint64_t id_size(rs_id id) noexcept nogil:
    return text_size(rs_count_digits(id.ms) + 1 + rs_count_digits(id.seq))
