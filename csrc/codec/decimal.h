/* decimal.h: numbers in plain notation, each a mantissa over 10^scale. Integers have scale 0.
 *
 *   string  prefix, such as "user-" or "$"; usually empty
 *   string  suffix, such as "ms"; usually empty
 *   u8      kept scale
 *   ints    scales                                                            (ints: see ints.h)
 *   ints    mantissas
 *
 * A number is written with as many decimals as its scale, less any trailing zeros beyond the kept
 * scale. So 426, 23.7 and 23.718 share the scale 3, and their mantissas are close when they are.
 * The kept scale is 0 for those, 1 for Python's "426.0", and 2 for prices such as "1.50". */
#ifndef RS_DECIMAL_H
#define RS_DECIMAL_H

#include "codec/ints.h"

enum { RS_MAX_SCALE = 24, RS_MAX_AFFIX = 32 };

typedef struct {
    rs_slice prefix, suffix;
    unsigned kept_scale;
} rs_decimal_style;

/* The style of `model`: whatever stands around its digits. False if it has none, or too much. */
RS_MUST_CHECK bool rs_decimal_style_of(rs_slice model, rs_decimal_style *style);

/* Parses each value, or marks it as odd if no mantissa and scale give back exactly its bytes: 007,
 * -0, 1e3, .5, NA. Returns how many are odd; their mantissas are unset. */
uint32_t rs_decimals_parse(const rs_decimal_style *style, const rs_slice *values, uint32_t count,
                           int64_t *mantissas, int64_t *scales, bool *is_odd);

/* Brings parsed numbers to one scale where that packs better, which makes odd values of those that
 * are much more precise than the rest. Sets the kept scale. Returns how many more it has marked. */
uint32_t rs_decimals_align(rs_decimal_style *style, uint32_t count, int64_t *mantissas,
                           int64_t *scales, bool *is_odd);

/* There is a scale for each mantissa, or one for all. */
void rs_decimals_put(rs_buf *out, rs_ints_scratch *scratch, const rs_decimal_style *style,
                     const int64_t *mantissas, uint32_t count, const int64_t *scales,
                     uint32_t scale_count);

typedef struct {
    rs_decimal_style style;
    rs_ints scales, mantissas;
} rs_decimals;

void rs_decimals_open(rs_parser *in, uint32_t count, rs_decimals *decimals);

/* The bytes that formatting `count` values needs. */
size_t rs_decimals_room(const rs_decimals *decimals, uint32_t count);

/* Formats up to RS_STRIP values into `room`. False if malformed. */
RS_MUST_CHECK bool rs_decimals_format(const rs_decimals *decimals, uint32_t first, uint32_t count,
                                      uint8_t *room, rs_slice *values);

/* The scale of every number, or -1 if they differ. */
static inline int rs_decimals_scale(const rs_decimals *decimals) {
    const rs_ints *scales = &decimals->scales;
    return !scales->most || scales->least == scales->most ? (int)scales->most : -1;
}

/* The one mantissa that is formatted as `text`, or false if there is none. Only for numbers that
 * share a scale, of at most RS_MAX_SEARCHED_SCALE. */
enum { RS_MAX_SEARCHED_SCALE = 18 };
RS_MUST_CHECK bool rs_decimals_mantissa(const rs_decimals *decimals, rs_slice text, int64_t *out);

#endif
