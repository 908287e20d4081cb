#include "codec/decimal.h"

#include "base/number.h"
#include "codec/word.h"

enum { MAX_DIGITS = 19 }; /* of a mantissa */

/* ---- From text ---- */

bool rs_decimal_style_of(rs_slice model, rs_decimal_style *style) {
    size_t start = 0, end = model.size;
    while (start < end && start <= RS_MAX_AFFIX && !rs_is_digit(model.data[start])) start++;
    if (start == end || start > RS_MAX_AFFIX) return false;
    while (model.size - end <= RS_MAX_AFFIX && !rs_is_digit(model.data[end - 1])) end--;
    if (model.size - end > RS_MAX_AFFIX) return false;
    if (start == 1 && model.data[0] == '-') start = 0;
    *style = (rs_decimal_style){{model.data, start}, {model.data + end, model.size - end}, 0};
    return true;
}

/* Appends the digits at `at` to `*value`. Stops at any other byte, or before an overflow. */
static inline const uint8_t *scan_digits(const uint8_t *at, const uint8_t *end, uint64_t *value) {
    for (;;) {
        uint64_t word = rs_load_up_to_8(at, (size_t)(end - at));
        unsigned digits = rs_leading_digits(word);
        if (!digits || *value >= rs_power_of_ten(MAX_DIGITS - digits)) return at;
        *value = *value * rs_power_of_ten(digits) + rs_digits_value(word, digits);
        at += digits;
        if (digits < 8) return at;
    }
}

static inline bool parse_number(rs_slice text, int64_t *mantissa, int64_t *scale) {
    if (!text.size || text.size > RS_MAX_SCALE + 3) return false;
    bool negative = text.data[0] == '-';
    const uint8_t *start = text.data + negative, *end = text.data + text.size;

    uint64_t magnitude = 0;
    const uint8_t *point = scan_digits(start, end, &magnitude);
    if (point == start || ((*start == '0') & (point - start > 1))) return false;
    int64_t decimals = 0;
    if (point != end) {
        decimals = end - point - 1;
        if (*point != '.' || !decimals || decimals > RS_MAX_SCALE) return false;
        if (scan_digits(point + 1, end, &magnitude) != end) return false;
    }
    /* Also rejects a negative zero, for which the subtraction wraps. */
    if (magnitude - negative > INT64_MAX) return false;
    *mantissa = (int64_t)(negative ? 0 - magnitude : magnitude);
    *scale = decimals;
    return true;
}

/* A short cut for the commonest numbers, whole ones of up to 16 digits with no sign. */
static inline bool parse_natural(rs_slice text, int64_t *value) {
    if (text.size - 1 >= 16) return false;
    unsigned leading = text.size > 8 ? (unsigned)text.size - 8 : (unsigned)text.size;
    uint64_t head = rs_load_up_to_8(text.data, text.size);
    if (rs_leading_digits(head) < leading || (((uint8_t)head == '0') & (text.size > 1)))
        return false;
    *value = (int64_t)rs_digits_value(head, leading);
    if (text.size <= 8) return true;
    uint64_t tail = rs_load64(text.data + leading);
    *value = *value * 100000000 + (int64_t)rs_digits_value(tail, 8);
    return rs_leading_digits(tail) == 8;
}

/* What lies between the affixes, or nothing if they are not there. */
static inline rs_slice strip_affixes(rs_slice text, rs_slice prefix, rs_slice suffix) {
    if (text.size <= prefix.size + suffix.size) return (rs_slice){0};
    rs_slice middle = {text.data + prefix.size, text.size - prefix.size - suffix.size};
    bool found = rs_slice_equal((rs_slice){text.data, prefix.size}, prefix) &&
                 rs_slice_equal((rs_slice){middle.data + middle.size, suffix.size}, suffix);
    return found ? middle : (rs_slice){0};
}

uint32_t rs_decimals_parse(const rs_decimal_style *style, const rs_slice *values, uint32_t count,
                           int64_t *mantissas, int64_t *scales, bool *is_odd) {
    const rs_slice prefix = style->prefix, suffix = style->suffix;
    uint32_t odd = 0;
    for (uint32_t i = 0; i < count; i++) {
        rs_slice text = values[i];
        if (prefix.size | suffix.size) text = strip_affixes(text, prefix, suffix);
        scales[i] = 0;
        odd += is_odd[i] =
            !parse_natural(text, &mantissas[i]) && !parse_number(text, &mantissas[i], &scales[i]);
    }
    return odd;
}

/* ---- One scale for all ---- */

typedef struct {
    uint32_t all[RS_MAX_SCALE + 1];
    uint32_t trimmed[RS_MAX_SCALE + 1]; /* those whose last digit is not 0 */
} scale_counts;

/* The kept scale that explains the most numbers' trailing zeros. */
static unsigned choose_kept_scale(const scale_counts *counts) {
    unsigned best = 0;
    uint32_t most = 0, trimmed_above = 0;
    for (unsigned scale = RS_MAX_SCALE + 1; scale--; trimmed_above += counts->trimmed[scale]) {
        if (counts->all[scale] && counts->all[scale] + trimmed_above >= most) {
            most = counts->all[scale] + trimmed_above;
            best = scale;
        }
    }
    return best;
}

/* Each decimal of the scale costs every number a digit. A more precise number costs all its own
 * decimals, and about six digits for its position and whole part. */
static unsigned choose_scale(const scale_counts *counts, uint32_t count, unsigned kept_scale) {
    unsigned best = kept_scale;
    uint32_t fewest = UINT32_MAX, digits_above = 0;
    for (unsigned scale = RS_MAX_SCALE + 1; scale-- > kept_scale;) {
        if (count * scale + digits_above <= fewest) {
            fewest = count * scale + digits_above;
            best = scale;
        }
        digits_above += counts->all[scale] * (scale + 6);
    }
    return best;
}

/* False if the number would overflow at `scale`, or be written differently. */
static inline bool rescale(int64_t mantissa, int64_t own_scale, unsigned scale, unsigned kept_scale,
                           int64_t *out) {
    uint64_t added = (uint64_t)(scale - own_scale);
    bool same_text = (own_scale == kept_scale) | ((own_scale > kept_scale) & (mantissa % 10 != 0));
    return same_text && added < MAX_DIGITS &&
           !__builtin_mul_overflow(mantissa, (int64_t)rs_power_of_ten(added), out);
}

uint32_t rs_decimals_align(rs_decimal_style *style, uint32_t count, int64_t *mantissas,
                           int64_t *scales, bool *is_odd) {
    style->kept_scale = RS_MAX_SCALE;
    int64_t differences = 0;
    for (uint32_t i = 0; i < count; i++) differences |= scales[i] ^ scales[0];
    if (!differences) return 0;

    scale_counts counts = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (is_odd[i]) continue;
        counts.all[scales[i]]++;
        counts.trimmed[scales[i]] += mantissas[i] % 10 != 0;
    }
    unsigned kept_scale = choose_kept_scale(&counts);
    unsigned scale = choose_scale(&counts, count, kept_scale);

    /* Numbers of many magnitudes, or with no rule to their zeros, keep a scale each. */
    unsigned misfits = 0;
    for (uint32_t nth = 0; nth < 32; nth++) {
        uint32_t i = rs_sample_position(nth, count);
        int64_t unused;
        misfits += !is_odd[i] && scales[i] <= scale &&
                   !rescale(mantissas[i], scales[i], scale, kept_scale, &unused);
    }
    if (misfits > 4) return 0;

    uint32_t marked = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_odd[i])
            marked += is_odd[i] =
                !rescale(mantissas[i], scales[i], scale, kept_scale, &mantissas[i]);
        scales[i] = scale;
    }
    style->kept_scale = kept_scale;
    return marked;
}

/* ---- The stored form ---- */

void rs_decimals_put(rs_buf *out, rs_ints_scratch *scratch, const rs_decimal_style *style,
                     const int64_t *mantissas, uint32_t count, const int64_t *scales,
                     uint32_t scale_count) {
    rs_put_string(out, style->prefix);
    rs_put_string(out, style->suffix);
    rs_put_byte(out, (uint8_t)style->kept_scale);
    rs_ints_put(out, scratch, scales, scale_count);
    rs_ints_put(out, scratch, mantissas, count);
}

void rs_decimals_open(rs_parser *in, uint32_t count, rs_decimals *decimals) {
    rs_decimal_style *style = &decimals->style;
    style->prefix = rs_get_string(in);
    style->suffix = rs_get_string(in);
    style->kept_scale = rs_get_byte(in);
    rs_ints_open(in, count, &decimals->scales);
    rs_ints_open(in, count, &decimals->mantissas);
    if (style->prefix.size > RS_MAX_AFFIX || style->suffix.size > RS_MAX_AFFIX ||
        (uint64_t)decimals->scales.most > RS_MAX_SCALE)
        rs_parser_fail(in);
}

bool rs_decimals_mantissa(const rs_decimals *decimals, rs_slice text, int64_t *out) {
    unsigned scale = (unsigned)rs_decimals_scale(decimals);
    RS_ASSERT(scale <= RS_MAX_SEARCHED_SCALE);
    int64_t mantissa, own_scale;
    bool is_odd;
    return !rs_decimals_parse(&decimals->style, &text, 1, &mantissa, &own_scale, &is_odd) &&
           rescale(mantissa, own_scale, scale, RS_MIN(decimals->style.kept_scale, scale), out);
}

/* ---- To text ---- */

size_t rs_decimals_room(const rs_decimals *decimals, uint32_t count) {
    size_t digits = RS_MAX((size_t)decimals->scales.most + 1, (size_t)MAX_DIGITS);
    size_t each = decimals->style.prefix.size + 1 + digits + 1 + decimals->style.suffix.size;
    return count * each + RS_NUMBER_ROOM;
}

/* Writes the point and `scale` decimals. */
static inline void format_fraction(uint8_t *point, uint64_t fraction, unsigned scale) {
    if (scale < MAX_DIGITS) {
        rs_format_u64(point, rs_power_of_ten(scale) + fraction); /* the 1 falls on the point */
    } else {
        memset(point + 1, '0', scale);
        rs_format_u64(point + 1 + scale - rs_count_digits(fraction), fraction);
    }
    *point = '.';
}

static inline uint8_t *format_decimal(uint8_t *to, int64_t mantissa, unsigned scale,
                                      unsigned kept_scale) {
    if (!scale) return rs_format_i64(to, mantissa);
    uint64_t magnitude = mantissa < 0 ? 0 - (uint64_t)mantissa : (uint64_t)mantissa;
    uint64_t unit = rs_power_of_ten(RS_MIN(scale, (unsigned)MAX_DIGITS));
    *to = '-';
    uint8_t *point = rs_format_u64(to + (mantissa < 0), magnitude / unit);
    format_fraction(point, magnitude % unit, scale);
    while (scale > kept_scale && point[scale] == '0') scale--;
    return scale ? point + 1 + scale : point;
}

bool rs_decimals_format(const rs_decimals *decimals, uint32_t first, uint32_t count, uint8_t *room,
                        rs_slice *values) {
    const rs_decimal_style style = decimals->style;
    uint64_t greatest_scale = (uint64_t)decimals->scales.most;
    int64_t mantissas[RS_STRIP], scales[RS_STRIP];
    rs_ints_read(&decimals->mantissas, first, count, mantissas);

    if (!(greatest_scale | style.prefix.size | style.suffix.size)) {
        for (uint32_t i = 0; i < count; i++) {
            uint8_t *start = room;
            room = rs_format_i64(room, mantissas[i]);
            values[i] = (rs_slice){start, (size_t)(room - start)};
        }
        return true;
    }
    rs_ints_read(&decimals->scales, first, count, scales);
    for (uint32_t i = 0; i < count; i++) {
        if ((uint64_t)scales[i] > greatest_scale) return false;
        uint8_t *start = room;
        if (style.prefix.size) room = rs_copy(room, style.prefix.data, style.prefix.size);
        room = format_decimal(room, mantissas[i], (unsigned)scales[i], style.kept_scale);
        if (style.suffix.size) room = rs_copy(room, style.suffix.data, style.suffix.size);
        values[i] = (rs_slice){start, (size_t)(room - start)};
    }
    return true;
}
