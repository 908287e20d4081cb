#include "db/effect.h"

#include "disk/disk.h"
#include "state/apply.h"

/* Starts an effect with whatever records bring its subjects into focus. Those that it has no need
 * of are NULL. */
static inline rs_buf *begin(rs_txn *txn, const rs_stream *stream, const rs_group *group,
                            const rs_consumer *consumer) {
    const rs_focus *focus = &txn->state->focus;
    rs_buf *out = &txn->frame;
    if (stream && stream != focus->stream) rs_record_use_stream(out, stream);
    if (group && group != focus->group) rs_record_use_group(out, stream, group);
    if (consumer && consumer != focus->consumer)
        rs_record_text(out, RS_USE_CONSUMER, consumer->name.text);
    return out;
}

static inline rs_status make_room(rs_txn *txn, size_t more, bool grows) {
    return rs_disk_make_room(txn->disk, txn->frame.size + txn->inserted + more, grows, txn->err);
}

/* Hands over the records written since the last effect, to be applied at once, when the journal is
 * sure to take them. An effect that `grows` the store may not use the space that is kept for
 * shrinking it. */
RS_INLINE rs_status admit(rs_txn *txn, bool grows, rs_slice *records) {
    rs_buf *frame = &txn->frame;
    if (RS_UNLIKELY(!txn->writer)) return RS_NEED_LOCK;
    if (RS_UNLIKELY(frame->failed)) return rs_no_memory(txn->err);
    if (txn->disk) RS_TRY(make_room(txn, 0, grows));

    *records = (rs_slice){frame->data + txn->applied, frame->size - txn->applied};
    txn->changed = true;
    if (txn->disk)
        txn->applied = frame->size;
    else
        frame->size = txn->applied;
    return RS_OK;
}

static inline rs_status finish(rs_txn *txn, bool grows) {
    rs_slice records;
    RS_TRY(admit(txn, grows, &records));
    return rs_apply(txn->state, records, NULL, txn->err);
}

/* Ends an RS_ADD whose values were written at `values`. If it is the only record, there is no need
 * to read it back. */
RS_INLINE rs_status finish_row(rs_txn *txn, rs_id id, const uint8_t *values, const uint8_t *end,
                               size_t following) {
    bool is_only_record = txn->frame.size == txn->applied;
    txn->frame.size = (size_t)(end - txn->frame.data);
    if (RS_UNLIKELY(!is_only_record)) return finish(txn, true);
    RS_TRY(admit(txn, true, &(rs_slice){0}));
    rs_row row = {id, rs_buf_slice(&txn->state->focus.names), {values, (size_t)(end - values)}};
    return rs_apply_row(txn->state, &row, following, txn->err);
}

void rs_txn_drop_inserts(rs_txn *txn) {
    RS_EACH (const rs_insert, insert, &txn->inserts) rs_block_release(insert->owner);
    rs_buf_free(&txn->inserts);
    txn->inserted = 0;
}

/* ---- Keys ---- */

rs_status rs_effect_create(rs_txn *txn, rs_slice key, rs_stream **out) {
    rs_record_text(&txn->frame, RS_NEW_STREAM, key);
    RS_TRY(finish(txn, true));
    *out = txn->state->focus.stream;
    return RS_OK;
}

rs_status rs_effect_drop(rs_txn *txn, rs_stream *stream) {
    rs_put_byte(begin(txn, stream, NULL, NULL), RS_DROP_STREAM);
    return finish(txn, false);
}

rs_status rs_effect_flush(rs_txn *txn) {
    rs_put_byte(&txn->frame, RS_FLUSH);
    return finish(txn, false);
}

rs_status rs_effect_rename(rs_txn *txn, rs_stream *stream, rs_slice key) {
    rs_record_text(begin(txn, stream, NULL, NULL), RS_RENAME, key);
    return finish(txn, false);
}

rs_status rs_effect_copy(rs_txn *txn, rs_stream *stream, rs_slice key) {
    rs_record_text(begin(txn, stream, NULL, NULL), RS_COPY, key);
    return finish(txn, true);
}

rs_status rs_effect_expire(rs_txn *txn, rs_stream *stream, int64_t at) {
    rs_record_number(begin(txn, stream, NULL, NULL), RS_EXPIRE, (uint64_t)at);
    return finish(txn, false);
}

/* ---- Entries ---- */

static inline bool names_in_focus(const rs_focus *focus, const rs_slice *pairs, size_t fields) {
    return focus->fields == fields && rs_names_match(focus->names.data, pairs, fields);
}

static void put_names(rs_buf *out, const rs_slice *pairs, size_t fields) {
    uint8_t *to = rs_buf_reserve(out, RS_VARINT_MAX + rs_packed_names_size(pairs, fields));
    if (to) out->size = (size_t)(rs_write_names(to, pairs, fields) - out->data);
}

/* Adds to the stream that the records so far bring into focus, with the row's names. */
static rs_status finish_lone(rs_txn *txn, rs_id id, rs_block *block) {
    rs_buf *out = &txn->frame;
    rs_slice values = rs_rows_get(&block->rows, 0).values;
    if (txn->disk && txn->writer) RS_TRY(make_room(txn, RS_ADD_ROOM + values.size, true));
    RS_TRY(finish(txn, true));
    if (txn->disk) {
        uint8_t *to = rs_buf_reserve(out, RS_ADD_ROOM);
        rs_insert *insert = to ? rs_buf_extend(&txn->inserts, sizeof *insert) : NULL;
        if (!insert) return rs_no_memory(txn->err);
        to = rs_write_add(to, RS_ADD, txn->state->focus.stream->last_id, id);
        txn->applied = out->size = (size_t)(to - out->data);
        *insert = (rs_insert){out->size, values, rs_block_retain(block)};
        txn->inserted += values.size;
    }
    rs_rows_set_lone_id(&block->rows, id);
    return rs_apply_lone(txn->state, block, txn->err);
}

static rs_status finish_long_entry(rs_txn *txn, rs_id id, const rs_slice *pairs, size_t fields) {
    rs_block *block = rs_block_new_lone(pairs, fields);
    rs_status status = block ? finish_lone(txn, id, block) : rs_no_memory(txn->err);
    rs_block_release(block);
    return status;
}

static inline rs_status finish_short_entry(rs_txn *txn, rs_id last, rs_id id, const rs_slice *pairs,
                                           size_t fields, size_t size) {
    rs_buf *out = &txn->frame;
    uint8_t *to = rs_buf_reserve(out, size + (fields + 3) * RS_VARINT_MAX);
    if (!to) return rs_no_memory(txn->err);
    to = rs_write_add(to, RS_ADD, last, id);
    return finish_row(txn, id, to, rs_pack(to, pairs + 1, fields), 0);
}

rs_status rs_effect_add(rs_txn *txn, rs_slice key, rs_stream **stream, rs_id id,
                        const rs_slice *pairs, size_t fields) {
    size_t size = rs_pairs_size(pairs, fields);
    RS_TRY(rs_check_entry(fields, size, txn->err));

    rs_buf *out = begin(txn, *stream, NULL, NULL);
    if (!*stream) rs_record_text(out, RS_NEW_STREAM, key);
    if (!names_in_focus(&txn->state->focus, pairs, fields)) {
        rs_put_byte(out, RS_USE_NAMES);
        put_names(out, pairs, fields);
    }
    /* Only the focus can have moved if this fails, and in memory no journal depends on that. */
    bool harmless = *stream && !(*stream)->retention && !txn->changed && !txn->disk;
    rs_id last = *stream ? (*stream)->last_id : RS_ID_MIN;
    rs_status status = rs_goes_alone(pairs, fields, size)
                           ? finish_long_entry(txn, id, pairs, fields)
                           : finish_short_entry(txn, last, id, pairs, fields, size);
    if (RS_LIKELY(status == RS_OK))
        *stream = txn->state->focus.stream;
    else if (harmless)
        txn->changed = false;
    return status;
}

/* Starts an effect that adds a row with these packed names. */
static inline rs_buf *begin_row(rs_txn *txn, const rs_stream *stream, rs_slice names) {
    const rs_focus *focus = &txn->state->focus;
    rs_buf *out = begin(txn, stream, NULL, NULL);
    if (!focus->fields || !rs_slice_equal(names, rs_buf_slice(&focus->names)))
        rs_record_text(out, RS_USE_NAMES, names);
    return out;
}

rs_status rs_effect_add_lone(rs_txn *txn, rs_stream *stream, rs_id id, rs_block *block) {
    begin_row(txn, stream, rs_rows_get(&block->rows, 0).names);
    return finish_lone(txn, id, block);
}

rs_status rs_effect_add_row(rs_txn *txn, rs_stream *stream, const rs_row *row, size_t following) {
    rs_buf *out = begin_row(txn, stream, row->names);
    uint8_t *to = rs_buf_reserve(out, RS_ADD_ROOM + row->values.size);
    if (!to) return rs_no_memory(txn->err);
    to = rs_write_add(to, RS_ADD, stream->last_id, row->id);
    return finish_row(txn, row->id, to, rs_copy(to, row->values.data, row->values.size), following);
}

rs_status rs_effect_add_node(rs_txn *txn, rs_stream *stream, rs_slice node) {
    rs_record_text(begin(txn, stream, NULL, NULL), RS_ADD_NODE, node);
    return finish(txn, true);
}

rs_status rs_effect_reserve(rs_txn *txn, size_t bytes, size_t lone_bytes) {
    if (!txn->writer) return RS_NEED_LOCK;
    if (!txn->disk) return RS_OK;
    RS_TRY(make_room(txn, bytes + lone_bytes, true));
    return rs_buf_reserve(&txn->frame, bytes) ? RS_OK : rs_no_memory(txn->err);
}

rs_status rs_effect_trim(rs_txn *txn, rs_stream *stream, rs_id id) {
    rs_record_numbers(begin(txn, stream, NULL, NULL), RS_TRIM, id.ms, id.seq);
    return finish(txn, false);
}

rs_status rs_effect_delete(rs_txn *txn, rs_stream *stream, const rs_id *ids, size_t n, bool mark) {
    rs_buf *out = begin(txn, stream, NULL, NULL);
    rs_record_number(out, RS_DELETE, mark);
    rs_put_ids(out, stream, ids, n);
    return finish(txn, false);
}

rs_status rs_effect_set_id(rs_txn *txn, rs_stream *stream, rs_id last_id, int64_t entries_added,
                           rs_id max_deleted_id) {
    rs_record_set_id(begin(txn, stream, NULL, NULL), last_id, entries_added, max_deleted_id);
    return finish(txn, false);
}

/* ---- Groups ---- */

rs_status rs_effect_create_group(rs_txn *txn, rs_stream *stream, rs_slice name, rs_id cursor,
                                 int64_t entries_read) {
    rs_record_new_group(begin(txn, stream, NULL, NULL), name, cursor, entries_read);
    return finish(txn, false);
}

rs_status rs_effect_drop_group(rs_txn *txn, rs_stream *stream, rs_group *group) {
    rs_put_byte(begin(txn, stream, group, NULL), RS_DROP_GROUP);
    return finish(txn, false);
}

rs_status rs_effect_set_cursor(rs_txn *txn, rs_stream *stream, rs_group *group, rs_id cursor,
                               int64_t entries_read) {
    rs_record_set_cursor(begin(txn, stream, group, NULL), group, cursor, entries_read);
    return finish(txn, false);
}

rs_status rs_effect_create_consumer(rs_txn *txn, rs_stream *stream, rs_group *group, rs_slice name,
                                    rs_consumer **out) {
    rs_record_new_consumer(begin(txn, stream, group, NULL), name, rs_now(txn), RS_UNKNOWN);
    RS_TRY(finish(txn, false));
    *out = txn->state->focus.consumer;
    return RS_OK;
}

rs_status rs_effect_drop_consumer(rs_txn *txn, rs_stream *stream, rs_group *group,
                                  rs_consumer *consumer) {
    rs_put_byte(begin(txn, stream, group, consumer), RS_DROP_CONSUMER);
    return finish(txn, false);
}

rs_status rs_effect_see(rs_txn *txn, rs_stream *stream, rs_group *group, rs_consumer *consumer,
                        bool active) {
    int64_t now = rs_now(txn);
    if (consumer->seen_time == now && (!active || consumer->active_time == now)) return RS_OK;
    rs_record_numbers(begin(txn, stream, group, consumer), RS_SEE, (uint64_t)now, active);
    return finish(txn, false);
}

rs_status rs_effect_deliver(rs_txn *txn, rs_stream *stream, rs_group *group, rs_consumer *consumer,
                            const rs_id *ids, size_t n, int64_t time, int64_t count) {
    rs_buf *out = begin(txn, stream, group, consumer);
    rs_record_deliver(out, stream, consumer, ids, n, time, count);
    return finish(txn, false);
}

rs_status rs_effect_ack(rs_txn *txn, rs_stream *stream, rs_group *group, const rs_id *ids,
                        size_t n) {
    rs_buf *out = begin(txn, stream, group, NULL);
    rs_put_byte(out, RS_ACK);
    rs_put_ids(out, stream, ids, n);
    return finish(txn, false);
}

/* ---- Idempotent producers ---- */

rs_status rs_effect_idmp_configure(rs_txn *txn, rs_stream *stream, int64_t duration,
                                   int64_t max_size) {
    rs_record_numbers(begin(txn, stream, NULL, NULL), RS_IDMP_CONFIGURE, (uint64_t)duration,
                      (uint64_t)max_size);
    return finish(txn, false);
}

rs_status rs_effect_idmp_remember(rs_txn *txn, rs_stream *stream, rs_slice producer, rs_slice iid,
                                  rs_id id) {
    rs_record_idmp_remember(begin(txn, stream, NULL, NULL), producer, iid, id);
    return finish(txn, true);
}

rs_status rs_effect_idmp_repeat(rs_txn *txn, rs_stream *stream) {
    rs_record_numbers(begin(txn, stream, NULL, NULL), RS_IDMP_COUNTS, stream->idmp.added,
                      stream->idmp.duplicates + 1);
    return finish(txn, false);
}

rs_status rs_effect_idmp_forget(rs_txn *txn, rs_stream *stream, uint64_t ms) {
    rs_record_number(begin(txn, stream, NULL, NULL), RS_IDMP_FORGET, ms);
    return finish(txn, false);
}

/* ---- Retention and delay ---- */

rs_status rs_effect_set_retention(rs_txn *txn, rs_stream *stream, const rs_limits *limits) {
    rs_record_set_retention(begin(txn, stream, NULL, NULL), limits);
    return finish(txn, false);
}

rs_status rs_effect_delay(rs_txn *txn, rs_stream *stream, int64_t due, const rs_slice *pairs,
                          size_t fields) {
    rs_buf *out = begin(txn, stream, NULL, NULL);
    rs_record_number(out, RS_DELAY, (uint64_t)due);
    put_names(out, pairs, fields);
    for (size_t i = 0; i < fields; i++) rs_put_string(out, pairs[2 * i + 1]);
    return finish(txn, true);
}

rs_status rs_effect_admit_delayed(rs_txn *txn, rs_stream *stream, rs_id id) {
    uint8_t record[RS_ADD_ROOM];
    uint8_t *end = rs_write_add(record, RS_ADMIT_DELAYED, stream->last_id, id);
    rs_put_bytes(begin(txn, stream, NULL, NULL), record, (size_t)(end - record));
    return finish(txn, false);
}
