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

/* Applies the records written since the last effect, once the journal is sure to take them. An
 * effect that `grows` the store may not use the space that is kept for shrinking it. */
static inline rs_status finish(rs_txn *txn, bool grows) {
    rs_buf *frame = &txn->frame;
    if (RS_UNLIKELY(!txn->writer)) return RS_NEED_LOCK;
    if (RS_UNLIKELY(frame->failed)) return rs_no_memory(txn->err);
    if (txn->disk) RS_TRY(rs_disk_make_room(txn->disk, frame->size, grows, txn->err));

    rs_slice records = {frame->data + txn->applied, frame->size - txn->applied};
    txn->changed = true;
    if (txn->disk)
        txn->applied = frame->size;
    else
        frame->size = txn->applied;
    return rs_apply(txn->state, records, NULL, txn->err);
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

/* As a string of packed names. */
static void put_names(rs_buf *out, const rs_slice *pairs, size_t fields) {
    size_t size = rs_varint_size(fields);
    for (size_t i = 0; i < fields; i++)
        size += rs_varint_size(pairs[2 * i].size) + pairs[2 * i].size;
    rs_put_varint(out, size);
    rs_put_varint(out, fields);
    for (size_t i = 0; i < fields; i++) rs_put_string(out, pairs[2 * i]);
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
    uint8_t *to = rs_buf_reserve(out, size + (fields + 3) * RS_VARINT_MAX);
    if (!to) return rs_no_memory(txn->err);
    to = rs_write_add(to, RS_ADD, *stream ? (*stream)->last_id : RS_ID_MIN, id);
    for (size_t i = 0; i < fields; i++) to = rs_write_string(to, pairs[2 * i + 1]);
    out->size = (size_t)(to - out->data);

    /* Only the focus can have moved if this fails, and in memory no journal depends on that. */
    bool harmless = *stream && !(*stream)->retention && !txn->changed && !txn->disk;
    rs_status status = finish(txn, true);
    if (RS_LIKELY(status == RS_OK))
        *stream = txn->state->focus.stream;
    else if (harmless)
        txn->changed = false;
    return status;
}

rs_status rs_effect_add_rows(rs_txn *txn, rs_stream *stream, const rs_row *rows, size_t n) {
    rs_buf *out = begin(txn, stream, NULL, NULL);
    const rs_focus *focus = &txn->state->focus;
    rs_slice names = focus->fields ? rs_buf_slice(&focus->names) : (rs_slice){0};
    rs_id last = stream->last_id;
    for (const rs_row *row = rows; row < rows + n; last = row++->id) {
        if (row->names.data != names.data && !rs_slice_equal(row->names, names))
            rs_record_text(out, RS_USE_NAMES, row->names);
        names = row->names;
        uint8_t *to = rs_buf_reserve(out, row->values.size + 3 * RS_VARINT_MAX);
        if (!to) return rs_no_memory(txn->err);
        to = rs_write_add(to, RS_ADD, last, row->id);
        out->size = (size_t)(rs_copy(to, row->values.data, row->values.size) - out->data);
    }
    return finish(txn, true);
}

rs_status rs_effect_add_node(rs_txn *txn, rs_stream *stream, rs_slice node) {
    rs_record_text(begin(txn, stream, NULL, NULL), RS_ADD_NODE, node);
    return finish(txn, true);
}

rs_status rs_effect_reserve(rs_txn *txn, size_t bytes) {
    if (!txn->writer) return RS_NEED_LOCK;
    if (!txn->disk) return RS_OK;
    RS_TRY(rs_disk_make_room(txn->disk, txn->frame.size + bytes, true, txn->err));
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
    uint8_t record[1 + 2 * RS_VARINT_MAX];
    uint8_t *end = rs_write_add(record, RS_ADMIT_DELAYED, stream->last_id, id);
    rs_put_bytes(begin(txn, stream, NULL, NULL), record, (size_t)(end - record));
    return finish(txn, false);
}
