/* The records that only a checkpoint has. */
#include "state/applier.h"

/* Reads which entries of a node are live, with room for tombstones in `dead`. */
static bool get_live(rs_parser *in, const rs_sealed_info *info, uint64_t *dead, rs_live *live) {
    uint8_t form = rs_get_byte(in);
    uint64_t head = form ? rs_get_varint(in) : 0, end = form ? rs_get_varint(in) : info->count;
    if (form > 2 || head >= end || end > info->count) return false;
    *live = (rs_live){info->first, info->last, NULL, (uint16_t)head, (uint16_t)end, 0};
    if (form) {
        live->first = rs_get_id(in);
        live->last = rs_get_id(in);
    }
    rs_slice bits = rs_get_bytes(in, form == 2 ? RS_DEAD_WORDS * sizeof *dead : 0);
    if (bits.size) live->dead = memcpy(dead, bits.data, bits.size);
    live->count = (uint16_t)rs_count_undead(live, live->head, live->end);
    return !in->failed && !rs_is_dead(live, live->head) && !rs_is_dead(live, live->end - 1u) &&
           !rs_id_less(live->last, live->first);
}

rs_status rs_on_map_node(applier *a) {
    rs_parser *in = &a->in;
    rs_stream *stream = a->focus->stream;
    uint64_t index = rs_get_varint(in), offset = rs_get_varint(in), size = rs_get_varint(in);
    uint64_t count = rs_get_varint(in);
    rs_sealed_info info = {.count = (uint32_t)count};
    info.first = rs_get_id(in);
    info.last = rs_get_id(in);
    info.raw_bytes = rs_get_varint(in);
    uint64_t dead[RS_DEAD_WORDS];
    rs_live live;
    if (!a->segments || index >= a->segments->count || count > RS_NODE_ENTRIES ||
        !get_live(in, &info, dead, &live) || !rs_id_less(stream->last_id, live.first))
        return malformed(a);
    /* A snapshot sets retention last. Counting bytes now would read a node that nobody checked. */
    if (stream->log.counts_bytes) return malformed(a);
    rs_segment *segment = a->segments->items[index];
    if (offset > segment->map.size || size > segment->map.size - offset) return malformed(a);

    rs_block *block = rs_block_map(segment, (rs_slice){segment->map.data + offset, size}, &info);
    bool added = block && rs_log_append_node(&stream->log, block, &live);
    rs_block_release(block);
    stream->last_id = live.last;
    return allocated(a, added);
}

rs_status rs_on_stream_version(applier *a) {
    uint64_t version = rs_get_varint(&a->in);
    if (!a->in.failed) a->focus->stream->version = version;
    return RS_OK;
}

rs_status rs_on_state_version(applier *a) {
    uint64_t version = rs_get_varint(&a->in), removed[RS_REMOVAL_BUCKETS];
    for (size_t i = 0; i < RS_REMOVAL_BUCKETS; i++) removed[i] = rs_get_varint(&a->in);
    if (a->in.failed) return RS_OK;
    a->state->version = version;
    memcpy(a->state->removed, removed, sizeof removed);
    return RS_OK;
}
