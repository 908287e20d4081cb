/* column_write.c: choosing a column's kind. A sample says which kinds are worth trying; where two
 * are, both are written and the smaller stays. */
#include "codec/column_write.h"

#include "codec/text.h"

enum {
    FORM_SAMPLES = 12,
    FORM_MODELS = 2,
    REPEAT_SAMPLES = 96,
    FEWEST_NUMBERS = 4, /* fewer take less room as text */
};

/* ---- Numbers ---- */

static bool is_bare_number(const rs_form *as) {
    return as->kind == RS_COLUMN_DECIMAL && !as->style.prefix.size && !as->style.suffix.size;
}

/* Fills the encoder's arrays, and returns how many values are odd. */
static uint32_t parse(rs_encoder *encoder, rs_form *as, const rs_slice *values, uint32_t count) {
    if (as->kind == RS_COLUMN_PATTERN)
        return rs_patterned_parse(&as->pattern, values, count, encoder->numbers, encoder->is_odd);
    return rs_decimals_parse(&as->style, values, count, encoder->numbers, encoder->scales,
                             encoder->is_odd);
}

static rs_form guess_form(rs_encoder *encoder, const rs_slice *values, uint32_t count) {
    rs_form best = {.kind = RS_COLUMN_TEXT};
    if (count < FEWEST_NUMBERS) return best;
    rs_slice sample[FORM_SAMPLES];
    for (uint32_t i = 0; i < FORM_SAMPLES; i++) sample[i] = values[rs_sample_position(i, count)];

    rs_form bare = {.kind = RS_COLUMN_DECIMAL};
    if (parse(encoder, &bare, sample, FORM_SAMPLES) <= FORM_SAMPLES / 2) return bare;

    uint32_t fewest_odd = FORM_SAMPLES / 4;
    for (uint32_t model = 0; model < FORM_MODELS && fewest_odd; model++) {
        /* Affixes go first and so win a tie, since they allow for numbers of other lengths. */
        rs_form tries[] = {{.kind = RS_COLUMN_DECIMAL},
                           {.kind = RS_COLUMN_PATTERN, .pattern.model = sample[model]}};
        for (unsigned i = rs_decimal_style_of(sample[model], &tries[0].style) ? 0 : 1; i < 2; i++) {
            uint32_t odd = parse(encoder, &tries[i], sample, FORM_SAMPLES);
            if (odd >= fewest_odd) continue;
            fewest_odd = odd;
            best = tries[i];
        }
    }
    return best;
}

/* Gives each odd place the number before it, or at the start the first there is. */
static void fill_odd_places(int64_t *numbers, const bool *is_odd, uint32_t count) {
    uint32_t first = 0;
    while (is_odd[first]) first++;
    int64_t latest = numbers[first];
    for (uint32_t i = 0; i < count; i++) numbers[i] = latest = is_odd[i] ? latest : numbers[i];
}

/* `values` may be the encoder's own odd values, which this overwrites. */
static void put_odd_values(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count,
                           unsigned depth) {
    uint32_t odd = 0;
    for (uint32_t i = 0; i < count; i++) {
        encoder->numbers[odd] = i;
        encoder->odd[odd] = values[i];
        odd += encoder->is_odd[i];
    }
    rs_ints_put(out, &encoder->ints, encoder->numbers, odd);
    rs_put_nested(out, encoder, encoder->odd, odd, depth + 1);
}

void rs_put_parsed(rs_buf *out, rs_encoder *encoder, const rs_form *as, const rs_slice *values,
                   uint32_t count, uint32_t odd, unsigned depth) {
    if (odd) fill_odd_places(encoder->numbers, encoder->is_odd, count);
    rs_put_byte(out, (uint8_t)as->kind);
    if (as->kind == RS_COLUMN_DECIMAL) {
        if (as->has_one_scale) encoder->scales[0] = as->scale;
        rs_decimals_put(out, &encoder->ints, &as->style, encoder->numbers, count, encoder->scales,
                        as->has_one_scale ? 1 : count);
    } else {
        rs_patterned_put(out, &encoder->ints, &as->pattern, encoder->numbers, count);
    }
    rs_put_varint(out, odd);
    if (odd) put_odd_values(out, encoder, values, count, depth);
}

/* False, with nothing written, if too few of the values are of that form. */
static bool put_numbers(rs_buf *out, rs_encoder *encoder, rs_form as, const rs_slice *values,
                        uint32_t count, unsigned depth) {
    if (as.kind == RS_COLUMN_TEXT) return false;
    uint32_t odd = parse(encoder, &as, values, count);
    if (rs_too_many_odd(odd, count)) return false;
    if (as.kind == RS_COLUMN_DECIMAL)
        odd +=
            rs_decimals_align(&as.style, count, encoder->numbers, encoder->scales, encoder->is_odd);
    if (odd == count) return false;
    rs_put_parsed(out, encoder, &as, values, count, odd, depth);
    return true;
}

/* ---- Strings ---- */

/* False, with nothing written, unless all are equal and short. A long one is left to zstd. */
static bool put_constant(rs_buf *out, const rs_slice *values, uint32_t count) {
    if (values[0].size >= RS_SHORT_TEXT) return false;
    for (uint32_t i = count - 1; i > 0; i--)
        if (!rs_slice_equal(values[i], values[0])) return false;
    rs_put_byte(out, RS_COLUMN_CONSTANT);
    rs_put_string(out, values[0]);
    return true;
}

static void put_text(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count) {
    rs_put_byte(out, RS_COLUMN_TEXT);
    rs_text_put(out, encoder, values, count);
}

void rs_put_nested(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count,
                   unsigned depth) {
    if (put_constant(out, values, count)) return;
    if (depth < RS_COLUMN_DEPTH &&
        put_numbers(out, encoder, guess_form(encoder, values, count), values, count, depth))
        return;
    put_text(out, encoder, values, count);
}

/* ---- Dictionaries ---- */

static bool reset_distinct(rs_buf *out, rs_encoder *encoder, uint32_t limit) {
    if (!rs_interner_reset(&encoder->distinct, limit)) out->failed = true;
    return !out->failed;
}

/* Long values are slow to hash. If their middles all differ, so do they. */
static bool may_repeat(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count) {
    enum { MIDDLE = 64, LONG = 8 * MIDDLE };
    if (values[0].size < LONG) return true;
    if (!reset_distinct(out, encoder, count)) return false;
    for (uint32_t i = 0; i < count; i++) {
        size_t size = RS_MIN(values[i].size, (size_t)MIDDLE), start = (values[i].size - size) / 2;
        if (rs_intern(&encoder->distinct, (rs_slice){values[i].data + start, size}) != i)
            return true;
    }
    return false;
}

/* How many of REPEAT_SAMPLES values equal an earlier one of them. They are taken as pairs of
 * neighbours, so as to notice short runs too. */
static uint32_t sample_repeats(rs_buf *out, rs_encoder *encoder, const rs_slice *values,
                               uint32_t count) {
    if (count < 2 * REPEAT_SAMPLES) /* as cheap to try as to sample */
        return may_repeat(out, encoder, values, count) ? REPEAT_SAMPLES : 0;
    if (!reset_distinct(out, encoder, REPEAT_SAMPLES)) return 0;
    for (uint32_t nth = 0; nth < REPEAT_SAMPLES / 2; nth++) {
        const rs_slice *pair = values + 2 * rs_sample_position(nth, count / 2);
        rs_intern_all(&encoder->distinct, pair, 2, encoder->numbers);
    }
    return REPEAT_SAMPLES - encoder->distinct.count;
}

bool rs_numbers_repeat(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count,
                       size_t packed_size) {
    uint32_t wanted = 8 * packed_size / count > 16 ? REPEAT_SAMPLES / 12 : REPEAT_SAMPLES / 4;
    return sample_repeats(out, encoder, values, count) >= wanted;
}

uint32_t rs_put_codes(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count) {
    if (count < 2 || !reset_distinct(out, encoder, count)) return 0;
    rs_intern_all(&encoder->distinct, values, count, encoder->numbers);
    uint32_t distinct = encoder->distinct.count;
    if (distinct > count * 3 / 4) return 0;

    rs_put_byte(out, RS_COLUMN_DICTIONARY);
    rs_put_varint(out, distinct);
    rs_ints_put(out, &encoder->ints, encoder->numbers, count);
    return distinct;
}

static uint32_t put_dictionary(rs_buf *out, rs_encoder *encoder, const rs_slice *values,
                               uint32_t count) {
    uint32_t distinct = rs_put_codes(out, encoder, values, count);
    if (distinct) rs_put_nested(out, encoder, encoder->distinct.keys, distinct, 2);
    return distinct;
}

/* ---- The choice ---- */

void rs_keep_smaller(rs_buf *out, size_t start, size_t second) {
    if (out->failed) return;
    size_t size = out->size - second;
    out->size = second;
    if (size >= second - start) return;
    memmove(out->data + start, out->data + second, size);
    out->size = start + size;
}

void rs_column_put(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count) {
    if (put_constant(out, values, count)) return;
    rs_form as = guess_form(encoder, values, count);
    size_t start = out->size;

    if (is_bare_number(&as) && put_numbers(out, encoder, as, values, count, 1)) {
        size_t second = out->size;
        if (rs_numbers_are_wide(count, second - start) &&
            rs_numbers_repeat(out, encoder, values, count, second - start) &&
            put_dictionary(out, encoder, values, count))
            rs_keep_smaller(out, start, second);
        return;
    }

    uint32_t wanted = as.kind == RS_COLUMN_TEXT ? 2 : REPEAT_SAMPLES / 4, distinct = 0;
    if (sample_repeats(out, encoder, values, count) >= wanted)
        distinct = put_dictionary(out, encoder, values, count);
    size_t second = out->size;
    if (!distinct) {
        if (!put_numbers(out, encoder, as, values, count, 1)) put_text(out, encoder, values, count);
    } else if (distinct > count / 8 && put_numbers(out, encoder, as, values, count, 1)) {
        rs_keep_smaller(out, start, second);
    }
}
