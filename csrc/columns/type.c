#include "columns/type.h"

#include "base/number.h"
#include "codec/decimal.h"
#include "codec/word.h"

static const struct {
    const char *name, *arrow_format;
} types[RS_TYPE_COUNT] = {
    [RS_TYPE_NULL] = {"null", "n"},
    [RS_TYPE_INT64] = {"int64", "l"},
    [RS_TYPE_FLOAT64] = {"float64", "g"},
    [RS_TYPE_BOOL] = {"bool", "b"},
    [RS_TYPE_DATE] = {"date", "tdD"},
    [RS_TYPE_TIMESTAMP + RS_SECONDS] = {"timestamp[s]", "tss:"},
    [RS_TYPE_TIMESTAMP + RS_MILLISECONDS] = {"timestamp[ms]", "tsm:"},
    [RS_TYPE_TIMESTAMP + RS_MICROSECONDS] = {"timestamp[us]", "tsu:"},
    [RS_TYPE_TIMESTAMP + RS_NANOSECONDS] = {"timestamp[ns]", "tsn:"},
    [RS_TYPE_TIMESTAMP_UTC + RS_SECONDS] = {"timestamp[s, tz=UTC]", "tss:UTC"},
    [RS_TYPE_TIMESTAMP_UTC + RS_MILLISECONDS] = {"timestamp[ms, tz=UTC]", "tsm:UTC"},
    [RS_TYPE_TIMESTAMP_UTC + RS_MICROSECONDS] = {"timestamp[us, tz=UTC]", "tsu:UTC"},
    [RS_TYPE_TIMESTAMP_UTC + RS_NANOSECONDS] = {"timestamp[ns, tz=UTC]", "tsn:UTC"},
    [RS_TYPE_STRING] = {"string", "U"},
    [RS_TYPE_BINARY] = {"binary", "Z"},
    [RS_TYPE_UINT64] = {"uint64", "L"},
};

const char *rs_type_name(rs_type type) {
    return types[type].name;
}

const char *rs_type_arrow_format(rs_type type) {
    return types[type].arrow_format;
}

rs_type rs_type_after(rs_type type, rs_slice value) {
    int64_t word;
    while (++type < RS_TYPE_STRING)
        if (rs_word_from_text((rs_reading){type, true}, value, &word)) return type;
    return type == RS_TYPE_STRING && rs_is_utf8(value) ? RS_TYPE_STRING : RS_TYPE_BINARY;
}

/* ---- Numbers ---- */

/* With any sign and leading zeros. */
static bool parse_integer(rs_type type, rs_slice text, int64_t *word) {
    bool negative = text.size && text.data[0] == '-';
    size_t sign = negative || (text.size && text.data[0] == '+');
    uint64_t magnitude;
    if (!text.size || !rs_parse_u64((rs_slice){text.data + sign, text.size - sign}, &magnitude))
        return false;
    *word = (int64_t)(negative ? 0 - magnitude : magnitude);
    if (type == RS_TYPE_UINT64) return !negative || !magnitude;
    return magnitude <= (uint64_t)INT64_MAX + negative;
}

static bool parse_float(rs_reading as, rs_slice text, int64_t *word) {
    static const rs_decimal_style bare;
    int64_t mantissa, scale;
    bool is_odd;
    if (!rs_decimals_parse(&bare, &text, 1, &mantissa, &scale, &is_odd))
        return rs_word_from_decimal(as, mantissa, (unsigned)scale, word);

    double value;
    if (!rs_real_from_text(text, &value)) return false;
    memcpy(word, &value, sizeof value);
    if (!as.exact) return true;
    uint8_t repr[RS_NUMBER_ROOM];
    size_t size = (size_t)(rs_format_double(repr, value) - repr);
    return text.size == size && memcmp(text.data, repr, size) == 0;
}

/* ---- Other words ---- */

static bool parse_bool(rs_slice text, int64_t *word) {
    *word = rs_slice_equal(text, (rs_slice){(const uint8_t *)"true", 4});
    return *word || rs_slice_equal(text, (rs_slice){(const uint8_t *)"false", 5});
}

static bool parse_timestamp(rs_reading as, rs_slice text, int64_t *word) {
    rs_time_form wanted = rs_type_time_form(as.type), form;
    if (!rs_parse_timestamp(text, word, &form) || form.utc != wanted.utc) return false;
    if (form.unit <= wanted.unit)
        return !__builtin_mul_overflow(*word, rs_ticks_per_second(wanted.unit - form.unit), word);
    int64_t divisor = rs_ticks_per_second(form.unit - wanted.unit), rest = *word % divisor;
    *word /= divisor;
    return !as.exact && !rest;
}

bool rs_word_from_text(rs_reading as, rs_slice text, int64_t *word) {
    switch (as.type) {
    case RS_TYPE_INT64:
        return as.exact ? rs_parse_i64(text, word) : parse_integer(as.type, text, word);
    case RS_TYPE_UINT64: return parse_integer(as.type, text, word);
    case RS_TYPE_FLOAT64: return parse_float(as, text, word);
    case RS_TYPE_BOOL: return parse_bool(text, word);
    case RS_TYPE_DATE: return rs_parse_date(text, word);
    default: return rs_type_is_timestamp(as.type) && parse_timestamp(as, text, word);
    }
}

/* ---- Text ---- */

bool rs_is_ascii(rs_slice text) {
    if (text.size < 8) return !(rs_load_up_to_8(text.data, text.size) & RS_EACH_BYTE(0x80));
    uint64_t bits = rs_load64(text.data + text.size - 8);
    enum { LANES = 8 }; /* which do not wait for each other */
    uint64_t lanes[LANES] = {0};
    size_t word = 0, words = text.size / 8;
    for (; word + LANES <= words; word += LANES)
        for (size_t i = 0; i < LANES; i++) lanes[i] |= rs_load64(text.data + 8 * (word + i));
    for (size_t i = 0; i < LANES; i++) bits |= lanes[i];
    for (; word < words; word++) bits |= rs_load64(text.data + 8 * word);
    return !(bits & RS_EACH_BYTE(0x80));
}

bool rs_is_utf8(rs_slice text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000}; /* by continuation bytes */
    for (size_t at = 0; at < text.size;) {
        uint8_t lead = text.data[at++];
        if (lead < 0x80) {
            while (text.size - at >= 8 && !(rs_load64(text.data + at) & RS_EACH_BYTE(0x80)))
                at += 8;
            continue;
        }
        size_t more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
        if (lead < 0xc0 || lead > 0xf4 || more > text.size - at) return false;
        uint32_t code = lead & (0x3fu >> more);
        for (size_t end = at + more; at < end; at++) {
            if ((text.data[at] & 0xc0) != 0x80) return false;
            code = code << 6 | (text.data[at] & 0x3f);
        }
        if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
            return false;
    }
    return true;
}
