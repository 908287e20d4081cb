#include "columns/filter.h"

#include <stdlib.h>

#include "base/cpu.h"

/* With more wanted values than this, it is cheaper to look up each of a column's among them. */
enum { MOST_PACKED = 64 };

/* By size first, which settles most comparisons without reading the bytes. */
static int compare(const void *left, const void *right) {
    const rs_slice *a = left, *b = right;
    return a->size != b->size ? (a->size > b->size) - (a->size < b->size)
                              : rs_slice_compare(*a, *b);
}

void rs_condition_prepare(rs_condition *condition) {
    if (condition->count) qsort(condition->values, condition->count, sizeof(rs_slice), compare);
}

static bool is_wanted(const rs_condition *condition, rs_slice text) {
    if (condition->count <= 1)
        return condition->count && rs_slice_equal(text, condition->values[0]);
    return bsearch(&text, condition->values, condition->count, sizeof text, compare) != NULL;
}

/* ---- One column. Each function sets a hit for each value, and fails as those of cells.h. ---- */

static bool match(const rs_cells *values, const rs_condition *condition, bool *hits);

static bool match_by_text(const rs_cells *values, const rs_condition *condition, bool *hits) {
    rs_slice texts[RS_NODE_ENTRIES];
    if (!rs_cells_texts(values, texts)) return false;
    for (uint32_t i = 0; i < values->which.count; i++) hits[i] = is_wanted(condition, texts[i]);
    return true;
}

static const bool *match_inner(const rs_cells *values, const rs_condition *condition) {
    rs_cells inner = rs_cells_inner(values);
    bool *hits = rs_cells_alloc(values, inner.which.count);
    return hits && match(&inner, condition, hits) ? hits : NULL;
}

static bool match_dictionary(const rs_cells *values, const rs_condition *condition, bool *hits) {
    size_t count = values->which.count;
    const bool *distinct = match_inner(values, condition);
    if (!distinct) return false;
    memset(hits, false, count);
    if (!memchr(distinct, true, values->column->string_count)) return true;

    int64_t codes[RS_NODE_ENTRIES];
    if (!rs_cells_codes(values, codes)) return false;
    for (size_t i = 0; i < count; i++) hits[i] = distinct[codes[i]];
    return true;
}

/* GCC makes vectors of bytes, but not of bools. */
RS_KERNEL(mark_equal,
          (const int64_t *numbers, size_t count, int64_t wanted, uint8_t *restrict hits),
          (numbers, count, wanted, hits)) {
    for (size_t i = 0; i < count; i++) hits[i] |= numbers[i] == wanted;
}

/* For decimals of one scale and for patterns, where a text has at most one number. */
static bool match_numbers(const rs_cells *values, const rs_condition *condition, bool *hits) {
    const rs_column *column = values->column;
    bool decimal = column->kind == RS_COLUMN_DECIMAL, unpacked = false;
    const rs_ints *packed = decimal ? &column->decimals->mantissas : &column->patterned->numbers;
    size_t count = values->which.count;
    int64_t numbers[RS_NODE_ENTRIES];
    memset(hits, false, count);
    for (size_t nth = 0; nth < condition->count; nth++) {
        rs_slice text = condition->values[nth];
        int64_t wanted;
        bool possible = decimal ? rs_decimals_mantissa(column->decimals, text, &wanted)
                                : rs_patterned_number(column->patterned, text, &wanted);
        if (!possible || wanted < packed->least || wanted > packed->most) continue;
        if (!unpacked) rs_cells_gather(values, packed, numbers);
        unpacked = true;
        mark_equal(numbers, count, wanted, (uint8_t *)hits);
    }

    const bool *odd = NULL;
    for (rs_odd_walk walk = {0}; rs_cells_next_odd(values, &walk);) {
        if (!odd && !(odd = match_inner(values, condition))) return false;
        hits[walk.place] = odd[walk.odd];
    }
    return true;
}

static bool match(const rs_cells *values, const rs_condition *condition, bool *hits) {
    const rs_column *column = values->column;
    bool packed = condition->count <= MOST_PACKED;
    switch (column->kind) {
    case RS_COLUMN_CONSTANT:
        memset(hits, is_wanted(condition, column->strings[0]), values->which.count);
        return true;
    case RS_COLUMN_DICTIONARY: return match_dictionary(values, condition, hits);
    case RS_COLUMN_DECIMAL:
        packed &= (unsigned)rs_decimals_scale(column->decimals) <= RS_MAX_SEARCHED_SCALE;
        break;
    case RS_COLUMN_PATTERN: break;
    case RS_COLUMN_TEXT: packed = false; break;
    }
    return packed ? match_numbers(values, condition, hits) : match_by_text(values, condition, hits);
}

/* ---- One node ---- */

/* Clears `passes` for each of the scanner's rows that fails the condition. */
static rs_status test_rows(rs_scanner *scanner, const rs_condition *condition, bool *passes,
                           rs_error *err) {
    size_t rows = rs_scanner_entries(scanner).count;
    bool hits[RS_NODE_ENTRIES], by_row[RS_NODE_ENTRIES];
    rs_field field;
    RS_TRY(rs_scanner_find(scanner, condition->name, &field, err));
    if (field.rows.count && !match(&field.values, condition, hits))
        return rs_scanner_failure(scanner, err);
    if (field.rows.count < rows) {
        memset(by_row, condition->or_absent, rows);
        for (uint32_t i = 0; i < field.rows.count; i++)
            by_row[rs_subset_at(field.rows, i)] = hits[i];
    }
    const bool *meets = field.rows.count < rows ? by_row : hits;
    for (size_t row = 0; row < rows; row++) passes[row] &= meets[row];
    return RS_OK;
}

/* Lists the entries of the scanner that meet all the conditions. */
static rs_status list_matches(rs_scanner *scanner, const rs_condition *conditions, size_t count,
                              uint16_t *indexes, uint32_t *found, rs_error *err) {
    const rs_subset entries = rs_scanner_entries(scanner);
    bool passes[RS_NODE_ENTRIES];
    memset(passes, true, entries.count);
    *found = 0;
    for (size_t i = 0; i < count; i++) {
        RS_TRY(test_rows(scanner, &conditions[i], passes, err));
        if (!memchr(passes, true, entries.count)) return RS_OK;
    }
    for (uint32_t row = 0; row < entries.count; row++) {
        indexes[*found] = (uint16_t)rs_subset_at(entries, row);
        *found += passes[row];
    }
    return RS_OK;
}

rs_status rs_filter(rs_selection *selection, const rs_condition *conditions, size_t count,
                    uint64_t most, rs_scanner *scanner, rs_error *err) {
    size_t done = 0;
    for (; most && done < rs_selection_size(selection); done++) {
        rs_pick *pick = rs_selection_at(selection, done);
        uint16_t indexes[RS_NODE_ENTRIES];
        uint32_t found;
        RS_ASSERT(pick->block);
        RS_TRY(rs_scanner_open(scanner, pick, err));
        RS_TRY(list_matches(scanner, conditions, count, indexes, &found, err));
        uint32_t kept = (uint32_t)RS_MIN(found, most);
        rs_pick_assign(pick, selection->reverse ? indexes + found - kept : indexes, kept);
        most -= kept;
    }
    rs_selection_prune(selection, done);
    return RS_OK;
}
