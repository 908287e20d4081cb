/* values.c: each kind of word is brought to the form that parsing its text would have given, in the
 * encoder's arrays. From there on, the column is written as any other. */
#include "codec/values.h"

#include "codec/column_write.h"
#include "codec/word.h"

/* Words as the numbers of a column. */
typedef struct {
    rs_form as;
    bool mixed;     /* floats that no one scale fits: the odd ones are yet to be converted */
    unsigned scale; /* of those that are not odd */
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
    rs_bounds bounds = rs_bounds_of(mantissas, count);
    uint64_t low = magnitude_of(bounds.least), high = magnitude_of(bounds.most);
    bool spans_zero = bounds.least < 0 && bounds.most >= 0;
    unsigned fewest = RS_MAX(rs_count_digits(spans_zero ? 0 : RS_MIN(low, high)), scale + 1);
    unsigned most = rs_count_digits(RS_MAX(low, high));
    uint64_t size = (uint64_t)count * (fewest + (scale > 0));
    if (bounds.least < 0)
        for (size_t i = 0; i < count; i++) size += mantissas[i] < 0;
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

static rs_form one_scale(unsigned scale, unsigned kept_scale) {
    return (rs_form){RS_COLUMN_DECIMAL, .style.kept_scale = kept_scale, .has_one_scale = true,
                     .scale = scale};
}

static void convert_scaled(rs_encoder *encoder, const rs_values *values, conversion *to) {
    memcpy(encoder->numbers, values->words, values->count * sizeof(int64_t));
    to->as = one_scale(values->scale, RS_MAX_SCALE);
    to->text_size = decimals_size(values->words, values->count, values->scale);
}

/* ---- Floats ---- */

enum { SCALE_SAMPLES = 8 };

/* Adding it rounds a smaller double to an integer, which is then in the low bits of the sum. */
static const double ROUNDER = 0x1.8p52;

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
    const double unit = (double)rs_power_of_ten(scale), least_without_exponent = 1e-4;
    uint32_t odd = 0;
    for (size_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, &words[i], sizeof value);
        double shifted = value * unit + ROUNDER, whole = shifted - ROUNDER, back = whole / unit;
        bool fits = (rs_load64(&back) == (uint64_t)words[i]) & (__builtin_fabs(whole) < 1e15) &
                    ((__builtin_fabs(value) >= least_without_exponent) | (words[i] == 0));
        mantissas[i] = fits ? (int64_t)(rs_load64(&shifted) - rs_load64(&ROUNDER)) : 0;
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

/* How many mantissas, of up to 15 digits, end in that many zeros. Such numbers are exact as
 * doubles, whose arithmetic vectorises where that of 64-bit integers does not. */
static uint32_t count_multiples(const int64_t *mantissas, uint32_t count, unsigned zeros) {
    const double unit = (double)rs_power_of_ten(zeros), inverse = 1 / unit;
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        double number = (double)mantissas[i];
        found += (number * inverse + ROUNDER - ROUNDER) * unit == number;
    }
    return (uint32_t)found;
}

/* For floats that scale_doubles() has brought to one scale. Odd ones have the mantissa 0. */
static void keep_one_scale(rs_encoder *encoder, uint32_t count, unsigned scale, conversion *to) {
    to->as = one_scale(scale, 1);
    to->text_size = decimals_size(encoder->numbers, count, scale) - to->odd * decimal_size(0, 1);
    for (unsigned zeros = 1; zeros < scale; zeros++) {
        uint32_t found = count_multiples(encoder->numbers, count, zeros);
        if (!found) break;
        to->text_size -= found;
    }
}

/* Finishes a mixed conversion: gives each float the scale of its own text. */
static void find_own_scales(rs_encoder *encoder, const rs_values *values, conversion *to) {
    const unsigned scale = to->scale;
    to->as.kind = RS_COLUMN_DECIMAL;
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
    if (values->float_size == sizeof(double)) {
        to->odd = scale_doubles(values->words, count, scale, encoder->numbers, encoder->is_odd);
        if (!to->odd || odd_at_any_scale(encoder, values)) {
            keep_one_scale(encoder, count, scale, to);
            return;
        }
    } else {
        memset(encoder->is_odd, true, count);
    }
    to->mixed = true;
    to->scale = scale;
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

static void convert(rs_encoder *encoder, const rs_values *values, conversion *to) {
    *to = (conversion){0};
    if (values->kind == RS_VALUES_SCALED) {
        convert_scaled(encoder, values, to);
    } else if (values->kind == RS_VALUES_FLOAT) {
        convert_floats(encoder, values, to);
    } else {
        convert_times(encoder, values, to);
    }
}

/* Appends a column of numbers, or of text if too few words fit. Returns the size of their text. */
static uint64_t put_converted(rs_buf *out, rs_encoder *encoder, const rs_values *values,
                              conversion *to, rs_slice *texts, unsigned depth) {
    uint32_t count = values->count;
    if (to->mixed) find_own_scales(encoder, values, to);
    if (to->odd < count && !rs_too_many_odd(to->odd, count)) {
        uint64_t size = to->text_size + (to->odd ? spell(values, encoder->is_odd, texts) : 0);
        uint32_t more = to->mixed ? rs_decimals_align(&to->as.style, count, encoder->numbers,
                                                      encoder->scales, encoder->is_odd)
                                  : 0;
        if (to->odd + more < count) {
            if (more) spell(values, encoder->is_odd, texts);
            rs_put_parsed(out, encoder, &to->as, texts, count, to->odd + more, depth);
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

/* A dictionary of words. Their bytes are its keys. */
typedef struct {
    rs_values distinct;
    int64_t words[RS_NODE_ENTRIES];
} dictionary;

/* Appends a dictionary up to its distinct values, and leaves the codes in the encoder's `numbers`.
 * False, with nothing written, unless the words repeat enough to beat `rival_size` bytes. */
static bool put_codes(rs_buf *out, rs_encoder *encoder, const rs_values *values, rs_slice *keys,
                      size_t rival_size, dictionary *to) {
    if (!rs_numbers_are_wide(values->count, rival_size)) return false;
    for (size_t i = 0; i < values->count; i++)
        keys[i] = (rs_slice){(const uint8_t *)&values->words[i], sizeof(int64_t)};
    if (!rs_numbers_repeat(out, encoder, keys, values->count, rival_size)) return false;

    size_t start = out->size;
    to->distinct = *values;
    to->distinct.words = to->words;
    to->distinct.count = rs_put_codes(out, encoder, keys, values->count);
    for (uint32_t i = 0; i < to->distinct.count; i++)
        to->words[i] = (int64_t)rs_load64(encoder->distinct.keys[i].data);
    if (to->distinct.count && !has_two_nans(&to->distinct)) return true;
    out->size = start;
    return false;
}

static void put_distinct(rs_buf *out, rs_encoder *encoder, const dictionary *from, rs_slice *room) {
    conversion to;
    convert(encoder, &from->distinct, &to);
    put_converted(out, encoder, &from->distinct, &to, room, 2);
}

/* Mixed floats are slow to convert and pack badly, so if they repeat much, only the distinct ones
 * are converted. Returns the size of the text of all, or 0 with nothing written. */
static uint64_t put_if_repetitive(rs_buf *out, rs_encoder *encoder, const rs_values *values,
                                  rs_slice *room) {
    size_t start = out->size;
    dictionary words;
    if (!put_codes(out, encoder, values, room, values->count * values->float_size, &words))
        return 0;
    if (words.distinct.count > values->count / 3) {
        out->size = start;
        return 0;
    }
    spell(&words.distinct, NULL, room);
    uint64_t size = 0;
    for (uint32_t i = 0; i < values->count; i++) size += room[encoder->numbers[i]].size;
    put_distinct(out, encoder, &words, room);
    return size;
}

uint64_t rs_values_put(rs_buf *out, rs_encoder *encoder, const rs_values *values) {
    if (values->kind == RS_VALUES_TEXT) {
        rs_column_put(out, encoder, values->texts, values->count);
        return rs_slices_size(values->texts, values->count);
    }
    rs_slice *room = spelling_room(out, encoder, values->count);
    if (!room) return 0;
    conversion to;
    convert(encoder, values, &to);
    if (to.mixed) {
        uint64_t size = put_if_repetitive(out, encoder, values, room);
        if (size) return size;
        convert(encoder, values, &to); /* the attempt has used the encoder's arrays */
        return put_converted(out, encoder, values, &to, room, 1);
    }

    size_t start = out->size;
    uint64_t size = put_converted(out, encoder, values, &to, room, 1);
    size_t second = out->size;
    dictionary words;
    if (put_codes(out, encoder, values, room, second - start, &words)) {
        put_distinct(out, encoder, &words, room);
        rs_keep_smaller(out, start, second);
    }
    return size;
}
