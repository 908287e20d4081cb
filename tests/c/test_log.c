/* The log against a plain sorted array, through every change, search and take. */
#include "harness.h"
#include "state/audit.h"
#include "state/reseal.h"

enum { LOGS = 2, MOST_ENTRIES = 6000, STEPS = 2000, LARGEST_VALUE = 3000 };

/* The serial tells apart entries that have had the same ID. */
typedef struct {
    rs_id id;
    uint64_t serial;
} item;

typedef struct {
    rs_stream *stream;
    rs_log *log;
    item items[MOST_ENTRIES];
    size_t count;
} model;

static rs_state *state;
static model models[LOGS];
static rs_reseal reseal;
static enum { IDLE, BEGUN, BUILT } reseal_stage;
static rs_reader reader;
static rs_error err;
static struct {
    unsigned seals_of_sealed, shrunk_meanwhile, gone_meanwhile;
} seen;

#define OK(call) CHECKF((call) == RS_OK, "%s", err.text)

/* ---- The model ---- */

/* The serial, repeated; now and then at a length that fills a node by its bytes. */
static rs_slice value_of(uint64_t serial) {
    static char value[LARGEST_VALUE];
    size_t size = (size_t)snprintf(value, sizeof value, "%" PRIu64, serial);
    if (serial / 200 % 16 == 3)
        for (; 2 * size <= sizeof value; size *= 2) memcpy(value + size, value, size);
    return (rs_slice){(const uint8_t *)value, size};
}

static size_t count_below(const model *m, rs_id id) {
    size_t count = 0;
    while (count < m->count && rs_id_less(m->items[count].id, id)) count++;
    return count;
}

static size_t count_up_to(const model *m, rs_id id) {
    return rs_id_increment(&id) ? count_below(m, id) : m->count;
}

static void remove_items(model *m, size_t from, size_t to) {
    memmove(m->items + from, m->items + to, (m->count - to) * sizeof *m->items);
    m->count -= to - from;
}

/* An entry's, with a liking for the ends of nodes, or one next to that, or an extreme. */
static rs_id any_id(const model *m) {
    if (!m->count || one_in(30)) return one_in(2) ? RS_ID_MIN : RS_ID_MAX;
    rs_id id = m->items[random_below(m->count)].id;
    if (one_in(3)) {
        const rs_node *node = m->log->head;
        while (rs_id_less(node->live.last, id)) node = node->next;
        id = (rs_id[]){node->key, node->live.first, node->live.last}[random_below(3)];
    }
    if (one_in(3)) (one_in(2) ? rs_id_increment : rs_id_decrement)(&id);
    return id;
}

/* Small more often than large. */
static uint64_t some(uint64_t most) {
    return 1 + random_below(1 + random_below(one_in(4) ? most : 8));
}

/* ---- Changes ---- */

static void append(model *m) {
    static const uint8_t NAMES[] = {1, 1, 'v'};
    static uint64_t serial;
    for (uint64_t left = some(2 * RS_NODE_ENTRIES); left && m->count < MOST_ENTRIES; left--) {
        rs_id last = m->stream->last_id;
        rs_id id = one_in(5) ? (rs_id){last.ms + some(1000), random_below(2)}
                             : (rs_id){last.ms, last.seq + 1 + one_in(9)};
        uint8_t packed[RS_VARINT_MAX + LARGEST_VALUE];
        size_t size = (size_t)(rs_write_string(packed, value_of(++serial)) - packed);
        CHECK(rs_log_append(m->log, &(rs_row){id, {NAMES, sizeof NAMES}, {packed, size}}, 0));
        m->items[m->count++] = (item){id, serial};
        m->stream->last_id = id;
    }
}

static void delete_id(model *m, rs_id id) {
    OK(rs_log_delete(m->log, id, &err));
    remove_items(m, count_below(m, id), count_up_to(m, id));
}

/* Deletes most of a stretch, from the back or the front. */
static void delete_from(model *m, size_t from, size_t length) {
    size_t to = RS_MIN(from + length, m->count), kept = from;
    bool backwards = one_in(2), doomed[MOST_ENTRIES];
    for (size_t i = from, sparing = some(20); i < to; i++) doomed[i] = !one_in(sparing + 1);
    for (size_t i = from; i < to; i++) {
        size_t at = backwards ? from + to - 1 - i : i;
        if (doomed[at]) OK(rs_log_delete(m->log, m->items[at].id, &err));
    }
    for (size_t i = from; i < to; i++)
        if (!doomed[i]) m->items[kept++] = m->items[i];
    remove_items(m, kept, to);
}

static void trim(model *m) {
    rs_id id = m->count && !one_in(8) ? m->items[(some(600) - 1) % m->count].id : any_id(m);
    OK(rs_log_trim(m->log, id, &err));
    remove_items(m, 0, count_up_to(m, id));
}

/* XDEL of the newest entries and then XSETID, so that the next IDs fall among deleted ones. */
static void lower_last_id(model *m) {
    for (uint64_t left = some(40); left && m->count; left--)
        delete_id(m, m->items[m->count - 1].id);
    m->stream->last_id = m->count ? m->items[m->count - 1].id : RS_ID_MIN;
}

static void copy(model *to, const model *from) {
    rs_log_clear(to->log);
    CHECK(rs_log_copy(to->log, from->log));
    memcpy(to->items, from->items, from->count * sizeof *to->items);
    to->count = from->count;
    to->stream->last_id = from->stream->last_id;
}

static void disturb_resealing(model *m) {
    const rs_node *node = state->nodes.resealing;
    if (!node) return;
    size_t first = count_below(m, node->live.first), end = count_up_to(m, node->live.last);
    delete_from(m, one_in(2) ? first : first + random_below(end - first + 1),
                some(RS_NODE_ENTRIES));
}

/* One of the three stages, so that other changes come between them. A build may run out of memory.
 */
static void advance_resealing(void) {
    const rs_node *node = state->nodes.resealing;
    if (reseal_stage == IDLE) {
        if (rs_reseal_begin(&reseal, &state->nodes)) reseal_stage = BEGUN;
    } else if (reseal_stage == BEGUN) {
        fail_allocation(one_in(10) ? 1 : UINT64_MAX);
        rs_status status = rs_reseal_build(&reseal, &err);
        CHECKF(status == (stop_failing_allocations() ? RS_NOMEM : RS_OK), "%s", err.text);
        reseal_stage = BUILT;
    } else {
        seen.seals_of_sealed += reseal.old_block->is_sealed;
        seen.gone_meanwhile += !node;
        seen.shrunk_meanwhile += node && node->live.count < reseal.live.count;
        rs_reseal_finish(&reseal, &state->nodes);
        reseal_stage = IDLE;
    }
}

static void change(model *m) {
    uint64_t choice = random_below(100);
    if (choice < 28)
        append(m);
    else if (choice < 36)
        delete_id(m, any_id(m));
    else if (choice < 44)
        delete_from(m, random_below(m->count + 1), some(2 * RS_NODE_ENTRIES));
    else if (choice < 50)
        trim(m);
    else if (choice < 55)
        lower_last_id(m);
    else if (choice < 56)
        copy(m, &models[m == models]);
    else if (choice < 58)
        rs_log_close_tail(m->log);
    else if (choice < 68)
        disturb_resealing(m);
    else
        advance_resealing();
}

/* ---- Searches ---- */

static void check_entry(const rs_entry *entry, const item *expected) {
    CHECK(rs_id_equal(entry->id, expected->id) && entry->fields == 1);
    CHECK(rs_slice_equal(entry->values[0], value_of(expected->serial)));
}

/* An index beyond either end means no entry. */
static void check_place(const model *m, const rs_place *place, size_t index) {
    CHECK((place->node != NULL) == (index < m->count));
    if (!place->node) return;
    CHECK(rs_id_equal(place->id, m->items[index].id));
    if (!one_in(8)) return;
    rs_entry entry;
    OK(rs_log_entry(m->log, place, &entry, &err));
    check_entry(&entry, &m->items[index]);
}

static void check_searches(const model *m) {
    rs_id id = any_id(m);
    size_t below = count_below(m, id), up_to = count_up_to(m, id);
    rs_place place;
    OK(rs_log_find(m->log, id, &place, &err));
    check_place(m, &place, up_to > below ? below : m->count);
    OK(rs_log_floor(m->log, id, &place, &err));
    check_place(m, &place, up_to - 1);
    OK(rs_log_ceiling(m->log, id, &place, &err));
    check_place(m, &place, below);
    for (size_t index = below + 1; place.node && index < below + 4; index++) {
        OK(rs_log_next(m->log, &place, &err));
        check_place(m, &place, index);
    }

    uint64_t skip = one_in(2) ? below : random_below(m->count + 2), counted;
    OK(rs_log_nth(m->log, skip, &place, &err));
    check_place(m, &place, skip);
    uint64_t most = one_in(2) ? UINT64_MAX : random_below(m->count + 2);
    OK(rs_log_count_below(m->log, id, most, &counted, &err));
    CHECK(counted == RS_MIN(below, most));
}

static void check_range(const model *m, rs_id low, rs_id high, bool reverse, uint64_t limit) {
    size_t from = count_below(m, low), to = count_up_to(m, high);
    size_t expected = RS_MIN(to > from ? to - from : 0, limit), taken = 0;
    rs_place place;
    OK((reverse ? rs_log_floor : rs_log_ceiling)(m->log, reverse ? high : low, &place, &err));
    for (rs_run run = {.count = 1}; run.count;) {
        rs_id room[RS_NODE_ENTRIES], *ids = one_in(2) ? room : NULL;
        uint64_t most = one_in(2) ? some(100) : UINT64_MAX;
        most = RS_MIN(most, limit - taken);
        OK(rs_log_take(m->log, &place, reverse ? low : high, reverse, most, &run, ids, &err));
        CHECK(run.count <= most && taken + run.count <= expected);
        for (uint32_t i = 0; i < run.count; i++, taken++) {
            const item *next = &m->items[reverse ? to - 1 - taken : from + taken];
            rs_entry entry;
            OK(rs_reader_entry(&reader, run.block, rs_run_index(&run, i), &entry, &err));
            check_entry(&entry, next);
            CHECK(!ids || rs_id_equal(ids[i], next->id));
        }
        check_place(m, &place, reverse ? to - 1 - taken : from + taken);
    }
    CHECK(taken == expected);
}

static void check(const model *m) {
    OK(rs_state_check(state, &err));
    CHECK(m->log->length == m->count);
    for (int i = 0; i < 3; i++) check_searches(m);
    rs_id low = any_id(m), high = any_id(m);
    check_range(m, low, high, one_in(2), some(MOST_ENTRIES));
    if (one_in(40)) check_range(m, RS_ID_MIN, RS_ID_MAX, one_in(2), UINT64_MAX);
}

static void test_log_matches_an_array(void) {
    CHECK((state = rs_state_new()));
    for (uint8_t i = 0; i < LOGS; i++) {
        CHECK((models[i].stream = rs_state_create(state, (rs_slice){&i, 1})));
        models[i].log = &models[i].stream->log;
    }
    for (int step = 0; step < STEPS; step++) {
        model *m = &models[random_below(LOGS)];
        change(m);
        check(m);
    }
    CHECK(seen.seals_of_sealed && seen.shrunk_meanwhile && seen.gone_meanwhile);

    for (size_t i = 0; i < LOGS; i++) rs_log_clear(models[i].log);
    CHECK(!state->nodes.queue_first && !state->nodes.queued_bytes && !state->nodes.resealing);
    rs_state_free(state);
    rs_reseal_finish(&reseal, NULL);
    rs_reseal_free(&reseal);
    rs_reader_close(&reader);
}

int main(void) {
    RUN(test_log_matches_an_array);
    return 0;
}
