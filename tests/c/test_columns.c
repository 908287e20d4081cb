/* Reading sealed nodes by column must agree with reading their text one value at a time. */
#include "arrow/export.h"
#include "columns/filter.h"
#include "columns/table.h"
#include "columns/times.h"
#include "sealed_samples.h"

#define CHECK_OK(call) CHECKF((call) == RS_OK, "%s", err.text)

static rs_error err;
static rs_sealer *sealer;
static rs_scanner *scanner;
static sample rows;

static rs_buf seal_rows(void) {
    rs_buf node = {0};
    CHECK_OK(rs_seal(sealer, rows.rows, rows.count, &node, &err));
    return node;
}

/* Most samples repeat a name, which takes them off the packed path. These do not. */
static void add_rows_with_distinct_names(uint32_t count) {
    static const char *const names[] = {"a", "b", "price"};
    source sources[] = {random_source(), random_source(), random_source()};
    bool sparse = one_in(2);
    while (rows.count < count) {
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (!sparse || (i == 2 && !rows.fields) || !one_in(3))
                add_field(&rows, text_of(names[i]), next_value(&sources[i]));
        end_row_with_next_id(&rows);
    }
}

static void add_any_rows(uint32_t count) {
    if (one_in(4)) {
        add_random_rows(&rows, count);
    } else {
        add_rows_with_distinct_names(count);
    }
}

/* Selects some runs of the block's entries, at least one, and lists them. */
static uint32_t select_some(rs_block *block, rs_selection *selection, uint16_t *indexes) {
    uint32_t total = block->sealed.info.count, count = 0, longest = one_in(2) ? total : 5;
    for (uint32_t at = one_in(2) ? 0 : (uint32_t)random_below(total); at < total;) {
        uint32_t length = one_in(2) ? longest : 1 + (uint32_t)random_below(longest);
        length = RS_MIN(length, total - at);
        CHECK(rs_selection_add(selection, (rs_run){block, (uint16_t)at, (uint16_t)length, false}));
        while (length--) indexes[count++] = (uint16_t)at++;
        at += 1 + (uint32_t)random_below(70);
    }
    return count;
}

static bool find_value(uint32_t index, rs_slice name, rs_slice *out) {
    const uint8_t *names = rows.rows[index].names.data, *values = rows.rows[index].values.data;
    bool found = false;
    for (uint64_t left = rs_read_varint(&names); left; left--) {
        rs_slice value = rs_read_string(&values);
        if (!rs_slice_equal(rs_read_string(&names), name)) continue;
        *out = value;
        found = true;
    }
    return found;
}

static bool fits(rs_reading as, rs_slice value, int64_t *word) {
    if (!rs_type_is_text(as.type)) return rs_word_from_text(as, value, word);
    return as.type == RS_TYPE_BINARY || rs_is_utf8(value);
}

static bool all_fit(rs_reading as, rs_slice name, const uint16_t *indexes, uint32_t count) {
    rs_slice value;
    int64_t word;
    for (uint32_t i = 0; i < count; i++)
        if (find_value(indexes[i], name, &value) && !fits(as, value, &word)) return false;
    return true;
}

static void check_field(const rs_table_field *field, const uint16_t *indexes, uint32_t count) {
    const rs_vector *vector = field->vector;
    for (rs_type type = 0; !field->fixed && type < vector->type; type++)
        CHECK(!all_fit((rs_reading){type, true}, field->name.text, indexes, count));
    size_t missing = 0;
    for (uint32_t row = 0; row < count; row++) {
        rs_slice value = {0};
        int64_t word;
        bool present = find_value(indexes[row], field->name.text, &value);
        CHECK(rs_vector_has_value(vector, row) == present);
        missing += !present;
        CHECK(!present || fits((rs_reading){vector->type, !field->fixed}, value, &word));
        if (rs_type_is_text(vector->type)) {
            const int64_t *offsets = vector->words + row;
            rs_slice text = {vector->text.data + offsets[0], (size_t)(offsets[1] - offsets[0])};
            CHECK(rs_slice_equal(text, value));
        } else if (present) {
            CHECKF(vector->words[row] == word, "%.*s", (int)value.size, value.data);
        }
    }
    CHECK(vector->null_count == missing);
}

static rs_type fix_a_type(rs_table *table) {
    static const rs_type types[] = {RS_TYPE_INT64, RS_TYPE_UINT64, RS_TYPE_FLOAT64, RS_TYPE_STRING,
                                    RS_TYPE_TIMESTAMP_UTC + RS_MICROSECONDS};
    rs_table_field *field = rs_table_add(table, text_of("a"));
    CHECK(field);
    field->fixed = true;
    return field->type = types[random_below(COUNT_OF(types))];
}

static void check_table(const rs_selection *selection, const uint16_t *indexes, uint32_t count) {
    rs_table table = {.takes_all = true};
    bool fails = one_in(2) &&
                 !all_fit((rs_reading){fix_a_type(&table), false}, text_of("a"), indexes, count);
    CHECK(rs_table_read(&table, selection, scanner, &err) == (fails ? RS_INVALID : RS_OK));
    for (uint32_t row = 0; !fails && row < count; row++) {
        rs_id id = {(uint64_t)table.ms->words[row], (uint64_t)table.seq->words[row]};
        CHECK(rs_id_equal(id, rows.rows[indexes[row]].id));
    }
    for (size_t i = 0; !fails && i < rs_table_width(&table); i++)
        check_field(rs_table_at(&table, i), indexes, count);
    rs_table_free(&table);
}

static rs_condition random_condition(void) {
    static rs_slice wanted[100];
    rs_condition condition = {text_of("a"), wanted, 1 + random_below(one_in(5) ? 100 : 4),
                              one_in(4)};
    for (size_t i = 0; i < condition.count; i++)
        if (one_in(3) ||
            !find_value((uint32_t)random_below(rows.count), condition.name, wanted + i))
            wanted[i] = text_of(awkward[random_below(COUNT_OF(awkward))]);
    rs_condition_prepare(&condition);
    return condition;
}

static void check_filter(rs_selection *selection, const uint16_t *indexes, uint32_t count) {
    rs_condition condition = random_condition();
    CHECK_OK(rs_filter(selection, &condition, 1, UINT64_MAX, scanner, &err));
    uint16_t kept[RS_NODE_ENTRIES];
    if (selection->entries) rs_pick_list(rs_selection_at(selection, 0), kept);
    uint32_t matches = 0;
    for (uint32_t i = 0; i < count; i++) {
        rs_slice value;
        bool present = find_value(indexes[i], condition.name, &value);
        bool meets = !present && condition.or_absent;
        for (size_t nth = 0; present && nth < condition.count; nth++)
            meets |= rs_slice_equal(value, condition.values[nth]);
        if (meets) CHECK(matches < selection->entries && kept[matches++] == indexes[i]);
    }
    CHECK(matches == selection->entries);
}

static void test_columns_and_filters_agree_with_the_text(void) {
    for (unsigned round = 0; round < 500; round++) {
        add_any_rows(random_row_count());
        rs_buf node = seal_rows();
        rs_block *block;
        CHECK_OK(rs_block_copy_sealed(rs_buf_slice(&node), &block, &err));
        for (unsigned i = 0; i < 3; i++) {
            rs_selection selection = {0};
            uint16_t indexes[RS_NODE_ENTRIES];
            uint32_t count = select_some(block, &selection, indexes);
            check_table(&selection, indexes, count);
            check_filter(&selection, indexes, count);
            rs_selection_free(&selection);
        }
        rs_block_release(block);
        rs_buf_free(&node);
        clear_sample(&rows);
    }
}

static void test_long_decimals_round_as_the_c_library_does(void) {
    for (unsigned round = 0; round < 200000; round++) {
        int64_t mantissa = (int64_t)(random_u64() >> (1 + random_below(16)));
        unsigned scale = (unsigned)random_below(RS_MAX_SCALE + 1);
        if (one_in(4)) { /* next to a power of two */
            scale %= 10;
            mantissa = (int64_t)rs_real_powers_of_ten[scale] << (20 + random_below(13));
            mantissa += (int64_t)random_below(4001) - 2000;
        }
        char text[64];
        sprintf(text, "%" PRId64 "e-%u", mantissa, scale);
        bool rounds_back;
        double value = rs_real_from_decimal(mantissa, scale, &rounds_back);
        CHECKF(value == strtod(text, NULL), "%s", text);

        char printed[64];
        sprintf(printed, "%.*f", (int)scale, value);
        char *point = strchr(printed, '.');
        if (point) memmove(point, point + 1, strlen(point));
        CHECKF(rounds_back == (strtoull(printed, NULL, 10) == (uint64_t)mantissa), "%s", text);
    }
}

static void test_any_pattern_of_times_reads_as_its_text(void) {
    static const char *const models[] = {
        "2012-02-19",
        "2013-01-01T14:35:08",
        "2013-01-01T23:59:59.250Z",
        "1969-12-31T09:00:50.000001",
        "2262-04-11T23:47:16.854775807",
        "1677-09-21T00:12:43.145224192Z",
        "2013-01-01T34:77:00",
    };
    for (unsigned round = 0; round < 30000; round++) {
        rs_pattern pattern = {text_of(models[random_below(COUNT_OF(models))]), 0};
        uint64_t limit = 1;
        for (size_t at = pattern.model.size; at-- && limit < UINT64_C(1000000000000000000);) {
            if (pattern.model.data[at] - (unsigned)'0' > 9 || !one_in(at < 10 ? 9 : 2)) continue;
            pattern.varying |= UINT64_C(1) << at;
            limit *= 10;
        }
        rs_reading as = {RS_TYPE_DATE + (rs_type)random_below(9), one_in(2)};
        int64_t numbers[16], words[16], word;
        bool unfit[16];
        for (size_t i = 0; i < 16; i++) {
            uint64_t step = random_below(limit) >> random_below(30);
            words[i] = numbers[i] = (int64_t)(((i ? (uint64_t)numbers[i - 1] : 0) + step) % limit);
        }
        CHECK(rs_times_from_pattern(&pattern, as, 16, words, unfit));
        for (size_t i = 0; i < 16; i++) {
            uint8_t text[RS_MAX_PATTERN];
            CHECK(rs_pattern_format(&pattern, (uint64_t)numbers[i], text));
            bool fit = rs_word_from_text(as, (rs_slice){text, pattern.model.size}, &word);
            CHECKF(unfit[i] == !fit && (!fit || words[i] == word), "%.*s", (int)pattern.model.size,
                   text);
        }
    }
}

/* ---- Bad bytes ---- */

static void check_vector_is_sound(const rs_vector *vector) {
    for (size_t row = 0; rs_type_is_text(vector->type) && row < vector->length; row++) {
        const int64_t *offsets = vector->words + row;
        CHECK(offsets[0] <= offsets[1] && (size_t)offsets[1] <= vector->text.size);
        rs_slice text = {vector->text.data + offsets[0], (size_t)(offsets[1] - offsets[0])};
        CHECK(vector->type == RS_TYPE_BINARY || rs_is_utf8(text));
    }
}

static void check_read_is_safe(rs_block *block) {
    rs_selection selection = {0};
    uint16_t indexes[RS_NODE_ENTRIES];
    select_some(block, &selection, indexes);
    rs_table table = {.takes_all = true};
    if (one_in(4)) fix_a_type(&table);
    rs_status status = rs_table_read(&table, &selection, scanner, &err);
    CHECKF(status == RS_OK || status == RS_CORRUPT || table.misfit.field, "%s", err.text);
    for (size_t i = 0; status == RS_OK && i < rs_table_width(&table); i++)
        check_vector_is_sound(rs_table_at(&table, i)->vector);
    rs_table_free(&table);

    rs_condition condition = random_condition();
    status = rs_filter(&selection, &condition, 1, UINT64_MAX, scanner, &err);
    CHECKF(status == RS_OK || status == RS_CORRUPT, "%s", err.text);
    rs_selection_free(&selection);
}

static void test_mutated_nodes_with_good_checksums_are_read_safely(void) {
    for (unsigned round = 0; round < 300; round++) {
        add_any_rows(one_in(8) ? random_row_count() : 1 + (uint32_t)random_below(140));
        rs_buf node = seal_rows();
        for (unsigned i = 0; i < 100; i++) {
            rs_slice copy = exact_copy((rs_slice){0}, rs_buf_slice(&node));
            mutate((uint8_t *)copy.data, copy.size);
            rs_block *block;
            if (rs_block_copy_sealed(copy, &block, &err) == RS_OK) {
                check_read_is_safe(block);
                rs_block_release(block);
            }
            free((void *)copy.data);
        }
        rs_buf_free(&node);
        clear_sample(&rows);
    }
}

/* ---- Lack of memory ---- */

/* Exports the first field, and releases a column that was moved out after all else. */
static bool export_and_release(const rs_table *table) {
    const rs_table_field *field = rs_table_at(table, 0);
    rs_export_column columns[] = {{"seq", RS_TYPE_UINT64, table->seq},
                                  {"first", field->type, field->vector}};
    struct ArrowArrayStream stream;
    if (!rs_export_stream(&(rs_export){columns, 2, table->seq->length}, &stream)) return false;
    struct ArrowSchema schema;
    struct ArrowArray batch, end;
    bool has_schema = stream.get_schema(&stream, &schema) == 0;
    CHECK(!stream.get_next(&stream, &batch) && !stream.get_next(&stream, &end) && !end.release);
    stream.release(&stream);
    struct ArrowArray moved = *batch.children[1];
    batch.children[1]->release = NULL;
    batch.release(&batch);
    CHECK(moved.buffers[1] == field->vector->words);
    moved.release(&moved);
    if (has_schema) schema.release(&schema);
    return has_schema;
}

/* Returns whether an allocation failed, which must then have been reported. */
static bool read_failing(uint64_t nth, rs_block *block) {
    rs_selection all = {0}, head = {0};
    rs_table surveyed = {.takes_all = true}, table = {.takes_all = true};
    rs_slice one = text_of("1");
    rs_condition condition = {text_of("price"), &one, 1, true};
    fail_allocation(nth);
    rs_scanner *fresh = rs_scanner_new(NULL);
    rs_status status = RS_NOMEM;
    if (fresh && rs_selection_add(&all, (rs_run){block, 0, (uint16_t)rows.count, false}) &&
        rs_selection_take(&all, rows.count / 2 + 1, &head))
        status = rs_table_survey(&surveyed, &head, fresh, &err);
    if (status == RS_OK) status = rs_table_read(&table, &head, fresh, &err);
    if (status == RS_OK) status = rs_filter(&all, &condition, 1, UINT64_MAX, fresh, &err);
    if (status == RS_OK && !export_and_release(&table)) status = RS_NOMEM;
    bool failed = stop_failing_allocations();
    CHECKF(status == (failed ? RS_NOMEM : RS_OK), "%s", err.text);
    for (size_t i = 0; !failed && i < rs_table_width(&table); i++)
        CHECK(rs_table_at(&table, i)->type == rs_table_at(&surveyed, i)->type);
    rs_table_free(&surveyed);
    rs_table_free(&table);
    rs_selection_free(&all);
    rs_selection_free(&head);
    rs_scanner_free(fresh);
    return failed;
}

static void test_any_allocation_may_fail(void) {
    for (unsigned round = 0; round < 25; round++) {
        add_any_rows(random_row_count());
        rs_buf node = seal_rows();
        rs_block *block;
        CHECK_OK(rs_block_copy_sealed(rs_buf_slice(&node), &block, &err));
        for (uint64_t nth = 1; read_failing(nth, block); nth++) {
        }
        rs_block_release(block);
        rs_buf_free(&node);
        clear_sample(&rows);
    }
}

int main(void) {
    sealer = rs_sealer_new();
    scanner = rs_scanner_new(NULL);
    CHECK(sealer && scanner);
    RUN(test_columns_and_filters_agree_with_the_text);
    RUN(test_long_decimals_round_as_the_c_library_does);
    RUN(test_any_pattern_of_times_reads_as_its_text);
    RUN(test_mutated_nodes_with_good_checksums_are_read_safely);
    RUN(test_any_allocation_may_fail);
    rs_scanner_free(scanner);
    rs_sealer_free(sealer);
    return 0;
}
