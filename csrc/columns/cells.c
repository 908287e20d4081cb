#include "columns/cells.h"

#include "columns/times.h"

void *rs_cells_alloc(const rs_cells *values, size_t size) {
    void *memory = rs_arena_alloc(values->scratch, size);
    if (!memory) values->decoder->out_of_memory = true;
    return memory;
}

void rs_cells_gather(const rs_cells *values, const rs_ints *ints, int64_t *out) {
    const rs_subset which = values->which;
    uint32_t start = rs_subset_at(which, 0) / RS_STRIP * RS_STRIP;
    if (!which.list && which.first == start) {
        rs_ints_read(ints, start, which.count, out);
        return;
    }
    int64_t all[RS_NODE_ENTRIES];
    rs_ints_read(ints, start, rs_subset_at(which, which.count - 1) + 1 - start, all + start);
    if (which.list) {
        for (uint32_t i = 0; i < which.count; i++) out[i] = all[which.list[i]];
    } else {
        memcpy(out, all + which.first, which.count * sizeof *out);
    }
}

bool rs_cells_codes(const rs_cells *values, int64_t *out) {
    rs_cells_gather(values, values->column->codes, out);
    /* A code from 0 to the last sets the top bit of neither term. */
    uint64_t last = values->column->string_count - 1, signs = 0;
    for (size_t i = 0, count = values->which.count; i < count; i++)
        signs |= (uint64_t)out[i] | (last - (uint64_t)out[i]);
    return !(signs >> 63);
}

bool rs_cells_next_odd(const rs_cells *values, rs_odd_walk *walk) {
    const rs_subset which = values->which;
    while (walk->next < values->column->string_count) {
        walk->odd = walk->next++;
        uint32_t index = (uint32_t)values->column->odd_positions[walk->odd];
        if (!which.list) {
            walk->place = index - which.first;
            if (walk->place < which.count) return true;
            continue;
        }
        while (walk->place + 1 < which.count && which.list[walk->place] < index) walk->place++;
        if (which.list[walk->place] == index) return true;
    }
    return false;
}

/* ---- As text ---- */

bool rs_cells_texts(const rs_cells *values, rs_slice *out) {
    rs_column *column = values->column;
    const rs_subset which = values->which;
    rs_parser progress = {0};
    rs_column_expand(&progress, values->decoder, column);
    if (progress.failed) return false;

    uint32_t end = rs_subset_at(which, which.count - 1) + 1;
    for (uint32_t done = 0; done < which.count;) {
        uint32_t first = rs_subset_at(which, done);
        uint32_t held = RS_MIN(end - first, RS_STRIP - first % RS_STRIP);
        uint8_t *room = rs_cells_alloc(values, rs_column_room(column, held));
        bool whole = !which.list;
        rs_slice strip[RS_STRIP];
        if (!room ||
            !rs_column_read(column, values->decoder, first, held, room, whole ? out + done : strip))
            return false;
        if (whole) done += held;
        for (; done < which.count && rs_subset_at(which, done) < first + held; done++)
            out[done] = strip[rs_subset_at(which, done) - first];
    }
    return true;
}

/* ---- As words ---- */

static bool words_by_text(const rs_cells *values, rs_reading as, int64_t *words, bool *unfit) {
    rs_slice texts[RS_NODE_ENTRIES];
    if (!rs_cells_texts(values, texts)) return false;
    for (uint32_t i = 0; i < values->which.count; i++)
        unfit[i] = !rs_word_from_text(as, texts[i], &words[i]);
    return true;
}

static void words_of_constant(const rs_cells *values, rs_reading as, int64_t *words, bool *unfit) {
    int64_t word = 0;
    size_t count = values->which.count;
    memset(unfit, !rs_word_from_text(as, values->column->strings[0], &word), count);
    for (size_t i = 0; i < count; i++) words[i] = word;
}

typedef struct {
    int64_t *words;
    bool *unfit;
} converted;

static bool convert_inner(const rs_cells *values, rs_reading as, converted *out) {
    rs_cells inner = rs_cells_inner(values);
    out->words = rs_cells_alloc(values, inner.which.count * sizeof *out->words);
    out->unfit = rs_cells_alloc(values, inner.which.count * sizeof *out->unfit);
    return out->words && out->unfit && rs_cells_words(&inner, as, out->words, out->unfit);
}

static bool words_of_dictionary(const rs_cells *values, rs_reading as, int64_t *words,
                                bool *unfit) {
    size_t count = values->which.count;
    converted distinct;
    if (!convert_inner(values, as, &distinct) || !rs_cells_codes(values, words)) return false;
    if (memchr(distinct.unfit, true, values->column->string_count)) {
        for (size_t i = 0; i < count; i++) unfit[i] = distinct.unfit[words[i]];
    } else {
        memset(unfit, false, count);
    }
    for (size_t i = 0; i < count; i++) words[i] = distinct.words[words[i]];
    return true;
}

static bool restore_odd_words(const rs_cells *values, rs_reading as, int64_t *words, bool *unfit) {
    converted odd = {0};
    for (rs_odd_walk walk = {0}; rs_cells_next_odd(values, &walk);) {
        if (!odd.words && !convert_inner(values, as, &odd)) return false;
        words[walk.place] = odd.words[walk.odd];
        unfit[walk.place] = odd.unfit[walk.odd];
    }
    return true;
}

/* Turns mantissas into words if the column's header shows that all fit, as it nearly always does.
 */
static bool convert_all_at_once(const rs_decimals *decimals, rs_reading as, size_t count,
                                int64_t *words) {
    int scale = rs_decimals_scale(decimals);
    if (as.type == RS_TYPE_INT64) return scale == 0;

    bool may_be_padded = scale >= 2 && decimals->style.kept_scale >= 2;
    if (as.type != RS_TYPE_FLOAT64 || scale < 0 || scale > RS_SHORT_SCALE ||
        (as.exact && may_be_padded) || decimals->mantissas.least <= -RS_SHORT_MANTISSA ||
        decimals->mantissas.most >= RS_SHORT_MANTISSA)
        return false;
    double unit = rs_real_powers_of_ten[scale];
    for (size_t i = 0; i < count; i++) {
        double value = (double)words[i] / unit;
        memcpy(&words[i], &value, sizeof value);
    }
    return true;
}

static bool words_of_decimals(const rs_cells *values, rs_reading as, int64_t *words, bool *unfit) {
    const rs_decimals *decimals = values->column->decimals;
    size_t count = values->which.count;
    rs_cells_gather(values, &decimals->mantissas, words);
    if (convert_all_at_once(decimals, as, count, words)) {
        memset(unfit, false, count);
        return true;
    }
    int64_t scales[RS_NODE_ENTRIES];
    rs_cells_gather(values, &decimals->scales, scales);
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)scales[i] > (uint64_t)decimals->scales.most) return false;
        int64_t mantissa = words[i];
        unsigned scale = (unsigned)scales[i];
        for (; scale > decimals->style.kept_scale && mantissa % 10 == 0; scale--) mantissa /= 10;
        unfit[i] = !rs_word_from_decimal(as, mantissa, scale, &words[i]);
    }
    return true;
}

bool rs_cells_words(const rs_cells *values, rs_reading as, int64_t *words, bool *unfit) {
    const rs_column *column = values->column;
    switch (column->kind) {
    case RS_COLUMN_CONSTANT: words_of_constant(values, as, words, unfit); return true;
    case RS_COLUMN_DICTIONARY: return words_of_dictionary(values, as, words, unfit);
    case RS_COLUMN_DECIMAL:
        if (column->decimals->style.prefix.size || column->decimals->style.suffix.size) break;
        return words_of_decimals(values, as, words, unfit) &&
               restore_odd_words(values, as, words, unfit);
    case RS_COLUMN_PATTERN:
        if (as.type != RS_TYPE_DATE && !rs_type_is_timestamp(as.type)) break;
        rs_cells_gather(values, &column->patterned->numbers, words);
        return rs_times_from_pattern(&column->patterned->pattern, as, values->which.count, words,
                                     unfit) &&
               restore_odd_words(values, as, words, unfit);
    case RS_COLUMN_TEXT: break;
    }
    return words_by_text(values, as, words, unfit);
}
