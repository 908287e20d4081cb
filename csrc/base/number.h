/* number.h: numbers and IDs as decimal text.
 *
 * Each formatter writes at `to`, without a terminator, and returns the end of the text. It may
 * scribble beyond that end, but stays within the room that the constants below give. */
#ifndef RS_NUMBER_H
#define RS_NUMBER_H

#include "base/bytes.h"
#include "base/id.h"

enum { RS_NUMBER_ROOM = 32, RS_ID_ROOM = 64 };

uint8_t *rs_format_u64(uint8_t *to, uint64_t value);
uint8_t *rs_format_i64(uint8_t *to, int64_t value);
uint8_t *rs_format_id(uint8_t *to, rs_id id);

/* Exactly as Python's repr(): "0.1", "2.0", "1e+16", "1e-05", "-0.0", "inf", "nan". */
uint8_t *rs_format_double(uint8_t *to, double value);

/* How many digits rs_format_u64() writes. */
unsigned rs_count_digits(uint64_t value);

/* Accepts only what rs_format_i64() writes: no "+1", "01", "-0" or spaces. */
RS_MUST_CHECK bool rs_parse_i64(rs_slice text, int64_t *out);

/* Accepts one or more digits, leading zeros included, up to 2^64 - 1. */
RS_MUST_CHECK bool rs_parse_u64(rs_slice text, uint64_t *out);

#endif
