#include "columns/times.h"

/* Where the parts of 2013-01-01T10:00:00.250 start. */
enum { HOUR = 11, MINUTE = 14, SECOND = 17, FRACTION = 20, MOST_RUNS = 3 + 5 };

/* Adjacent digits that vary, taken as one number. */
typedef struct {
    uint64_t modulus; /* ten to the power of their count */
    uint64_t most;    /* beyond which it is no time of day */
    int64_t ticks;    /* that each unit adds */
} run;

typedef struct {
    run runs[MOST_RUNS]; /* the last digits first */
    unsigned count;
} clock_face;

/* The run that ends at `last`. */
static run describe_run(const rs_pattern *pattern, size_t last, int64_t ticks_per_second) {
    run found = {.modulus = 1, .most = UINT64_MAX, .ticks = ticks_per_second};
    for (size_t at = last; at >= HOUR && pattern->varying >> at & 1; at--) found.modulus *= 10;
    if (last >= FRACTION) {
        for (size_t at = FRACTION; at <= last; at++) found.ticks /= 10;
        return found;
    }
    size_t tens = last >= SECOND ? SECOND : last >= MINUTE ? MINUTE : HOUR;
    int unit = last == tens ? 10 : 1, most = tens == HOUR ? 23 : 59;
    if (found.modulus == 10) { /* the other digit is the model's */
        const uint8_t *digits = pattern->model.data + tens;
        most -= last == tens ? digits[1] - '0' : 10 * (digits[0] - '0');
    }
    found.most = (uint64_t)(most / unit);
    found.ticks *= unit * (tens == HOUR ? 3600 : tens == MINUTE ? 60 : 1);
    return found;
}

/* For a pattern of which some value is a date, or a timestamp no finer than the type. */
static clock_face describe_clock(const rs_pattern *pattern, rs_type type) {
    clock_face face = {0};
    for (size_t at = pattern->model.size - 1; at >= HOUR; at--) {
        if ((pattern->varying >> at & 3) != 1) continue;
        int64_t ticks_per_second = rs_ticks_per_second(rs_type_time_form(type).unit);
        face.runs[face.count++] = describe_run(pattern, at, ticks_per_second);
    }
    return face;
}

/* Leaves the digits of the date in `*number`. False if the others are no time of day. */
static inline bool take_ticks(const clock_face *face, uint64_t *number, int64_t *ticks) {
    bool valid = true;
    *ticks = 0;
    for (const run *own = face->runs; own < face->runs + face->count; own++) {
        uint64_t digits = *number % own->modulus;
        *number /= own->modulus;
        valid &= digits <= own->most;
        *ticks += (int64_t)digits * own->ticks;
    }
    return valid;
}

bool rs_times_from_pattern(const rs_pattern *pattern, rs_reading as, size_t count, int64_t *words,
                           bool *unfit) {
    clock_face face = {0};
    bool anchored = false; /* at a value that was parsed, whose parts follow */
    uint64_t anchor_date = 0;
    int64_t anchor_word = 0, anchor_ticks = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = (uint64_t)words[i], date = number;
        int64_t ticks;
        if (anchored && take_ticks(&face, &date, &ticks) && date == anchor_date) {
            unfit[i] = __builtin_add_overflow(anchor_word, ticks - anchor_ticks, &words[i]);
            continue;
        }
        uint8_t room[RS_MAX_PATTERN];
        rs_slice text = {room, pattern->model.size};
        if (!rs_pattern_format(pattern, number, room)) return false;
        unfit[i] = !rs_word_from_text(as, text, &words[i]);
        if (unfit[i]) continue;
        if (!anchored) {
            /* With more decimals than the type has, whether a value fits depends on those. */
            int64_t unused;
            if (!rs_word_from_text((rs_reading){as.type, true}, text, &unused)) continue;
            face = describe_clock(pattern, as.type);
        }
        anchor_date = number;
        anchor_word = words[i];
        anchored = take_ticks(&face, &anchor_date, &anchor_ticks);
    }
    return true;
}
