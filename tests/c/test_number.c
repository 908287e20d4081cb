/* Decimal text, checked against the C library. */
#include <float.h>
#include <math.h>

#include "base/number.h"
#include "harness.h"

enum { ROUNDS = 100000 };

/* Formats into exactly the promised room, so that ASan sees a write beyond it. */
#define CHECK_FORMAT(format, room, value, expected)                                                \
    do {                                                                                           \
        uint8_t written[room];                                                                     \
        int size = (int)(format(written, value) - written);                                        \
        CHECKF((size_t)size == strlen(expected) && !memcmp(written, expected, (size_t)size),       \
               "%.*s is not %s", size, (const char *)written, expected);                           \
    } while (0)

static rs_slice slice_of(const char *text) {
    return (rs_slice){(const uint8_t *)text, strlen(text)};
}

static uint64_t random_of_any_length(void) {
    return random_u64() >> random_below(64);
}

static void check_integer(uint64_t value) {
    char text[RS_NUMBER_ROOM];
    uint64_t parsed;
    CHECK(rs_count_digits(value) == (unsigned)snprintf(text, sizeof text, "%" PRIu64, value));
    CHECK_FORMAT(rs_format_u64, RS_NUMBER_ROOM, value, text);
    CHECKF(rs_parse_u64(slice_of(text), &parsed) && parsed == value, "%s", text);

    int64_t with_sign = (int64_t)value, parsed_with_sign;
    snprintf(text, sizeof text, "%" PRId64, with_sign);
    CHECK_FORMAT(rs_format_i64, RS_NUMBER_ROOM, with_sign, text);
    CHECK(rs_parse_i64(slice_of(text), &parsed_with_sign) && parsed_with_sign == with_sign);
}

static void check_around(uint64_t value) {
    for (uint64_t near = value - 2; near != value + 3; near++) {
        check_integer(near);
        check_integer(0 - near);
    }
}

static void integers_match_printf_and_read_back(void) {
    for (uint64_t value = 0; value < 10000; value++) check_integer(value * 10001);
    for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) check_around(power);
    for (unsigned bit = 0; bit < 64; bit++) check_around(UINT64_C(1) << bit);
    for (int i = 0; i < ROUNDS; i++) check_integer(random_of_any_length());
}

static void ids_match_printf(void) {
    CHECK_FORMAT(rs_format_id, RS_ID_ROOM, RS_ID_MIN, "0-0");
    CHECK_FORMAT(rs_format_id, RS_ID_ROOM, RS_ID_MAX, "18446744073709551615-18446744073709551615");
    for (int i = 0; i < ROUNDS; i++) {
        rs_id id = {random_of_any_length(), random_of_any_length()};
        char text[RS_ID_ROOM];
        snprintf(text, sizeof text, "%" PRIu64 "-%" PRIu64, id.ms, id.seq);
        CHECK_FORMAT(rs_format_id, RS_ID_ROOM, id, text);
    }
}

static void any_byte_but_a_digit_is_refused_at_any_position(void) {
    for (size_t size = 1; size <= 26; size++) {
        uint8_t *text = malloc(size); /* exact, so that ASan sees a read beyond it */
        for (size_t position = 0; position < size; position++) {
            memset(text, '0', size);
            for (int byte = 0; byte < 256; byte++) {
                if (byte >= '1' && byte <= '9') continue;
                text[position] = (uint8_t)byte;
                uint64_t value = 7;
                CHECK(rs_parse_u64((rs_slice){text, size}, &value) == (byte == '0'));
                CHECK(value == (byte == '0' ? 0 : 7));
            }
        }
        free(text);
    }
}

static void unsigned_text_may_have_leading_zeros_but_not_overflow(void) {
    uint64_t value;
    CHECK(rs_parse_u64(slice_of("000000000018446744073709551615"), &value) && value == UINT64_MAX);
    CHECK(!rs_parse_u64((rs_slice){NULL, 0}, &value));
    CHECK(!rs_parse_u64(slice_of("18446744073709551616"), &value));
    CHECK(!rs_parse_u64(slice_of("18446744073800000000"), &value));
    CHECK(!rs_parse_u64(slice_of("100000000000000000000000000000000"), &value));
}

static void signed_text_must_be_canonical(void) {
    const char *refused[] = {"", "-", "-0", "00", "01", "-01", "+1", " 1", "1 ", "--1", "1.0"};
    int64_t value;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        CHECKF(!rs_parse_i64(slice_of(refused[i]), &value), "%s", refused[i]);
    CHECK(!rs_parse_i64(slice_of("9223372036854775808"), &value));
    CHECK(!rs_parse_i64(slice_of("-9223372036854775809"), &value));
}

static void doubles_are_spelled_as_in_python(void) {
    const char *spellings[] = {"0.0",
                               "-0.0",
                               "inf",
                               "-inf",
                               "nan",
                               "0.1",
                               "2.0",
                               "100.0",
                               "101.25",
                               "-1.5",
                               "0.0001",
                               "1e-05",
                               "1.5e-05",
                               "1e+16",
                               "1e+22",
                               "1e+23",
                               "1e+100",
                               "5e-324",
                               "1e-323",
                               "0.30000000000000004",
                               "-0.00012345678901234567",
                               "1000000000000000.0",
                               "9999999999999998.0",
                               "1125899906842624.2",
                               "1125899906842624.8",
                               "5.684341886080802e-14",
                               "-2.2250738585072014e-308",
                               "1.7976931348623157e+308"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        CHECK_FORMAT(rs_format_double, RS_NUMBER_ROOM, strtod(spellings[i], NULL), spellings[i]);
    CHECK_FORMAT(rs_format_double, RS_NUMBER_ROOM, -NAN, "nan");
}

/* Copies the digits of `text` from its first to its last that is not zero, and counts them. */
static int significant_digits(const char *text, char *digits) {
    int count = 0;
    for (; *text && *text != 'e'; text++)
        if (*text > '0' || (*text == '0' && count)) digits[count++] = *text;
    while (count && digits[count - 1] == '0') count--;
    digits[count] = '\0';
    return count;
}

static void check_double(double value) {
    if (!isfinite(value) || value == 0) return;
    char text[RS_NUMBER_ROOM], rounded[400], digits[RS_NUMBER_ROOM], closest[RS_NUMBER_ROOM];
    *rs_format_double((uint8_t *)text, value) = '\0';
    CHECKF(strtod(text, NULL) == value, "%s does not read back as %a", text, value);

    int count = significant_digits(text, digits);
    CHECK(count >= 1 && count <= DBL_DECIMAL_DIG);
    if (count > 1) {
        snprintf(rounded, sizeof rounded, "%.*e", count - 2, value);
        CHECKF(strtod(rounded, NULL) != value, "%s is shorter than %s", rounded, text);
    }
    snprintf(rounded, sizeof rounded, "%.*e", count - 1, value);
    significant_digits(rounded, closest);
    if (strtod(rounded, NULL) == value) /* it may not, just below a power of two */
        CHECKF(strcmp(digits, closest) == 0, "%s is closer than %s", rounded, text);
}

static void doubles_get_the_shortest_and_closest_digits(void) {
    for (int exponent = DBL_MIN_EXP - DBL_MANT_DIG; exponent < DBL_MAX_EXP; exponent++) {
        double power = ldexp(1, exponent);
        check_double(nextafter(power, 0));
        check_double(power);
        check_double(nextafter(power, INFINITY));
    }
    for (int i = 0; i < ROUNDS / 4; i++) {
        double any;
        rs_store64(&any, random_u64());
        check_double(any);
        check_double(ldexp((double)random_of_any_length(), (int)random_below(140) - 110));
        check_double((double)random_below(10000000) / pow(10, (double)random_below(8)));
    }
}

int main(void) {
    RUN(integers_match_printf_and_read_back);
    RUN(ids_match_printf);
    RUN(any_byte_but_a_digit_is_refused_at_any_position);
    RUN(unsigned_text_may_have_leading_zeros_but_not_overflow);
    RUN(signed_text_must_be_canonical);
    RUN(doubles_are_spelled_as_in_python);
    RUN(doubles_get_the_shortest_and_closest_digits);
}
