/* radix.h: an ordered set of 128-bit keys, as a path-compressed radix tree with adaptive nodes.
 *
 * The tree is intrusive: an item is a pointer to an rs_id inside the caller's own struct (see
 * RS_CONTAINER), so a tree of one item allocates nothing. An item's key must not change while it
 * is in the tree. Lookups return NULL where there is no such item.
 *
 * A key is read as 16 big-endian bytes, `ms` first. A node exists only where keys part ways, and
 * branches on the byte at its depth. For 0x0105-0, 0x0105-1 and 0x0207-0:
 *
 *   root --> depth 6 --01--> depth 15 --00--> item 0x0105-0
 *               |                +------01--> item 0x0105-1
 *               +------02--> item 0x0207-0
 *
 * Every node has at least two children and is deeper than its parent, so no operation visits more
 * than 16 nodes, whatever the keys. A node has room for 2, 4, ... or 256 children; it doubles when
 * full and halves when three eighths full. */
#ifndef RS_RADIX_H
#define RS_RADIX_H

#include "base/id.h"

/* All zeros is an empty tree. It may be moved. */
typedef struct {
    void *root;
    size_t count;
    uint32_t nodes, words; /* the inner nodes, and their size in units of 8 bytes */
} rs_radix;

static inline size_t rs_radix_memory(const rs_radix *tree) {
    return 8 * (size_t)tree->words;
}

/* The key must not be in the tree. False, and no change, if out of memory. */
RS_MUST_CHECK bool rs_radix_insert(rs_radix *tree, rs_id *item);

/* Takes out the item with this key and returns it. Never fails for lack of memory. */
rs_id *rs_radix_remove(rs_radix *tree, rs_id key);

/* Puts `item` in the place of the item with the same key, which must be in the tree. */
void rs_radix_replace(rs_radix *tree, rs_id *item);

rs_id *rs_radix_find(const rs_radix *tree, rs_id key);
rs_id *rs_radix_ceiling(const rs_radix *tree, rs_id key); /* the first item >= key */
rs_id *rs_radix_floor(const rs_radix *tree, rs_id key);   /* the last item <= key */

/* Iteration goes by key, so it survives any change to the tree. */
rs_id *rs_radix_first(const rs_radix *tree);
rs_id *rs_radix_last(const rs_radix *tree);
rs_id *rs_radix_after(const rs_radix *tree, rs_id key);
rs_id *rs_radix_before(const rs_radix *tree, rs_id key);

/* Writes out the items from `key` on, in order and at most `most`, and returns how many. For many
 * that is several times as fast as asking for each. */
size_t rs_radix_list(const rs_radix *tree, rs_id key, rs_id **out, size_t most);

/* Empties the tree, passing each item in order to `dispose` (if not NULL), which may free it.
 * The tree itself reads no item, so they may be gone already. */
void rs_radix_clear(rs_radix *tree, void (*dispose)(rs_id *item, void *context), void *context);

/* Tests every invariant. Returns NULL, or a description of the first that does not hold. */
const char *rs_radix_check(const rs_radix *tree);

#endif
