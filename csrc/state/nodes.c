#include "state/nodes.h"

#include "base/alloc.h"

uint32_t rs_count_undead(const rs_live *live, uint32_t from, uint32_t to) {
    uint32_t count = to - from;
    while (live->dead && from < to) {
        uint32_t bits = RS_MIN(64 - from % 64, to - from);
        count -= (uint32_t)__builtin_popcountll(live->dead[from / 64] >> from % 64 << (64 - bits));
        from += bits;
    }
    return count;
}

static void enqueue(rs_nodes *shared, rs_node *node) {
    node->queued = true;
    node->queue_previous = shared->queue_last;
    node->queue_next = NULL;
    *(shared->queue_last ? &shared->queue_last->queue_next : &shared->queue_first) = node;
    shared->queue_last = node;
    shared->queued_bytes += rs_block_size(node->block);
}

void rs_nodes_dequeue(rs_nodes *shared, rs_node *node) {
    if (!node->queued) return;
    rs_node *previous = node->queue_previous, *next = node->queue_next;
    *(previous ? &previous->queue_next : &shared->queue_first) = next;
    *(next ? &next->queue_previous : &shared->queue_last) = previous;
    node->queued = false;
    shared->queued_bytes -= rs_block_size(node->block);
}

void rs_nodes_review(rs_nodes *shared, rs_node *node) {
    if (node->open || node->queued || shared->resealing == node) return;
    const rs_block *block = node->block;
    if (!block->is_sealed || node->live.count * 4u <= block->sealed.info.count)
        enqueue(shared, node);
}

void rs_nodes_uncache(rs_nodes *shared, rs_node *node) {
    if (!node->ids) return;
    shared->cached[node->cache_slot] = NULL;
    rs_free(node->ids);
    rs_free(node->sizes);
    node->ids = NULL;
    node->sizes = NULL;
}

rs_status rs_nodes_decode(rs_nodes *shared, rs_node *node, rs_error *err) {
    rs_block *block = node->block;
    RS_TRY(rs_block_verify(block, err));
    size_t slot = shared->cache_hand++ % RS_ID_CACHE_SLOTS;
    if (shared->cached[slot]) rs_nodes_uncache(shared, shared->cached[slot]);

    rs_id *ids = rs_malloc(block->sealed.info.count * sizeof *ids);
    if (!ids) return rs_no_memory(err);
    rs_status status = rs_sealed_ids(block->sealed.bytes, ids, err);
    const rs_live *live = &node->live;
    if (status == RS_OK &&
        !(rs_id_equal(ids[live->head], live->first) && rs_id_equal(ids[live->end - 1], live->last)))
        status = rs_fail(err, RS_CORRUPT, "its IDs are not those that the checkpoint gives");
    if (status != RS_OK) {
        rs_free(ids);
        return rs_block_blame(block, status, err);
    }
    node->ids = ids;
    node->cache_slot = (uint16_t)slot;
    shared->cached[slot] = node;
    return RS_OK;
}

/* All at once, since the reader may be on another node by the next time. */
static rs_status decode_sizes(rs_nodes *shared, rs_node *node, rs_error *err) {
    RS_TRY(rs_nodes_ready(shared, node, err));
    uint32_t *sizes = rs_calloc(node->live.end, sizeof *sizes);
    rs_status status = sizes ? RS_OK : rs_no_memory(err);
    for (uint32_t index = node->live.head; status == RS_OK && index < node->live.end; index++) {
        rs_entry entry;
        status = rs_reader_entry(&shared->reader, node->block, index, &entry, err);
        if (status == RS_OK) sizes[index] = rs_entry_raw_size(&entry);
    }
    if (status == RS_OK)
        node->sizes = sizes;
    else
        rs_free(sizes);
    return status;
}

rs_status rs_nodes_weigh(rs_nodes *shared, rs_node *node, uint32_t from, uint32_t to, uint32_t *out,
                         rs_error *err) {
    const rs_block *block = node->block;
    if (block->is_sealed && !node->sizes && from < to) RS_TRY(decode_sizes(shared, node, err));
    uint32_t bytes = 0;
    for (uint32_t index = from; index < to; index++) {
        if (rs_is_dead(&node->live, index)) continue;
        rs_row row = block->is_sealed ? (rs_row){0} : rs_rows_get(&block->rows, index);
        bytes += block->is_sealed ? node->sizes[index] : rs_row_raw_size(&row);
    }
    *out = bytes;
    return RS_OK;
}
