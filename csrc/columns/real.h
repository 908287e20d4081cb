/* real.h: from decimal numbers to the nearest double, a tie going to the even one. */
#ifndef RS_REAL_H
#define RS_REAL_H

#include "base/bytes.h"

/* A mantissa below this limit and a power of ten up to this scale are both exact doubles, so one
 * division rounds their quotient correctly. With so few digits, it also rounds back to them. */
#define RS_SHORT_MANTISSA INT64_C(1000000000000000)
enum { RS_SHORT_SCALE = 22 };
extern const double rs_real_powers_of_ten[RS_SHORT_SCALE + 1];

double rs_real_from_long_decimal(int64_t mantissa, unsigned scale, bool *rounds_back);

/* `mantissa` / 10^`scale`, for a scale of at most 27. Tells whether the result, rounded to as many
 * decimals, is that number again. */
static inline double rs_real_from_decimal(int64_t mantissa, unsigned scale, bool *rounds_back) {
    if (mantissa <= -RS_SHORT_MANTISSA || mantissa >= RS_SHORT_MANTISSA || scale > RS_SHORT_SCALE)
        return rs_real_from_long_decimal(mantissa, scale, rounds_back);
    *rounds_back = true;
    return (double)mantissa / rs_real_powers_of_ten[scale];
}

/* Accepts a sign, then digits with an optional point and exponent, or nan, inf or infinity in any
 * case. False for anything else, and for a finite number beyond the range of doubles. */
RS_MUST_CHECK bool rs_real_from_text(rs_slice text, double *out);

#endif
