/* Loads: arrays and rows that are drafted and then stamped read back as their text, with its size.
 */
#include <math.h>

#include "arrow/import_table.h"
#include "harness.h"

enum { MOST_ROWS = 2500, COLUMNS = 3 };

static rs_error err;

#define CHECK_OK(call) CHECKF((call) == RS_OK, "%s", err.text)

/* A random table, and the text of each of its values, which is made one value at a time. */
static struct {
    uint32_t rows;
    rs_table_column columns[COLUMNS];
    uint8_t masks[COLUMNS][MOST_ROWS];
    uint8_t room[COLUMNS][MOST_ROWS][RS_SCALED_ROOM];
    rs_slice texts[COLUMNS][MOST_ROWS];
} table;

/* ---- Making tables ---- */

static int64_t random_integer(unsigned bits) {
    return (int64_t)random_u64() >> (64 - bits);
}

static uint64_t random_float(size_t size, unsigned bits, unsigned decimals, unsigned odd_share) {
    static const double odd[] = {NAN, -NAN, INFINITY, -0.0, 0, 1e-4, 9.9e-5, 1e15, 1e16, 1. / 3};
    double value = (double)random_integer(bits) / (double)rs_power_of_ten(decimals);
    if (random_below(100) < odd_share) value = odd[random_below(COUNT_OF(odd))];
    float narrow = (float)value;
    return size == 8 ? rs_load64(&value) : size == 4 ? rs_load32(&narrow) : random_below(1 << 16);
}

static rs_array random_type(void) {
    switch (random_below(7)) {
    case 0: return (rs_array){RS_ITEM_SIGNED, .width = 8};
    case 1: return (rs_array){RS_ITEM_DECIMAL, .width = 8, .scale = (int)random_below(25) - 2};
    case 2: return (rs_array){RS_ITEM_DATE, .width = 4};
    case 3: return (rs_array){RS_ITEM_TIMESTAMP, .width = 8, .time = {random_below(4), one_in(2)}};
    case 4: return (rs_array){RS_ITEM_FLOAT, .width = one_in(4) ? 2 : 4};
    default: return (rs_array){RS_ITEM_FLOAT, .width = 8};
    }
}

static uint8_t *format(const rs_array *array, int64_t word, uint8_t *to) {
    switch (array->type) {
    case RS_ITEM_SIGNED: return rs_format_i64(to, word);
    case RS_ITEM_DECIMAL: return rs_format_scaled(to, word, array->scale);
    case RS_ITEM_DATE: return rs_format_date(to, word);
    case RS_ITEM_TIMESTAMP: return rs_format_timestamp(to, word, array->time);
    default: return rs_format_float(to, (uint64_t)word, array->width);
    }
}

/* The items get an allocation of their exact size, so that reading past them is caught. */
static void make_column(unsigned number, unsigned null_share) {
    rs_array array = random_type();
    unsigned widest = array.type == RS_ITEM_DATE        ? 20
                      : array.type == RS_ITEM_TIMESTAMP ? RS_MIN(36 + 10 * array.time.unit, 64)
                                                        : 64;
    unsigned bits = 1 + (unsigned)random_below(widest), decimals = (unsigned)random_below(20);
    unsigned odd_share = one_in(2) ? 0 : (unsigned)random_below(one_in(2) ? 5 : 100);
    uint64_t distinct = one_in(3) ? 1 + random_below(600) : MOST_ROWS;
    int64_t words[MOST_ROWS];
    uint8_t *items = malloc(table.rows * array.width);
    for (uint32_t row = 0; row < table.rows; row++) {
        words[row] = row >= distinct ? words[random_below(distinct)]
                     : array.type == RS_ITEM_FLOAT
                         ? (int64_t)random_float(array.width, bits, decimals, odd_share)
                         : random_integer(bits);
        memcpy(items + row * array.width, &words[row], array.width);
        table.masks[number][row] = random_below(100) < null_share;
        uint8_t *text = table.room[number][row];
        table.texts[number][row] =
            (rs_slice){text, (size_t)(format(&array, words[row], text) - text)};
    }
    array.data = items;
    array.stride = (int64_t)array.width;
    array.length = table.rows;
    array.mask = null_share ? table.masks[number] : NULL;
    array.mask_stride = 1;
    table.columns[number] = (rs_table_column){{(const uint8_t *)"abc" + number, 1}, array};
}

static void make_table(uint32_t rows) {
    table.rows = rows;
    unsigned whole = (unsigned)random_below(COLUMNS);
    for (unsigned i = 0; i < COLUMNS; i++) {
        free((void *)table.columns[i].array.data);
        make_column(i, i == whole || one_in(2) ? 0 : (unsigned)random_below(101));
    }
}

/* Adds the table in two parts. */
static rs_status fill(rs_load *load, uint32_t first_part) {
    rs_table_column columns[COLUMNS];
    memcpy(columns, table.columns, sizeof columns);
    RS_TRY(rs_import_table(load, columns, COLUMNS, first_part, &err));
    RS_TRY(rs_import_table(load, columns, COLUMNS, table.rows - first_part, &err));
    return rs_load_finish(load, &err);
}

/* ---- Checking loads ---- */

/* Returns the size of the entry's names and values. */
static uint64_t check_entry(uint32_t row, rs_slice packed_names, const rs_slice *values) {
    const uint8_t *names = packed_names.data;
    uint64_t fields = rs_read_varint(&names), size = 0;
    for (unsigned i = 0; i < COLUMNS; i++) {
        if (table.masks[i][row]) continue;
        CHECK(fields-- && rs_slice_equal(rs_read_string(&names), table.columns[i].name));
        rs_slice expected = table.texts[i][row], found = *values++;
        CHECKF(rs_slice_equal(expected, found), "row %u: '%.*s' came back as '%.*s'", row,
               (int)expected.size, expected.data, (int)found.size, found.data);
        size += 1 + found.size;
    }
    CHECK(!fields);
    return size;
}

static void check_draft(const rs_draft *draft, const uint8_t *bytes, uint32_t first_row) {
    rs_sealer *sealer = rs_sealer_new();
    rs_unpacker *unpacker = rs_unpacker_new();
    rs_id ids[RS_NODE_ENTRIES];
    uint64_t step = 1 + random_below(2), raw_bytes = 0;
    for (uint32_t i = 0; i < draft->count; i++) ids[i] = (rs_id){7, first_row + i * step};
    rs_slice node;
    rs_sealed_info info;
    CHECK_OK(rs_draft_stamp(sealer, draft, bytes, ids, &node, &err));
    CHECK_OK(rs_sealed_verify(node, &info, &err));
    CHECK_OK(rs_unpacker_open(unpacker, node, &err));
    for (uint32_t i = 0; i < draft->count; i++) {
        rs_entry entry;
        CHECK_OK(rs_unpacker_entry(unpacker, i, &entry, &err));
        CHECK(rs_id_equal(entry.id, ids[i]));
        raw_bytes += check_entry(first_row + i, entry.names, entry.values);
    }
    CHECK(info.count == draft->count && info.raw_bytes == raw_bytes);
    rs_unpacker_free(unpacker);
    rs_sealer_free(sealer);
}

static void check_load(const rs_load *load) {
    const rs_draft *drafts = (const rs_draft *)load->drafts.data;
    const uint8_t *at = load->bytes.data;
    uint32_t row = 0;
    uint64_t raw_bytes = 0;
    for (size_t i = 0; i < load->drafts.size / sizeof *drafts; i++) {
        check_draft(&drafts[i], at, row);
        at += drafts[i].size;
        row += drafts[i].count;
        raw_bytes += drafts[i].raw_bytes;
    }
    CHECK(load->row_count < RS_FEWEST_TO_DRAFT && row + load->row_count == table.rows);
    for (rs_load_cursor cursor = rs_load_start(load); row < table.rows; row++) {
        CHECK(!rs_load_next_row(&cursor));
        rs_row packed = cursor.row;
        rs_slice values[COLUMNS];
        for (uint32_t i = 0; i < rs_names_validate(packed.names); i++)
            values[i] = rs_read_string(&packed.values.data);
        raw_bytes += check_entry(row, packed.names, values);
    }
    CHECK(load->count == table.rows && load->raw_bytes == raw_bytes);
}

/* ---- Tests ---- */

static void test_random_tables_read_back(void) {
    for (unsigned round = 0; round < 600; round++) {
        make_table(1 + (uint32_t)random_below(MOST_ROWS));
        rs_load load = {0};
        CHECK_OK(fill(&load, (uint32_t)random_below(table.rows + 1)));
        check_load(&load);
        rs_load_free(&load);
    }
}

static void test_any_allocation_may_fail(void) {
    for (unsigned round = 0; round < 10; round++) {
        make_table(700);
        bool failed = true;
        for (uint64_t nth = 1; failed; nth++) {
            rs_load load = {0};
            fail_allocation(nth);
            rs_status status = fill(&load, round % 2 ? 100 : 600);
            failed = stop_failing_allocations();
            CHECK(status == (failed ? RS_NOMEM : RS_OK));
            if (!failed) check_load(&load);
            rs_load_free(&load);
        }
    }
}

static void test_the_calendar_agrees_with_the_c_library(void) {
    for (int64_t day = RS_FIRST_DAY; day <= RS_LAST_DAY; day += 1 + (int64_t)random_below(50)) {
        time_t seconds = day * RS_SECONDS_PER_DAY + (int64_t)random_below(RS_SECONDS_PER_DAY);
        struct tm on;
        char expected[80];
        CHECK(gmtime_r(&seconds, &on));
        snprintf(expected, sizeof expected, "%04d-%02d-%02dT%02d:%02d:%02d.007Z", on.tm_year + 1900,
                 on.tm_mon + 1, on.tm_mday, on.tm_hour, on.tm_min, on.tm_sec);
        uint8_t text[RS_TIMESTAMP_ROOM + 1] = {0};
        rs_time_form form = {RS_MILLISECONDS, true}, found;
        int64_t ticks = 1000 * seconds + 7, parsed;
        CHECK(rs_format_timestamp(text, ticks, form) && strcmp((char *)text, expected) == 0);
        CHECK(rs_parse_timestamp((rs_slice){text, strlen(expected)}, &parsed, &found));
        CHECK(parsed == ticks && found.unit == form.unit && found.utc);
    }
    uint8_t text[RS_DATE_SIZE];
    CHECK(!rs_format_date(text, RS_FIRST_DAY - 1) && !rs_format_date(text, RS_LAST_DAY + 1));
}

static void test_only_what_would_be_written_is_a_timestamp(void) {
    static const char *const texts[] = {
        "1900-02-29T00:00:00",     "0000-01-01T00:00:00",       "2013-13-01T00:00:00",
        "2013-01-01 00:00:00",     "2013-01-01T24:00:00",       "2013-01-01T00:00:60",
        "2013-01-01T00:00:00.",    "2013-01-01T00:00:0Z",       "2013-01-01T00:00:00.5",
        "2013-01-01T00:00:00,500", "2013-01-01T00:00:00+00:00", "2263-01-01T00:00:00.000000000",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        int64_t ticks;
        rs_time_form form;
        rs_slice text = {(const uint8_t *)texts[i], strlen(texts[i])};
        CHECKF(!rs_parse_timestamp(text, &ticks, &form), "%s", texts[i]);
    }
}

int main(void) {
    RUN(test_random_tables_read_back);
    RUN(test_any_allocation_may_fail);
    RUN(test_the_calendar_agrees_with_the_c_library);
    RUN(test_only_what_would_be_written_is_a_timestamp);
    return 0;
}
