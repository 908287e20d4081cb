/* vector.c: while a vector is being filled, every row has a whole word: its value, or the end of
 * its text. Finishing narrows those of the types that take less. */
#include "columns/vector.h"

#include "base/os.h"

enum { PADDED = 16 }; /* bytes of a short string, which one move copies */

#define NAN_WORD INT64_C(0x7ff8000000000000)

rs_vector *rs_vector_new(rs_type type, size_t length) {
    rs_vector *vector = rs_malloc(sizeof *vector);
    if (!vector) return NULL;
    *vector = (rs_vector){.references = 1, .length = length};
    vector->words = rs_malloc_bulk((length + 1) * sizeof *vector->words);
    if (!vector->words) {
        rs_free(vector);
        return NULL;
    }
    rs_vector_restart(vector, type);
    return vector;
}

void rs_vector_release(rs_vector *vector) {
    if (!vector || atomic_fetch_sub_explicit(&vector->references, 1, memory_order_acq_rel) != 1)
        return;
    rs_free(vector->validity);
    rs_free(vector->words);
    rs_buf_free(&vector->text);
    rs_free(vector);
}

void rs_vector_restart(rs_vector *vector, rs_type type) {
    rs_free(vector->validity);
    vector->validity = NULL;
    vector->type = type;
    vector->filled = vector->null_count = vector->text.size = 0;
    vector->words[0] = 0;
}

static int64_t *row_words(const rs_vector *vector) {
    return vector->words + rs_type_is_text(vector->type);
}

/* ---- Rows without a value ---- */

static void clear_bits(uint8_t *bits, size_t first, size_t end) {
    uint8_t below = (uint8_t)((1u << first % 8) - 1), above = (uint8_t)(0xffu << end % 8);
    if (first / 8 == end / 8) {
        bits[first / 8] &= below | above;
        return;
    }
    bits[first / 8] &= below;
    memset(bits + first / 8 + 1, 0, end / 8 - first / 8 - 1);
    bits[end / 8] &= above;
}

/* Leaves the rows from `first` up to `end` without a value. For text they are empty, at `offset`.
 */
static bool leave_empty(rs_vector *vector, size_t first, size_t end, int64_t offset) {
    if (first == end) return true;
    if (!vector->validity) {
        if (!(vector->validity = rs_malloc(vector->length / 8 + 1))) return false;
        memset(vector->validity, 0xff, vector->length / 8 + 1);
    }
    int64_t *words = row_words(vector);
    int64_t filler = vector->type == RS_TYPE_FLOAT64 ? NAN_WORD : INT64_MIN;
    if (rs_type_is_text(vector->type)) filler = offset;
    for (size_t row = first; row < end; row++) words[row] = filler;
    clear_bits(vector->validity, first, end);
    vector->null_count += end - first;
    return true;
}

/* Moves the words that were put at `start` out to their rows. Gaps are too irregular to branch on,
 * so all the rows are emptied first. */
static bool spread(rs_vector *vector, size_t start, rs_subset rows, int64_t first_offset) {
    size_t span = rs_subset_at(rows, rows.count - 1) + 1;
    if (span == rows.count) return true;
    int64_t *words = row_words(vector) + start, packed[RS_NODE_ENTRIES];
    memcpy(packed, words, rows.count * sizeof *packed);
    if (!leave_empty(vector, start, start + span, first_offset)) return false;

    uint8_t *validity = vector->validity;
    for (uint32_t i = 0; i < rows.count; i++) {
        size_t row = rs_subset_at(rows, i);
        words[row] = packed[i];
        validity[(start + row) / 8] |= (uint8_t)(1 << (start + row) % 8);
    }
    vector->null_count -= rows.count;
    if (!rs_type_is_text(vector->type)) return true;
    int64_t end = first_offset; /* an empty row ends where the one before does */
    for (size_t row = 0; row < span; row++) words[row] = end = RS_MAX(end, words[row]);
    return true;
}

/* ---- Text ---- */

/* Makes room for `size` more bytes and some padding, in `rows` more rows. It grows towards what all
 * rows will take at the rate so far, but warily, since one long value says little of the rest. */
static bool reserve_text(rs_vector *vector, size_t size, size_t rows) {
    rs_buf *text = &vector->text;
    size_t needed = text->size + size + PADDED;
    if (needed <= text->capacity) return true;
    double expected =
        1.125 * (double)needed * (double)vector->length / (double)(vector->filled + rows);
    double wary = 8.0 * (double)needed + 64.0 * (double)vector->length;
    size_t capacity = RS_MAX((size_t)RS_MIN(expected, wary), needed + text->capacity / 2);
    /* Rounding a modest guess up to huge pages would cost more than it saves. */
    uint8_t *data = (capacity < 2 * RS_HUGE_PAGE ? rs_malloc_filled : rs_malloc_bulk)(capacity);
    if (!data) return false;
    rs_copy(data, text->data, text->size);
    rs_free(text->data);
    text->data = data;
    text->capacity = capacity;
    return true;
}

static bool out_of_memory(const rs_cells *values) {
    values->decoder->out_of_memory = true;
    return false;
}

static bool put_any_texts(rs_vector *vector, const rs_cells *values, int64_t *ends) {
    size_t count = values->which.count, size = 0;
    rs_slice texts[RS_NODE_ENTRIES];
    if (!rs_cells_texts(values, texts)) return false;
    for (size_t i = 0; i < count; i++) size += texts[i].size;
    if (!reserve_text(vector, size, count)) return out_of_memory(values);

    uint8_t *data = vector->text.data, *to = data + vector->text.size;
    for (size_t i = 0; i < count; i++) {
        to = rs_copy(to, texts[i].data, texts[i].size);
        ends[i] = to - data;
    }
    return true;
}

/* Sizes that vary defeat the prediction of a copy's branches. So a dictionary's short strings are
 * padded to one size, and each copy overwrites the padding of the one before. */
static bool put_from_dictionary(rs_vector *vector, const rs_cells *values, int64_t *ends) {
    rs_cells inner = rs_cells_inner(values);
    size_t count = values->which.count, longest = 0;
    rs_parser progress = {0};
    rs_column_expand(&progress, values->decoder, values->column);
    if (progress.failed) return false;
    const rs_slice *distinct = values->column->strings;
    for (uint32_t i = 0; i < inner.which.count; i++) longest = RS_MAX(longest, distinct[i].size);
    if (longest > PADDED || inner.which.count > count / 2)
        return put_any_texts(vector, values, ends);

    uint8_t padded[RS_NODE_ENTRIES / 2][PADDED];
    memset(padded, 0, inner.which.count * sizeof *padded);
    for (uint32_t i = 0; i < inner.which.count; i++)
        rs_copy(padded[i], distinct[i].data, distinct[i].size);
    if (!rs_cells_codes(values, ends)) return false;
    if (!reserve_text(vector, count * longest, count)) return out_of_memory(values);

    uint8_t *data = vector->text.data;
    size_t end = vector->text.size;
    for (size_t i = 0; i < count; i++) {
        int64_t code = ends[i];
        memcpy(data + end, padded[code], PADDED);
        ends[i] = (int64_t)(end += distinct[code].size);
    }
    return true;
}

/* Whether what has been put needs no closer look. A dictionary is shorter than its uses. */
static bool is_ascii(const rs_column *column, rs_slice put) {
    if (column->kind != RS_COLUMN_DICTIONARY || put.size < 64 * column->string_count)
        return rs_is_ascii(put);
    for (uint32_t i = 0; i < column->string_count;) {
        rs_slice run = column->strings[i++]; /* most lie end to end */
        for (; i < column->string_count && column->strings[i].data == run.data + run.size; i++)
            run.size += column->strings[i].size;
        if (!rs_is_ascii(run)) return rs_is_ascii(put);
    }
    return true;
}

static bool put_texts(rs_vector *vector, const rs_cells *values, int64_t *ends, uint32_t *misfit) {
    bool is_dictionary = values->column->kind == RS_COLUMN_DICTIONARY;
    if (!(is_dictionary ? put_from_dictionary : put_any_texts)(vector, values, ends)) return false;
    const uint8_t *data = vector->text.data;
    size_t start = vector->text.size, end = (size_t)ends[values->which.count - 1];
    vector->text.size = end;
    if (vector->type == RS_TYPE_BINARY ||
        is_ascii(values->column, (rs_slice){data + start, end - start}))
        return true;
    for (uint32_t i = 0; i < values->which.count && *misfit == RS_ALL_FIT; i++) {
        if (!rs_is_utf8((rs_slice){data + start, (size_t)ends[i] - start})) *misfit = i;
        start = (size_t)ends[i];
    }
    return true;
}

/* ---- Any type ---- */

static bool put_words(const rs_cells *values, rs_reading as, int64_t *words, uint32_t *misfit) {
    bool unfit[RS_NODE_ENTRIES];
    if (as.type == RS_TYPE_NULL) {
        *misfit = 0;
        return true;
    }
    if (!rs_cells_words(values, as, words, unfit)) return false;
    const bool *first = memchr(unfit, true, values->which.count);
    if (first) *misfit = (uint32_t)(first - unfit);
    return true;
}

bool rs_vector_put(rs_vector *vector, size_t start, const rs_field *field, bool exact,
                   uint32_t *misfit) {
    const rs_cells *values = &field->values;
    int64_t *words = row_words(vector) + start, offset = (int64_t)vector->text.size;
    *misfit = RS_ALL_FIT;
    bool read = rs_type_is_text(vector->type)
                    ? put_texts(vector, values, words, misfit)
                    : put_words(values, (rs_reading){vector->type, exact}, words, misfit);
    if (!read || *misfit != RS_ALL_FIT) return read;

    if (!leave_empty(vector, vector->filled, start, offset) ||
        !spread(vector, start, field->rows, offset))
        return out_of_memory(values);
    vector->filled = start + rs_subset_at(field->rows, field->rows.count - 1) + 1;
    return true;
}

static void narrow_to_bits(rs_vector *vector) {
    for (size_t first = 0; first < vector->length; first += 64) {
        uint64_t bits = 0;
        for (size_t i = 0; i < RS_MIN(vector->length - first, 64); i++)
            bits |= (uint64_t)(vector->words[first + i] & 1) << i;
        vector->words[first / 64] = (int64_t)bits;
    }
}

static void narrow_to_days(rs_vector *vector) {
    for (size_t row = 0; row < vector->length; row++) {
        int64_t days = RS_MAX(vector->words[row], INT32_MIN);
        rs_store32((uint8_t *)vector->words + 4 * row, (uint32_t)days);
    }
}

bool rs_vector_finish(rs_vector *vector) {
    if (!leave_empty(vector, vector->filled, vector->length, (int64_t)vector->text.size))
        return false;
    vector->filled = vector->length;
    if (vector->type == RS_TYPE_BOOL) narrow_to_bits(vector);
    if (vector->type == RS_TYPE_DATE) narrow_to_days(vector);
    return !rs_type_is_text(vector->type) || reserve_text(vector, 0, 1); /* Arrow wants a buffer */
}
