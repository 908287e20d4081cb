/* pattern.h: strings of one length that differ only in some digits, such as times and padded codes.
 *
 *   string  the model: any one of the strings
 *   varint  a bit for each of its bytes, lowest first, set where the digit varies
 *   ints    for each string, its varying digits read as one number            (ints: see ints.h)
 *
 *   2015-02-02 14:19:59     "2015-02-03 00:01:00" is 3000100. Times that ascend give numbers that
 *            ^ ^^ ^^ ^^     ascend, with no calendar involved. */
#ifndef RS_PATTERN_H
#define RS_PATTERN_H

#include "codec/ints.h"

enum { RS_MAX_PATTERN = 64, RS_MAX_PATTERN_DIGITS = 18 };

typedef struct {
    rs_slice model;
    uint64_t varying;
} rs_pattern;

/* Parses each value against the pattern's model, or marks it as odd. Returns how many are odd: all,
 * if the model is unfit or too many digits vary. Their numbers are unset. Sets `varying`. */
uint32_t rs_patterned_parse(rs_pattern *pattern, const rs_slice *values, uint32_t count,
                            int64_t *numbers, bool *is_odd);

void rs_patterned_put(rs_buf *out, rs_ints_scratch *scratch, const rs_pattern *pattern,
                      const int64_t *numbers, uint32_t count);

typedef struct {
    rs_pattern pattern;
    rs_ints numbers;
} rs_patterned;

void rs_patterned_open(rs_parser *in, uint32_t count, rs_patterned *patterned);

/* The bytes that formatting `count` values needs. */
static inline size_t rs_patterned_room(const rs_patterned *patterned, uint32_t count) {
    return count * patterned->pattern.model.size;
}

/* Formats up to RS_STRIP values into `room`. False if malformed. */
RS_MUST_CHECK bool rs_patterned_format(const rs_patterned *patterned, uint32_t first,
                                       uint32_t count, uint8_t *room, rs_slice *values);

/* The one number that is formatted as `text`, or false if there is none. */
RS_MUST_CHECK bool rs_patterned_number(const rs_patterned *patterned, rs_slice text, int64_t *out);

/* The reverse, into room for the model's size. False if the number has too many digits. */
RS_MUST_CHECK bool rs_pattern_format(const rs_pattern *pattern, uint64_t number, uint8_t *room);

#endif
