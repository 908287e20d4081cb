/* lookouts.h: what lets a WATCH on a missing key tell that key's removal from another's.
 *
 * The store keeps only the version of the last removal in each bucket of keys. A lookout follows
 * its key's bucket through the removals of other keys, and stays behind at any that is its own
 * key's or that it did not see. So if it agrees with the bucket, the key has not come and gone.
 *
 * The watcher and the set each hold a reference, so that a watcher can let go without a lock. */
#ifndef RS_LOOKOUTS_H
#define RS_LOOKOUTS_H

#include <stdatomic.h>

#include "index/radix.h"

enum { RS_REMOVAL_BUCKETS = 1024 };

typedef struct {
    rs_id key; /* (bucket, its own address) */
    uint64_t hash;
    uint64_t posted_at, version; /* the bucket's version then, and as far as it has been followed */
    _Atomic int references;
} rs_lookout;

/* All zeros is empty. It may be moved to another state of the same store. */
typedef struct {
    rs_radix posted;
    size_t count_after_tidying;
} rs_lookouts;

/* The caller ends it with rs_lookout_release(). NULL if out of memory. */
RS_MUST_CHECK rs_lookout *rs_lookouts_post(rs_lookouts *set, uint64_t hash, uint64_t version);
void rs_lookout_release(rs_lookout *lookout); /* accepts NULL */

/* A key with this hash has gone, which took its bucket from one version to another. */
void rs_lookouts_follow(rs_lookouts *set, uint64_t hash, uint64_t before, uint64_t after);

/* Each lookout goes back to where it was posted, since what it has seen may have been undone. */
void rs_lookouts_clear(rs_lookouts *set);

#endif
