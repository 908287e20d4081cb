"""MULTI, EXEC, DISCARD, WATCH and UNWATCH.

EXEC runs its whole queue in the one transaction of its call, so the commands share one reading of
the clock and one frame of the journal. A watch is a key's version, which EXEC compares; nobody has
to be told when a key changes, in this process or another.
"""

from libc.stdint cimport uint8_t

from rstream._engine.core cimport (
    RS_OK, RS_REFUSED, RS_TRY, rs_arena, rs_arena_alloc, rs_arena_free, rs_arena_reset,
    rs_buf_extend, rs_buf_free, rs_buf_reset, rs_copy, rs_fail, rs_lookout_release, rs_no_memory,
    rs_reply_array, rs_reply_error, rs_reply_nil_array, rs_reply_size, rs_reply_status,
    rs_reply_truncate, rs_sighting, rs_slice, rs_state, rs_state_is_unchanged, rs_state_sight,
    rs_status,
)
from rstream._engine.rules.answers cimport answer_ok
from rstream._engine.rules.call cimport Call, Command, Session
from rstream._engine.rules.refusals cimport refuse


ctypedef struct Watch:
    rs_slice key
    rs_sighting sighting


cdef rs_status multi(Call *call) noexcept nogil:
    RS_TRY(require_session(call, "MULTI"))
    if call.session.in_multi:
        return refuse(call, "ERR MULTI calls can not be nested")
    call.session.in_multi = True
    return answer_ok(call)


cdef rs_status exec_(Call *call) noexcept nogil:
    cdef Session *session = call.session
    RS_TRY(require_session(call, "EXEC"))
    if not session.in_multi:
        return refuse(call, "ERR EXEC without MULTI")
    session.ending = True
    if session.doomed:
        return refuse(call, "EXECABORT Transaction discarded because of previous errors.")
    if not watches_hold(session, call.txn.state):
        rs_reply_nil_array(call.reply)
        return RS_OK
    cdef size_t count = session.queue.size // sizeof(Queued)
    rs_reply_array(call.reply, count)
    return run_queued(call, <const Queued *>session.queue.data, count)


cdef rs_status discard(Call *call) noexcept nogil:
    RS_TRY(require_session(call, "DISCARD"))
    if not call.session.in_multi:
        return refuse(call, "ERR DISCARD without MULTI")
    clear_session(call.session)
    return answer_ok(call)


cdef rs_status watch(Call *call) noexcept nogil:
    """WATCH key..."""
    cdef Session *session = call.session
    cdef size_t i, count = call.argc - 1
    RS_TRY(require_session(call, "WATCH"))
    if session.in_multi:
        return refuse(call, "ERR WATCH inside MULTI is not allowed")

    cdef rs_slice *keys = copy_arguments(&session.arena, call.argv + 1, count)
    if keys == NULL:
        return rs_no_memory(call.err)
    cdef Watch *watches = <Watch *>rs_buf_extend(&session.watches, count * sizeof(Watch))
    if watches == NULL:
        return rs_no_memory(call.err)
    for i in range(count):
        watches[i].key = keys[i]
        if not rs_state_sight(call.txn.state, keys[i], &watches[i].sighting):
            session.watches.size -= (count - i) * sizeof(Watch)
            return rs_no_memory(call.err)
    return answer_ok(call)


cdef rs_status unwatch(Call *call) noexcept nogil:
    RS_TRY(require_session(call, "UNWATCH"))
    if not call.session.in_multi:  # or else EXEC is running it, and will end the watches itself
        clear_session(call.session)
    return answer_ok(call)


cdef rs_status enqueue(const Command *command, Call *call) noexcept nogil:
    cdef rs_slice *argv = copy_arguments(&call.session.arena, call.argv, call.argc)
    if argv == NULL:
        return rs_no_memory(call.err)
    cdef Queued *queued = <Queued *>rs_buf_extend(&call.session.queue, sizeof(Queued))
    if queued == NULL:
        return rs_no_memory(call.err)
    queued[0] = Queued(command, argv, call.argc)
    rs_reply_status(call.reply, "QUEUED")
    return RS_OK


cdef rs_status run_queued(Call *call, const Queued *queue, size_t count) noexcept nogil:
    cdef Call inner = call[0]
    cdef rs_status status
    cdef size_t i, position
    inner.may_block = inner.resumed = False
    inner.takings = NULL  # no part of a transaction is undone alone
    for i in range(count):
        inner.argv = queue[i].argv
        inner.argc = queue[i].argc
        position = rs_reply_size(call.reply)
        status = queue[i].command.rule(&inner)
        if status != RS_OK:
            rs_reply_truncate(call.reply, position)
            if status != RS_REFUSED:
                return status
            rs_reply_error(call.reply, call.err.text)
    return RS_OK


cdef bint watches_hold(const Session *session, const rs_state *state) noexcept nogil:
    cdef const Watch *watches = <const Watch *>session.watches.data
    cdef size_t i
    for i in range(session.watches.size // sizeof(Watch)):
        if not rs_state_is_unchanged(state, watches[i].key, &watches[i].sighting):
            return False
    return True


cdef void session_settle(Session *session) noexcept nogil:
    if session.ending:
        clear_session(session)


cdef void session_free(Session *session) noexcept nogil:
    clear_session(session)
    rs_buf_free(&session.queue)
    rs_buf_free(&session.watches)
    rs_arena_free(&session.arena)


cdef void clear_session(Session *session) noexcept nogil:
    cdef const Watch *watches = <const Watch *>session.watches.data
    cdef size_t i
    for i in range(session.watches.size // sizeof(Watch)):
        rs_lookout_release(watches[i].sighting.lookout)
    session.in_multi = session.doomed = session.ending = False
    rs_buf_reset(&session.queue)
    rs_buf_reset(&session.watches)
    rs_arena_reset(&session.arena)


cdef rs_status require_session(Call *call, const char *command) noexcept nogil:
    if call.session != NULL:
        return RS_OK
    return rs_fail(call.err, RS_REFUSED, "ERR %s needs a client's own state: run it on "
                                         "store.client(), or use store.pipeline()", command)


cdef rs_slice *copy_arguments(rs_arena *arena, const rs_slice *argv, size_t argc) noexcept nogil:
    """Copy the slices and their bytes in one allocation. NULL if out of memory."""
    cdef size_t i, size = argc * sizeof(rs_slice)
    for i in range(argc):
        size += argv[i].size
    cdef rs_slice *copies = <rs_slice *>rs_arena_alloc(arena, size)
    if copies == NULL:
        return NULL
    cdef uint8_t *next = <uint8_t *>(copies + argc)
    for i in range(argc):
        copies[i] = rs_slice(next, argv[i].size)
        next = rs_copy(next, argv[i].data, argv[i].size)
    return copies
