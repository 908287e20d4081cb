/* pending.h: a group's pending list, the entries that were delivered and not yet acknowledged.
 *
 * It can be walked in three orders, each without touching what lies outside it:
 *
 *   by ID
 *   by ID, for one owner
 *   by age (the claim order): released entries in the order of release, then the others by
 *   delivery time and, among equal times, in the order in which that time was set
 *
 * Entries are delivered in runs, so the list is made of chunks (chunk.h): entries that share an
 * owner, a time and a count, and are neighbours both by ID and by age. Each order is a radix tree
 * of chunks. A change in the middle of a chunk splits it. Here Ann got 1 to 6 at time 100, then
 * Bob claimed 3 at time 250, and 5 was acknowledged:
 *
 *   by_id           [1 2] Ann 100       [3] Bob 250       [4 6] Ann 100
 *   Ann's chunks    [1 2]               [4 6]
 *   by_age          [1 2] stamp 0       [4 6] stamp 3     [3] stamp 6
 *
 * Stamps order chunks of equal time. Each entry that is set takes the next one, and a chunk bears
 * the first of those that its entries took, so a piece split off finds a free stamp in its place.
 *
 * Invariants:
 *   - No chunk is empty. Its IDs ascend, from its key or above to below the next chunk's key.
 *   - A chunk's stamp plus its size exceeds neither the next stamp of that time nor `next_stamp`.
 *
 * A change or lookup costs a few tree operations and a pass over at most one chunk for each run.
 */
#ifndef RS_PENDING_H
#define RS_PENDING_H

#include "index/radix.h"

/* A consumer's share of the list. All zeros owns nothing. It must not move while it owns any. */
typedef struct {
    uint64_t count;
    rs_radix chunks;
} rs_owner;

/* All zeros is an empty list. */
typedef struct {
    uint64_t count;    /* all entries */
    uint64_t released; /* those without an owner */
    rs_radix by_id, by_age;
    uint64_t next_stamp;
    size_t chunk_bytes;
    /* Of the released chunks and of the owned ones: those of a lower age are passed for good. */
    rs_id passed[2];
    /* A free chunk of one entry, which a consumer of one at a time would free and want again. */
    struct rs_chunk *spare;
    /* Where rs_pending_find() looks first: just after what it last found. Only a guess. */
    const struct rs_chunk *finger;
    unsigned finger_index;
} rs_pending;

typedef struct {
    rs_id id;
    rs_owner *owner; /* NULL if released */
    int64_t time;    /* of the last delivery, in Unix ms, >= 0; 0 if released */
    int64_t count;   /* of deliveries, >= 0 */
} rs_delivery;

/* Makes each ID in turn pending as given, whether or not it was, and last among its equals in age.
 * The IDs may come in any order and repeat; ascending runs are the fast and compact case. If out
 * of memory it returns false and leaves a valid list, in which only a prefix of the IDs was set. */
RS_MUST_CHECK bool rs_pending_set(rs_pending *list, const rs_id *ids, size_t n, rs_owner *owner,
                                  int64_t time, int64_t count);

/* Skips IDs that are not pending. These three never fail. */
void rs_pending_remove(rs_pending *list, const rs_id *ids, size_t n);
void rs_pending_remove_owner(rs_pending *list, rs_owner *owner);
void rs_pending_clear(rs_pending *list); /* also empties the owners, which must still exist */

/* Both return false if there is none. Finding entries in ascending order skips the search; since
 * that moves the finger, finding counts as a write where threads are concerned. */
bool rs_pending_find(rs_pending *list, rs_id id, rs_delivery *out);
bool rs_pending_last(const rs_pending *list, rs_delivery *out);

/* A position in one of the three orders. Any change to the list ends its use. */
typedef struct {
    const rs_radix *tree;
    const struct rs_chunk *chunk; /* NULL at the end */
    unsigned index;               /* of the next entry in `chunk`; may be its size */
    bool by_age;
} rs_pending_walk;

/* Starts at the first ID >= `from`: of `owner`, or of everybody if that is NULL. */
void rs_pending_walk_ids(const rs_pending *list, const rs_owner *owner, rs_id from,
                         rs_pending_walk *walk);
void rs_pending_walk_ages(const rs_pending *list, rs_pending_walk *walk);
bool rs_pending_next(rs_pending_walk *walk, rs_delivery *out);

/* Skips following entries that are stored with the one just returned, and so share its owner, time
 * and count. A filter that has rejected that one calls this to pass over the rest at once. */
void rs_pending_skip_alike(rs_pending_walk *walk);

/* A walk by age for a reader that has no use for some entries until they are set again. It calls
 * rs_pending_pass() after each entry for as long as all so far were such. Later walks of this kind
 * leave those out, but for fewer than a chunk of them, and for any that an older one is set before.
 */
void rs_pending_walk_unpassed(const rs_pending *list, rs_pending_walk *walk);
bool rs_pending_next_unpassed(const rs_pending *list, rs_pending_walk *walk, rs_delivery *out);
void rs_pending_pass(rs_pending *list, const rs_pending_walk *walk);
void rs_pending_forget_passed(rs_pending *list);

/* The bytes of heap asked for. The owners' trees count as the one by ID, whose keys they share. */
static inline size_t rs_pending_memory(const rs_pending *list) {
    return list->chunk_bytes + 2 * rs_radix_memory(&list->by_id) + rs_radix_memory(&list->by_age);
}

/* Tests every invariant. Returns NULL, or a description of the first that does not hold. */
const char *rs_pending_check(const rs_pending *list);

#endif
