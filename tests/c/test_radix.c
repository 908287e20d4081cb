/* The radix tree, against a sorted array. */
#include "harness.h"
#include "index/radix.h"

enum { MOST_ITEMS = 3000 };

/* A tree, and the items that it should hold, in order. */
typedef struct {
    rs_radix tree;
    rs_id *items[MOST_ITEMS];
    size_t count;
} model;

/* ---- Keys that give trees of different shapes ---- */

static rs_id dense_key(void) {
    return (rs_id){1700000000000, random_below(700)};
}

static rs_id clock_key(void) {
    return (rs_id){1700000000000 + random_below(100000), random_below(3)};
}

static rs_id hash_key(void) {
    return (rs_id){random_u64(), 0};
}

/* Forks at every depth, and hits both ends of the key space. */
static rs_id deep_key(void) {
    static const uint8_t bytes[] = {0x00, 0x01, 0x7f, 0x80, 0xff};
    uint64_t halves[2];
    memset(halves, one_in(2) ? 0x00 : 0xff, sizeof halves);
    for (uint64_t changes = random_below(4); changes; changes--)
        ((uint8_t *)halves)[random_below(sizeof halves)] = bytes[random_below(sizeof bytes)];
    return (rs_id){halves[0], halves[1]};
}

static rs_id (*const key_makers[])(void) = {dense_key, clock_key, hash_key, deep_key};

/* ---- The model ---- */

static size_t rank_of(const model *m, rs_id key) {
    size_t low = 0, high = m->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rs_id_less(*m->items[middle], key)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* NULL beyond either end. */
static rs_id *item_at(const model *m, size_t index) {
    return index < m->count ? m->items[index] : NULL;
}

static rs_id *item_with(const model *m, rs_id key) {
    rs_id *item = item_at(m, rank_of(m, key));
    return item && rs_id_equal(*item, key) ? item : NULL;
}

static rs_id *new_item(rs_id key) {
    rs_id *item = malloc(sizeof *item);
    CHECK(item);
    *item = key;
    return item;
}

static void check_lookups(const model *m, rs_id key) {
    size_t rank = rank_of(m, key), present = item_with(m, key) != NULL;
    CHECK(rs_radix_find(&m->tree, key) == item_with(m, key));
    CHECK(rs_radix_ceiling(&m->tree, key) == item_at(m, rank));
    CHECK(rs_radix_after(&m->tree, key) == item_at(m, rank + present));
    CHECK(rs_radix_floor(&m->tree, key) == item_at(m, rank + present - 1));
    CHECK(rs_radix_before(&m->tree, key) == item_at(m, rank - 1));
    CHECK(rs_radix_first(&m->tree) == item_at(m, 0));
    CHECK(rs_radix_last(&m->tree) == item_at(m, m->count - 1));
    CHECK(m->tree.count == m->count);

    rs_id *listed[20];
    size_t most = random_below(21), count = rs_radix_list(&m->tree, key, listed, most);
    CHECK(count == RS_MIN(most, m->count - rank));
    for (size_t i = 0; i < count; i++) CHECK(listed[i] == m->items[rank + i]);
}

static void check_everything(const model *m) {
    const char *problem = rs_radix_check(&m->tree);
    CHECKF(!problem, "%s", problem);
    check_lookups(m, RS_ID_MIN);
    check_lookups(m, RS_ID_MAX);
    for (size_t i = 0; i < m->count; i++) check_lookups(m, *m->items[i]);
}

/* Inserts or replaces. An insertion is first tried without memory, which must change nothing. */
static void put(model *m, rs_id key) {
    size_t rank = rank_of(m, key);
    rs_id *item = new_item(key), *old = item_with(m, key);
    if (old) {
        rs_radix_replace(&m->tree, item);
        free(old);
    } else {
        fail_allocations_from(1);
        bool inserted = rs_radix_insert(&m->tree, item);
        CHECK(stop_failing_allocations() == !inserted);
        if (!inserted) {
            check_lookups(m, key);
            CHECK(rs_radix_insert(&m->tree, item));
        }
        memmove(&m->items[rank + 1], &m->items[rank], (m->count++ - rank) * sizeof item);
    }
    m->items[rank] = item;
}

static void take(model *m, rs_id key) {
    size_t rank = rank_of(m, key);
    rs_id *item = item_with(m, key);
    CHECK(rs_radix_remove(&m->tree, key) == item);
    if (item) memmove(&m->items[rank], &m->items[rank + 1], (--m->count - rank) * sizeof item);
    free(item);
}

static void dispose_in_order(rs_id *item, void *context) {
    rs_id ***expected = context;
    CHECK(item == *(*expected)++);
    free(item);
}

static void clear(model *m) {
    rs_id **expected = m->items;
    rs_radix_clear(&m->tree, dispose_in_order, &expected);
    CHECK(expected == m->items + m->count);
    m->count = 0;
    check_everything(m);
}

/* ---- Tests ---- */

static void churn(model *m, rs_id (*make_key)(void), unsigned percent_puts) {
    for (int step = 0; step < 4000; step++) {
        rs_id key = make_key();
        if (random_below(100) < percent_puts && m->count < MOST_ITEMS) {
            put(m, key);
        } else {
            if (m->count && !one_in(8)) key = *m->items[random_below(m->count)];
            if (one_in(3)) fail_allocations_from(1);
            take(m, key);
            stop_failing_allocations();
        }
        check_lookups(m, key);
        check_lookups(m, make_key());
        check_lookups(m, deep_key());
        if (step % 500 == 0) check_everything(m);
    }
}

static void test_random_changes_agree_with_a_sorted_array(void) {
    static model m;
    for (size_t i = 0; i < COUNT_OF(key_makers); i++) {
        churn(&m, key_makers[i], 85);
        churn(&m, key_makers[i], 50);
        churn(&m, key_makers[i], 10);
        churn(&m, key_makers[i], 70);
        clear(&m);
    }
}

static void test_a_queue_passes_through_every_node_size(void) {
    static model m;
    for (uint64_t seq = 0; seq < 1500; seq++) {
        if (seq < 900) put(&m, (rs_id){5, seq});
        if (seq >= 600) take(&m, (rs_id){5, seq - 600});
        if (seq % 16 == 0) check_everything(&m);
    }
    CHECK(m.count == 0 && m.tree.root == NULL);
}

static void test_a_fork_at_every_byte(void) {
    static model m;
    put(&m, RS_ID_MIN);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        put(&m, (rs_id){UINT64_C(1) << shift, 0});
        put(&m, (rs_id){0, UINT64_C(1) << shift});
    }
    CHECK(m.tree.nodes == 16);
    check_everything(&m);
    clear(&m);
}

static void test_removal_needs_no_memory(void) {
    static model m;
    for (uint64_t seq = 0; seq < 256; seq++) put(&m, (rs_id){0, seq});
    fail_allocations_from(1);
    while (m.count) {
        take(&m, *m.items[random_below(m.count)]);
        check_everything(&m);
    }
    CHECK(stop_failing_allocations());
    CHECK(rs_radix_memory(&m.tree) == 0);
}

static void test_memory_follows_the_number_of_items(void) {
    enum { COUNT = 50000, KEPT_ONE_IN = 50 };
    static rs_id items[COUNT];
    for (int hashed = 0; hashed < 2; hashed++) {
        rs_radix tree = {0};
        for (uint64_t i = 0; i < COUNT; i++) {
            items[i] = hashed ? hash_key() : (rs_id){1700000000000 + i, 0};
            CHECK(rs_radix_insert(&tree, &items[i]));
        }
        CHECK(rs_radix_memory(&tree) <= tree.count * (hashed ? 28 : 9));
        for (size_t i = 0; i < COUNT; i++)
            if (i % KEPT_ONE_IN) CHECK(rs_radix_remove(&tree, items[i]) == &items[i]);
        CHECK(rs_radix_memory(&tree) <= tree.count * 32);
        rs_radix_clear(&tree, NULL, NULL);
    }
}

static void test_the_check_notices_a_changed_key(void) {
    rs_id items[] = {{1, 0}, {2, 0}};
    rs_radix tree = {0};
    CHECK(rs_radix_insert(&tree, &items[0]) && rs_radix_insert(&tree, &items[1]));
    items[0].ms = 3;
    CHECK(rs_radix_check(&tree) != NULL);
    rs_radix_clear(&tree, NULL, NULL);
}

int main(void) {
    RUN(test_random_changes_agree_with_a_sorted_array);
    RUN(test_a_queue_passes_through_every_node_size);
    RUN(test_a_fork_at_every_byte);
    RUN(test_removal_needs_no_memory);
    RUN(test_memory_follows_the_number_of_items);
    RUN(test_the_check_notices_a_changed_key);
    return 0;
}
