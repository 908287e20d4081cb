from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from rstream._engine.core cimport (
    RS_OK, rs_id, rs_id_increment, rs_id_less, rs_log, rs_log_ceiling, rs_place, rs_reply_array,
    rs_reply_set_count, rs_reply_streams, rs_reply_text, rs_slice, rs_status, rs_stream,
)
from rstream._engine.rules.call cimport Call


# The reply of an XREAD or XREADGROUP while it is written.
ctypedef struct Page:
    uint64_t count  # COUNT, which is for each stream; 0 for no limit
    uint64_t max_count, max_size  # INT64_MAX for no limit
    uint64_t streams, entries, size  # so far; the size is kept only under MAXSIZE
    size_t header  # the token that counts the streams, once there is one
    # Of the stream that is open:
    size_t stream_header
    uint64_t stream_start  # `entries` when it was opened


cdef void measure_opening(Page *page, rs_slice key, int protocol) noexcept nogil
cdef void measure_number(Page *page, uint64_t number) noexcept nogil

# Lowers `most` to how many entries from `place` on MAXSIZE lets in, and measures those. The caller
# adds them to the reply and to `page.entries`.
cdef rs_status measure_entries(Call *call, Page *page, rs_log *log, rs_place place,
                               bint as_claimed, uint64_t *most) noexcept nogil

# Each adds one item to the open stream.
cdef rs_status add_entry(Call *call, Page *page, rs_log *log, const rs_place *place) noexcept nogil
cdef rs_status add_claimed_entry(Call *call, Page *page, rs_log *log, const rs_place *place,
                                 int64_t idle, int64_t deliveries) noexcept nogil
cdef void add_dangling(Call *call, Page *page, rs_id id) noexcept nogil


cdef inline void clear_page(Page *page) noexcept nogil:
    page.max_count = page.max_size = INT64_MAX
    page.count = page.streams = page.entries = page.size = 0


cdef inline bint is_measured(const Page *page) noexcept nogil:
    return page.max_size != <uint64_t>INT64_MAX


cdef inline bint is_full(const Page *page) noexcept nogil:
    """Whether a limit on the whole reply is reached. The first entry passes at any size."""
    return page.entries >= page.max_count or (page.size >= page.max_size and page.entries > 0)


cdef inline uint64_t room_in_stream(const Page *page) noexcept nogil:
    cdef uint64_t room = 0 if is_full(page) else page.max_count - page.entries
    return min(room, page.count - (page.entries - page.stream_start)) if page.count else room


cdef inline void open_stream(Call *call, Page *page, rs_slice key) noexcept nogil:
    if page.streams == 0:
        page.header = rs_reply_streams(call.reply, 1)
    else:
        rs_reply_set_count(call.reply, page.header, page.streams + 1)
    page.streams += 1
    rs_reply_text(call.reply, key)
    page.stream_header = rs_reply_array(call.reply, 0)
    page.stream_start = page.entries
    if is_measured(page):
        measure_opening(page, key, call.protocol)


cdef inline void close_stream(Call *call, Page *page) noexcept nogil:
    rs_reply_set_count(call.reply, page.stream_header, page.entries - page.stream_start)
    if is_measured(page):
        measure_number(page, page.entries - page.stream_start)


cdef inline rs_status seek_after(Call *call, rs_stream *stream, rs_id id,
                                 rs_place *place) noexcept nogil:
    """Find the first entry above `id`. A reader that has caught up needs no search."""
    if not rs_id_less(id, stream.last_id):
        place.node = NULL
        return RS_OK
    rs_id_increment(&id)
    return rs_log_ceiling(&stream.log, id, place, call.err)
