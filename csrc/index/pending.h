/* pending.h: a group's pending list, the entries that were delivered and not yet acknowledged.
 *
 * It can be walked in three orders, each without touching what lies outside it:
 *
 *   by ID
 *   by ID, for one owner
 *   by age (the claim order): released entries in the order of release, then the others by
 *   delivery time and, among equal times, in the order in which that time was set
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
} rs_pending;

typedef struct {
    rs_id id;
    rs_owner *owner; /* NULL if released */
    int64_t time;    /* of the last delivery, in Unix ms, >= 0; 0 if released */
    int64_t count;   /* of deliveries, >= 0 */
} rs_delivery;

/* Makes each ID in turn pending as given, whether or not it was, and last among its equals in age.
 * The IDs may come in any order and repeat; ascending runs are the fast and compact case. If out
 * of memory it returns false and leaves a valid list, in which only some of the IDs were set. */
RS_MUST_CHECK bool rs_pending_set(rs_pending *list, const rs_id *ids, size_t n, rs_owner *owner,
                                  int64_t time, int64_t count);

/* Skips IDs that are not pending. These three never fail. */
void rs_pending_remove(rs_pending *list, const rs_id *ids, size_t n);
void rs_pending_remove_owner(rs_pending *list, rs_owner *owner);
void rs_pending_clear(rs_pending *list); /* also empties the owners, which must still exist */

/* Both return false if there is none. */
bool rs_pending_find(rs_pending *list, rs_id id, rs_delivery *out);
bool rs_pending_last(const rs_pending *list, rs_delivery *out);

/* A position in one of the three orders. Any change to the list ends its use. */
typedef struct {
    const void *chunk;
} rs_pending_walk;

/* Starts at the first ID >= `from`: of `owner`, or of everybody if that is NULL. */
void rs_pending_walk_ids(const rs_pending *list, const rs_owner *owner, rs_id from,
                         rs_pending_walk *walk);
void rs_pending_walk_ages(const rs_pending *list, rs_pending_walk *walk);
bool rs_pending_next(rs_pending_walk *walk, rs_delivery *out);

/* Skips following entries that are stored with the one just returned, and so share its owner, time
 * and count. A filter that has rejected that one calls this to pass over the rest at once. */
void rs_pending_skip_alike(rs_pending_walk *walk);

size_t rs_pending_memory(const rs_pending *list);

/* Tests every invariant. Returns NULL, or a description of the first that does not hold. */
const char *rs_pending_check(const rs_pending *list);

#endif
