#include "columns/real.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "codec/bitpack.h"
#include "codec/word.h"

__extension__ typedef unsigned __int128 uint128;

enum {
    SIGNIFICAND_BITS = 53,
    EXPONENT_BIAS = 1023,
    DECIDING_DIGITS = 768, /* the most that a midpoint between two doubles has */
};

const double rs_real_powers_of_ten[RS_SHORT_SCALE + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

/* ---- From a mantissa and a scale ---- */

static uint64_t power_of_five(unsigned exponent) {
    uint64_t power = 1;
    while (exponent--) power *= 5;
    return power;
}

static double power_of_two(int exponent) {
    double power;
    rs_store64(&power, (uint64_t)(exponent + EXPONENT_BIAS) << (SIGNIFICAND_BITS - 1));
    return power;
}

/* Ten is five times two, and the twos only move the exponent. So divide by the fives exactly, with
 * the mantissa shifted up until the quotient has 63 or 64 bits, and round that to 53. */
static double divide_exactly(uint64_t magnitude, unsigned scale, bool *rounds_back) {
    uint64_t divisor = power_of_five(scale);
    unsigned shift = 63 + rs_bit_length(divisor) - rs_bit_length(magnitude);
    uint128 dividend = (uint128)magnitude << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    bool inexact = (uint128)quotient * divisor != dividend;

    unsigned dropped = rs_bit_length(quotient) - SIGNIFICAND_BITS;
    uint64_t significand = quotient >> dropped, rest = quotient & rs_width_mask(dropped);
    significand += rest + (inexact | (significand & 1)) > UINT64_C(1) << (dropped - 1);

    /* In the dividend's terms, the mantissa's last digit is worth 2^shift. */
    uint128 rounded = ((uint128)significand << dropped) * divisor;
    uint128 error = rounded > dividend ? rounded - dividend : dividend - rounded;
    *rounds_back = 2 * error + (magnitude & 1) <= (uint128)1 << shift;

    return (double)significand * power_of_two((int)dropped - (int)shift - (int)scale);
}

/* A division of doubles is off by at most one step, and the exact remainder shows which way. It is
 * small, so arithmetic modulo 2^64 finds it. Declines where a step may cross a power of two. */
static bool divide_and_correct(uint64_t magnitude, unsigned scale, double *out, bool *rounds_back) {
    const uint64_t implied_bit = UINT64_C(1) << (SIGNIFICAND_BITS - 1);
    double power = rs_real_powers_of_ten[scale], estimate = (double)magnitude / power;
    uint64_t bits = rs_load64(&estimate), fraction = bits % implied_bit;
    int exponent = (int)(bits / implied_bit) - EXPONENT_BIAS - (SIGNIFICAND_BITS - 1);
    unsigned shift = (unsigned)(-exponent - (int)scale);
    if (shift >= 64 || fraction < 2) return false;

    /* In these terms a step is 5^scale, which is odd, so there is no tie; a last digit is 2^shift.
     */
    int64_t step = (int64_t)(power * power_of_two(-(int)scale));
    int64_t rest = (int64_t)((magnitude << shift) - (implied_bit | fraction) * (uint64_t)step);
    int64_t correction = (2 * rest > step) - (2 * rest < -step);
    uint64_t error = (uint64_t)llabs(rest - correction * step);
    *rounds_back = 2 * error + (magnitude & 1) <= UINT64_C(1) << shift;
    rs_store64(out, bits + (uint64_t)correction);
    return true;
}

double rs_real_from_long_decimal(int64_t mantissa, unsigned scale, bool *rounds_back) {
    uint64_t magnitude = mantissa < 0 ? 0 - (uint64_t)mantissa : (uint64_t)mantissa;
    double value = 0;
    *rounds_back = true;
    if (magnitude &&
        (scale > RS_SHORT_SCALE || !divide_and_correct(magnitude, scale, &value, rounds_back)))
        value = divide_exactly(magnitude, scale, rounds_back);
    return mantissa < 0 ? -value : value;
}

/* ---- From text ---- */

/* Takes any sign, and tells whether it was a minus. */
static bool get_sign(rs_parser *in) {
    if (!rs_parser_left(in) || (*in->next != '-' && *in->next != '+')) return false;
    return *in->next++ == '-';
}

static bool is_rest(const rs_parser *in, const char *word) {
    size_t size = strlen(word);
    return rs_parser_left(in) == size && strncasecmp((const char *)in->next, word, size) == 0;
}

/* Copies the significant digits to `to`, without the point, and returns their end. Any beyond
 * those that decide the rounding become one that says whether they were all zeros. */
static uint8_t *get_digits(rs_parser *in, uint8_t *to, int64_t *exponent) {
    size_t kept = 0;
    bool any = false, after_point = false, more = false;
    for (; rs_parser_left(in); in->next++) {
        uint8_t byte = *in->next;
        if (byte == '.' && !after_point) {
            after_point = true;
            continue;
        }
        if (!rs_is_digit(byte)) break;
        any = true;
        *exponent += (kept == DECIDING_DIGITS) - after_point;
        if (kept == DECIDING_DIGITS) {
            more |= byte != '0';
        } else if (kept || byte != '0') {
            to[kept++] = byte;
        }
    }
    if (!any) rs_parser_fail(in);
    if (more || !kept) {
        to[kept++] = more ? '1' : '0';
        --*exponent;
    }
    return to + kept;
}

static int64_t get_exponent(rs_parser *in) {
    if (!rs_parser_left(in)) return 0;
    if ((rs_get_byte(in) | 0x20) != 'e') rs_parser_fail(in);
    bool negative = get_sign(in);
    int64_t exponent = 0;
    do {
        uint8_t byte = rs_get_byte(in);
        if (!rs_is_digit(byte)) rs_parser_fail(in);
        exponent = RS_MIN(10 * exponent + byte - '0', INT32_MAX);
    } while (rs_parser_left(in));
    return negative ? -exponent : exponent;
}

/* strtod() does the rounding. It is given no point, since the locale decides what one looks like.
 */
static bool get_finite(rs_parser *in, double *out) {
    uint8_t plain[DECIDING_DIGITS + 2 + RS_NUMBER_ROOM];
    int64_t exponent = 0;
    uint8_t *to = get_digits(in, plain, &exponent);
    exponent += get_exponent(in);
    if (in->failed) return false;
    *to++ = 'e';
    *rs_format_i64(to, exponent) = '\0';
    *out = strtod((const char *)plain, NULL);
    return isfinite(*out);
}

bool rs_real_from_text(rs_slice text, double *out) {
    rs_parser in = rs_parse(text);
    bool negative = get_sign(&in);
    double magnitude;
    if (is_rest(&in, "nan")) {
        magnitude = NAN;
    } else if (is_rest(&in, "inf") || is_rest(&in, "infinity")) {
        magnitude = INFINITY;
    } else if (!get_finite(&in, &magnitude)) {
        return false;
    }
    *out = negative ? -magnitude : magnitude;
    return true;
}
