/* The sealed node codec: exact round trips, sizes, hostile shapes, damage and lack of memory. */
#include <stdarg.h>

#include "base/crc32c.h"
#include "codec/envelope.h"
#include "sealed_samples.h"

/* Shared by all tests, which so check that nothing lingers from one node to the next. */
static rs_sealer *sealer;
static rs_unpacker *unpacker;
static sample rows;
static rs_error err;

#define CHECK_OK(call) CHECKF((call) == RS_OK, "%s", err.text)

/* The caller frees the node, which has an allocation of its exact size. */
static rs_slice seal_rows(void) {
    rs_buf out = {0};
    rs_put_bytes(&out, "abc", 3);
    CHECK_OK(rs_seal(sealer, rows.rows, rows.count, &out, &err));
    CHECK(memcmp(out.data, "abc", 3) == 0);
    rs_slice node = exact_copy((rs_slice){0}, (rs_slice){out.data + 3, out.size - 3});
    rs_buf_free(&out);
    return node;
}

static void check_entry_is_row(const rs_entry *entry, uint32_t index) {
    const rs_row *row = &rows.rows[index];
    CHECK(rs_id_equal(entry->id, row->id));
    CHECK(rs_slice_equal(entry->names, row->names));
    CHECK(entry->fields == rs_names_validate(row->names));
    const uint8_t *packed = row->values.data;
    for (uint32_t field = 0; field < entry->fields; field++) {
        rs_slice expected = rs_read_string(&packed), found = entry->values[field];
        CHECKF(rs_slice_equal(expected, found), "entry %u, field %u: '%.*s' came back as '%.*s'",
               index, field, (int)expected.size, expected.data, (int)found.size, found.data);
    }
}

static void check_entry(uint32_t index) {
    rs_entry entry;
    CHECK_OK(rs_unpacker_entry(unpacker, index, &entry, &err));
    check_entry_is_row(&entry, index);
}

/* Seals the rows, reads them back in several orders, clears them, and returns the node's size. */
static size_t round_trip(void) {
    rs_slice node = seal_rows();
    rs_sealed_info info;
    CHECK_OK(rs_sealed_verify(node, &info, &err));
    CHECK(info.count == rows.count && info.raw_bytes == rows.raw_bytes);
    CHECK(rs_id_equal(info.first, rows.rows[0].id));
    CHECK(rs_id_equal(info.last, rows.rows[rows.count - 1].id));

    rs_id *ids = malloc(rows.count * sizeof *ids);
    CHECK_OK(rs_sealed_ids(node, ids, &err));
    for (uint32_t i = 0; i < rows.count; i++) CHECK(rs_id_equal(ids[i], rows.rows[i].id));
    free(ids);

    CHECK_OK(rs_unpacker_open(unpacker, node, &err));
    for (uint32_t i = 0; i < RS_MIN(rows.count / 2, 10); i++)
        check_entry((uint32_t)random_below(rows.count));
    bool backwards = one_in(3);
    for (uint32_t i = 0; i < rows.count; i++) check_entry(backwards ? rows.count - 1 - i : i);

    free((void *)node.data);
    clear_sample(&rows);
    return node.size;
}

__attribute__((format(printf, 1, 2))) static void add_value_row(const char *format, ...) {
    char text[VALUE_ROOM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    add_field(&rows, text_of("v"), text_of(text));
    end_row_with_next_id(&rows);
}

/* ---- Round trips ---- */

static void test_awkward_values_read_back_among_any_numbers(void) {
    static const char *const formats[] = {"%u", "-%u.50", "%u.5", "%03u", "id-%u", "0.00000000%u"};
    for (size_t a = 0; a < COUNT_OF(awkward); a++) {
        for (size_t f = 0; f < COUNT_OF(formats); f++) {
            for (unsigned i = 0; i < 70; i++)
                add_value_row(i % 23 ? formats[f] : awkward[a], 7 * i);
            round_trip();
        }
        for (size_t b = 0; b < COUNT_OF(awkward); b++) {
            for (unsigned i = 0; i < 5; i++) add_value_row("%s", awkward[i % 2 ? b : a]);
            round_trip();
        }
    }
}

static void test_the_least_and_greatest_ids_read_back(void) {
    static const rs_id ids[] = {{0, 0},          {0, UINT64_MAX},         {1, UINT64_MAX},
                                {UINT64_MAX, 0}, {UINT64_MAX, INT64_MAX}, {UINT64_MAX, UINT64_MAX}};
    for (unsigned subset = 1; subset < 1u << COUNT_OF(ids); subset++) {
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            if (!(subset >> i & 1)) continue;
            add_field(&rows, text_of(""), text_of(""));
            end_row(&rows, ids[i]);
        }
        round_trip();
    }
}

static void test_random_nodes_read_back(void) {
    for (unsigned round = 0; round < 1500; round++) {
        add_random_rows(&rows, random_row_count());
        round_trip();
    }
}

static void test_a_repeated_value_has_one_address(void) {
    for (unsigned i = 0; i < RS_NODE_ENTRIES; i++) add_value_row(i % 3 ? "claim" : "refund");
    rs_slice node = seal_rows();
    rs_entry entry;
    CHECK_OK(rs_unpacker_open(unpacker, node, &err));
    CHECK_OK(rs_unpacker_entry(unpacker, 1, &entry, &err));
    const uint8_t *names = entry.names.data, *value = entry.values[0].data;
    CHECK_OK(rs_unpacker_entry(unpacker, 1000, &entry, &err));
    CHECK(entry.names.data == names && entry.values[0].data == value);
    free((void *)node.data);
    clear_sample(&rows);
}

/* ---- Sizes ---- */

/* Fills a node from a format and its arguments, which may use `i` and `r` (random, below 256). */
#define CHECK_BITS_EACH(limit, ...)                                                                \
    do {                                                                                           \
        for (unsigned i = 0; i < RS_NODE_ENTRIES; i++) {                                           \
            unsigned r = (unsigned)(scramble(i) >> 56);                                            \
            (void)r;                                                                               \
            add_value_row(__VA_ARGS__);                                                            \
        }                                                                                          \
        double bits = 8.0 * (double)round_trip() / RS_NODE_ENTRIES;                                \
        CHECKF(bits <= (limit), "%.2f bits an entry", bits);                                       \
    } while (0)

static void test_values_take_little_more_than_their_information(void) {
    CHECK_BITS_EACH(1, "constant");
    CHECK_BITS_EACH(1.5, "%u", 1000000000 + i);
    CHECK_BITS_EACH(1.5, "ORD-%08u", i);
    CHECK_BITS_EACH(1.5, "1234567890123456%04u", i);
    CHECK_BITS_EACH(2.5, "2026-01-01T00:%02u:%02uZ", i / 60, i % 60);
    CHECK_BITS_EACH(2.5, "%s", r % 2 ? "claim" : "refund");
    CHECK_BITS_EACH(9.5, "%u", r);
    CHECK_BITS_EACH(9.5, "%u000000", r);
    CHECK_BITS_EACH(9.5, "user-%u", r);
    CHECK_BITS_EACH(9.5, "%u.%02u", r / 100, r % 100);
    CHECK_BITS_EACH(9.5, "%g", 20 + r / 100.0);
    CHECK_BITS_EACH(10.5, "%u", i * 256 + r);
}

static void test_odd_values_and_outliers_do_not_spoil_packing(void) {
    CHECK_BITS_EACH(10, i % 50 ? "%u" : "NA", r);
    CHECK_BITS_EACH(10, "%u", i % 100 ? r : 4000000000u - i);
    CHECK_BITS_EACH(11, i % 50 ? "%u.5" : "%u.333333333333", r);
}

static void test_shapes_share_columns(void) {
    for (unsigned i = 0; i < RS_NODE_ENTRIES; i++) {
        char number[16];
        sprintf(number, "%u", 1000000 + i);
        bool extra_first = one_in(2);
        if (extra_first) add_field(&rows, text_of("extra"), text_of("yes"));
        add_field(&rows, text_of("n"), text_of(number));
        if (!extra_first && one_in(2)) add_field(&rows, text_of("extra"), text_of("yes"));
        end_row_with_next_id(&rows);
    }
    CHECK(round_trip() < RS_NODE_ENTRIES / 2);
}

/* ---- Hostile shapes. Anything quadratic in these would not finish. ---- */

static void test_every_entry_may_have_names_of_its_own(void) {
    for (unsigned i = 0; i < RS_NODE_ENTRIES * 50; i++) {
        char name[16];
        sprintf(name, "name%u", i);
        add_field(&rows, text_of(name), text_of(name + 4));
        if (i % 50 == 49) end_row_with_next_id(&rows);
    }
    uint64_t raw_bytes = rows.raw_bytes;
    CHECK(round_trip() < 2 * raw_bytes);
}

static void test_an_entry_may_have_the_most_fields(void) {
    for (unsigned i = 0; i < RS_MAX_FIELDS; i++) /* half of them share one name */
        add_field(&rows, (rs_slice){(uint8_t *)&i, i % 2 * sizeof i}, text_of("1"));
    end_row_with_next_id(&rows);
    round_trip();
}

static void test_too_many_values_are_refused(void) {
    for (unsigned i = 0; i <= RS_SEALED_MAX_VALUES / RS_NODE_ENTRIES; i++)
        add_field(&rows, text_of(""), text_of(""));
    end_row_with_next_id(&rows);
    static rs_row copies[RS_NODE_ENTRIES];
    for (unsigned i = 0; i < RS_NODE_ENTRIES; i++)
        copies[i] = (rs_row){{1, i}, rows.rows[0].names, rows.rows[0].values};
    rs_buf out = {0};
    CHECK(rs_seal(sealer, copies, RS_NODE_ENTRIES, &out, &err) == RS_INVALID && !out.size);
    clear_sample(&rows);
    rs_buf_free(&out);
}

static void test_a_large_value_shrinks_or_stays_as_it_is(void) {
    size_t size = 16 << 20;
    uint8_t *value = calloc(1, size);
    add_field(&rows, text_of("v"), (rs_slice){value, size});
    end_row_with_next_id(&rows);
    CHECK(round_trip() < size / 1000);

    for (size_t at = 0; at < size; at += 8) rs_store64(value + at, random_u64());
    add_field(&rows, text_of("v"), (rs_slice){value, size});
    end_row_with_next_id(&rows);
    CHECK(round_trip() < size + 100);
    free(value);
}

/* ---- Damage ---- */

static void test_any_flipped_bit_or_cut_fails_verification(void) {
    add_random_rows(&rows, 10);
    rs_slice node = seal_rows();
    uint8_t *bytes = (uint8_t *)node.data;
    rs_sealed_info info;
    for (size_t at = 0; at < node.size; at++) {
        uint8_t bit = (uint8_t)(1 << random_below(8));
        bytes[at] ^= bit;
        CHECK(rs_sealed_verify(node, &info, &err) == RS_CORRUPT);
        bytes[at] ^= bit;
        CHECK(rs_sealed_verify((rs_slice){bytes, at}, &info, &err) == RS_CORRUPT);
    }
    free(bytes);
    clear_sample(&rows);
}

/* ---- Lack of memory ---- */

/* Returns whether an allocation failed. The sealer must then work at the next try. */
static bool seal_failing(uint64_t nth, rs_slice expected) {
    rs_buf out = {0};
    fail_allocation(nth);
    rs_sealer *fresh = rs_sealer_new();
    rs_status status = fresh ? rs_seal(fresh, rows.rows, rows.count, &out, &err) : RS_NOMEM;
    bool failed = stop_failing_allocations();
    CHECK(status == (failed ? RS_NOMEM : RS_OK));
    if (fresh) {
        if (failed) CHECK_OK(rs_seal(fresh, rows.rows, rows.count, &out, &err));
        CHECK(rs_slice_equal(rs_buf_slice(&out), expected));
    }
    rs_sealer_free(fresh);
    rs_buf_free(&out);
    return failed;
}

static bool unpack_failing(uint64_t nth, rs_slice node) {
    fail_allocation(nth);
    rs_unpacker *fresh = rs_unpacker_new();
    if (!fresh) return stop_failing_allocations();
    unsigned failures = 0;
    rs_status status;
    while ((status = rs_unpacker_open(fresh, node, &err)) == RS_NOMEM) failures++;
    CHECK_OK(status);
    for (uint32_t i = 0; i < rows.count; i++) {
        rs_entry entry;
        while ((status = rs_unpacker_entry(fresh, i, &entry, &err)) == RS_NOMEM) failures++;
        CHECK_OK(status);
        check_entry_is_row(&entry, i);
    }
    rs_unpacker_free(fresh);
    CHECK(failures == stop_failing_allocations());
    return failures;
}

static void test_any_allocation_may_fail(void) {
    for (unsigned round = 0; round < 40; round++) {
        add_random_rows(&rows, random_row_count());
        rs_slice node = seal_rows();
        for (uint64_t nth = 1; seal_failing(nth, node); nth++) {
        }
        for (uint64_t nth = 1; unpack_failing(nth, node); nth++) {
        }
        free((void *)node.data);
        clear_sample(&rows);
    }
}

int main(void) {
    sealer = rs_sealer_new();
    unpacker = rs_unpacker_new();
    CHECK(sealer && unpacker);
    RUN(test_awkward_values_read_back_among_any_numbers);
    RUN(test_the_least_and_greatest_ids_read_back);
    RUN(test_random_nodes_read_back);
    RUN(test_a_repeated_value_has_one_address);
    RUN(test_values_take_little_more_than_their_information);
    RUN(test_odd_values_and_outliers_do_not_spoil_packing);
    RUN(test_shapes_share_columns);
    RUN(test_every_entry_may_have_names_of_its_own);
    RUN(test_an_entry_may_have_the_most_fields);
    RUN(test_too_many_values_are_refused);
    RUN(test_a_large_value_shrinks_or_stays_as_it_is);
    RUN(test_any_flipped_bit_or_cut_fails_verification);
    RUN(test_any_allocation_may_fail);
    rs_unpacker_free(unpacker);
    rs_sealer_free(sealer);
    return 0;
}
