/* calendar.h: dates and timestamps as ISO 8601 text, for the Gregorian years 1 to 9999.
 *
 *   2013-01-01                        a date: days since 1970-01-01
 *   2013-01-01T10:00:00               a timestamp: ticks since then, with no leap seconds
 *   2013-01-01T10:00:00.250000Z       0, 3, 6 or 9 decimals tell the unit, and Z that it is in UTC
 *
 * Each parser accepts exactly what its formatter writes, so parsing loses nothing. */
#ifndef RS_CALENDAR_H
#define RS_CALENDAR_H

#include "base/bytes.h"

enum { RS_DATE_SIZE = 10, RS_TIMESTAMP_ROOM = 30, RS_SECONDS_PER_DAY = 86400 };
enum { RS_FIRST_DAY = -719162, RS_LAST_DAY = 2932896 }; /* 0001-01-01 and 9999-12-31 */

/* Each is a thousandth of the one before. */
typedef enum { RS_SECONDS, RS_MILLISECONDS, RS_MICROSECONDS, RS_NANOSECONDS } rs_time_unit;

typedef struct {
    rs_time_unit unit;
    bool utc;
} rs_time_form;

static inline int64_t rs_ticks_per_second(rs_time_unit unit) {
    static const int64_t ticks[] = {1, 1000, 1000000, 1000000000};
    return ticks[unit];
}

/* Division by a positive number that rounds down, as times before 1970 need. */
static inline int64_t rs_floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

/* A day that is in range, as the number 20130101. */
uint32_t rs_date_digits(int64_t days);

/* These return the end of the text, or NULL if the year is out of range. */
RS_MUST_CHECK uint8_t *rs_format_date(uint8_t *to, int64_t days);
RS_MUST_CHECK uint8_t *rs_format_timestamp(uint8_t *to, int64_t ticks, rs_time_form form);

RS_MUST_CHECK bool rs_parse_date(rs_slice text, int64_t *days);
/* Also false if the ticks do not fit, as nanoseconds do not outside the years 1677 to 2262. */
RS_MUST_CHECK bool rs_parse_timestamp(rs_slice text, int64_t *ticks, rs_time_form *form);

#endif
