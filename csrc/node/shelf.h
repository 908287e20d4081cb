/* shelf.h: keeps sealed nodes open between reads, for all stores of the process.
 *
 * Opening a node and decompressing its text costs more than reading a few of its entries. So the
 * last few nodes stay open, which serves a reader who goes through a stream. A costly node that was
 * entered and left in its middle is being read at random, or by more readers than that, and stays
 * open within a budget of memory. A scan therefore displaces nothing.
 *
 * The shelf holds no reference: an open node goes with its block. Its lock is the innermost. */
#ifndef RS_SHELF_H
#define RS_SHELF_H

#include "node/block.h"

typedef struct rs_open_node {
    rs_unpacker *unpacker;
    uint32_t latest; /* the index of the last entry read, which the reader keeps up */
    /* The rest is private. */
    bool entered_inside, lasting;
    size_t bytes;
    rs_block *block;
    struct rs_open_node *newer, *older;
} rs_open_node;

/* Gives one thread the use of a verified block's node, from entry `index` on. It holds a reference
 * to the block until it has put the node back. */
RS_MUST_CHECK rs_status rs_shelf_take(rs_block *block, uint32_t index, rs_open_node **out,
                                      rs_error *err);
void rs_shelf_put_back(rs_open_node *node);

/* For a block that is being freed. */
void rs_shelf_forget(rs_block *block);

#endif
