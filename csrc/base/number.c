#include "base/number.h"

__extension__ typedef unsigned __int128 uint128;

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define TEN_TO_8 UINT64_C(100000000)
#define TEN_TO_16 (TEN_TO_8 * TEN_TO_8)

enum { MAX_FIVES = 27 }; /* the largest power of five that fits in 64 bits */

/* clang-format off */
static const uint64_t POWERS_OF_FIVE[MAX_FIVES + 1] = {
    1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625,
    1220703125, 6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125,
    95367431640625, 476837158203125, 2384185791015625, 11920928955078125, 59604644775390625,
    298023223876953125, 1490116119384765625, 7450580596923828125};
/* clang-format on */

/* ---- Integers. Eight digits travel as the bytes of one word, the first digit lowest. ---- */

#define TRIPLE(n) ((n) / 100 | (n) / 10 % 10 << 8 | (n) % 10 << 16)
#define TRIPLES_5(n) TRIPLE(n), TRIPLE(n + 1), TRIPLE(n + 2), TRIPLE(n + 3), TRIPLE(n + 4)
#define TRIPLES_20(n) TRIPLES_5(n), TRIPLES_5(n + 5), TRIPLES_5(n + 10), TRIPLES_5(n + 15)
#define TRIPLES_100(n)                                                                             \
    TRIPLES_20(n), TRIPLES_20(n + 20), TRIPLES_20(n + 40), TRIPLES_20(n + 60), TRIPLES_20(n + 80)

/* The three digits of each number below 1000. */
static const uint32_t TRIPLES[1000] = {
    TRIPLES_100(0),   TRIPLES_100(100), TRIPLES_100(200), TRIPLES_100(300), TRIPLES_100(400),
    TRIPLES_100(500), TRIPLES_100(600), TRIPLES_100(700), TRIPLES_100(800), TRIPLES_100(900)};

static inline uint64_t split_digits(uint64_t below_ten_to_8) {
    uint32_t ones = (uint32_t)below_ten_to_8, thousands = ones / 1000, millions = ones / 1000000;
    return TRIPLES[millions] >> 8 | (uint64_t)TRIPLES[thousands - millions * 1000] << 16 |
           (uint64_t)TRIPLES[ones - thousands * 1000] << 40;
}

/* |1|2|3|4|5|6|7|8|  ->  |12|34|56|78|  ->  |1234|5678|  ->  12345678 */
static inline uint64_t join_digits(uint64_t digits) {
    uint64_t twos = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    uint64_t fours = (twos * 100 + (twos >> 16)) & 0x0000ffff0000ffff;
    return (uint32_t)(fours * 10000 + (fours >> 32));
}

/* A byte from 10 to 127 carries into its top bit; a larger one has that bit already. */
static inline bool all_below_ten(uint64_t bytes) {
    return !((bytes | (bytes + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80));
}

static inline uint8_t *write_eight(uint8_t *to, uint64_t below_ten_to_8) {
    rs_store64(to, split_digits(below_ten_to_8) | EACH_BYTE('0'));
    return to + 8;
}

static inline uint8_t *write_unpadded(uint8_t *to, uint64_t from_1_below_ten_to_8) {
    uint64_t digits = split_digits(from_1_below_ten_to_8);
    unsigned zeros = (unsigned)__builtin_ctzll(digits) / 8;
    rs_store64(to, (digits | EACH_BYTE('0')) >> zeros * 8);
    return to + 8 - zeros;
}

static inline uint8_t *write_u64(uint8_t *to, uint64_t value) {
    if (value < 1000) {
        int zeros = (value < 100) + (value < 10);
        rs_store64(to, (TRIPLES[value] | EACH_BYTE('0')) >> zeros * 8);
        return to + 3 - zeros;
    }
    if (value < TEN_TO_8) return write_unpadded(to, value);
    uint64_t high = value / TEN_TO_8;
    if (value < TEN_TO_16)
        to = write_unpadded(to, high);
    else
        to = write_eight(write_unpadded(to, high / TEN_TO_8), high % TEN_TO_8);
    return write_eight(to, value % TEN_TO_8);
}

uint8_t *rs_format_u64(uint8_t *to, uint64_t value) {
    return write_u64(to, value);
}

uint8_t *rs_format_i64(uint8_t *to, int64_t value) {
    *to = '-';
    return write_u64(to + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

uint8_t *rs_format_id(uint8_t *to, rs_id id) {
    to = write_u64(to, id.ms);
    *to = '-';
    return write_u64(to + 1, id.seq);
}

bool rs_parse_u64(rs_slice text, uint64_t *out) {
    uint64_t value = 0;
    if (text.size < 8) {
        if (!text.size) return false;
        for (size_t i = 0; i < text.size; i++) {
            unsigned digit = text.data[i] ^ (unsigned)'0';
            if (digit > 9) return false;
            value = value * 10 + digit;
        }
        *out = value;
        return true;
    }
    /* The first word takes the odd digits, padded with zeros, so that the others are whole. */
    size_t head = (text.size - 1) % 8 + 1;
    uint64_t digits = (rs_load64(text.data) ^ EACH_BYTE('0')) << (8 - head) * 8;
    if (!all_below_ten(digits)) return false;
    value = join_digits(digits);
    for (size_t i = head; i < text.size; i += 8) {
        digits = rs_load64(text.data + i) ^ EACH_BYTE('0');
        if (!all_below_ten(digits) || value > UINT64_MAX / TEN_TO_8 ||
            __builtin_add_overflow(value * TEN_TO_8, join_digits(digits), &value))
            return false;
    }
    *out = value;
    return true;
}

bool rs_parse_i64(rs_slice text, int64_t *out) {
    if (!text.size) return false;
    bool negative = text.data[0] == '-';
    rs_slice digits = {text.data + negative, text.size - negative};
    uint64_t magnitude;
    if (!rs_parse_u64(digits, &magnitude)) return false;
    if (digits.data[0] == '0' && text.size > 1) return false;
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

/* ---- Doubles: the shortest decimal that reads back as the same double, and then the closest.
 *
 * Every real number between the midpoints to a double's two neighbours reads back as that double.
 * Following Giulietti's Schubfach method, choose the unit 10^k that makes this interval between 1
 * and 10 units wide:
 *
 *            low                 value           high
 *   ----+-----[-+-------+-------+--*----+-------+-]-----+----
 *      38      39      40      41      42      43      44
 *
 * It then holds at most one multiple of ten, which is the shortest. Failing that, it holds at
 * least one of the two integers around the value. Where Schubfach scales by a table of rounded
 * powers, we scale exactly: one 128-bit product from about 1e-11 to 1e16, long arithmetic beyond.
 */

typedef struct {
    uint64_t digits;
    int exponent; /* of ten */
} decimal;

/* An integer of up to 55 + 753 bits, which is a significand times 5^324. Lowest limb first. */
typedef struct {
    uint64_t limbs[14];
    unsigned count;
} big_integer;

static void big_multiply(big_integer *big, uint64_t factor) {
    uint128 carry = 0;
    for (unsigned i = 0; i < big->count; i++, carry >>= 64) {
        carry += (uint128)big->limbs[i] * factor;
        big->limbs[i] = (uint64_t)carry;
    }
    if (carry) big->limbs[big->count++] = (uint64_t)carry;
}

/* Returns whether there was a remainder. */
static bool big_divide(big_integer *big, uint64_t divisor) {
    uint64_t remainder = 0;
    for (unsigned i = big->count; i--;) {
        uint128 dividend = (uint128)remainder << 64 | big->limbs[i];
        big->limbs[i] = (uint64_t)(dividend / divisor);
        remainder = (uint64_t)dividend - big->limbs[i] * divisor;
    }
    if (!big->limbs[big->count - 1]) big->count--;
    return remainder;
}

static uint64_t scale_long(uint64_t number, int twos, int fives) {
    enum { MAX_TWOS = 63 };
    big_integer big = {{number}, 1};
    bool inexact = false;
    /* All multiplications come first, so that rounding each division down rounds the whole down. */
    for (int left = fives; left > 0; left -= MAX_FIVES)
        big_multiply(&big, POWERS_OF_FIVE[RS_MIN(left, MAX_FIVES)]);
    for (int left = twos; left > 0; left -= MAX_TWOS)
        big_multiply(&big, UINT64_C(1) << RS_MIN(left, MAX_TWOS));
    for (int left = -fives; left > 0; left -= MAX_FIVES)
        inexact |= big_divide(&big, POWERS_OF_FIVE[RS_MIN(left, MAX_FIVES)]);

    unsigned shift = (unsigned)RS_MAX(-twos, 0), limb = shift / 64;
    uint128 top = (uint128)big.limbs[limb + 1] << 64 | big.limbs[limb];
    inexact |= twos < -__builtin_ctzll(number);
    return (uint64_t)(top >> shift % 64) | inexact;
}

/* number * 2^twos * 5^fives, which must fit, rounded to odd: a fraction sets the lowest bit. The
 * result therefore compares with any even integer just as the exact product does. */
static inline uint64_t scale(uint64_t number, int twos, int fives) {
    if (RS_UNLIKELY(twos > 0 || fives < 0 || fives > MAX_FIVES))
        return scale_long(number, twos, fives);
    bool inexact = twos < -__builtin_ctzll(number); /* a power of five brings no factor of two */
    return (uint64_t)((uint128)number * POWERS_OF_FIVE[fives] >> -twos) | inexact;
}

/* For the positive double `significand` * 2^`exponent`. At a power of two the interval is
 * `lopsided`: the neighbour below is half as far away as the one above. */
static inline decimal shortest_decimal(uint64_t significand, int exponent, bool lopsided) {
    /* floor(log10(the interval's width)), with log10(2) and log10(4/3) as fractions of 2^22. */
    int k = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;

    /* These count quarters of a unit. A midpoint itself reads back as the even significand. */
    uint64_t odd = significand & 1;
    uint64_t low = scale(4 * significand - 2 + lopsided, exponent - k, -k) + odd;
    uint64_t value = scale(4 * significand, exponent - k, -k);
    uint64_t high = scale(4 * significand + 2, exponent - k, -k) - odd;

    uint64_t tens = high / 40;
    if (40 * tens >= low) return (decimal){tens, k + 1};

    uint64_t below = value / 4, halfway = 4 * below + 2;
    bool above_is_closer = value > halfway || (value == halfway && (below & 1));
    return (decimal){below + (above_is_closer || 4 * below < low), k};
}

static inline void drop_zeros(decimal *number, unsigned count) {
    if (number->digits % rs_power_of_ten(count)) return;
    number->digits /= rs_power_of_ten(count);
    number->exponent += (int)count;
}

/* Writes `digits` with a point after the first `whole` of them. */
static inline uint8_t *write_with_point(uint8_t *to, uint64_t digits, size_t whole) {
    uint8_t *end = write_u64(to + 1, digits);
    memmove(to, to + 1, whole);
    to[whole] = '.';
    return end;
}

static uint8_t *write_exponent(uint8_t *to, int exponent) {
    unsigned magnitude = (unsigned)(exponent < 0 ? -exponent : exponent);
    *to++ = 'e';
    *to++ = exponent < 0 ? '-' : '+';
    if (magnitude >= 100) *to++ = (uint8_t)('0' + magnitude / 100);
    *to++ = (uint8_t)('0' + magnitude / 10 % 10);
    *to++ = (uint8_t)('0' + magnitude % 10);
    return to;
}

static inline uint8_t *write_text(uint8_t *to, const char *text) {
    return rs_copy(to, (const uint8_t *)text, strlen(text));
}

static inline decimal without_zeros(decimal number) {
    if (number.digits % 10 == 0) { /* there are at most 16 zeros */
        drop_zeros(&number, 1);
        drop_zeros(&number, 8);
        drop_zeros(&number, 4);
        drop_zeros(&number, 2);
        drop_zeros(&number, 1);
    }
    return number;
}

static inline int digits_before_point(decimal number) {
    return (int)rs_count_digits(number.digits) + number.exponent;
}

static inline bool needs_exponent(int whole_digits) {
    return whole_digits < -3 || whole_digits > 16;
}

RS_INLINE uint8_t *write_decimal(uint8_t *to, decimal number) {
    int whole = digits_before_point(number);
    if (needs_exponent(whole)) {
        to = number.digits < 10 ? write_u64(to, number.digits)
                                : write_with_point(to, number.digits, 1);
        return write_exponent(to, whole - 1);
    }
    if (whole <= 0) {
        write_text(to, "0.000");
        return write_u64(to + 2 - whole, number.digits);
    }
    if (number.exponent < 0) return write_with_point(to, number.digits, (size_t)whole);
    return write_text(write_u64(to, number.digits * rs_power_of_ten((unsigned)number.exponent)),
                      ".0");
}

/* An IEEE 754 number, taken apart. */
typedef struct {
    enum { NONZERO, ZERO, INFINITE, NOT_A_NUMBER } kind;
    bool negative;
    decimal magnitude; /* if NONZERO */
} binary_float;

RS_INLINE binary_float take_apart(uint64_t bits, size_t size) {
    const int fraction_bits = size == 8 ? 52 : size == 4 ? 23 : 10;
    const int not_finite = size == 8 ? 0x7ff : size == 4 ? 0xff : 0x1f;
    const uint64_t implied_bit = UINT64_C(1) << fraction_bits, fraction = bits & (implied_bit - 1);
    int biased = (int)(bits >> fraction_bits) & not_finite;
    bool negative = bits >> (8 * size - 1) & 1;

    if (biased == not_finite)
        return (binary_float){fraction ? NOT_A_NUMBER : INFINITE, negative, {0}};
    if (!biased && !fraction) return (binary_float){ZERO, negative, {0}};
    uint64_t significand = biased ? implied_bit | fraction : fraction;
    int exponent = RS_MAX(biased, 1) - not_finite / 2 - fraction_bits;
    decimal shortest = shortest_decimal(significand, exponent, !fraction && biased > 1);
    return (binary_float){NONZERO, negative, without_zeros(shortest)};
}

RS_INLINE uint8_t *write_float(uint8_t *to, binary_float number) {
    if (number.kind == NOT_A_NUMBER) return write_text(to, "nan");
    *to = '-';
    to += number.negative;
    if (number.kind == INFINITE) return write_text(to, "inf");
    return number.kind == ZERO ? write_text(to, "0.0") : write_decimal(to, number.magnitude);
}

uint8_t *rs_format_double(uint8_t *to, double value) {
    return write_float(to, take_apart(rs_load64(&value), sizeof value));
}

uint8_t *rs_format_float(uint8_t *to, uint64_t bits, size_t size) {
    return write_float(to, take_apart(bits, size));
}

bool rs_float_is_nan(uint64_t bits, size_t size) {
    uint64_t infinity = size == 8 ? UINT64_C(0x7ff) << 52 : size == 4 ? 0xffu << 23 : 0x1fu << 10;
    return (bits & ~(UINT64_C(1) << (8 * size - 1))) > infinity;
}

bool rs_float_to_plain(uint64_t bits, size_t size, int64_t *mantissa, int64_t *scale) {
    binary_float number = size == 8 ? take_apart(bits, 8) : take_apart(bits, size);
    decimal plain = number.magnitude;
    if (number.kind == NONZERO ? needs_exponent(digits_before_point(plain)) : bits != 0)
        return false;
    if (plain.exponent >= 0)
        plain = (decimal){plain.digits * rs_power_of_ten((unsigned)plain.exponent + 1), -1};
    *mantissa = number.negative ? -(int64_t)plain.digits : (int64_t)plain.digits;
    *scale = -plain.exponent;
    return true;
}

/* ---- Scaled integers ---- */

uint8_t *rs_format_scaled(uint8_t *to, rs_int128 mantissa, int scale) {
    uint8_t digits[RS_SCALED_ROOM], *const end = digits + sizeof digits, *start = end;
    uint128 rest = mantissa < 0 ? 0 - (uint128)mantissa : (uint128)mantissa;
    for (int zeros = rest ? -scale : 0; zeros > 0; zeros--) *--start = '0';
    for (int written = 0; rest || written <= RS_MAX(scale, 0); written++, rest /= 10) {
        if (written && written == scale) *--start = '.';
        *--start = (uint8_t)('0' + rest % 10);
    }
    if (mantissa < 0) *--start = '-';
    return rs_copy(to, start, (size_t)(end - start));
}
