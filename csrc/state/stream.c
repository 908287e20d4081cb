#include "state/stream.h"

#include "base/alloc.h"

const rs_receipt *rs_idmp_find(const rs_idmp *idmp, rs_slice producer, rs_slice iid) {
    const rs_producer *known = rs_names_find(&idmp->producers, producer);
    return known ? rs_names_find(&known->receipts, iid) : NULL;
}

static void forget_oldest(rs_idmp *idmp, rs_producer *producer) {
    rs_receipt *oldest = producer->oldest;
    producer->oldest = oldest->newer;
    rs_names_delete(&producer->receipts, &oldest->name);
    idmp->tracked--;
}

bool rs_idmp_remember(rs_idmp *idmp, rs_slice name, rs_slice iid, rs_id id) {
    rs_producer *producer = rs_names_find(&idmp->producers, name);
    if (!producer && !(producer = rs_names_add(&idmp->producers, name, sizeof *producer)))
        return false;
    rs_receipt *receipt = rs_names_add(&producer->receipts, iid, sizeof *receipt);
    if (!receipt) return false;
    receipt->id = id;
    *(producer->oldest ? &producer->newest->newer : &producer->oldest) = receipt;
    producer->newest = receipt;
    idmp->oldest_ms = idmp->tracked++ ? RS_MIN(idmp->oldest_ms, id.ms) : id.ms;
    idmp->added++;
    if (producer->receipts.count > (uint64_t)idmp->max_size) forget_oldest(idmp, producer);
    return true;
}

void rs_idmp_forget(rs_idmp *idmp, uint64_t ms) {
    idmp->oldest_ms = UINT64_MAX;
    for (rs_producer *producer = rs_names_first(&idmp->producers), *next; producer;
         producer = next) {
        next = rs_names_next(&idmp->producers, &producer->name);
        while (producer->oldest && producer->oldest->id.ms <= ms) forget_oldest(idmp, producer);
        if (producer->oldest)
            idmp->oldest_ms = RS_MIN(idmp->oldest_ms, producer->oldest->id.ms);
        else
            rs_names_delete(&idmp->producers, &producer->name);
    }
}

/* Rounded up to a whole second, so that a busy producer costs one sweep a second. */
int64_t rs_idmp_next_sweep(const rs_idmp *idmp) {
    if (!idmp->tracked || idmp->oldest_ms > INT64_MAX / 2) return 0;
    return ((int64_t)idmp->oldest_ms / 1000 + idmp->duration + 1) * 1000;
}

/* They wait on while the stream has no ID left to give them. */
int64_t rs_stream_next_delayed(const rs_stream *stream) {
    if (!stream->delays.waiting.count || rs_id_equal(stream->last_id, RS_ID_MAX)) return 0;
    return RS_MAX((int64_t)rs_delays_next(&stream->delays, NULL)->key.ms,
                  stream->delays.paused_until);
}

static int64_t sooner(int64_t a, int64_t b) {
    return a && (a < b || !b) ? a : b;
}

int64_t rs_stream_due(const rs_stream *stream) {
    return sooner(sooner(stream->expires_at, rs_idmp_next_sweep(&stream->idmp)),
                  sooner(rs_stream_next_delayed(stream),
                         stream->retention ? stream->retention->review_at : 0));
}

size_t rs_stream_memory(const rs_stream *stream) {
    size_t bytes = sizeof *stream + stream->name.text.size + rs_log_memory(&stream->log) +
                   stream->delays.bytes + stream->idmp.producers.count * sizeof(rs_producer) +
                   stream->idmp.tracked * sizeof(rs_receipt);
    for (const rs_group *group = rs_names_first(&stream->groups); group;
         group = rs_names_next(&stream->groups, &group->name))
        bytes += sizeof *group + group->consumers.count * sizeof(rs_consumer) +
                 rs_pending_memory(&group->pending);
    return bytes;
}

void rs_group_delete(rs_stream *stream, rs_group *group) {
    stream->recent_group = NULL;
    rs_pending_clear(&group->pending);
    for (rs_name *consumer; (consumer = rs_names_first(&group->consumers));)
        rs_names_delete(&group->consumers, consumer);
    rs_names_delete(&stream->groups, &group->name);
}

void rs_stream_clear(rs_stream *stream) {
    rs_log_clear(&stream->log);
    rs_delays_clear(&stream->delays);
    rs_free(stream->retention);
    for (rs_group *group; (group = rs_names_first(&stream->groups));)
        rs_group_delete(stream, group);
    rs_idmp_forget(&stream->idmp, UINT64_MAX);
}
