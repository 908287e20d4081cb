#include "codec/pattern.h"

#include "base/number.h"
#include "codec/word.h"

enum { MAX_WORDS = RS_MAX_PATTERN / 8 };

/* Lists the set bits, ascending, and returns how many there are. */
static unsigned list_places(uint64_t varying, uint8_t places[RS_MAX_PATTERN]) {
    unsigned count = 0;
    for (; varying; varying &= varying - 1) places[count++] = (uint8_t)__builtin_ctzll(varying);
    return count;
}

/* Marks the values that differ from the model other than where it has digits. Returns a bit for
 * each byte in which any of the rest differs. */
static uint64_t compare_with_model(rs_slice model, const rs_slice *values, uint32_t count,
                                   bool *is_odd) {
    uint64_t words[MAX_WORDS] = {0}, literal[MAX_WORDS] = {0}, differing[MAX_WORDS] = {0};
    memcpy(words, model.data, model.size);
    for (size_t at = 0; at < model.size; at++)
        if (!rs_is_digit(model.data[at])) literal[at / 8] |= (uint64_t)0xff << at % 8 * 8;

    size_t word_count = (model.size + 7) / 8;
    for (uint32_t i = 0; i < count; i++) {
        is_odd[i] = values[i].size != model.size;
        for (size_t w = 0; w < word_count && !is_odd[i]; w++) {
            uint64_t bits = rs_load_up_to_8(values[i].data + 8 * w, model.size - 8 * w) ^ words[w];
            if (bits & literal[w]) {
                is_odd[i] = true;
            } else {
                differing[w] |= bits;
            }
        }
    }
    uint64_t varying = 0;
    for (size_t at = 0; at < model.size; at++)
        if ((uint8_t)(differing[at / 8] >> at % 8 * 8)) varying |= (uint64_t)1 << at;
    return varying;
}

uint32_t rs_patterned_parse(rs_pattern *pattern, const rs_slice *values, uint32_t count,
                            int64_t *numbers, bool *is_odd) {
    if (!pattern->model.size || pattern->model.size > RS_MAX_PATTERN) return count;
    pattern->varying = compare_with_model(pattern->model, values, count, is_odd);
    uint8_t places[RS_MAX_PATTERN];
    unsigned digits = list_places(pattern->varying, places);
    if (!digits || digits > RS_MAX_PATTERN_DIGITS) return count;

    uint32_t odd = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_odd[i]) {
            const uint8_t *text = values[i].data;
            uint64_t number = 0;
            bool all_digits = true;
            for (unsigned d = 0; d < digits; d++) {
                all_digits &= rs_is_digit(text[places[d]]);
                number = number * 10 + (text[places[d]] & 0x0f);
            }
            numbers[i] = (int64_t)number;
            is_odd[i] = !all_digits;
        }
        odd += is_odd[i];
    }
    return odd;
}

void rs_patterned_put(rs_buf *out, rs_ints_scratch *scratch, const rs_pattern *pattern,
                      const int64_t *numbers, uint32_t count) {
    rs_put_string(out, pattern->model);
    rs_put_varint(out, pattern->varying);
    rs_ints_put(out, scratch, numbers, count);
}

void rs_patterned_open(rs_parser *in, uint32_t count, rs_patterned *patterned) {
    rs_pattern *pattern = &patterned->pattern;
    pattern->model = rs_get_string(in);
    pattern->varying = rs_get_varint(in);
    rs_ints_open(in, count, &patterned->numbers);
    if (pattern->model.size > RS_MAX_PATTERN ||
        rs_bit_length(pattern->varying) > pattern->model.size ||
        __builtin_popcountll(pattern->varying) > RS_MAX_PATTERN_DIGITS)
        rs_parser_fail(in);
}

bool rs_patterned_format(const rs_patterned *patterned, uint32_t first, uint32_t count,
                         uint8_t *room, rs_slice *values) {
    const rs_slice model = patterned->pattern.model;
    int64_t numbers[RS_STRIP];
    rs_ints_read(&patterned->numbers, first, count, numbers);

    uint8_t places[RS_MAX_PATTERN];
    unsigned place_count = list_places(patterned->pattern.varying, places);
    uint64_t limit = 1;
    for (unsigned d = 0; d < place_count; d++) limit *= 10;

    uint8_t digits[RS_STRIP][RS_NUMBER_ROOM];
    for (uint32_t i = 0; i < count; i++) {
        if ((uint64_t)numbers[i] >= limit) return false;
        rs_format_u64(digits[i], limit + (uint64_t)numbers[i]); /* a 1, then the padded number */
        values[i] = (rs_slice){room + i * model.size, model.size};
        rs_copy(room + i * model.size, model.data, model.size);
    }
    /* A place at a time, which makes the inner loop long and predictable. */
    for (unsigned d = 0; d < place_count; d++) {
        uint8_t *to = room + places[d];
        for (size_t i = 0; i < count; i++) to[i * model.size] = digits[i][1 + d];
    }
    return true;
}

bool rs_patterned_number(const rs_patterned *patterned, rs_slice text, int64_t *out) {
    const rs_pattern *pattern = &patterned->pattern;
    if (text.size != pattern->model.size) return false;
    int64_t number = 0;
    for (size_t at = 0; at < text.size; at++) {
        bool varies = pattern->varying >> at & 1;
        if (varies ? !rs_is_digit(text.data[at]) : text.data[at] != pattern->model.data[at])
            return false;
        if (varies) number = number * 10 + (text.data[at] - '0');
    }
    *out = number;
    return true;
}

bool rs_pattern_format(const rs_pattern *pattern, uint64_t number, uint8_t *room) {
    rs_copy(room, pattern->model.data, pattern->model.size);
    for (uint64_t left = pattern->varying; left; number /= 10) {
        unsigned at = rs_bit_length(left) - 1;
        room[at] = (uint8_t)('0' + number % 10);
        left ^= UINT64_C(1) << at;
    }
    return !number;
}
