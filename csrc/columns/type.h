/* type.h: the types of a vector, and which stored values each can hold.
 *
 * A value fits a type *exactly* if it is written the way that type's values are, so that nothing
 * is lost by reading it as one:
 *
 *   INT64      as an integer is formatted: not 007, +1 or -0
 *   FLOAT64    as Python's repr() of a float; or a plain decimal of at most 19 digits that has no
 *              zeros for padding (1.50) and that the nearest float rounds back to. So 426 and 23.7
 *              fit, and 9007199254740993 does not
 *   BOOL       true or false
 *   DATE       see base/calendar.h
 *   TIMESTAMP  likewise, in that unit or a coarser one; with a Z for UTC, and otherwise without
 *   STRING     UTF-8
 *   BINARY     anything
 *
 * A field's inferred type is the first, in the order below, that all its values fit exactly. A type
 * that the caller has fixed also takes numbers spelt in other ways, and rounds floats. */
#ifndef RS_TYPE_H
#define RS_TYPE_H

#include "base/calendar.h"
#include "columns/real.h"

typedef enum {
    RS_TYPE_NULL, /* no value fits */
    RS_TYPE_INT64,
    RS_TYPE_FLOAT64,
    RS_TYPE_BOOL,
    RS_TYPE_DATE,
    RS_TYPE_TIMESTAMP,                             /* plus an rs_time_unit */
    RS_TYPE_TIMESTAMP_UTC = RS_TYPE_TIMESTAMP + 4, /* likewise */
    RS_TYPE_STRING = RS_TYPE_TIMESTAMP_UTC + 4,
    RS_TYPE_BINARY,
    RS_TYPE_UINT64, /* never inferred */
    RS_TYPE_COUNT,
} rs_type;

/* How values are to be read. */
typedef struct {
    rs_type type;
    bool exact;
} rs_reading;

static inline bool rs_type_is_text(rs_type type) {
    return type == RS_TYPE_STRING || type == RS_TYPE_BINARY;
}

static inline bool rs_type_is_timestamp(rs_type type) {
    return type >= RS_TYPE_TIMESTAMP && type < RS_TYPE_STRING;
}

static inline rs_time_form rs_type_time_form(rs_type timestamp) {
    bool utc = timestamp >= RS_TYPE_TIMESTAMP_UTC;
    rs_type seconds = utc ? RS_TYPE_TIMESTAMP_UTC : RS_TYPE_TIMESTAMP;
    return (rs_time_form){(rs_time_unit)(timestamp - seconds), utc};
}

const char *rs_type_name(rs_type type);
const char *rs_type_arrow_format(rs_type type);

/* The first type after `type` that `value` fits exactly. */
rs_type rs_type_after(rs_type type, rs_slice value);

/* A value of any type but text is a *word*: the integer, the bits of the float, 0 or 1, the days or
 * the ticks. These return false if it does not fit. */
RS_MUST_CHECK bool rs_word_from_text(rs_reading as, rs_slice text, int64_t *word);

/* For the number `mantissa` / 10^`scale`, written with `scale` decimals: at most RS_MAX_SCALE. */
RS_MUST_CHECK static inline bool rs_word_from_decimal(rs_reading as, int64_t mantissa,
                                                      unsigned scale, int64_t *word) {
    if (as.type != RS_TYPE_FLOAT64) {
        *word = mantissa;
        return !scale && (as.type == RS_TYPE_INT64 || (as.type == RS_TYPE_UINT64 && mantissa >= 0));
    }
    bool rounds_back;
    double value = rs_real_from_decimal(mantissa, scale, &rounds_back);
    memcpy(word, &value, sizeof value);
    return !as.exact || (rounds_back && (scale < 2 || mantissa % 10));
}

bool rs_is_ascii(rs_slice text);
bool rs_is_utf8(rs_slice text);

#endif
