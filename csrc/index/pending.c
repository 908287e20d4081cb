#include "index/pending.h"

#include "base/alloc.h"
#include "index/chunk.h"

/* ---- Chunks as items of the trees ---- */

static rs_chunk *chunk_by_id(rs_id *item) {
    return item ? RS_CONTAINER(item, rs_chunk, key) : NULL;
}

static rs_chunk *chunk_by_age(rs_id *item) {
    return item ? RS_CONTAINER(item, rs_chunk, age) : NULL;
}

/* The only chunk of `tree` that can hold `id`, or NULL. */
static rs_chunk *chunk_around(const rs_radix *tree, rs_id id) {
    return chunk_by_id(rs_radix_floor(tree, id));
}

static rs_chunk *first_chunk(const rs_radix *tree) {
    return chunk_by_id(rs_radix_first(tree));
}

static rs_chunk *chunk_after(const rs_radix *tree, const rs_chunk *chunk) {
    return chunk_by_id(rs_radix_after(tree, chunk->key));
}

static bool holds_at(const rs_chunk *chunk, unsigned index, rs_id id) {
    return index < chunk->size && rs_id_equal(rs_chunk_id(chunk, index), id);
}

static rs_delivery delivery_at(const rs_chunk *chunk, unsigned index) {
    int64_t time = chunk->owner ? (int64_t)(chunk->age.ms - 1) : 0;
    return (rs_delivery){rs_chunk_id(chunk, index), chunk->owner, time, chunk->deliveries};
}

/* Notes that `chunk` has gained entries, or lost them if `change` is negative. */
static void account(rs_pending *list, const rs_chunk *chunk, int change) {
    list->count += (uint64_t)change;
    *(chunk->owner ? &chunk->owner->count : &list->released) += (uint64_t)change;
}

/* ---- Putting chunks in and taking them out ---- */

enum { BY_ID, BY_AGE, BY_OWNER, ORDERS };

/* Where a chunk is in one order. `tree` is NULL if it is not in that order. */
typedef struct {
    rs_radix *tree;
    rs_id *item;
} place;

static inline place place_of(rs_pending *list, rs_chunk *chunk, int order) {
    if (!chunk) return (place){0};
    if (order == BY_ID) return (place){&list->by_id, &chunk->key};
    if (order == BY_AGE) return (place){&list->by_age, &chunk->age};
    return (place){chunk->owner ? &chunk->owner->chunks : NULL, &chunk->key};
}

static inline bool same_place(place a, place b) {
    return a.tree && a.tree == b.tree && rs_id_equal(*a.item, *b.item);
}

/* Ends a chunk that has left the trees. */
static void retire(rs_pending *list, rs_chunk *chunk) {
    account(list, chunk, -chunk->size);
    list->chunk_bytes -= rs_chunk_bytes(chunk);
    list->finger = NULL;
    if (list->spare || chunk->capacity != 1 || chunk->ms_width || chunk->seq_width)
        rs_free(chunk);
    else
        list->spare = chunk;
}

static rs_chunk *chunk_for(rs_pending *list, const rs_id *ids, unsigned n) {
    rs_chunk *spare = list->spare;
    if (n != 1 || !spare) return rs_chunk_new(ids[0], ids, n, n);
    list->spare = NULL;
    spare->key = ids[0];
    spare->size = 1;
    return spare;
}

/* Puts `fresh` into the list and frees `old`, which may be NULL, as one step. If out of memory it
 * frees `fresh` instead. It cannot fail if the two have the same keys and owner. */
static bool exchange(rs_pending *list, rs_chunk *old, rs_chunk *fresh) {
    /* Insertions go first: only they can fail, and they can be undone without memory. */
    for (int order = 0; order < ORDERS; order++) {
        place to = place_of(list, fresh, order);
        if (!to.tree || same_place(place_of(list, old, order), to)) continue;
        if (RS_LIKELY(rs_radix_insert(to.tree, to.item))) continue;
        while (order--) {
            to = place_of(list, fresh, order);
            if (!same_place(place_of(list, old, order), to)) rs_radix_remove(to.tree, *to.item);
        }
        rs_free(fresh);
        return false;
    }
    account(list, fresh, fresh->size);
    list->chunk_bytes += rs_chunk_bytes(fresh);
    if (!old) return true;

    for (int order = 0; order < ORDERS; order++) {
        place from = place_of(list, old, order), to = place_of(list, fresh, order);
        if (same_place(from, to)) {
            rs_radix_replace(to.tree, to.item);
        } else if (from.tree) {
            rs_radix_remove(from.tree, *from.item);
        }
    }
    retire(list, old);
    return true;
}

static void drop(rs_pending *list, rs_chunk *chunk) {
    rs_radix_remove(&list->by_id, chunk->key);
    rs_radix_remove(&list->by_age, chunk->age);
    if (chunk->owner) rs_radix_remove(&chunk->owner->chunks, chunk->key);
    retire(list, chunk);
}

/* Removes the entries in [from, to) and gives back what memory it can. `chunk` may be freed. */
static void erase(rs_pending *list, rs_chunk *chunk, unsigned from, unsigned to) {
    if (to - from == chunk->size) {
        drop(list, chunk);
        return;
    }
    rs_chunk_erase(chunk, from, to);
    account(list, chunk, -(int)(to - from));
    rs_chunk *smaller = rs_chunk_shrunk(chunk);
    if (smaller) exchange(list, chunk, smaller);
}

/* ---- Setting ---- */

/* What the entries of a chunk have in common. */
typedef struct {
    rs_id age;
    rs_owner *owner;
    int64_t deliveries;
} traits;

static traits traits_of(const rs_chunk *chunk) {
    return (traits){chunk->age, chunk->owner, chunk->deliveries};
}

/* Gives a new chunk its traits and exchanges `old` for it. Accepts a failed allocation. */
static bool install(rs_pending *list, rs_chunk *old, rs_chunk *fresh, traits given) {
    if (!fresh) return false;
    fresh->age = given.age;
    fresh->owner = given.owner;
    fresh->deliveries = given.deliveries;
    return exchange(list, old, fresh);
}

/* IDs that can be set in one step: they ascend, fit in a chunk, and have between them neither
 * another pending entry nor another chunk's key. */
typedef struct {
    const rs_id *ids;
    unsigned size;
    rs_chunk *host;    /* the chunk around them, or NULL if they come before all chunks */
    unsigned from, to; /* those of the host's entries that are among them */
} id_run;

/* The longest run at the start of `ids`. It has at least one. */
static id_run find_run(const rs_pending *list, const rs_id *ids, size_t n) {
    id_run run = {.ids = ids, .size = 1, .host = chunk_around(&list->by_id, ids[0])};
    unsigned host_size = 0;
    if (run.host) {
        host_size = run.host->size;
        run.from = rs_chunk_rank(run.host, ids[0]);
        run.to = run.from + holds_at(run.host, run.from, ids[0]);
    }
    if (n == 1) return run;

    const rs_id *next_key = rs_radix_after(&list->by_id, ids[0]);
    rs_id fence = next_key ? *next_key : RS_ID_MAX;
    rs_id obstacle = run.to < host_size ? rs_chunk_id(run.host, run.to) : fence;
    for (size_t most = RS_MIN(n, RS_CHUNK_MAX); run.size < most; run.size++) {
        rs_id id = ids[run.size];
        if (!rs_id_less(ids[run.size - 1], id)) break;
        if (rs_id_less(id, obstacle)) continue;
        if (run.to == host_size || !rs_id_equal(id, obstacle)) break;
        obstacle = ++run.to < host_size ? rs_chunk_id(run.host, run.to) : fence;
    }
    return run;
}

/* Moves the host's entries that follow the run to a chunk of their own. No order changes. */
static bool split_host(rs_pending *list, id_run *run) {
    rs_chunk *host = run->host;
    rs_id ids[RS_CHUNK_MAX];
    unsigned n = rs_chunk_unpack(host, run->to, ids);
    traits kept = traits_of(host);
    kept.age.seq += run->to;

    /* If they all follow, only the host's key was in the way, and nothing is left of the host. */
    bool whole = run->to == 0;
    if (!install(list, whole ? host : NULL, rs_chunk_new(ids[0], ids, n, n), kept)) return false;
    if (whole) {
        run->host = NULL;
    } else {
        rs_chunk_erase(host, run->to, host->size);
        account(list, host, -(int)n);
    }
    return true;
}

/* The chunk that the run can join, or NULL: one that it directly follows, by ID and by age. */
static rs_chunk *chunk_to_extend(const rs_pending *list, const id_run *run, traits given) {
    rs_chunk *chunk = run->host;
    if (!chunk) return NULL;
    if (run->from == 0) {
        chunk = chunk_by_id(rs_radix_before(&list->by_id, chunk->key));
        if (!chunk) return NULL;
    } else if (run->from < run->to) {
        return NULL; /* the entries that the run supersedes are in the way */
    }
    bool alike = chunk->owner == given.owner && chunk->deliveries == given.deliveries &&
                 chunk->age.ms == given.age.ms;
    /* A chunk that has lost entries fails this test though it may be newest, which does no harm. */
    bool newest = chunk->age.seq + chunk->size == given.age.seq;
    return alike && newest && chunk->size + run->size <= RS_CHUNK_MAX ? chunk : NULL;
}

/* `chunk` may be freed. It grows by half, so that adding entries one by one is linear. */
static bool extend(rs_pending *list, rs_chunk *chunk, const id_run *run) {
    if (rs_chunk_append(chunk, run->ids, run->size)) {
        account(list, chunk, (int)run->size);
        return true;
    }
    rs_id ids[RS_CHUNK_MAX];
    unsigned n = rs_chunk_unpack(chunk, 0, ids);
    memcpy(ids + n, run->ids, run->size * sizeof *ids);
    n += run->size;
    rs_chunk *larger = rs_chunk_new(chunk->key, ids, n, RS_MIN(n + n / 2 + 2, RS_CHUNK_MAX));
    return install(list, chunk, larger, traits_of(chunk));
}

/* Old entries go only once the new ones are in, so running out of memory loses none. */
static bool set_run(rs_pending *list, id_run *run, traits given) {
    if (run->host && run->to < run->host->size && !split_host(list, run)) return false;

    /* The run now supersedes the host's entries from `from` on: with 0, the whole host. */
    rs_chunk *host = run->host, *previous = chunk_to_extend(list, run, given);
    if (previous) {
        if (!extend(list, previous, run)) return false;
        if (run->from == 0) drop(list, host);
        return true;
    }
    rs_chunk *fresh = chunk_for(list, run->ids, run->size);
    if (run->from == 0) return install(list, host, fresh, given);
    if (!install(list, NULL, fresh, given)) return false;
    erase(list, host, run->from, run->to);
    return true;
}

bool rs_pending_set(rs_pending *list, const rs_id *ids, size_t n, rs_owner *owner, int64_t time,
                    int64_t count) {
    RS_ASSERT(time >= 0 && count >= 0);
    uint64_t moment = owner ? (uint64_t)time + 1 : 0;
    rs_id *passed = &list->passed[owner != NULL];
    if (RS_UNLIKELY(moment <= passed->ms)) { /* they may join the newest chunk of that moment */
        uint64_t stamp = list->next_stamp - RS_MIN(list->next_stamp, RS_CHUNK_MAX);
        *passed = rs_id_lower(*passed, (rs_id){moment, stamp});
    }
    while (n) {
        id_run run = find_run(list, ids, n);
        if (!set_run(list, &run, (traits){{moment, list->next_stamp}, owner, count})) return false;
        list->next_stamp += run.size;
        ids += run.size;
        n -= run.size;
    }
    return true;
}

/* ---- Removing ---- */

void rs_pending_remove(rs_pending *list, const rs_id *ids, size_t n) {
    for (size_t i = 0; i < n;) {
        rs_chunk *chunk = chunk_around(&list->by_id, ids[i]);
        unsigned from = chunk ? rs_chunk_rank(chunk, ids[i]) : 0;
        unsigned found = chunk ? rs_chunk_match(chunk, from, ids + i, n - i) : 0;
        if (found) erase(list, chunk, from, from + found);
        i += RS_MAX(found, 1);
    }
}

void rs_pending_remove_owner(rs_pending *list, rs_owner *owner) {
    while (owner->count) drop(list, chunk_by_id(rs_radix_last(&owner->chunks)));
}

static void free_chunk(rs_id *item, void *context) {
    (void)context;
    rs_chunk *chunk = chunk_by_id(item);
    if (chunk->owner) {
        rs_radix_clear(&chunk->owner->chunks, NULL, NULL);
        chunk->owner->count = 0;
    }
    rs_free(chunk);
}

void rs_pending_clear(rs_pending *list) {
    rs_radix_clear(&list->by_age, NULL, NULL);
    rs_radix_clear(&list->by_id, free_chunk, NULL);
    rs_free(list->spare);
    *list = (rs_pending){0};
}

/* ---- Reading ---- */

bool rs_pending_find(rs_pending *list, rs_id id, rs_delivery *out) {
    const rs_chunk *chunk = list->finger;
    unsigned index = list->finger_index;
    if (!chunk || !holds_at(chunk, index, id)) {
        chunk = chunk_around(&list->by_id, id);
        if (!chunk) return false;
        index = rs_chunk_rank(chunk, id);
        if (!holds_at(chunk, index, id)) return false;
    }
    list->finger = chunk;
    list->finger_index = index + 1;
    *out = delivery_at(chunk, index);
    return true;
}

bool rs_pending_last(const rs_pending *list, rs_delivery *out) {
    const rs_chunk *chunk = chunk_by_id(rs_radix_last(&list->by_id));
    if (!chunk) return false;
    *out = delivery_at(chunk, chunk->size - 1u);
    return true;
}

void rs_pending_walk_ids(const rs_pending *list, const rs_owner *owner, rs_id from,
                         rs_pending_walk *walk) {
    const rs_radix *tree = owner ? &owner->chunks : &list->by_id;
    const rs_chunk *chunk = chunk_around(tree, from);
    *walk = (rs_pending_walk){
        .tree = tree,
        .chunk = chunk ? chunk : first_chunk(tree),
        .index = chunk ? rs_chunk_rank(chunk, from) : 0,
    };
}

void rs_pending_walk_ages(const rs_pending *list, rs_pending_walk *walk) {
    const rs_radix *tree = &list->by_age;
    const rs_chunk *oldest = chunk_by_age(rs_radix_first(tree));
    *walk = (rs_pending_walk){.tree = tree, .chunk = oldest, .by_age = true};
}

bool rs_pending_next(rs_pending_walk *walk, rs_delivery *out) {
    const rs_chunk *chunk = walk->chunk;
    if (chunk && walk->index == chunk->size) {
        chunk = walk->by_age ? chunk_by_age(rs_radix_after(walk->tree, chunk->age))
                             : chunk_after(walk->tree, chunk);
        walk->chunk = chunk;
        walk->index = 0;
    }
    if (!chunk) return false;
    *out = delivery_at(chunk, walk->index++);
    return true;
}

void rs_pending_skip_alike(rs_pending_walk *walk) {
    if (walk->chunk) walk->index = walk->chunk->size;
}

static const rs_chunk *unpassed_from(const rs_pending *list, rs_id age) {
    const rs_radix *tree = &list->by_age;
    const rs_chunk *chunk =
        chunk_by_age(rs_radix_ceiling(tree, rs_id_higher(age, list->passed[0])));
    bool is_passed = chunk && chunk->owner && rs_id_less(chunk->age, list->passed[1]);
    return is_passed ? chunk_by_age(rs_radix_ceiling(tree, list->passed[1])) : chunk;
}

static rs_id age_after(const rs_chunk *chunk) {
    return (rs_id){chunk->age.ms, chunk->age.seq + chunk->size};
}

void rs_pending_walk_unpassed(const rs_pending *list, rs_pending_walk *walk) {
    *walk = (rs_pending_walk){.chunk = unpassed_from(list, RS_ID_MIN)};
}

bool rs_pending_next_unpassed(const rs_pending *list, rs_pending_walk *walk, rs_delivery *out) {
    if (walk->chunk && walk->index == walk->chunk->size)
        *walk = (rs_pending_walk){.chunk = unpassed_from(list, age_after(walk->chunk))};
    return rs_pending_next(walk, out);
}

void rs_pending_pass(rs_pending *list, const rs_pending_walk *walk) {
    const rs_chunk *chunk = walk->chunk;
    if (walk->index == chunk->size) list->passed[chunk->owner != NULL] = age_after(chunk);
}

void rs_pending_forget_passed(rs_pending *list) {
    list->passed[0] = list->passed[1] = RS_ID_MIN;
}

/* ---- Inspection ---- */

/* The list knows its owners only through their chunks. This picks one chunk for each. */
static bool is_owners_first(const rs_chunk *chunk) {
    return chunk->owner && first_chunk(&chunk->owner->chunks) == chunk;
}

static const char *check_owner(const rs_pending *list, const rs_owner *owner) {
    const rs_radix *tree = &owner->chunks;
    const char *problem = rs_radix_check(tree);
    if (problem) return problem;
    uint64_t count = 0;
    for (const rs_chunk *chunk = first_chunk(tree); chunk; chunk = chunk_after(tree, chunk)) {
        if (chunk->owner != owner || rs_radix_find(&list->by_id, chunk->key) != &chunk->key)
            return "an owner's tree has a chunk that is not its own";
        count += chunk->size;
    }
    return count == owner->count ? NULL : "an owner's count is wrong";
}

static const char *check_ids(const rs_pending *list, const rs_chunk *chunk) {
    if (!chunk->size || chunk->size > chunk->capacity || chunk->capacity > RS_CHUNK_MAX)
        return "a chunk's size is out of range";
    if (rs_id_less(rs_chunk_id(chunk, 0), chunk->key)) return "a chunk starts below its key";
    for (unsigned i = 1; i < chunk->size; i++)
        if (!rs_id_less(rs_chunk_id(chunk, i - 1), rs_chunk_id(chunk, i)))
            return "a chunk's IDs do not ascend";
    const rs_chunk *next = chunk_after(&list->by_id, chunk);
    if (next && !rs_id_less(rs_chunk_id(chunk, chunk->size - 1u), next->key))
        return "two chunks overlap";
    return NULL;
}

static const char *check_age(const rs_pending *list, const rs_chunk *chunk) {
    if (rs_radix_find(&list->by_age, chunk->age) != &chunk->age)
        return "a chunk is missing from the order by age";
    if ((chunk->age.ms == 0) != (chunk->owner == NULL))
        return "a chunk's age and owner disagree on whether it is released";
    const rs_id *next = rs_radix_after(&list->by_age, chunk->age);
    uint64_t limit = next && next->ms == chunk->age.ms ? next->seq : list->next_stamp;
    return chunk->age.seq + chunk->size <= limit ? NULL : "a chunk has too few stamps";
}

static const char *check_chunk(const rs_pending *list, const rs_chunk *chunk) {
    if (chunk->deliveries < 0) return "a delivery count is negative";
    if (chunk->owner && rs_radix_find(&chunk->owner->chunks, chunk->key) != &chunk->key)
        return "a chunk is missing from its owner's tree";
    const char *problem = check_ids(list, chunk);
    if (!problem) problem = check_age(list, chunk);
    if (!problem && is_owners_first(chunk)) problem = check_owner(list, chunk->owner);
    return problem;
}

const char *rs_pending_check(const rs_pending *list) {
    const rs_radix *tree = &list->by_id;
    const char *problem = rs_radix_check(tree);
    if (!problem) problem = rs_radix_check(&list->by_age);
    if (problem) return problem;
    if (tree->count != list->by_age.count) return "the orders by ID and by age differ in length";

    uint64_t count = 0, released = 0, owned = 0, bytes = 0;
    for (const rs_chunk *chunk = first_chunk(tree); chunk; chunk = chunk_after(tree, chunk)) {
        problem = check_chunk(list, chunk);
        if (problem) return problem;
        count += chunk->size;
        bytes += rs_chunk_bytes(chunk);
        if (!chunk->owner) released += chunk->size;
        if (is_owners_first(chunk)) owned += chunk->owner->count;
    }
    if (count != list->count) return "the count of entries is wrong";
    if (bytes != list->chunk_bytes) return "the size of the chunks is wrong";
    if (released != list->released) return "the count of released entries is wrong";
    return released + owned == count ? NULL : "the owners' counts do not add up";
}
