#include "codec/column.h"

static void open_nested(rs_parser *in, rs_decoder *decoder, uint32_t count, unsigned depth,
                        rs_column *column);

static void open_inner(rs_parser *in, rs_decoder *decoder, unsigned depth, rs_column *outer) {
    outer->inner = rs_decoder_alloc(decoder, in, sizeof *outer->inner);
    if (outer->inner) open_nested(in, decoder, outer->string_count, depth + 1, outer->inner);
}

static uint32_t get_count(rs_parser *in, uint32_t limit) {
    uint64_t count = rs_get_varint(in);
    if (count <= limit) return (uint32_t)count;
    rs_parser_fail(in);
    return 0;
}

static void open_constant(rs_parser *in, rs_decoder *decoder, rs_column *column) {
    rs_slice *constant = rs_decoder_alloc(decoder, in, sizeof *constant);
    if (constant) *constant = rs_get_string(in);
    column->strings = constant;
    column->string_count = 1;
}

static void open_dictionary(rs_parser *in, rs_decoder *decoder, uint32_t count, unsigned depth,
                            rs_column *column) {
    column->string_count = get_count(in, count);
    if (!column->string_count || depth > 1) rs_parser_fail(in);
    column->codes = rs_decoder_alloc(decoder, in, sizeof *column->codes);
    if (!column->codes) return;
    rs_ints_open(in, count, column->codes);
    open_inner(in, decoder, depth, column);
}

static void open_odd_values(rs_parser *in, rs_decoder *decoder, uint32_t count, unsigned depth,
                            rs_column *column) {
    uint32_t odd = column->string_count = get_count(in, count);
    if (!odd) return;
    rs_ints packed;
    rs_ints_open(in, odd, &packed);
    int64_t *positions = rs_decoder_alloc(decoder, in, odd * sizeof *positions);
    if (!positions) return;
    rs_ints_read(&packed, 0, odd, positions);
    for (uint32_t i = 0; i < odd; i++)
        if (positions[i] <= (i ? positions[i - 1] : -1) || positions[i] >= count)
            rs_parser_fail(in);
    column->odd_positions = positions;
    open_inner(in, decoder, depth, column);
}

static void open_nested(rs_parser *in, rs_decoder *decoder, uint32_t count, unsigned depth,
                        rs_column *column) {
    if (depth > RS_COLUMN_DEPTH) rs_parser_fail(in);
    *column = (rs_column){.kind = (rs_column_kind)rs_get_byte(in)};
    switch (column->kind) {
    case RS_COLUMN_CONSTANT: open_constant(in, decoder, column); return;
    case RS_COLUMN_DICTIONARY: open_dictionary(in, decoder, count, depth, column); return;
    case RS_COLUMN_TEXT:
        column->text = rs_decoder_alloc(decoder, in, sizeof *column->text);
        if (column->text) rs_text_open(in, decoder, count, column->text);
        column->string_count = count;
        return;
    case RS_COLUMN_DECIMAL:
        column->decimals = rs_decoder_alloc(decoder, in, sizeof *column->decimals);
        if (column->decimals) rs_decimals_open(in, count, column->decimals);
        open_odd_values(in, decoder, count, depth, column);
        return;
    case RS_COLUMN_PATTERN:
        column->patterned = rs_decoder_alloc(decoder, in, sizeof *column->patterned);
        if (column->patterned) rs_patterned_open(in, count, column->patterned);
        open_odd_values(in, decoder, count, depth, column);
        return;
    }
    rs_parser_fail(in);
}

void rs_column_open(rs_parser *in, rs_decoder *decoder, uint32_t count, rs_column *column) {
    open_nested(in, decoder, count, 1, column);
}

void rs_column_expand(rs_parser *in, rs_decoder *decoder, rs_column *column) {
    rs_column *inner = column->inner;
    if (in->failed || !inner || column->strings) return;
    if (inner->kind == RS_COLUMN_TEXT) {
        if (rs_text_load(inner->text, decoder, 0, column->string_count))
            column->strings = inner->text->strings;
        else
            rs_parser_fail(in);
        return;
    }
    rs_column_expand(in, decoder, inner);
    uint32_t count = column->string_count;
    rs_slice *strings = rs_decoder_alloc(decoder, in, count * sizeof *strings);
    for (uint32_t first = 0; first < count && !in->failed; first += RS_STRIP) {
        uint32_t held = RS_MIN(count - first, (uint32_t)RS_STRIP);
        uint8_t *room = rs_decoder_alloc(decoder, in, rs_column_room(inner, held));
        if (room && !rs_column_read(inner, decoder, first, held, room, strings + first))
            rs_parser_fail(in);
    }
    if (!in->failed) column->strings = strings;
}

static size_t own_room(const rs_column *column, uint32_t count) {
    if (column->kind == RS_COLUMN_DECIMAL) return rs_decimals_room(column->decimals, count);
    if (column->kind == RS_COLUMN_PATTERN) return rs_patterned_room(column->patterned, count);
    return 0;
}

/* For each value that is fetched from an inner column which has not been expanded. */
static size_t inner_room(const rs_column *column) {
    return column->inner && !column->strings ? rs_column_room(column->inner, 1) : 0;
}

size_t rs_column_room(const rs_column *column, uint32_t count) {
    return own_room(column, count) + count * inner_room(column);
}

/* One of the distinct or odd values. */
static inline bool fetch(const rs_column *column, rs_decoder *decoder, uint32_t index,
                         uint8_t *room, rs_slice *value) {
    const rs_column *inner = column->inner;
    if (column->strings) {
        *value = column->strings[index];
    } else if (inner->kind == RS_COLUMN_TEXT) {
        if (!rs_text_load(inner->text, decoder, index, 1)) return false;
        *value = inner->text->strings[index];
    } else {
        return rs_column_read(inner, decoder, index, 1, room, value);
    }
    return true;
}

static bool look_up_codes(const rs_column *column, rs_decoder *decoder, uint32_t first,
                          uint32_t count, uint8_t *room, rs_slice *values) {
    int64_t codes[RS_STRIP];
    rs_ints_read(column->codes, first, count, codes);
    const rs_column own = *column; /* a copy, which stores to `values` cannot alias */
    size_t each = inner_room(column);
    for (uint32_t i = 0; i < count; i++)
        if ((uint64_t)codes[i] >= own.string_count ||
            !fetch(&own, decoder, (uint32_t)codes[i], room + i * each, &values[i]))
            return false;
    return true;
}

static bool restore_odd_values(const rs_column *column, rs_decoder *decoder, uint32_t first,
                               uint32_t count, uint8_t *room, rs_slice *values) {
    const int64_t *positions = column->odd_positions;
    uint32_t next = 0;
    for (uint32_t high = column->string_count; next < high;) {
        uint32_t middle = (next + high) / 2;
        if (positions[middle] < first) {
            next = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; next < column->string_count && positions[next] < first + count; next++) {
        if (!fetch(column, decoder, next, room, &values[positions[next] - first])) return false;
        room += inner_room(column);
    }
    return true;
}

bool rs_column_read(const rs_column *column, rs_decoder *decoder, uint32_t first, uint32_t count,
                    uint8_t *room, rs_slice *values) {
    switch (column->kind) {
    case RS_COLUMN_CONSTANT:
        for (uint32_t i = 0; i < count; i++) values[i] = column->strings[0];
        return true;
    case RS_COLUMN_TEXT:
        if (!column->strings && !rs_text_load(column->text, decoder, first, count)) return false;
        memcpy(values, (column->strings ? column->strings : column->text->strings) + first,
               count * sizeof *values);
        return true;
    case RS_COLUMN_DICTIONARY: return look_up_codes(column, decoder, first, count, room, values);
    case RS_COLUMN_DECIMAL:
        if (!rs_decimals_format(column->decimals, first, count, room, values)) return false;
        break;
    case RS_COLUMN_PATTERN:
        if (!rs_patterned_format(column->patterned, first, count, room, values)) return false;
        break;
    }
    return restore_odd_values(column, decoder, first, count, room + own_room(column, count),
                              values);
}
