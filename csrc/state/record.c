#include "state/record.h"

void rs_put_ids(rs_buf *out, const rs_stream *stream, const rs_id *ids, size_t n) {
    uint64_t previous_ms = stream->last_id.ms;
    for (size_t i = 0, length; i < n; i += length) {
        rs_id id = ids[i];
        size_t most = RS_MIN(n - i, RS_LONGEST_ID_RUN);
        for (length = 1; length < most; length++)
            if (!rs_id_equal(ids[i + length], (rs_id){id.ms, id.seq + length})) break;
        uint8_t *to = rs_buf_reserve(out, 3 * RS_VARINT_MAX);
        if (!to) return;
        to = rs_write_varint(to, length);
        to = rs_write_varint(to, rs_zigzag((int64_t)(id.ms - previous_ms)));
        out->size = (size_t)(rs_write_varint(to, id.seq) - out->data);
        previous_ms = id.ms;
    }
    rs_put_byte(out, 0);
}

void rs_record_text(rs_buf *out, rs_record_type type, rs_slice text) {
    rs_put_byte(out, type);
    rs_put_string(out, text);
}

static void record_standing(rs_buf *out, rs_record_type type, rs_slice name, uint64_t ms,
                            uint64_t seq, uint64_t count) {
    uint8_t *to = rs_buf_reserve(out, 1 + name.size + 4 * RS_VARINT_MAX);
    if (!to) return;
    *to = (uint8_t)type;
    to = rs_write_varint(rs_write_varint(rs_write_string(to + 1, name), ms), seq);
    out->size = (size_t)(rs_write_varint(to, count) - out->data);
}

void rs_record_use_stream(rs_buf *out, const rs_stream *stream) {
    record_standing(out, RS_USE_STREAM, stream->name.text, stream->last_id.ms, stream->last_id.seq,
                    (uint64_t)stream->entries_added);
}

void rs_record_use_group(rs_buf *out, const rs_stream *stream, const rs_group *group) {
    record_standing(out, RS_USE_GROUP, group->name.text,
                    rs_zigzag((int64_t)(group->cursor.ms - stream->last_id.ms)), group->cursor.seq,
                    rs_zigzag(group->entries_read));
}

void rs_record_set_id(rs_buf *out, rs_id last_id, int64_t entries_added, rs_id max_deleted_id) {
    rs_put_byte(out, RS_SET_ID);
    rs_put_id(out, last_id);
    rs_put_varint(out, (uint64_t)entries_added);
    rs_put_id(out, max_deleted_id);
}

void rs_record_set_retention(rs_buf *out, const rs_limits *limits) {
    rs_record_numbers(out, RS_SET_RETENTION, rs_zigzag(limits->max_length),
                      rs_zigzag(limits->max_age));
    rs_put_signed(out, limits->max_bytes);
    rs_put_byte(out, (uint8_t)limits->unacked);
}

void rs_record_new_group(rs_buf *out, rs_slice name, rs_id cursor, int64_t entries_read) {
    rs_record_text(out, RS_NEW_GROUP, name);
    rs_put_signed(out, (int64_t)cursor.ms);
    rs_put_varint(out, cursor.seq);
    rs_put_signed(out, entries_read);
}

void rs_record_new_consumer(rs_buf *out, rs_slice name, int64_t seen_time, int64_t active_time) {
    rs_record_text(out, RS_NEW_CONSUMER, name);
    rs_put_varint(out, (uint64_t)seen_time);
    rs_put_signed(out, active_time);
}

void rs_record_idmp_remember(rs_buf *out, rs_slice producer, rs_slice iid, rs_id id) {
    rs_record_text(out, RS_IDMP_REMEMBER, producer);
    rs_put_string(out, iid);
    rs_put_id(out, id);
}

void rs_record_deliver(rs_buf *out, const rs_stream *stream, const rs_consumer *consumer,
                       const rs_id *ids, size_t n, int64_t time, int64_t count) {
    if (consumer)
        rs_record_numbers(out, RS_DELIVER, rs_zigzag(time - consumer->seen_time), (uint64_t)count);
    else
        rs_record_number(out, RS_RELEASE, (uint64_t)count);
    rs_put_ids(out, stream, ids, n);
}

void rs_record_map_node(rs_buf *out, const rs_node *node, rs_location location) {
    const rs_sealed_info *info = &node->block->sealed.info;
    const rs_live *live = &node->live;
    rs_record_numbers(out, RS_MAP_NODE, location.segment, location.offset);
    rs_put_varint(out, node->block->sealed.bytes.size);
    rs_put_varint(out, info->count);
    rs_put_id(out, info->first);
    rs_put_id(out, info->last);
    rs_put_varint(out, info->raw_bytes);

    bool whole = live->count == info->count, holes = live->count != live->end - live->head;
    rs_put_byte(out, whole ? 0 : 1 + holes);
    if (whole) return;
    rs_put_varint(out, live->head);
    rs_put_varint(out, live->end);
    rs_put_id(out, live->first);
    rs_put_id(out, live->last);
    if (holes) rs_put_bytes(out, live->dead, RS_DEAD_WORDS * sizeof *live->dead);
}
