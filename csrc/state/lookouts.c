#include "state/lookouts.h"

#include "base/alloc.h"

static rs_lookout *as_lookout(rs_id *key) {
    return key ? RS_CONTAINER(key, rs_lookout, key) : NULL;
}

/* The first that is still wanted, after `key`. Drops any on the way that its watcher has let go. */
static rs_lookout *next_wanted(rs_lookouts *set, rs_id key) {
    rs_lookout *next;
    while ((next = as_lookout(rs_radix_after(&set->posted, key))) && next->references == 1) {
        rs_radix_remove(&set->posted, next->key);
        rs_lookout_release(next);
    }
    return next;
}

/* Goes through the set whenever it has doubled. */
static void tidy(rs_lookouts *set) {
    if (set->posted.count < 2 * set->count_after_tidying) return;
    for (rs_lookout *lookout = next_wanted(set, RS_ID_MIN); lookout;)
        lookout = next_wanted(set, lookout->key);
    set->count_after_tidying = set->posted.count;
}

rs_lookout *rs_lookouts_post(rs_lookouts *set, uint64_t hash, uint64_t version) {
    tidy(set);
    rs_lookout *lookout = rs_malloc(sizeof *lookout);
    if (!lookout) return NULL;
    *lookout =
        (rs_lookout){{hash % RS_REMOVAL_BUCKETS, (uintptr_t)lookout}, hash, version, version, 2};
    if (rs_radix_insert(&set->posted, &lookout->key)) return lookout;
    rs_free(lookout);
    return NULL;
}

void rs_lookout_release(rs_lookout *lookout) {
    if (lookout && --lookout->references == 0) rs_free(lookout);
}

void rs_lookouts_follow(rs_lookouts *set, uint64_t hash, uint64_t before, uint64_t after) {
    uint64_t bucket = hash % RS_REMOVAL_BUCKETS;
    for (rs_lookout *lookout = next_wanted(set, (rs_id){bucket, 0});
         lookout && lookout->key.ms == bucket; lookout = next_wanted(set, lookout->key))
        if (lookout->hash != hash && lookout->version == before) lookout->version = after;
}

static void dismiss(rs_id *key, void *context) {
    (void)context;
    rs_lookout *lookout = as_lookout(key);
    lookout->version = lookout->posted_at;
    rs_lookout_release(lookout);
}

void rs_lookouts_clear(rs_lookouts *set) {
    rs_radix_clear(&set->posted, dismiss, NULL);
    set->count_after_tidying = 0;
}
