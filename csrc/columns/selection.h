/* selection.h: the entries that a read has chosen, as a bitmap for each node.
 *
 * It holds references to the nodes' blocks, so it is a snapshot: no later write changes it. */
#ifndef RS_SELECTION_H
#define RS_SELECTION_H

#include "node/block.h"

/* One or more entries of a block. */
typedef struct {
    rs_block *block; /* NULL for one entry that is gone, of which only the ID is known */
    uint32_t count;
    union {
        uint64_t bits[RS_NODE_ENTRIES / 64];
        rs_id id;
    };
} rs_pick;

/* Lists their indexes, ascending. */
void rs_pick_list(const rs_pick *pick, uint16_t *indexes);

/* Leaves just these entries, which may be none. */
void rs_pick_assign(rs_pick *pick, const uint16_t *indexes, uint32_t count);

/* All zeros is an empty one. */
typedef struct {
    rs_buf picks;
    size_t taken; /* picks at the front of the buffer that are no longer part of it */
    uint64_t entries;
    bool reverse; /* the picks descend, and each is meant from its last entry to its first */
} rs_selection;

static inline size_t rs_selection_size(const rs_selection *selection) {
    return RS_COUNT(&selection->picks, rs_pick) - selection->taken;
}

static inline rs_pick *rs_selection_at(const rs_selection *selection, size_t nth) {
    return (rs_pick *)selection->picks.data + selection->taken + nth;
}

/* These add to the end, in the order of IDs. False if out of memory. */
RS_MUST_CHECK bool rs_selection_add(rs_selection *selection, rs_run run);
RS_MUST_CHECK bool rs_selection_add_gone(rs_selection *selection, rs_id id);

/* Moves the first `most` entries of an ascending selection to the empty `to`. */
RS_MUST_CHECK bool rs_selection_take(rs_selection *from, uint64_t most, rs_selection *to);

/* Keeps the first `size` picks, less any that have become empty, and counts the entries anew. */
void rs_selection_prune(rs_selection *selection, size_t size);

void rs_selection_free(rs_selection *selection); /* leaves it empty */

#endif
