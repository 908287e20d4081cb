"""XADD and XSETID: the end at which a stream grows."""

from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t

from rstream._engine.core cimport (
    RS_ID_MAX, RS_ID_MIN, RS_OK, RS_TRY, RS_UNKNOWN, rs_check_entry, rs_effect_add,
    rs_effect_idmp_remember, rs_effect_idmp_repeat, rs_effect_set_id, rs_id, rs_id_generate,
    rs_id_increment, rs_id_is_zero, rs_id_less, rs_idmp_find, rs_log_floor, rs_now, rs_pairs_size,
    rs_place, rs_receipt, rs_reply_id, rs_reply_nil, rs_retention_admit, rs_retention_rejects,
    rs_slice, rs_status, rs_stream,
)
from rstream._engine.rules.answers cimport answer_ok
from rstream._engine.rules.arguments cimport (
    is_option, is_symbol, is_word, parse_id, parse_integer, parse_new_id,
)
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.idempotence cimport (
    DIGEST_SIZE, Sender, digest_pairs, parse_sender_option,
)
from rstream._engine.rules.members cimport stream_at
from rstream._engine.rules.refusals cimport refuse, refuse_arity, refuse_missing_key, refuse_syntax
from rstream._engine.rules.trimming cimport (
    NO_STRATEGY, Trim, check_trim, clear_trim, parse_trim_option, trim_stream,
)


ctypedef struct Addition:
    IdForm form
    rs_id id
    const rs_slice *pairs
    size_t fields
    bint may_create
    Sender sender
    Trim trim


ctypedef struct Counters:
    rs_id last_id
    int64_t entries_added  # RS_UNKNOWN if not given
    rs_id max_deleted_id  # 0-0 if not given


# ---- XADD ----

cdef rs_status xadd(Call *call) noexcept nogil:
    """XADD key [NOMKSTREAM] [IDMP producer iid | IDMPAUTO producer] [trimming] id field value..."""
    cdef Addition addition
    RS_TRY(parse_addition(call, &addition))
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL and not addition.may_create:
        rs_reply_nil(call.reply)
        return RS_OK
    if addition.sender.producer.size:
        return add_once(call, stream, &addition)
    return add(call, &stream, &addition)


cdef inline rs_status add(Call *call, rs_stream **stream, Addition *addition) noexcept nogil:
    cdef rs_id last = stream[0].last_id if stream[0] != NULL else RS_ID_MIN
    RS_TRY(choose_id(call, last, addition.form, &addition.id))
    if rs_retention_rejects(stream[0]):
        RS_TRY(rs_retention_admit(call.txn, stream[0], 1,
                                  rs_pairs_size(addition.pairs, addition.fields)))
    RS_TRY(rs_effect_add(call.txn, call.argv[1], stream, addition.id, addition.pairs,
                         addition.fields))
    if addition.trim.strategy != NO_STRATEGY:
        RS_TRY(trim_stream(call, stream[0], &addition.trim))
    rs_reply_id(call.reply, addition.id)
    return RS_OK


cdef rs_status add_once(Call *call, rs_stream *stream, Addition *addition) noexcept nogil:
    cdef uint8_t[DIGEST_SIZE] digest
    cdef Sender sender = addition.sender
    cdef const rs_receipt *receipt = NULL
    if sender.iid.size == 0:
        sender.iid = digest_pairs(addition.pairs, addition.fields, digest)
    if stream != NULL:
        receipt = rs_idmp_find(&stream.idmp, sender.producer, sender.iid)
    if receipt != NULL:
        rs_reply_id(call.reply, receipt.id)
        return rs_effect_idmp_repeat(call.txn, stream)
    RS_TRY(add(call, &stream, addition))
    return rs_effect_idmp_remember(call.txn, stream, sender.producer, sender.iid, addition.id)


cdef rs_status choose_id(Call *call, rs_id last, IdForm form, rs_id *id) noexcept nogil:
    cdef rs_id successor = last
    RS_TRY(require_ids_left(call, last, 1))
    if form == ANY_ID:
        id[0] = rs_id_generate(last, rs_now(call.txn))
        return RS_OK
    rs_id_increment(&successor)
    if form == ANY_SEQ and id.ms == successor.ms:
        id[0] = successor
    if rs_id_less(last, id[0]):
        return RS_OK
    return refuse(call, "ERR The ID specified in XADD is equal or smaller than the target stream "
                        "top item")


cdef rs_status require_ids_left(Call *call, rs_id last, uint64_t count) noexcept nogil:
    if last.ms < UINT64_MAX or count <= UINT64_MAX - last.seq:
        return RS_OK
    return refuse(call, "ERR The stream has exhausted the last possible ID, unable to add more "
                        "items")


cdef inline rs_status parse_addition(Call *call, Addition *addition) noexcept nogil:
    cdef size_t at = 2
    addition.form = ANY_ID
    addition.may_create = True
    addition.sender.producer.size = 0
    clear_trim(&addition.trim)
    if not is_symbol(call.argv[at], c'*'):
        RS_TRY(parse_up_to_id(call, &at, addition))
        RS_TRY(check_trim(call, &addition.trim))

    at += 1
    if at >= call.argc or (call.argc - at) % 2:
        return refuse_arity(call.err, "xadd")
    addition.pairs = call.argv + at
    addition.fields = (call.argc - at) // 2
    if addition.form == EXACT_ID and rs_id_is_zero(addition.id):
        return refuse(call, "ERR The ID specified in XADD must be greater than 0-0")
    return RS_OK


cdef rs_status parse_up_to_id(Call *call, size_t *at, Addition *addition) noexcept nogil:
    """Take the options and the ID, which is the first word that is no option. `at` stops on it."""
    cdef size_t start
    while at[0] < call.argc and not is_symbol(call.argv[at[0]], c'*'):
        start = at[0]
        RS_TRY(parse_option(call, at, addition))
        if at[0] == start:
            return parse_given_id(call, call.argv[start], addition)
    return RS_OK


cdef inline rs_status parse_option(Call *call, size_t *at, Addition *addition) noexcept nogil:
    cdef size_t start = at[0]
    if is_word(call.argv[start], "nomkstream"):
        addition.may_create = False
        at[0] += 1
        return RS_OK
    RS_TRY(parse_trim_option(call, at, &addition.trim))
    return RS_OK if at[0] != start else parse_sender_option(call, at, &addition.sender)


cdef rs_status parse_given_id(Call *call, rs_slice text, Addition *addition) noexcept nogil:
    cdef bint any_seq
    RS_TRY(parse_new_id(call, text, &addition.id, &any_seq))
    addition.form = ANY_SEQ if any_seq else EXACT_ID
    if addition.sender.producer.size:
        return refuse(call, "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated "
                            "IDs")
    return RS_OK


cdef rs_status check_entry_size(Call *call) noexcept nogil:
    cdef Addition addition
    if parse_addition(call, &addition) != RS_OK:
        return RS_OK  # it will be refused when it runs, which undoes nothing
    return rs_check_entry(addition.fields, rs_pairs_size(addition.pairs, addition.fields), call.err)


# ---- XSETID ----

cdef rs_status xsetid(Call *call) noexcept nogil:
    """XSETID key id [ENTRIESADDED count] [MAXDELETEDID id]"""
    cdef Counters counters
    RS_TRY(parse_counters(call, &counters))
    cdef rs_stream *stream = stream_at(call, 1)
    if stream == NULL:
        return refuse_missing_key(call)
    RS_TRY(check_counters(call, stream, &counters))

    if counters.entries_added == RS_UNKNOWN:
        counters.entries_added = stream.entries_added
    if rs_id_is_zero(counters.max_deleted_id):
        counters.max_deleted_id = stream.max_deleted_id
    RS_TRY(rs_effect_set_id(call.txn, stream, counters.last_id, counters.entries_added,
                            counters.max_deleted_id))
    return answer_ok(call)


cdef rs_status parse_counters(Call *call, Counters *counters) noexcept nogil:
    cdef size_t at
    counters.entries_added = RS_UNKNOWN
    counters.max_deleted_id = RS_ID_MIN
    RS_TRY(parse_id(call, call.argv[2], &counters.last_id))
    for at in range(3, call.argc, 2):
        if is_option(call, at, "entriesadded", 1):
            RS_TRY(parse_integer(call, call.argv[at + 1], &counters.entries_added))
            if counters.entries_added < 0:
                return refuse(call, "ERR entries_added must be positive")
        elif is_option(call, at, "maxdeletedid", 1):
            RS_TRY(parse_id(call, call.argv[at + 1], &counters.max_deleted_id))
            if rs_id_less(counters.last_id, counters.max_deleted_id):
                return refuse(call, "ERR The ID specified in XSETID is smaller than the provided "
                                    "max_deleted_entry_id")
        else:
            return refuse_syntax(call)
    return RS_OK


cdef rs_status check_counters(Call *call, rs_stream *stream,
                              const Counters *counters) noexcept nogil:
    cdef rs_place top
    if rs_id_less(counters.last_id, stream.max_deleted_id):
        return refuse(call, "ERR The ID specified in XSETID is smaller than current "
                            "max_deleted_entry_id")
    RS_TRY(rs_log_floor(&stream.log, RS_ID_MAX, &top, call.err))
    if top.node != NULL and rs_id_less(counters.last_id, top.id):
        return refuse(call, "ERR The ID specified in XSETID is smaller than the target stream top "
                            "item")
    if (counters.entries_added != RS_UNKNOWN and
            <uint64_t>counters.entries_added < stream.log.length):
        return refuse(call, "ERR The entries_added specified in XSETID is smaller than the target "
                            "stream length")
    return RS_OK
