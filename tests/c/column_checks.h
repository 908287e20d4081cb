/* column_checks.h: compares a node, read by columns and with filters, with the rows sealed in it.
 */
#ifndef RS_TEST_COLUMN_CHECKS_H
#define RS_TEST_COLUMN_CHECKS_H

#include "columns/filter.h"
#include "columns/table.h"
#include "sealed_samples.h"

#define CHECK_OK(call) CHECKF((call) == RS_OK, "%s", err.text)

static rs_error err;
static rs_sealer *sealer;
static rs_scanner *scanner;
static sample rows;

static inline rs_buf seal_rows(void) {
    rs_buf node = {0};
    CHECK_OK(rs_seal(sealer, rows.rows, rows.count, &node, &err));
    return node;
}

/* Most samples repeat a name, which takes them off the packed path. These do not. */
static inline void add_rows_with_distinct_names(uint32_t count) {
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

static inline void add_any_rows(uint32_t count) {
    if (one_in(4)) {
        add_random_rows(&rows, count);
    } else {
        add_rows_with_distinct_names(count);
    }
}

/* Selects some runs of the block's entries, at least one, and lists them. */
static inline uint32_t select_some(rs_block *block, rs_selection *selection, uint16_t *indexes) {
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

static inline bool find_value(uint32_t index, rs_slice name, rs_slice *out) {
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

static inline bool fits(rs_reading as, rs_slice value, int64_t *word) {
    if (!rs_type_is_text(as.type)) return rs_word_from_text(as, value, word);
    return as.type == RS_TYPE_BINARY || rs_is_utf8(value);
}

static inline bool all_fit(rs_reading as, rs_slice name, const uint16_t *indexes, uint32_t count) {
    rs_slice value;
    int64_t word;
    for (uint32_t i = 0; i < count; i++)
        if (find_value(indexes[i], name, &value) && !fits(as, value, &word)) return false;
    return true;
}

static inline void check_field(const rs_table_field *field, const uint16_t *indexes,
                               uint32_t count) {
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
        } else if (present && vector->type == RS_TYPE_BOOL) {
            CHECK((((const uint8_t *)vector->words)[row / 8] >> row % 8 & 1) == word);
        } else if (present && vector->type == RS_TYPE_DATE) {
            CHECK(((const int32_t *)vector->words)[row] == word);
        } else if (present) {
            CHECKF(vector->words[row] == word, "%.*s", (int)value.size, value.data);
        }
    }
    CHECK(vector->null_count == missing);
}

static inline rs_type fix_a_type(rs_table *table) {
    static const rs_type types[] = {RS_TYPE_INT64, RS_TYPE_UINT64, RS_TYPE_FLOAT64, RS_TYPE_STRING,
                                    RS_TYPE_TIMESTAMP_UTC + RS_MICROSECONDS};
    rs_table_field *field = rs_table_add(table, text_of("a"));
    CHECK(field);
    field->fixed = true;
    return field->type = types[random_below(COUNT_OF(types))];
}

static inline void check_table(const rs_selection *selection, const uint16_t *indexes,
                               uint32_t count) {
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

static inline rs_condition random_condition(void) {
    static rs_slice wanted[100];
    rs_condition condition = {text_of("a"), wanted, 1 + random_below(one_in(5) ? 100 : 4),
                              one_in(4)};
    for (size_t i = 0; i < condition.count; i++)
        if (!rows.count || one_in(3) ||
            !find_value((uint32_t)random_below(rows.count), condition.name, wanted + i))
            wanted[i] = text_of(awkward[random_below(COUNT_OF(awkward))]);
    rs_condition_prepare(&condition);
    return condition;
}

static inline void check_filter(rs_selection *selection, const uint16_t *indexes, uint32_t count) {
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

static inline void check_columns_are_rows(rs_block *block) {
    rs_selection selection = {0};
    uint16_t indexes[RS_NODE_ENTRIES];
    uint32_t count = select_some(block, &selection, indexes);
    check_table(&selection, indexes, count);
    check_filter(&selection, indexes, count);
    rs_selection_free(&selection);
}

#endif
