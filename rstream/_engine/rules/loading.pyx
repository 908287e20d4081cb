"""Bulk writes: many XADDs as one step, of entries that were made ready before the lock.

The rule takes pointers for an argument, so its commands are in no table, and no client can name it.
"""

from libc.stdint cimport UINT64_MAX, uint8_t, uint64_t
from libc.string cimport memcpy

from rstream._engine.core cimport (
    RS_ID_MIN, RS_NODE_ENTRIES, RS_OK, RS_REFUSED, RS_TRY, rs_arena_alloc, rs_block,
    rs_effect_add_node, rs_effect_create, rs_effect_reserve, rs_error, rs_fail, rs_id,
    rs_id_increment, rs_id_less, rs_no_memory, rs_reply_id, rs_retention_admit, rs_slice, rs_status,
    rs_stream,
)
from rstream._engine.load cimport (
    rs_draft, rs_draft_stamp, rs_effect_add_lone, rs_effect_add_row, rs_load, rs_load_cursor,
    rs_load_next_row, rs_load_start, rs_sealer, rs_sealer_free, rs_sealer_new,
)
from rstream._engine.rules.adding cimport ANY_ID, EXACT_ID, IdForm, choose_id, require_ids_left
from rstream._engine.rules.call cimport Call
from rstream._engine.rules.members cimport stream_at
from rstream._engine.rules.refusals cimport refuse_syntax
from rstream._engine.rules.trimming cimport (
    APPROXIMATE_LIMIT, LIMIT_NOT_GIVEN, NO_STRATEGY, Trim, check_trim, clear_trim,
    parse_trim_option, trim_stream,
)


# What the journal is likely to need beside a load's own bytes.
cdef enum:
    BYTES_PER_NODE = 128
    BYTES_PER_ID = 4  # of a row, or of an entry whose ID is not generated

cdef enum:
    BYTES_PER_ROW = 12  # in a node, beyond what it takes in a load


# Hands out the IDs of a load's entries, in their order.
ctypedef struct IdSupply:
    const rs_id *given
    rs_id next  # if none are given
    rs_id *room  # for a node's worth of those


cdef rs_status add_load(Call *call) noexcept nogil:
    """... key [trimming] cargo"""
    cdef Cargo cargo
    cdef Trim trim
    cdef IdSupply supply
    memcpy(&cargo, call.argv[call.argc - 1].data, sizeof(Cargo))
    RS_TRY(parse_trimming(call, cargo.load.count, &trim))
    if cargo.load.count == 0:
        rs_reply_id(call.reply, RS_ID_MIN)
        return RS_OK

    cdef rs_stream *stream = stream_at(call, 1)
    RS_TRY(choose_ids(call, stream.last_id if stream != NULL else RS_ID_MIN, &cargo, &supply))
    RS_TRY(rs_retention_admit(call.txn, stream, cargo.load.count, cargo.load.raw_bytes))
    rs_reply_id(call.reply, supply.next)
    RS_TRY(rs_effect_reserve(call.txn, journal_bytes(&cargo), cargo.load.lone_bytes))
    if stream == NULL:
        RS_TRY(rs_effect_create(call.txn, call.argv[1], &stream))
    if cargo.load.drafts.size:
        RS_TRY(add_drafts(call, stream, cargo.load, &supply))
    if cargo.load.row_count:
        RS_TRY(add_rows(call, stream, cargo.load, &supply))
    return RS_OK if trim.strategy == NO_STRATEGY else trim_stream(call, stream, &trim)


cdef rs_status parse_trimming(Call *call, uint64_t additions, Trim *trim) noexcept nogil:
    cdef size_t start, at = 2
    clear_trim(trim)
    while at < call.argc - 1:
        start = at
        RS_TRY(parse_trim_option(call, &at, trim))
        if at == start:
            return refuse_syntax(call)
    RS_TRY(check_trim(call, trim))
    if trim.approximate and trim.limit == LIMIT_NOT_GIVEN:
        trim.limit = APPROXIMATE_LIMIT + additions  # or else trimming would fall behind
    return RS_OK


cdef size_t journal_bytes(const Cargo *cargo) noexcept nogil:
    cdef const rs_load *load = cargo.load
    return (load.bytes.size + load.rows.size + BYTES_PER_NODE * draft_count(load) +
            BYTES_PER_ID * (load.count if cargo.ids != NULL else load.row_count))


# ---- IDs ----

cdef rs_status choose_ids(Call *call, rs_id last, const Cargo *cargo,
                          IdSupply *supply) noexcept nogil:
    cdef uint64_t count = cargo.load.count
    supply.given = cargo.ids
    if cargo.ids != NULL:
        RS_TRY(complete_ids(call, last, cargo))
        supply.next = cargo.ids[0]
        return RS_OK
    RS_TRY(require_ids_left(call, last, count))
    RS_TRY(choose_id(call, last, ANY_ID, &supply.next))
    supply.room = <rs_id *>rs_arena_alloc(call.arena,
                                          min(count, <uint64_t>RS_NODE_ENTRIES) * sizeof(rs_id))
    return RS_OK if supply.room != NULL else rs_no_memory(call.err)


cdef rs_status complete_ids(Call *call, rs_id last, const Cargo *cargo) noexcept nogil:
    cdef rs_id *ids = cargo.ids
    cdef IdForm form
    cdef rs_error reason
    cdef size_t row
    for row in range(cargo.load.count):
        form = EXACT_ID if cargo.forms == NULL else <IdForm>cargo.forms[row]
        if form != EXACT_ID:
            ids[row].seq = 0  # an earlier attempt may have chosen one
        if ((form != EXACT_ID or not rs_id_less(last, ids[row])) and
                choose_id(call, last, form, &ids[row]) != RS_OK):
            reason = call.err[0]
            return rs_fail(call.err, RS_REFUSED, "%s (ids, row %zu)", reason.text, row)
        last = ids[row]
    return RS_OK


cdef void count_ids_from(rs_id *next, rs_id *ids, size_t count) noexcept nogil:
    cdef rs_id id = next[0]
    cdef size_t i
    if count <= UINT64_MAX - id.seq:
        for i in range(count):
            ids[i] = rs_id(id.ms, id.seq + i)
        id.seq += count
    else:
        for i in range(count):
            ids[i] = id
            rs_id_increment(&id)
    next[0] = id


cdef inline const rs_id *take_ids(IdSupply *supply, size_t count) noexcept nogil:
    if supply.given == NULL:
        count_ids_from(&supply.next, supply.room, count)
        return supply.room
    supply.given += count
    return supply.given - count


# ---- Entries ----

cdef inline size_t draft_count(const rs_load *load) noexcept nogil:
    return load.drafts.size // sizeof(rs_draft)


cdef rs_status add_drafts(Call *call, rs_stream *stream, const rs_load *load,
                          IdSupply *supply) noexcept nogil:
    cdef const rs_draft *draft = <const rs_draft *>load.drafts.data
    cdef const rs_draft *end = draft + draft_count(load)
    cdef const uint8_t *content = load.bytes.data
    cdef rs_slice node
    cdef rs_sealer *sealer = rs_sealer_new()
    cdef rs_status status = RS_OK if sealer != NULL else rs_no_memory(call.err)
    while status == RS_OK and draft != end:
        status = rs_draft_stamp(sealer, draft, content, take_ids(supply, draft.count), &node,
                                call.err)
        if status == RS_OK:
            status = rs_effect_add_node(call.txn, stream, node)
        content += draft.size
        draft += 1
    rs_sealer_free(sealer)
    return status


cdef rs_status add_rows(Call *call, rs_stream *stream, const rs_load *load,
                        IdSupply *supply) noexcept nogil:
    cdef rs_load_cursor cursor = rs_load_start(load)
    cdef rs_block *lone
    cdef size_t left, following
    for left in reversed(range(load.row_count)):
        lone = rs_load_next_row(&cursor)
        cursor.row.id = take_ids(supply, 1)[0]
        following = load.rows.data + load.rows.size - cursor.at + left * BYTES_PER_ROW
        RS_TRY(rs_effect_add_row(call.txn, stream, &cursor.row, following) if lone == NULL
               else rs_effect_add_lone(call.txn, stream, cursor.row.id, lone))
    return RS_OK
