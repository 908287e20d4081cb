/* The pending list, against an array with a slot for each ID that a test can use. */
#include "harness.h"
#include "index/pending.h"

enum { SLOTS = 600, OWNERS = 3, LONGEST_BATCH = 300 };

#define NOW INT64_C(1700000000000)

typedef struct {
    rs_delivery delivery;
    bool pending;
    uint64_t turn; /* when it was last set */
} slot;

typedef struct {
    rs_pending list;
    rs_owner owners[OWNERS];
    slot slots[SLOTS]; /* in order of ID */
    uint64_t turns;
} model;

/* The arguments of one call. */
typedef struct {
    size_t n, slots[LONGEST_BATCH];
    rs_id ids[LONGEST_BATCH];
    rs_owner *owner;
    int64_t time, count;
} batch;

/* ---- IDs that need records of different widths ---- */

typedef rs_id (*id_maker)(rs_id previous);

static rs_id next_in_burst(rs_id id) {
    return one_in(300) ? (rs_id){id.ms + 1, 0} : (rs_id){id.ms, id.seq + 1};
}

static rs_id next_in_trickle(rs_id id) {
    return one_in(3) ? (rs_id){id.ms, id.seq + 1} : (rs_id){id.ms + 1 + random_below(5), 0};
}

static rs_id next_after_seconds(rs_id id) {
    return (rs_id){id.ms + 1000 + random_below(9000), 0};
}

static rs_id next_anywhere(rs_id id) {
    uint64_t step = 1 + (random_u64() >> (10 + random_below(54)));
    if (one_in(2) && id.seq + step > id.seq) return (rs_id){id.ms, id.seq + step};
    return (rs_id){id.ms + step, random_u64() >> random_below(64)};
}

static const id_maker id_makers[] = {next_in_burst, next_in_trickle, next_after_seconds,
                                     next_anywhere};

/* ---- The model ---- */

static void start(model *m, id_maker next_id) {
    memset(m, 0, sizeof *m);
    for (size_t i = 1; i < SLOTS; i++)
        m->slots[i].delivery.id = next_id(m->slots[i - 1].delivery.id);
    m->slots[SLOTS - 1].delivery.id = RS_ID_MAX;
}

static bool alike(rs_delivery a, rs_delivery b) {
    return a.owner == b.owner && a.time == b.time && a.count == b.count;
}

static bool same(rs_delivery a, rs_delivery b) {
    return rs_id_equal(a.id, b.id) && alike(a, b);
}

static int compare_ages(const void *left, const void *right) {
    const slot *a = left, *b = right;
    if (!a->delivery.owner != !b->delivery.owner) return a->delivery.owner ? 1 : -1;
    if (a->delivery.time != b->delivery.time) return a->delivery.time > b->delivery.time ? 1 : -1;
    return (a->turn > b->turn) - (a->turn < b->turn);
}

/* The pending entries from an ID on: of `owner`, or of everybody if that is NULL. */
static size_t select_slots(const model *m, const rs_owner *owner, rs_id from, slot *out) {
    size_t n = 0;
    for (const slot *s = m->slots; s < m->slots + SLOTS; s++)
        if (s->pending && (!owner || s->delivery.owner == owner) &&
            !rs_id_less(s->delivery.id, from))
            out[n++] = *s;
    return n;
}

static bool walk_gives(rs_pending_walk walk, const slot *expected, size_t n) {
    rs_delivery got;
    for (size_t i = 0; i < n; i++)
        if (!rs_pending_next(&walk, &got) || !same(got, expected[i].delivery)) return false;
    return !rs_pending_next(&walk, &got) && !rs_pending_next(&walk, &got);
}

/* Skipping may pass over only entries that are like the one before them. */
static void check_skipping(rs_pending_walk walk, const slot *expected, size_t n) {
    size_t i = 0;
    rs_delivery got, previous = {.count = -1};
    while (rs_pending_next(&walk, &got)) {
        while (i < n && !same(got, expected[i].delivery))
            CHECK(alike(previous, expected[i++].delivery));
        CHECK(i++ < n);
        previous = got;
        rs_pending_skip_alike(&walk);
    }
    while (i < n) CHECK(alike(previous, expected[i++].delivery));
}

static bool ages_agree(const model *m, const rs_pending *list) {
    slot expected[SLOTS];
    size_t n = select_slots(m, NULL, RS_ID_MIN, expected);
    qsort(expected, n, sizeof *expected, compare_ages);
    rs_pending_walk walk;
    rs_pending_walk_ages(list, &walk);
    return walk_gives(walk, expected, n);
}

static void check_order_by_id(const model *m, const rs_owner *owner, rs_id from) {
    slot expected[SLOTS];
    size_t n = select_slots(m, owner, from, expected);
    rs_pending_walk walk;
    rs_pending_walk_ids(&m->list, owner, from, &walk);
    CHECK(walk_gives(walk, expected, n));
    check_skipping(walk, expected, n);
    if (rs_id_is_zero(from)) CHECK(n == (owner ? owner->count : m->list.count));
}

static void check_lookups(model *m) {
    const slot *last = NULL;
    uint64_t released = 0;
    rs_delivery got;
    for (const slot *s = m->slots; s < m->slots + SLOTS; s++) {
        CHECK(rs_pending_find(&m->list, s->delivery.id, &got) == s->pending);
        if (!s->pending) continue;
        CHECK(same(got, s->delivery));
        released += !got.owner;
        last = s;
    }
    const slot *any = &m->slots[random_below(SLOTS)]; /* also leaves the finger anywhere */
    CHECK(rs_pending_find(&m->list, any->delivery.id, &got) == any->pending);
    CHECK(m->list.released == released);
    CHECK(rs_pending_last(&m->list, &got) == (last != NULL));
    CHECK(!last || same(got, last->delivery));
}

static void check_valid(const rs_pending *list) {
    const char *problem = rs_pending_check(list);
    CHECKF(!problem, "%s", problem);
}

static void check_everything(model *m) {
    check_valid(&m->list);
    check_lookups(m);
    CHECK(ages_agree(m, &m->list));
    rs_id from = m->slots[random_below(SLOTS)].delivery.id;
    if (one_in(2)) rs_id_increment(&from);
    for (size_t i = 0; i <= OWNERS; i++)
        check_order_by_id(m, i < OWNERS ? &m->owners[i] : NULL, one_in(2) ? from : RS_ID_MIN);
}

static void finish(model *m) {
    rs_pending_clear(&m->list);
    for (size_t i = 0; i < SLOTS; i++) m->slots[i].pending = false;
    check_everything(m);
    for (size_t i = 0; i < OWNERS; i++) CHECK(!m->owners[i].count && !m->owners[i].chunks.root);
}

/* ---- Random calls ---- */

/* Turns `b` into the next call, which often carries on from the last with the same traits. */
static void vary(model *m, batch *b) {
    static const int64_t times[] = {0, NOW, NOW, NOW + 1, NOW + 70000, INT64_MAX};
    static const int64_t counts[] = {0, 1, 1, 1, INT64_MAX};
    if (one_in(2)) {
        b->owner = one_in(5) ? NULL : &m->owners[random_below(OWNERS)];
        b->time = b->owner ? times[random_below(COUNT_OF(times))] : 0;
        b->count = counts[random_below(COUNT_OF(counts))];
    }
    size_t at = b->n && !one_in(3) ? b->slots[b->n - 1] + 1 : random_below(SLOTS);
    uint64_t pattern = random_below(10);
    b->n = 1 + random_below(one_in(4) ? LONGEST_BATCH : one_in(2) ? 20 : 2);
    for (size_t i = 0; i < b->n; i++) {
        b->slots[i] = at % SLOTS;
        b->ids[i] = m->slots[at % SLOTS].delivery.id;
        switch (pattern) {
        case 0: at = random_below(SLOTS); break;
        case 1: at += SLOTS - 1; break;
        case 2: at += random_below(3); break;
        case 3: at += one_in(10) ? 5 : 1; break;
        default: at++;
        }
    }
}

static void note_set(model *m, const batch *b, size_t i) {
    m->slots[b->slots[i]] = (slot){{b->ids[i], b->owner, b->time, b->count}, true, m->turns++};
}

static bool try_set(model *m, const batch *b) {
    return rs_pending_set(&m->list, b->ids, b->n, b->owner, b->time, b->count);
}

static void set(model *m, const batch *b) {
    CHECK(try_set(m, b));
    for (size_t i = 0; i < b->n; i++) note_set(m, b, i);
}

/* Fails each allocation in turn. Every failure must leave a prefix of the batch set. */
static void set_short_of_memory(model *m, const batch *b) {
    for (uint64_t nth = 1; nth <= 12; nth++) {
        uint64_t stamp = m->list.next_stamp;
        (one_in(2) ? fail_allocation : fail_allocations_from)(nth);
        bool succeeded = try_set(m, b), starved = stop_failing_allocations();
        size_t done = m->list.next_stamp - stamp; /* each ID that was set took one */
        CHECK(succeeded ? done == b->n : starved && done < b->n);
        for (size_t i = 0; i < done; i++) note_set(m, b, i);
        check_valid(&m->list);
        CHECK(ages_agree(m, &m->list));
        if (succeeded) return;
    }
}

static void acknowledge(model *m, const batch *b) {
    rs_pending_remove(&m->list, b->ids, b->n);
    for (size_t i = 0; i < b->n; i++) m->slots[b->slots[i]].pending = false;
}

static void remove_owner(model *m, rs_owner *owner) {
    rs_pending_remove_owner(&m->list, owner);
    for (size_t i = 0; i < SLOTS; i++)
        if (m->slots[i].delivery.owner == owner) m->slots[i].pending = false;
}

/* Rebuilds the list as loading a snapshot does: by age, with one call for each run. */
static void reload(model *m) {
    static rs_delivery saved[SLOTS];
    static rs_id ids[SLOTS];
    size_t n = 0;
    rs_pending_walk walk;
    rs_pending_walk_ages(&m->list, &walk);
    for (; rs_pending_next(&walk, &saved[n]); n++) ids[n] = saved[n].id;
    rs_pending_clear(&m->list);
    for (size_t from = 0, to = 0; from < n; from = to) {
        rs_delivery first = saved[from];
        while (to < n && alike(saved[to], first)) to++;
        CHECK(
            rs_pending_set(&m->list, ids + from, to - from, first.owner, first.time, first.count));
    }
}

static void play(bool short_of_memory, int steps) {
    static model m;
    for (size_t i = 0; i < COUNT_OF(id_makers); i++) {
        start(&m, id_makers[i]);
        batch b = {0};
        for (int step = 0; step < steps; step++) {
            vary(&m, &b);
            if (one_in(50)) {
                reload(&m);
            } else if (!one_in(3)) {
                (short_of_memory ? set_short_of_memory : set)(&m, &b);
            } else {
                if (short_of_memory) fail_allocations_from(1);
                acknowledge(&m, &b);
                if (one_in(10)) remove_owner(&m, &m.owners[random_below(OWNERS)]);
                stop_failing_allocations();
            }
            check_everything(&m);
        }
        finish(&m);
    }
}

/* ---- Tests ---- */

static void test_random_calls_keep_all_three_orders(void) {
    play(false, 1000);
}

static void test_running_out_of_memory_loses_nothing(void) {
    play(true, 300);
}

enum { MANY = 20000 };

static rs_id *many_ids(id_maker next_id) {
    static rs_id ids[MANY] = {{NOW, 0}};
    for (size_t i = 1; i < MANY; i++) ids[i] = next_id(ids[i - 1]);
    return ids;
}

static void check_bytes_per_entry(const rs_pending *list, double most) {
    check_valid(list);
    double bytes = (double)rs_pending_memory(list) / (double)list->count;
    CHECKF(bytes <= most, "%.1f bytes an entry, over %.1f", bytes, most);
}

/* Delivers batches to two owners in turn, each at a time of its own. */
static void deliver_all(rs_pending *list, rs_owner owners[2], const rs_id *ids, size_t size) {
    for (size_t i = 0; i < MANY / size; i++)
        CHECK(rs_pending_set(list, ids + i * size, size, &owners[i % 2], NOW + (int64_t)i, 1));
}

static void test_batches_take_a_few_bytes_an_entry(void) {
    const id_maker usual[] = {next_in_burst, next_in_trickle, next_after_seconds};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        rs_pending list = {0};
        rs_owner owners[2] = {0};
        deliver_all(&list, owners, many_ids(usual[i]), 100);
        check_bytes_per_entry(&list, 4.5);
        rs_pending_clear(&list);
    }
}

static void test_lone_deliveries_take_about_a_hundred_bytes(void) {
    rs_pending list = {0};
    rs_owner owners[2] = {0};
    deliver_all(&list, owners, many_ids(next_after_seconds), 1);
    check_bytes_per_entry(&list, 110);
    rs_pending_clear(&list);
}

static void test_like_entries_set_one_by_one_share_chunks(void) {
    rs_pending list = {0};
    rs_owner owners[2] = {0};
    const rs_id *ids = many_ids(next_in_trickle);
    deliver_all(&list, owners, ids, 1);
    for (size_t i = 0; i < MANY; i++) CHECK(rs_pending_set(&list, &ids[i], 1, owners, NOW, 2));
    check_bytes_per_entry(&list, 4.5);
    rs_pending_clear(&list);
}

static void test_memory_comes_back_as_entries_go(void) {
    rs_pending list = {0};
    rs_owner owners[2] = {0};
    const rs_id *ids = many_ids(next_after_seconds);
    deliver_all(&list, owners, ids, 100);
    for (size_t i = 0; i < MANY; i++)
        if (i % 100 != 50) rs_pending_remove(&list, &ids[i], 1);
    CHECK(list.count == MANY / 100);
    check_bytes_per_entry(&list, 160);
    rs_pending_remove(&list, ids, MANY);
    CHECK(list.count == 0 && rs_pending_memory(&list) == 0);
}

static void test_the_check_notices_wrong_counts(void) {
    rs_pending list = {0};
    rs_owner owner = {0};
    CHECK(rs_pending_set(&list, many_ids(next_in_burst), 10, &owner, NOW, 1));
    uint64_t *counts[] = {&list.count, &list.released, &list.next_stamp, &owner.count};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        --*counts[i];
        CHECK(rs_pending_check(&list) != NULL);
        ++*counts[i];
    }
    rs_pending_clear(&list);
}

int main(void) {
    RUN(test_random_calls_keep_all_three_orders);
    RUN(test_running_out_of_memory_loses_nothing);
    RUN(test_batches_take_a_few_bytes_an_entry);
    RUN(test_lone_deliveries_take_about_a_hundred_bytes);
    RUN(test_like_entries_set_one_by_one_share_chunks);
    RUN(test_memory_comes_back_as_entries_go);
    RUN(test_the_check_notices_wrong_counts);
    return 0;
}
