/* number.h: numbers and IDs as decimal text.
 *
 * Each formatter writes at `to`, without a terminator, and returns the end of the text. It may
 * scribble beyond that end, but stays within the room that the constants below give. */
#ifndef RS_NUMBER_H
#define RS_NUMBER_H

#include "base/bytes.h"
#include "base/id.h"

enum { RS_NUMBER_ROOM = 32, RS_ID_ROOM = 64, RS_SCALED_ROOM = 80, RS_WIDEST_SCALE = 38 };

__extension__ typedef __int128 rs_int128;

uint8_t *rs_format_u64(uint8_t *to, uint64_t value);
uint8_t *rs_format_i64(uint8_t *to, int64_t value);
uint8_t *rs_format_id(uint8_t *to, rs_id id);

/* Exactly as Python's repr(): "0.1", "2.0", "1e+16", "1e-05", "-0.0", "inf", "nan". */
uint8_t *rs_format_double(uint8_t *to, double value);

/* The same for the bits of a float of 2, 4 or 8 bytes, with the fewest digits that tell it from the
 * others of its size. */
uint8_t *rs_format_float(uint8_t *to, uint64_t bits, size_t size);

bool rs_float_is_nan(uint64_t bits, size_t size);

/* The digits that rs_format_float() would write, and how many of them follow the point. False if it
 * would write an exponent, "-0.0" or a word. */
RS_MUST_CHECK bool rs_float_to_plain(uint64_t bits, size_t size, int64_t *mantissa, int64_t *scale);

/* mantissa / 10^scale in plain notation, with all its decimals: "1.50", "-0.007", "1200". The scale
 * is within RS_WIDEST_SCALE of zero. */
uint8_t *rs_format_scaled(uint8_t *to, rs_int128 mantissa, int scale);

/* `exponent` is at most 19. */
static inline uint64_t rs_power_of_ten(size_t exponent) {
    /* clang-format off */
    static const uint64_t powers[] = {
        1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000,
        100000000000, 1000000000000, 10000000000000, 100000000000000, 1000000000000000,
        10000000000000000, 100000000000000000, 1000000000000000000, 10000000000000000000u};
    /* clang-format on */
    return powers[exponent];
}

/* How many digits rs_format_u64() writes. */
static inline unsigned rs_count_digits(uint64_t value) {
    value |= 1; /* gives zero a digit, and takes no number across a power of ten */
    unsigned bits = 64 - (unsigned)__builtin_clzll(value);
    unsigned at_least = bits * 1233 >> 12; /* 1233 / 4096 is just under log10(2) */
    return at_least + (value >= rs_power_of_ten(at_least));
}

/* Accepts only what rs_format_i64() writes: no "+1", "01", "-0" or spaces. */
RS_MUST_CHECK bool rs_parse_i64(rs_slice text, int64_t *out);

/* Accepts one or more digits, leading zeros included, up to 2^64 - 1. */
RS_MUST_CHECK bool rs_parse_u64(rs_slice text, uint64_t *out);

#endif
