/* radix.h: an ordered set of 128-bit keys, as a path-compressed radix tree with adaptive nodes.
 *
 * The tree is intrusive: an item is a pointer to an rs_id inside the caller's own struct (see
 * RS_CONTAINER), so a tree of one item allocates nothing. An item's key must not change while it
 * is in the tree. Lookups return NULL where there is no such item. */
#ifndef RS_RADIX_H
#define RS_RADIX_H

#include "base/id.h"

/* All zeros is an empty tree. It may be moved. */
typedef struct {
    void *root;
    size_t count;
} rs_radix;

/* The key must not be in the tree. False, and no change, if out of memory. */
RS_MUST_CHECK bool rs_radix_insert(rs_radix *tree, rs_id *item);

/* Takes out the item with this key and returns it. Never fails for lack of memory. */
rs_id *rs_radix_remove(rs_radix *tree, rs_id key);

rs_id *rs_radix_find(const rs_radix *tree, rs_id key);
rs_id *rs_radix_ceiling(const rs_radix *tree, rs_id key); /* the first item >= key */
rs_id *rs_radix_floor(const rs_radix *tree, rs_id key);   /* the last item <= key */

/* Iteration goes by key, so it survives any change to the tree. */
rs_id *rs_radix_first(const rs_radix *tree);
rs_id *rs_radix_last(const rs_radix *tree);
rs_id *rs_radix_after(const rs_radix *tree, rs_id key);
rs_id *rs_radix_before(const rs_radix *tree, rs_id key);

/* Empties the tree, passing each item in order to `dispose` (if not NULL), which may free it. */
void rs_radix_clear(rs_radix *tree, void (*dispose)(rs_id *item, void *context), void *context);

typedef struct {
    size_t nodes, bytes;
} rs_radix_usage;

/* Walks the inner nodes. */
rs_radix_usage rs_radix_measure(const rs_radix *tree);

#endif
