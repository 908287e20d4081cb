#include "state/snapshot.h"

enum { DELIVERY_BATCH = 512 };

/* In the order of age, which replaying them restores. */
static void write_pending(const rs_stream *stream, const rs_group *group, rs_buf *out) {
    rs_pending_walk walk;
    rs_pending_walk_ages(&group->pending, &walk);
    const rs_owner *in_focus = NULL;
    rs_delivery next;
    for (bool more = rs_pending_next(&walk, &next); more;) {
        rs_delivery first = next;
        rs_id ids[DELIVERY_BATCH];
        size_t n = 0;
        do {
            ids[n++] = next.id;
            more = rs_pending_next(&walk, &next);
        } while (more && n < DELIVERY_BATCH && next.owner == first.owner &&
                 next.time == first.time && next.count == first.count);
        if (first.owner && first.owner != in_focus) {
            in_focus = first.owner;
            rs_record_text(out, RS_USE_CONSUMER, rs_consumer_of(in_focus)->name.text);
        }
        rs_record_deliver(out, stream, rs_consumer_of(first.owner), ids, n, first.time,
                          first.count);
    }
}

static void write_group(const rs_stream *stream, const rs_group *group, rs_buf *out) {
    rs_record_new_group(out, group->name.text, group->cursor, group->entries_read);
    RS_EACH_NAMED (const rs_consumer, consumer, &group->consumers)
        rs_record_new_consumer(out, consumer->name.text, consumer->seen_time,
                               consumer->active_time);
    write_pending(stream, group, out);
}

static void write_idmp(const rs_idmp *idmp, rs_buf *out) {
    if (idmp->duration != RS_IDMP_DEFAULT || idmp->max_size != RS_IDMP_DEFAULT)
        rs_record_numbers(out, RS_IDMP_CONFIGURE, (uint64_t)idmp->duration,
                          (uint64_t)idmp->max_size);
    RS_EACH_NAMED (const rs_producer, producer, &idmp->producers)
        for (const rs_receipt *receipt = producer->oldest; receipt; receipt = receipt->newer)
            rs_record_idmp_remember(out, producer->name.text, receipt->name.text, receipt->id);
    if (idmp->added || idmp->duplicates || idmp->tracked)
        rs_record_numbers(out, RS_IDMP_COUNTS, idmp->added, idmp->duplicates);
}

static void write_delays(const rs_delays *delays, rs_buf *out) {
    for (const rs_delayed *entry = NULL; (entry = rs_delays_next(delays, entry));) {
        rs_row row = rs_delayed_row(entry, RS_ID_MIN);
        rs_record_number(out, RS_DELAY, entry->key.ms);
        rs_put_string(out, row.names);
        rs_put_bytes(out, row.values.data, row.values.size);
    }
}

void rs_snapshot_details(const rs_stream *stream, rs_buf *out) {
    rs_record_set_id(out, stream->last_id, stream->entries_added, stream->max_deleted_id);
    if (stream->expires_at) rs_record_number(out, RS_EXPIRE, (uint64_t)stream->expires_at);
    write_idmp(&stream->idmp, out);
    write_delays(&stream->delays, out);
    if (stream->retention) rs_record_set_retention(out, &stream->retention->limits);
    RS_EACH_NAMED (const rs_group, group, &stream->groups) write_group(stream, group, out);
}

/* `names` is what is in focus, and borrows from the state. */
static void write_rows(const rs_node *node, rs_slice *names, rs_buf *out) {
    rs_id last = node->previous ? node->previous->live.last : RS_ID_MIN;
    for (uint32_t index = node->live.head; index < node->live.end; index++) {
        if (rs_is_dead(&node->live, index)) continue;
        rs_row row = rs_rows_get(&node->block->rows, index);
        if (!rs_slice_equal(row.names, *names)) rs_record_text(out, RS_USE_NAMES, row.names);
        *names = row.names;
        uint8_t start[1 + 2 * RS_VARINT_MAX];
        rs_put_bytes(out, start, (size_t)(rs_write_add(start, RS_ADD, last, row.id) - start));
        rs_put_bytes(out, row.values.data, row.values.size);
        last = row.id;
    }
}

rs_status rs_snapshot(const rs_state *state, rs_locate_fn locate, void *context, rs_buf *out,
                      rs_error *err) {
    rs_slice names = {0};
    RS_EACH_NAMED (const rs_stream, stream, &state->streams) {
        rs_record_text(out, RS_NEW_STREAM, stream->name.text);
        for (const rs_node *node = stream->log.head; node; node = node->next) {
            if (node->block->is_sealed) {
                rs_location location;
                RS_TRY(locate(context, stream, node->block, &location, err));
                rs_record_map_node(out, node, location);
            } else {
                write_rows(node, &names, out);
            }
        }
        rs_snapshot_details(stream, out);
        rs_record_number(out, RS_STREAM_VERSION, stream->version);
    }
    rs_record_number(out, RS_STATE_VERSION, state->version);
    for (size_t i = 0; i < RS_REMOVAL_BUCKETS; i++) rs_put_varint(out, state->removed[i]);
    return out->failed ? rs_no_memory(err) : RS_OK;
}
