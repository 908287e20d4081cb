"""What XREADGROUP hands to a consumer from one stream."""

from libc.stdint cimport int64_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_MAX, RS_NODE_ENTRIES, RS_OK, RS_TRY, rs_delivery, rs_effect_deliver,
    rs_effect_set_cursor, rs_id, rs_id_increment, rs_id_less, rs_log, rs_log_find, rs_log_take,
    rs_now, rs_pending, rs_pending_next, rs_pending_next_unpassed, rs_pending_pass,
    rs_pending_walk, rs_pending_walk_ids, rs_pending_walk_unpassed, rs_place, rs_reply_claimed,
    rs_reply_entries, rs_run, rs_status, rs_stream,
)
from rstream._engine.rules.batches cimport Batch, add_to_batch, deliver_batch, empty_batch, one_more
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.handing_back cimport note_taking
from rstream._engine.rules.members cimport Member
from rstream._engine.rules.paging cimport (
    Page, add_claimed_entry, add_dangling, add_entry, close_stream, is_measured, measure_entries,
    open_stream, room_in_stream, seek_after,
)
from rstream._engine.rules.progress cimport Progress, advance


cdef rs_status deliver_unread(Call *call, const Member *member, const Terms *terms, Page *page,
                              bint *active) noexcept nogil:
    cdef uint64_t start = page.entries
    cdef int64_t oldest = NO_DELIVERY
    cdef rs_place place
    if terms.min_idle != NO_CLAIM:
        RS_TRY(find_oldest_delivery(call, member, &oldest))
    cdef bint claims = oldest != NO_DELIVERY and rs_now(call.txn) - oldest >= terms.min_idle

    if claims:
        open_stream(call, page, member.stream.name.text)
        RS_TRY(deliver_idle(call, member, terms.min_idle, page))
    active[0] = page.entries > start

    RS_TRY(seek_after(call, member.stream, member.group.cursor, &place))
    if place.node != NULL:
        if not claims:
            open_stream(call, page, member.stream.name.text)
        RS_TRY(deliver_new(call, member, terms, &place, page))
    elif not claims:
        return RS_OK
    if not terms.no_ack:
        active[0] = page.entries > start
    close_stream(call, page)
    return RS_OK


cdef inline rs_status deliver_new(Call *call, const Member *member, const Terms *terms,
                                  rs_place *place, Page *page) noexcept nogil:
    """Deliver the entries from `place` on, with one token and one effect for each run."""
    cdef rs_stream *stream = member.stream
    cdef bint as_claimed = terms.min_idle != NO_CLAIM
    cdef uint64_t left = room_in_stream(page)
    cdef rs_id[RS_NODE_ENTRIES] ids
    cdef Progress progress
    cdef rs_run run
    if left == 0:
        return RS_OK
    if is_measured(page):
        RS_TRY(measure_entries(call, page, &stream.log, place[0], as_claimed, &left))

    progress.cursor = member.group.cursor
    progress.entries_read = member.group.entries_read
    while left and place.node != NULL:
        RS_TRY(rs_log_take(&stream.log, place, RS_ID_MAX, False, left, &run, ids, call.err))
        if as_claimed:
            rs_reply_claimed(call.reply, run, 0, 0)
        else:
            rs_reply_entries(call.reply, run)
        page.entries += run.count
        left -= run.count
        if call.takings != NULL:
            RS_TRY(note_taking(call, member, progress, terms.no_ack, ids, run.count))
        advance(&progress, stream, ids, run.count)
        if not terms.no_ack:
            RS_TRY(rs_effect_deliver(call.txn, stream, member.group, member.consumer, ids,
                                     run.count, rs_now(call.txn), 1))
            if left:
                RS_TRY(seek_after(call, stream, progress.cursor, place))
    return rs_effect_set_cursor(call.txn, stream, member.group, progress.cursor,
                                progress.entries_read)


cdef rs_status deliver_idle(Call *call, const Member *member, int64_t min_idle,
                            Page *page) noexcept nogil:
    """Take over idle entries, oldest first. Dangling ones are passed over, and stay."""
    cdef rs_log *log = &member.stream.log
    cdef const rs_pending *pending = &member.group.pending
    cdef int64_t now = rs_now(call.txn)
    cdef Batch batch = empty_batch()
    cdef rs_pending_walk walk
    cdef rs_delivery delivery
    cdef rs_place place
    rs_pending_walk_unpassed(pending, &walk)
    while room_in_stream(page) and rs_pending_next_unpassed(pending, &walk, &delivery):
        if now - delivery.time < min_idle:
            break
        RS_TRY(find_entry(call, log, delivery.id, &place))
        if place.node != NULL:
            RS_TRY(add_claimed_entry(call, page, log, &place, now - delivery.time, delivery.count))
            RS_TRY(add_to_batch(call, &batch, delivery.id, one_more(delivery.count)))
    return deliver_batch(call, member, &batch, now)


cdef rs_status deliver_history(Call *call, const Member *member, rs_id after,
                               Page *page) noexcept nogil:
    cdef rs_log *log = &member.stream.log
    cdef Batch batch = empty_batch()
    cdef rs_pending_walk walk
    cdef rs_delivery delivery
    cdef rs_place place
    open_stream(call, page, member.stream.name.text)
    rs_id_increment(&after)  # the largest ID means `>`, so there is a next one
    rs_pending_walk_ids(&member.group.pending, &member.consumer.owner, after, &walk)
    while room_in_stream(page) and rs_pending_next(&walk, &delivery):
        RS_TRY(find_entry(call, log, delivery.id, &place))
        if place.node == NULL:
            add_dangling(call, page, delivery.id)
        else:
            RS_TRY(add_entry(call, page, log, &place))
            RS_TRY(add_to_batch(call, &batch, delivery.id, one_more(delivery.count)))
    close_stream(call, page)
    return deliver_batch(call, member, &batch, rs_now(call.txn))


cdef rs_status find_oldest_delivery(Call *call, const Member *member, int64_t *time) noexcept nogil:
    """Of an entry that still exists. The dangling ones before it are not looked at again."""
    cdef rs_pending *pending = &member.group.pending
    cdef bint gone_for_good = True
    cdef rs_pending_walk walk
    cdef rs_delivery delivery
    cdef rs_place place
    time[0] = NO_DELIVERY
    rs_pending_walk_unpassed(pending, &walk)
    while rs_pending_next_unpassed(pending, &walk, &delivery):
        RS_TRY(find_entry(call, &member.stream.log, delivery.id, &place))
        if place.node != NULL:
            time[0] = delivery.time
            break
        if rs_id_less(member.stream.last_id, delivery.id):  # after XSETID, it can be added again
            gone_for_good = False
        if gone_for_good:
            rs_pending_pass(pending, &walk)
    return RS_OK


cdef inline rs_status find_entry(Call *call, rs_log *log, rs_id id, rs_place *place) noexcept nogil:
    """Most entries that dangle were trimmed, which shows without a search."""
    if rs_id_less(id, log.first):
        place.node = NULL
        return RS_OK
    return rs_log_find(log, id, place, call.err)
