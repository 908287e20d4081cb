/* A node has one of two layouts after its header:
 *
 *   sorted, for up to 128 children    labels[capacity], ascending | children[capacity], in step
 *   direct, for up to 256             a bit for each label in use | children[256], by label
 *
 * A child's label is its keys' byte at the node's depth. A link, which is a child or the root,
 * points to an item, or one byte into a node: its lowest bit tells which.
 *
 * A node holds the whole path to it, not only the part below its parent. So a node can be put in or
 * taken out above it without changing it, and a seek never has to fetch an item to learn a path. */
#include "index/radix.h"

#include <string.h>

#include "base/alloc.h"

enum { KEY_SIZE = 16, MIN_CAPACITY = 2, DIRECT_CAPACITY = 256, BITMAP_WORDS = 4, NO_LABEL = -1 };

typedef enum { DOWN, UP } direction;

typedef struct {
    rs_id prefix; /* all keys below share its first `depth` bytes; the others mean nothing */
    uint16_t count;
    uint8_t depth;
    uint8_t log_capacity;
    uint8_t labels[];
} radix_node;

/* ---- Keys ---- */

static int byte_at(rs_id key, unsigned depth) {
    return (uint8_t)((depth < 8 ? key.ms : key.seq) >> (56 - depth % 8 * 8));
}

static unsigned shared_bytes(rs_id a, rs_id b) {
    if (a.ms != b.ms) return (unsigned)__builtin_clzll(a.ms ^ b.ms) / 8;
    if (a.seq != b.seq) return 8 + (unsigned)__builtin_clzll(a.seq ^ b.seq) / 8;
    return KEY_SIZE;
}

/* ---- Links ---- */

static bool is_node(const void *link) {
    return (uintptr_t)link & 1;
}

static radix_node *node_at(void *link) {
    return (radix_node *)((char *)link - 1);
}

static void *link_to(radix_node *node) {
    return (char *)node + 1;
}

/* The item's key, or the node's prefix. */
static rs_id path_of(void *link) {
    return is_node(link) ? node_at(link)->prefix : *(rs_id *)link;
}

/* ---- One node. Only this part knows the layouts. ---- */

static unsigned capacity_of(const radix_node *node) {
    return 1u << node->log_capacity;
}

static bool is_direct(const radix_node *node) {
    return capacity_of(node) == DIRECT_CAPACITY;
}

static size_t children_offset(unsigned capacity) {
    if (capacity == DIRECT_CAPACITY) return sizeof(radix_node) + BITMAP_WORDS * sizeof(uint64_t);
    return (offsetof(radix_node, labels) + capacity + 7) & ~(size_t)7;
}

static size_t node_bytes(unsigned capacity) {
    return children_offset(capacity) + capacity * sizeof(void *);
}

static void **children_of(radix_node *node) {
    return (void **)((char *)node + children_offset(capacity_of(node)));
}

static uint64_t *bitmap_of(radix_node *node) {
    return (uint64_t *)(node + 1);
}

static radix_node *new_node(rs_radix *tree, rs_id prefix, unsigned depth, unsigned capacity) {
    radix_node *node = rs_malloc(node_bytes(capacity));
    if (!node) return NULL;
    tree->nodes++;
    tree->words += (uint32_t)node_bytes(capacity) / 8;
    node->prefix = prefix;
    node->count = 0;
    node->depth = (uint8_t)depth;
    node->log_capacity = (uint8_t)__builtin_ctz(capacity);
    if (is_direct(node)) memset(node + 1, 0, node_bytes(capacity) - sizeof *node);
    return node;
}

static void free_node(rs_radix *tree, radix_node *node) {
    tree->nodes--;
    tree->words -= (uint32_t)node_bytes(capacity_of(node)) / 8;
    rs_free(node);
}

/* How many of a sorted node's labels are below `label`. Streams grow at one end and shrink at the
 * other, so the ends are tried before the search, which has no branch to mispredict. */
static inline unsigned rank_of(const radix_node *node, int label) {
    const uint8_t *labels = node->labels;
    unsigned count = node->count, below = 0;
    if (!count || label <= labels[0]) return 0;
    if (label >= labels[count - 1]) return count - (label == labels[count - 1]);
    for (; count > 1; count -= count / 2)
        below += labels[below + count / 2] < label ? count / 2 : 0;
    return below + 1;
}

/* Where the child with the label that `key` has here is kept, or NULL if there is none. */
static inline void **slot_for(radix_node *node, rs_id key) {
    int label = byte_at(key, node->depth);
    void **children = children_of(node);
    if (is_direct(node)) return children[label] ? &children[label] : NULL;
    unsigned rank = rank_of(node, label);
    return rank < node->count && node->labels[rank] == label ? &children[rank] : NULL;
}

/* The nearest set bit at or beyond `label`, or NO_LABEL. */
static inline int nearest_bit(const uint64_t *bitmap, int label, direction way) {
    while (label >= 0 && label < DIRECT_CAPACITY) {
        uint64_t word = bitmap[label / 64];
        word = way == UP ? word >> label % 64 : word << (63 - label % 64);
        if (word) return way == UP ? label + __builtin_ctzll(word) : label - __builtin_clzll(word);
        label = way == UP ? (label | 63) + 1 : (label & ~63) - 1;
    }
    return NO_LABEL;
}

/* The nearest child at or beyond `label`, which may be one past either end; or NULL. */
static inline void *nearest_child(radix_node *node, int label, direction way) {
    void **children = children_of(node);
    if (is_direct(node)) {
        label = nearest_bit(bitmap_of(node), label, way);
        return label == NO_LABEL ? NULL : children[label];
    }
    unsigned rank = rank_of(node, way == UP ? label : label + 1);
    if (way == UP) return rank < node->count ? children[rank] : NULL;
    return rank ? children[rank - 1] : NULL;
}

/* To visit the children in order, go through this many slots and pass over those that are NULL. */
static unsigned slot_count(const radix_node *node) {
    return is_direct(node) ? DIRECT_CAPACITY : node->count;
}

static int label_of_slot(const radix_node *node, unsigned slot) {
    return is_direct(node) ? (int)slot : node->labels[slot];
}

static inline void add_child(radix_node *node, int label, void *child) {
    RS_ASSERT(node->count < capacity_of(node));
    void **children = children_of(node);
    if (is_direct(node)) {
        bitmap_of(node)[label / 64] |= UINT64_C(1) << label % 64;
        children[label] = child;
    } else {
        size_t rank = rank_of(node, label), above = node->count - rank;
        if (above) {
            memmove(&node->labels[rank + 1], &node->labels[rank], above);
            memmove(&children[rank + 1], &children[rank], above * sizeof *children);
        }
        node->labels[rank] = (uint8_t)label;
        children[rank] = child;
    }
    node->count++;
}

static void remove_child(radix_node *node, void **slot) {
    size_t index = (size_t)(slot - children_of(node));
    node->count--;
    if (is_direct(node)) {
        bitmap_of(node)[index / 64] &= ~(UINT64_C(1) << index % 64);
        *slot = NULL;
    } else if (index < node->count) {
        memmove(&node->labels[index], &node->labels[index + 1], node->count - index);
        memmove(slot, slot + 1, (node->count - index) * sizeof *slot);
    }
}

/* Replaces the node at `*link` with one of another capacity. False if out of memory. */
static bool resize(rs_radix *tree, void **link, unsigned capacity) {
    radix_node *old = node_at(*link);
    radix_node *node = new_node(tree, old->prefix, old->depth, capacity);
    if (!node) return false;
    void **children = children_of(old);
    if (is_direct(old) || is_direct(node)) {
        for (unsigned i = 0; i < slot_count(old); i++)
            if (children[i]) add_child(node, label_of_slot(old, i), children[i]);
    } else {
        node->count = old->count;
        memcpy(node->labels, old->labels, old->count);
        memcpy(children_of(node), children, old->count * sizeof *children);
    }
    free_node(tree, old);
    *link = link_to(node);
    return true;
}

/* ---- Changes ---- */

/* Puts a new node at `*link`, where the path of what is there and the item's key part ways. */
static bool insert_fork(rs_radix *tree, void **link, rs_id *item) {
    rs_id path = path_of(*link);
    unsigned depth = shared_bytes(path, *item);
    RS_ASSERT(depth < KEY_SIZE);
    radix_node *node = new_node(tree, *item, depth, MIN_CAPACITY);
    if (!node) return false;
    bool first = rs_id_less(*item, path);
    add_child(node, byte_at(first ? *item : path, depth), first ? item : *link);
    add_child(node, byte_at(first ? path : *item, depth), first ? *link : item);
    *link = link_to(node);
    return true;
}

static bool insert_child(rs_radix *tree, void **link, rs_id *item) {
    unsigned count = node_at(*link)->count;
    if (count == capacity_of(node_at(*link)) && !resize(tree, link, count * 2)) return false;
    radix_node *node = node_at(*link);
    add_child(node, byte_at(*item, node->depth), item);
    return true;
}

static bool insert_below(rs_radix *tree, rs_id *item) {
    void **link = &tree->root;
    while (is_node(*link)) {
        radix_node *node = node_at(*link);
        if (shared_bytes(*item, node->prefix) < node->depth) break;
        void **slot = slot_for(node, *item);
        if (!slot) return insert_child(tree, link, item);
        link = slot;
    }
    return insert_fork(tree, link, item);
}

bool rs_radix_insert(rs_radix *tree, rs_id *item) {
    if (!tree->root) {
        tree->root = item;
    } else if (!insert_below(tree, item)) {
        return false;
    }
    tree->count++;
    return true;
}

/* Fits the node at `*link` to the children that it has left. */
static void shrink(rs_radix *tree, void **link) {
    radix_node *node = node_at(*link);
    if (node->count == 1) {
        *link = nearest_child(node, 0, UP);
        free_node(tree, node);
    } else if (node->count <= capacity_of(node) * 3 / 8) {
        resize(tree, link, capacity_of(node) / 2); /* without memory, the larger node will do */
    }
}

rs_id *rs_radix_remove(rs_radix *tree, rs_id key) {
    void **parent = NULL, **link = &tree->root;
    while (is_node(*link)) {
        parent = link;
        link = slot_for(node_at(*link), key);
        if (!link) return NULL;
    }
    rs_id *item = *link;
    if (!item || !rs_id_equal(*item, key)) return NULL;
    if (parent) {
        remove_child(node_at(*parent), link);
        shrink(tree, parent);
    } else {
        tree->root = NULL;
    }
    tree->count--;
    return item;
}

void rs_radix_replace(rs_radix *tree, rs_id *item) {
    RS_ASSERT(rs_radix_find(tree, *item));
    void **link = &tree->root;
    while (is_node(*link)) link = slot_for(node_at(*link), *item);
    *link = item;
}

static void clear_below(void *link, void (*dispose)(rs_id *, void *), void *context) {
    if (is_node(link)) {
        radix_node *node = node_at(link);
        for (unsigned i = 0; i < slot_count(node); i++)
            clear_below(children_of(node)[i], dispose, context);
        rs_free(node);
    } else if (link && dispose) {
        dispose(link, context);
    }
}

void rs_radix_clear(rs_radix *tree, void (*dispose)(rs_id *item, void *context), void *context) {
    void *root = tree->root;
    *tree = (rs_radix){0};
    clear_below(root, dispose, context);
}

/* ---- Lookups ---- */

/* Compares no prefixes on the way down: a wrong turn ends at an item with another key. */
rs_id *rs_radix_find(const rs_radix *tree, rs_id key) {
    void *link = tree->root;
    while (is_node(link)) {
        void **slot = slot_for(node_at(link), key);
        if (!slot) return NULL;
        link = *slot;
    }
    return link && rs_id_equal(*(rs_id *)link, key) ? link : NULL;
}

/* The item below `link` that a walk in this direction meets first. NULL for a NULL link. */
static inline rs_id *first_met(void *link, direction way) {
    while (is_node(link)) link = nearest_child(node_at(link), way == UP ? 0 : UINT8_MAX, way);
    return link;
}

/* The nearest item at or beyond `key`. Inlined so that each direction gets code of its own. */
__attribute__((always_inline)) static inline rs_id *seek(void *link, rs_id key, direction way) {
    radix_node *trail[KEY_SIZE];
    unsigned length = 0;

    /* Follow the key for as long as the tree has a path for it. */
    while (is_node(link)) {
        radix_node *node = node_at(link);
        if (shared_bytes(key, node->prefix) < node->depth) break;
        trail[length++] = node;
        void **slot = slot_for(node, key);
        link = slot ? *slot : NULL;
    }
    /* Whatever is there lies wholly on one side of the key, or is the key. */
    if (link) {
        rs_id path = path_of(link);
        bool behind = way == UP ? rs_id_less(path, key) : rs_id_less(key, path);
        if (!behind) return first_met(link, way);
    }
    /* Back up to the deepest node that has a child beyond the one that the key led to. */
    while (length) {
        radix_node *node = trail[--length];
        link = nearest_child(node, byte_at(key, node->depth) + (way == UP ? 1 : -1), way);
        if (link) return first_met(link, way);
    }
    return NULL;
}

rs_id *rs_radix_ceiling(const rs_radix *tree, rs_id key) {
    return seek(tree->root, key, UP);
}

rs_id *rs_radix_floor(const rs_radix *tree, rs_id key) {
    return seek(tree->root, key, DOWN);
}

rs_id *rs_radix_first(const rs_radix *tree) {
    return first_met(tree->root, UP);
}

rs_id *rs_radix_last(const rs_radix *tree) {
    return first_met(tree->root, DOWN);
}

rs_id *rs_radix_after(const rs_radix *tree, rs_id key) {
    return rs_id_increment(&key) ? rs_radix_ceiling(tree, key) : NULL;
}

rs_id *rs_radix_before(const rs_radix *tree, rs_id key) {
    return rs_id_decrement(&key) ? rs_radix_floor(tree, key) : NULL;
}

/* These two return the end of what they have written, for which `out` has some room. */
static rs_id **list_slots(radix_node *node, unsigned slot, rs_id **out, rs_id **end) {
    void **children = children_of(node);
    for (unsigned slots = slot_count(node); slot < slots && out < end; slot++) {
        void *child = children[slot];
        if (is_node(child))
            out = list_slots(node_at(child), 0, out, end);
        else if (child)
            *out++ = child;
    }
    return out;
}

static rs_id **list_from(void *link, rs_id key, rs_id **out, rs_id **end) {
    if (!is_node(link)) {
        if (link && !rs_id_less(*(rs_id *)link, key)) *out++ = link;
        return out;
    }
    radix_node *node = node_at(link);
    if (shared_bytes(key, node->prefix) < node->depth)
        return rs_id_less(node->prefix, key) ? out : list_slots(node, 0, out, end);
    void **on_path = slot_for(node, key);
    if (on_path) out = list_from(*on_path, key, out, end);
    int beyond = byte_at(key, node->depth) + 1;
    return list_slots(node, is_direct(node) ? (unsigned)beyond : rank_of(node, beyond), out, end);
}

size_t rs_radix_list(const rs_radix *tree, rs_id key, rs_id **out, size_t most) {
    return most ? (size_t)(list_from(tree->root, key, out, out + most) - out) : 0;
}

/* ---- Inspection ---- */

/* Adds what it finds to the counts of `found`. */
static const char *check_below(void *link, rs_radix *found) {
    if (!is_node(link)) {
        found->count += link != NULL;
        return NULL;
    }
    radix_node *node = node_at(link);
    found->nodes++;
    found->words += (uint32_t)node_bytes(capacity_of(node)) / 8;
    if (node->depth >= KEY_SIZE) return "a node is deeper than a key is long";
    if (node->count < 2) return "a node does not branch";
    if (node->count > capacity_of(node)) return "a node is overfull";

    unsigned count = 0;
    for (unsigned i = 0; i < slot_count(node); i++) {
        void *child = children_of(node)[i];
        int label = label_of_slot(node, i);
        if (i && label <= label_of_slot(node, i - 1)) return "a node's labels do not ascend";
        if (is_direct(node) && (bitmap_of(node)[i / 64] >> i % 64 & 1) != (child != NULL))
            return "a node's bitmap disagrees with its children";
        if (!child) continue;
        count++;
        if (is_node(child) && node_at(child)->depth <= node->depth)
            return "a node is no deeper than its parent";
        rs_id path = path_of(child);
        if (shared_bytes(path, node->prefix) < node->depth || byte_at(path, node->depth) != label)
            return "a child is off its parent's path";
        const char *problem = check_below(child, found);
        if (problem) return problem;
    }
    return count == node->count ? NULL : "a node's count is wrong";
}

const char *rs_radix_check(const rs_radix *tree) {
    rs_radix found = {0};
    const char *problem = check_below(tree->root, &found);
    if (problem) return problem;
    if (found.nodes != tree->nodes || found.words != tree->words) return "a tree's size is wrong";
    return found.count == tree->count ? NULL : "a tree's count is wrong";
}
