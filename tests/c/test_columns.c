/* Reading sealed nodes by column must agree with reading their text one value at a time. */
#include "arrow/export.h"
#include "column_checks.h"
#include "columns/times.h"

static void test_columns_and_filters_agree_with_the_text(void) {
    for (unsigned round = 0; round < 500; round++) {
        add_any_rows(random_row_count());
        rs_buf node = seal_rows();
        rs_block *block;
        CHECK_OK(rs_block_copy_sealed(rs_buf_slice(&node), &block, &err));
        for (unsigned i = 0; i < 3; i++) check_columns_are_rows(block);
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
    RUN(test_any_allocation_may_fail);
    rs_scanner_free(scanner);
    rs_sealer_free(sealer);
    return 0;
}
