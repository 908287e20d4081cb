/* calendar.c: the arithmetic counts years from March, which puts each leap day at the end of its
 * year, of its four years and of its four centuries. Months then repeat 31, 30, 31, 30, 31. */
#include "base/calendar.h"

#include "base/number.h"

enum {
    MARCH_OF_YEAR_0 = -719468,
    DAYS_IN_400_YEARS = 146097,
    DAYS_IN_4_YEARS = 1461,
    DAYS_IN_5_MONTHS = 153,
    WHOLE_SECONDS_SIZE = 19,
};

typedef struct {
    uint32_t year, month, day;
} date;

static uint32_t days_before(uint32_t months_since_march) {
    return (DAYS_IN_5_MONTHS * months_since_march + 2) / 5;
}

static date date_of(int64_t days) {
    /* Counted in quarter days, all centuries are equally long, and so are all years in one. */
    uint32_t quarters = 4 * (uint32_t)(days - MARCH_OF_YEAR_0) + 3;
    uint32_t century = quarters / DAYS_IN_400_YEARS, in_century = quarters % DAYS_IN_400_YEARS | 3;
    uint32_t year = 100 * century + in_century / DAYS_IN_4_YEARS;
    uint32_t in_year = in_century % DAYS_IN_4_YEARS / 4;
    uint32_t months = (5 * in_year + 2) / DAYS_IN_5_MONTHS, day = in_year - days_before(months) + 1;
    return months < 10 ? (date){year, months + 3, day} : (date){year + 1, months - 9, day};
}

static int64_t days_of(date on) {
    int64_t year = on.year - (on.month < 3);
    return MARCH_OF_YEAR_0 + 365 * year + year / 4 - year / 100 + year / 400 +
           days_before((on.month + 9) % 12) + on.day - 1;
}

static bool exists(date on) {
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = on.year % 4 == 0 && (on.year % 100 != 0 || on.year % 400 == 0);
    return on.year >= 1 && on.month >= 1 && on.month <= 12 && on.day >= 1 &&
           on.day <= lengths[on.month - 1] + (unsigned)(leap && on.month == 2);
}

uint32_t rs_date_digits(int64_t days) {
    date on = date_of(days);
    return on.year * 10000 + on.month * 100 + on.day;
}

/* ---- To text ---- */

RS_INLINE uint8_t *put_digits(uint8_t *to, uint32_t value, unsigned digits) {
    for (unsigned at = digits; at--; value /= 10) to[at] = (uint8_t)('0' + value % 10);
    return to + digits;
}

RS_INLINE uint8_t *put_part(uint8_t *to, char separator, uint32_t value, unsigned digits) {
    *to = (uint8_t)separator;
    return put_digits(to + 1, value, digits);
}

uint8_t *rs_format_date(uint8_t *to, int64_t days) {
    if (days < RS_FIRST_DAY || days > RS_LAST_DAY) return NULL;
    date on = date_of(days);
    to = put_digits(to, on.year, 4);
    to = put_part(to, '-', on.month, 2);
    return put_part(to, '-', on.day, 2);
}

/* Inlined for each unit, so that it divides by constants. */
RS_INLINE uint8_t *put_timestamp(uint8_t *to, int64_t ticks, rs_time_unit unit) {
    int64_t per_second = rs_ticks_per_second(unit), seconds = rs_floor_divide(ticks, per_second);
    int64_t days = rs_floor_divide(seconds, RS_SECONDS_PER_DAY);
    to = rs_format_date(to, days);
    if (!to) return NULL;
    uint32_t in_day = (uint32_t)(seconds - days * RS_SECONDS_PER_DAY);
    to = put_part(to, 'T', in_day / 3600, 2);
    to = put_part(to, ':', in_day / 60 % 60, 2);
    to = put_part(to, ':', in_day % 60, 2);
    uint64_t fraction = (uint64_t)ticks - (uint64_t)seconds * (uint64_t)per_second;
    return unit == RS_SECONDS ? to : put_part(to, '.', (uint32_t)fraction, 3 * unit);
}

uint8_t *rs_format_timestamp(uint8_t *to, int64_t ticks, rs_time_form form) {
    switch (form.unit) {
    case RS_SECONDS: to = put_timestamp(to, ticks, RS_SECONDS); break;
    case RS_MILLISECONDS: to = put_timestamp(to, ticks, RS_MILLISECONDS); break;
    case RS_MICROSECONDS: to = put_timestamp(to, ticks, RS_MICROSECONDS); break;
    case RS_NANOSECONDS: to = put_timestamp(to, ticks, RS_NANOSECONDS); break;
    }
    if (to && form.utc) *to++ = 'Z';
    return to;
}

/* ---- From text. A mismatch clears `*valid`. ---- */

RS_INLINE uint32_t get_digits(const uint8_t *from, unsigned digits, bool *valid) {
    uint32_t value = 0;
    for (unsigned at = 0; at < digits; at++) {
        uint8_t digit = (uint8_t)(from[at] - '0');
        *valid &= digit < 10;
        value = 10 * value + digit;
    }
    return value;
}

RS_INLINE uint32_t get_part(const uint8_t *from, char separator, unsigned digits, bool *valid) {
    *valid &= *from == separator;
    return get_digits(from + 1, digits, valid);
}

bool rs_parse_date(rs_slice text, int64_t *days) {
    if (text.size != RS_DATE_SIZE) return false;
    bool valid = true;
    date on;
    on.year = get_digits(text.data, 4, &valid);
    on.month = get_part(text.data + 4, '-', 2, &valid);
    on.day = get_part(text.data + 7, '-', 2, &valid);
    if (!valid || !exists(on)) return false;
    *days = days_of(on);
    return true;
}

bool rs_parse_timestamp(rs_slice text, int64_t *ticks, rs_time_form *form) {
    if (text.size < WHOLE_SECONDS_SIZE || text.size > RS_TIMESTAMP_ROOM) return false;
    bool utc = text.data[text.size - 1] == 'Z';
    size_t size = text.size - utc;
    if (size < WHOLE_SECONDS_SIZE) return false;
    unsigned decimals = size > WHOLE_SECONDS_SIZE ? (unsigned)(size - WHOLE_SECONDS_SIZE - 1) : 0;
    if (size == WHOLE_SECONDS_SIZE + 1 || decimals % 3) return false;

    int64_t days;
    if (!rs_parse_date((rs_slice){text.data, RS_DATE_SIZE}, &days)) return false;
    bool valid = true;
    uint32_t hour = get_part(text.data + 10, 'T', 2, &valid);
    uint32_t minute = get_part(text.data + 13, ':', 2, &valid);
    uint32_t second = get_part(text.data + 16, ':', 2, &valid);
    uint32_t fraction = decimals ? get_part(text.data + 19, '.', decimals, &valid) : 0;
    if (!valid || hour > 23 || minute > 59 || second > 59) return false;

    rs_time_unit unit = (rs_time_unit)(decimals / 3);
    rs_int128 seconds = days * RS_SECONDS_PER_DAY + hour * 3600 + minute * 60 + second;
    rs_int128 total = seconds * rs_ticks_per_second(unit) + fraction;
    if (total < INT64_MIN || total > INT64_MAX) return false;
    *ticks = (int64_t)total;
    *form = (rs_time_form){unit, utc};
    return true;
}
