/* values.c: each kind of word is brought to the form that parsing its text would have given, in the
 * encoder's arrays. From there on, the column is written as any other. */
#include "codec/values.h"

#include "codec/column_write.h"
#include "codec/word.h"

/* Words as the numbers of a column. */
typedef struct {
    rs_form as;
    bool unaligned; /* each has a scale of its own */
    uint32_t odd;
    uint64_t text_size; /* of those that are not odd */
    uint8_t model[RS_VALUE_ROOM];
} conversion;

rs_slice rs_value_format(const rs_values *values, int64_t word, uint8_t *room) {
    uint8_t *end = room;
    switch (values->kind) {
    case RS_VALUES_TEXT: break;
    case RS_VALUES_SCALED:
        end = values->scale ? rs_format_scaled(room, word, (int)values->scale)
                            : rs_format_i64(room, word);
        break;
    case RS_VALUES_FLOAT: end = rs_format_float(room, (uint64_t)word, values->float_size); break;
    case RS_VALUES_DATE: end = rs_format_date(room, word); break;
    case RS_VALUES_TIMESTAMP: end = rs_format_timestamp(room, word, values->time); break;
    }
    RS_ASSERT(end);
    return (rs_slice){room, (size_t)(end - room)};
}

/* ---- Integers and decimals ---- */

static inline uint64_t magnitude_of(int64_t number) {
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

static inline unsigned decimal_size(int64_t mantissa, unsigned scale) {
    return (mantissa < 0) + RS_MAX(rs_count_digits(magnitude_of(mantissa)), scale + 1) +
           (scale > 0);
}

/* The sum of decimal_size(). A column's numbers mostly have few different lengths, so it counts
 * those that reach each power of ten, which vectorises. */
static uint64_t decimals_size(const int64_t *mantissas, uint32_t count, unsigned scale) {
    uint64_t size = 0, any_bits = 0, all_bits = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        size += mantissas[i] < 0;
        any_bits |= magnitude_of(mantissas[i]);
        all_bits &= magnitude_of(mantissas[i]);
    }
    unsigned fewest = RS_MAX(rs_count_digits(all_bits), scale + 1),
             most = rs_count_digits(any_bits);
    size += (uint64_t)count * (fewest + (scale > 0));
    if (most > fewest + 4) {
        for (size_t i = 0; i < count; i++)
            size += RS_MAX(rs_count_digits(magnitude_of(mantissas[i])), fewest) - fewest;
        return size;
    }
    for (unsigned digits = fewest; digits < most; digits++) {
        uint64_t threshold = rs_power_of_ten(digits);
        for (size_t i = 0; i < count; i++) size += magnitude_of(mantissas[i]) >= threshold;
    }
    return size;
}

static void set_scales(rs_encoder *encoder, uint32_t count, unsigned scale) {
    for (size_t i = 0; i < count; i++) encoder->scales[i] = scale;
}

static void convert_scaled(rs_encoder *encoder, const rs_values *values, conversion *to) {
    memcpy(encoder->numbers, values->words, values->count * sizeof(int64_t));
    set_scales(encoder, values->count, values->scale);
    to->as = (rs_form){.kind = RS_COLUMN_DECIMAL, .style.kept_scale = RS_MAX_SCALE};
    to->text_size = decimals_size(values->words, values->count, values->scale);
}

/* ---- Floats ---- */

enum { SCALE_SAMPLES = 8 };

/* The second largest scale in a sample, so that one precise outlier does not widen all the rest. */
static unsigned guess_scale(const rs_values *values) {
    int64_t largest = 1, second = 1, mantissa, scale;
    for (uint32_t nth = 0; nth < SCALE_SAMPLES; nth++) {
        uint64_t bits = (uint64_t)values->words[rs_sample_position(nth, values->count)];
        if (!rs_float_to_plain(bits, values->float_size, &mantissa, &scale)) continue;
        second = RS_MAX(second, RS_MIN(largest, scale));
        largest = RS_MAX(largest, scale);
    }
    return (unsigned)RS_MIN(second, RS_VALUES_MAX_SCALE);
}

/* Finds the mantissas of the doubles that have at most `scale` decimals, marks the others as odd,
 * and returns how many those are.
 *
 * The division is of two exact numbers, so it rounds just as reading the decimal would. No two
 * decimals of up to 15 digits read as the same double. So one that gives back the double is its
 * shortest form, but for trailing zeros. */
static uint32_t scale_doubles(const int64_t *restrict words, uint32_t count, unsigned scale,
                              int64_t *restrict mantissas, bool *restrict is_odd) {
    const double rounder = 0x1.8p52; /* adding it leaves an integer in the low bits */
    const double unit = (double)rs_power_of_ten(scale), least_without_exponent = 1e-4;
    uint32_t odd = 0;
    for (size_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, &words[i], sizeof value);
        double shifted = value * unit + rounder, whole = shifted - rounder, back = whole / unit;
        bool fits = (rs_load64(&back) == (uint64_t)words[i]) & (__builtin_fabs(whole) < 1e15) &
                    ((__builtin_fabs(value) >= least_without_exponent) | (words[i] == 0));
        mantissas[i] = fits ? (int64_t)(rs_load64(&shifted) - rs_load64(&rounder)) : 0;
        odd += is_odd[i] = !fits;
    }
    return odd;
}

/* Takes off the trailing zeros that a float's text does not show, and returns the scale left. */
static inline unsigned trim_zeros(int64_t *mantissa, unsigned scale) {
    for (; scale > 1 && *mantissa % 10 == 0; scale--) *mantissa /= 10;
    return scale;
}

/* Whether every odd float is one that no scale would fit, such as NaN. */
static bool odd_at_any_scale(const rs_encoder *encoder, const rs_values *values) {
    int64_t mantissa, scale;
    for (uint32_t i = 0; i < values->count; i++)
        if (encoder->is_odd[i] &&
            rs_float_to_plain((uint64_t)values->words[i], values->float_size, &mantissa, &scale))
            return false;
    return true;
}

/* For floats that scale_doubles() has brought to one scale. Odd ones have the mantissa 0. */
static void keep_one_scale(rs_encoder *encoder, uint32_t count, unsigned scale, conversion *to) {
    set_scales(encoder, count, scale);
    to->as.style.kept_scale = 1;
    to->text_size = decimals_size(encoder->numbers, count, scale) - to->odd * decimal_size(0, 1);
    for (uint32_t i = 0; i < count && scale > 1; i++) {
        int64_t mantissa = encoder->numbers[i];
        to->text_size -= scale - trim_zeros(&mantissa, scale);
    }
}

/* Gives each float the scale of its own text. Those that are not marked as odd are at `scale`. */
static void find_own_scales(rs_encoder *encoder, const rs_values *values, unsigned scale,
                            conversion *to) {
    to->odd = 0;
    for (uint32_t i = 0; i < values->count; i++) {
        int64_t *mantissa = &encoder->numbers[i], *own = &encoder->scales[i];
        if (!encoder->is_odd[i]) {
            *own = trim_zeros(mantissa, scale);
        } else if (rs_float_to_plain((uint64_t)values->words[i], values->float_size, mantissa,
                                     own)) {
            encoder->is_odd[i] = false;
        } else {
            *own = scale;
            to->odd++;
            continue;
        }
        to->text_size += decimal_size(*mantissa, (unsigned)*own);
    }
}

static void convert_floats(rs_encoder *encoder, const rs_values *values, conversion *to) {
    uint32_t count = values->count;
    unsigned scale = guess_scale(values);
    to->as.kind = RS_COLUMN_DECIMAL;
    if (values->float_size == sizeof(double)) {
        to->odd = scale_doubles(values->words, count, scale, encoder->numbers, encoder->is_odd);
        if (!to->odd || odd_at_any_scale(encoder, values)) {
            keep_one_scale(encoder, count, scale, to);
            return;
        }
    } else {
        memset(encoder->is_odd, true, count);
    }
    find_own_scales(encoder, values, scale, to);
    to->unaligned = true;
}

/* ---- Dates and timestamps. Their digits, read as one number, are those of a pattern. ---- */

/* A timestamp's digits up to its seconds. It remembers the day, which neighbours mostly share. */
typedef struct {
    int64_t midnight;
    uint64_t midnight_digits;
} day_cache;

static inline uint64_t second_digits(day_cache *day, int64_t seconds) {
    if (!day->midnight_digits || (uint64_t)(seconds - day->midnight) >= RS_SECONDS_PER_DAY) {
        int64_t days = rs_floor_divide(seconds, RS_SECONDS_PER_DAY);
        *day = (day_cache){days * RS_SECONDS_PER_DAY, rs_date_digits(days) * UINT64_C(1000000)};
    }
    uint32_t in_day = (uint32_t)(seconds - day->midnight);
    return day->midnight_digits + in_day / 3600 * 10000 + in_day / 60 % 60 * 100 + in_day % 60;
}

/* A bit for each of the last `digits` digits of a text. */
static uint64_t last_digits(rs_slice text, unsigned digits) {
    uint64_t places = 0;
    for (size_t at = text.size; digits && at--;) {
        if (!rs_is_digit(text.data[at])) continue;
        places |= UINT64_C(1) << at;
        digits--;
    }
    return places;
}

static void convert_times(rs_encoder *encoder, const rs_values *values, conversion *to) {
    const uint32_t count = values->count;
    const bool dates = values->kind == RS_VALUES_DATE;
    const rs_time_unit unit = dates ? RS_SECONDS : values->time.unit;
    const int64_t per_second = rs_ticks_per_second(unit);
    int64_t *wholes = encoder->numbers, *fractions = encoder->scales, least = INT64_MAX, most = 0;
    day_cache day = {0};
    for (uint32_t i = 0; i < count; i++) {
        int64_t word = values->words[i], seconds = rs_floor_divide(word, per_second);
        wholes[i] = (int64_t)(dates ? rs_date_digits(word) : second_digits(&day, seconds));
        fractions[i] = (int64_t)((uint64_t)word - (uint64_t)seconds * (uint64_t)per_second);
        least = RS_MIN(least, wholes[i]);
        most = RS_MAX(most, wholes[i]);
    }

    /* The digits that the least and the greatest start with are the same in all. */
    unsigned digits = 3 * unit + 1;
    int64_t modulus = 10;
    for (; least / modulus != most / modulus; modulus *= 10) digits++;
    if (digits > RS_MAX_PATTERN_DIGITS) {
        to->odd = count;
        return;
    }
    int64_t shared = least - least % modulus;
    for (size_t i = 0; i < count; i++) wholes[i] = (wholes[i] - shared) * per_second + fractions[i];

    rs_slice model = rs_value_format(values, values->words[0], to->model);
    to->as = (rs_form){.kind = RS_COLUMN_PATTERN, .pattern = {model, last_digits(model, digits)}};
    to->text_size = count * model.size;
}

/* ---- The column ---- */

/* Room for a slice and a text for each of `count` words. NULL if out of memory. */
static rs_slice *spelling_room(rs_buf *out, rs_encoder *encoder, uint32_t count) {
    rs_slice *room =
        (rs_slice *)rs_buf_reserve(&encoder->spelled, count * (sizeof(rs_slice) + RS_VALUE_ROOM));
    out->failed |= !room;
    return room;
}

/* Formats the words that are `chosen`, or all if that is NULL. Returns the size of that text. */
static uint64_t spell(const rs_values *values, const bool *chosen, rs_slice *texts) {
    uint8_t *const start = (uint8_t *)(texts + values->count), *next = start;
    for (uint32_t i = 0; i < values->count; i++) {
        texts[i] =
            !chosen || chosen[i] ? rs_value_format(values, values->words[i], next) : (rs_slice){0};
        next += texts[i].size;
    }
    return (uint64_t)(next - start);
}

/* Appends words as a column of numbers, or of text if too few fit. Returns the size of their text.
 */
static uint64_t put_words(rs_buf *out, rs_encoder *encoder, const rs_values *values,
                          rs_slice *texts, unsigned depth) {
    uint32_t count = values->count;
    conversion to = {0};
    if (values->kind == RS_VALUES_SCALED) {
        convert_scaled(encoder, values, &to);
    } else if (values->kind == RS_VALUES_FLOAT) {
        convert_floats(encoder, values, &to);
    } else {
        convert_times(encoder, values, &to);
    }

    if (to.odd < count && !rs_too_many_odd(to.odd, count)) {
        uint64_t size = to.text_size + (to.odd ? spell(values, encoder->is_odd, texts) : 0);
        uint32_t more = to.unaligned ? rs_decimals_align(&to.as.style, count, encoder->numbers,
                                                         encoder->scales, encoder->is_odd)
                                     : 0;
        if (to.odd + more < count) {
            if (more) spell(values, encoder->is_odd, texts);
            rs_put_parsed(out, encoder, &to.as, texts, count, to.odd + more, depth);
            return size;
        }
    }
    uint64_t size = spell(values, NULL, texts);
    rs_put_nested(out, encoder, texts, count, depth);
    return size;
}

/* NaNs are the only words that differ while their texts do not. */
static bool has_two_nans(const rs_values *values) {
    if (values->kind != RS_VALUES_FLOAT) return false;
    uint32_t nans = 0;
    for (uint32_t i = 0; i < values->count; i++)
        nans += rs_float_is_nan((uint64_t)values->words[i], values->float_size);
    return nans > 1;
}

/* Writes the words again as a dictionary, with their bytes for keys, if that may beat the column at
 * `start`. */
static void try_dictionary(rs_buf *out, rs_encoder *encoder, const rs_values *values,
                           rs_slice *room, size_t start) {
    size_t second = out->size;
    if (!rs_numbers_are_wide(values->count, second - start)) return;
    for (size_t i = 0; i < values->count; i++)
        room[i] = (rs_slice){(const uint8_t *)&values->words[i], sizeof(int64_t)};
    if (!rs_numbers_repeat(out, encoder, room, values->count, second - start)) return;

    int64_t words[RS_NODE_ENTRIES];
    rs_values distinct = *values;
    distinct.words = words;
    distinct.count = rs_put_codes(out, encoder, room, values->count);
    if (!distinct.count) return;
    for (uint32_t i = 0; i < distinct.count; i++)
        words[i] = (int64_t)rs_load64(encoder->distinct.keys[i].data);
    if (has_two_nans(&distinct)) {
        out->size = second;
        return;
    }
    put_words(out, encoder, &distinct, room, 2);
    rs_keep_smaller(out, start, second);
}

uint64_t rs_values_put(rs_buf *out, rs_encoder *encoder, const rs_values *values) {
    if (values->kind == RS_VALUES_TEXT) {
        rs_column_put(out, encoder, values->texts, values->count);
        return rs_slices_size(values->texts, values->count);
    }
    rs_slice *room = spelling_room(out, encoder, values->count);
    if (!room) return 0;
    size_t start = out->size;
    uint64_t size = put_words(out, encoder, values, room, 1);
    try_dictionary(out, encoder, values, room, start);
    return size;
}
