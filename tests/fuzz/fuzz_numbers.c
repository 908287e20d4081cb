/* Integers, floats, dates, timestamps and UTF-8. An input is one value's text.
 *
 * Each parser has to agree with the C library, and an exact one with its own formatter. The first
 * eight bytes also serve as a number, which has to survive being written and read. */
#include <errno.h>
#include <math.h>

#include "../c/sealed_samples.h"
#include "base/number.h"
#include "columns/type.h"
#include "target.h"

void fuzz_sample(rs_buf *out) {
    static const char *const OTHERS[] = {"0001-01-01",
                                         "9999-12-31T23:59:59",
                                         "2012-02-29T00:00:00.250Z",
                                         "true",
                                         "-Infinity",
                                         "nan",
                                         "2262-04-11T23:47:16.854775807",
                                         "1677-09-21T00:12:43.145224192Z",
                                         "1.7976931348623157e+308",
                                         "5e-324",
                                         "\xf4\x8f\xbf\xbf\xed\x9f\xbf\xc2\x80"};
    source from = random_source();
    rs_slice value =
        one_in(3) ? text_of(OTHERS[random_below(COUNT_OF(OTHERS))]) : next_value(&from);
    rs_put_bytes(out, value.data, value.size);
}

static bool wrote(const uint8_t *start, const uint8_t *end, rs_slice text) {
    return end && rs_slice_equal((rs_slice){start, (size_t)(end - start)}, text);
}

/* `string` is the text with a terminator, here and below. */
static void check_integers(rs_slice text, const char *string) {
    bool digits = text.size && strspn(string, "0123456789") == text.size;
    errno = 0;
    uint64_t expected = strtoull(string, NULL, 10), natural;
    bool fits = digits && !errno;
    CHECK(rs_parse_u64(text, &natural) == fits && (!fits || natural == expected));

    char canonical[RS_NUMBER_ROOM], *end;
    errno = 0;
    int64_t nearest = strtoll(string, &end, 10), integer;
    fits = !errno && end != string && end == string + text.size && string[0] > ' ';
    CHECK(rs_word_from_text((rs_reading){RS_TYPE_INT64, false}, text, &integer) == fits);
    CHECK(!fits || integer == nearest);
    sprintf(canonical, "%" PRId64, nearest);
    fits = rs_slice_equal(text_of(canonical), text);
    CHECK(rs_parse_i64(text, &integer) == fits && (!fits || integer == nearest));
}

static void check_float(rs_slice text, const char *string) {
    char *end;
    double expected = strtod(string, &end), value;
    bool is_whole = end != string && end == string + text.size;
    bool is_plain = strspn(string, "0123456789+-.eE") == text.size;
    for (int exact = 0; exact < 2; exact++) {
        int64_t word;
        if (!rs_word_from_text((rs_reading){RS_TYPE_FLOAT64, exact}, text, &word)) {
            CHECK(exact || !is_whole || !is_plain || isinf(expected));
            continue;
        }
        memcpy(&value, &word, sizeof value);
        CHECK(is_whole &&
              (isnan(expected) ? isnan(value) : !memcmp(&value, &expected, sizeof value)));
    }
}

static void check_times(rs_slice text, const char *string) {
    uint8_t again[RS_TIMESTAMP_ROOM];
    int64_t ticks, seconds;
    rs_time_form form;
    if (rs_parse_date(text, &ticks)) {
        CHECK(wrote(again, rs_format_date(again, ticks), text));
        seconds = ticks * RS_SECONDS_PER_DAY;
    } else if (rs_parse_timestamp(text, &ticks, &form)) {
        CHECK(wrote(again, rs_format_timestamp(again, ticks, form), text));
        seconds = rs_floor_divide(ticks, rs_ticks_per_second(form.unit));
    } else {
        return;
    }
    struct tm parts = {0};
    sscanf(string, "%d-%d-%dT%d:%d:%d", &parts.tm_year, &parts.tm_mon, &parts.tm_mday,
           &parts.tm_hour, &parts.tm_min, &parts.tm_sec);
    parts.tm_year -= 1900;
    parts.tm_mon -= 1;
    CHECK(timegm(&parts) == seconds);
}

static void check_inference(rs_slice text) {
    int64_t word;
    for (rs_type type = RS_TYPE_NULL; type != RS_TYPE_BINARY;) {
        type = rs_type_after(type, text);
        CHECK(rs_type_is_text(type) || rs_word_from_text((rs_reading){type, false}, text, &word));
    }
    CHECK(!rs_is_ascii(text) || rs_is_utf8(text));
}

static void check_formatting(uint64_t bits) {
    uint8_t *text = malloc(RS_NUMBER_ROOM);
    int64_t word;
    CHECK(
        rs_parse_i64((rs_slice){text, (size_t)(rs_format_i64(text, (int64_t)bits) - text)}, &word));
    CHECK(word == (int64_t)bits);
    rs_slice real = {text, (size_t)(rs_format_float(text, bits, sizeof bits) - text)};
    CHECK(rs_word_from_text((rs_reading){RS_TYPE_FLOAT64, true}, real, &word));
    CHECK(rs_float_is_nan(bits, sizeof bits) || word == (int64_t)bits);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rs_slice text = {data, size};
    char *string = (char *)exact_copy(text, (rs_slice){(const uint8_t *)"", 1}).data;
    check_integers(text, string);
    check_float(text, string);
    check_times(text, string);
    check_inference(text);
    if (size >= 8) check_formatting(rs_load64(data));
    free(string);
    return 0;
}
