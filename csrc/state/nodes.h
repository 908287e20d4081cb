/* nodes.h: what the nodes of all logs share: the queue for sealing and the cache of decoded IDs.
 * Private to this directory. */
#ifndef RS_NODES_H
#define RS_NODES_H

#include "state/log.h"

void rs_nodes_dequeue(rs_nodes *shared, rs_node *node); /* accepts one that is not queued */
void rs_nodes_uncache(rs_nodes *shared, rs_node *node);

static inline size_t rs_node_memory(const rs_node *node) {
    return sizeof *node + sizeof *node->block + rs_block_size(node->block) +
           (node->live.dead ? RS_DEAD_WORDS * sizeof *node->live.dead : 0);
}

/* Notes that some part of the log, which took `before` bytes, now takes `after`. */
static inline void rs_log_resized(rs_log *log, size_t before, size_t after) {
    log->memory += after - before;
    log->shared->memory += after - before;
}

/* Queues a closed node if sealing it, for the first time or again, would save space. */
void rs_nodes_review(rs_nodes *shared, rs_node *node);

RS_MUST_CHECK rs_status rs_nodes_decode(rs_nodes *shared, rs_node *node, rs_error *err);

/* Makes rs_node_id() usable on this node, until it is next called on another. */
RS_MUST_CHECK static inline rs_status rs_nodes_ready(rs_nodes *shared, rs_node *node,
                                                     rs_error *err) {
    return node->ids || !node->block->is_sealed ? RS_OK : rs_nodes_decode(shared, node, err);
}

/* The raw size of the entries in [from, to) that have no tombstone. */
RS_MUST_CHECK rs_status rs_nodes_weigh(rs_nodes *shared, rs_node *node, uint32_t from, uint32_t to,
                                       uint32_t *out, rs_error *err);

static inline rs_id rs_node_id(const rs_node *node, uint32_t index) {
    return node->ids ? node->ids[index] : rs_rows_id(&node->block->rows, index);
}

#endif
