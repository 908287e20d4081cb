#include "resp/parse.h"

enum {
    MOST_DIGITS = 18,    /* of a size, which therefore cannot overflow */
    SHORTEST_STRING = 6, /* $0\r\n\r\n */
};

static RS_COLD rs_status malformed(rs_error *err, const char *reason) {
    return rs_fail(err, RS_INVALID, "ERR Protocol error: %s", reason);
}

static RS_COLD rs_status too_large(const rs_resp_parser *parser, rs_error *err) {
    return rs_fail(err, RS_INVALID, "ERR Protocol error: request is past the limit of %zu bytes",
                   parser->most_bytes);
}

static inline bool is_digit(uint8_t byte) {
    return byte >= '0' && byte <= '9';
}

/* ---- Arrays ---- */

/* Reads the digits and line end at `*at`, and moves past them. Sets no error text. */
RS_INLINE rs_status read_size(rs_slice input, size_t *at, size_t *out) {
    size_t start = *at, end = start, size = 0;
    for (; end < input.size && is_digit(input.data[end]); end++) {
        if (end - start == MOST_DIGITS || (end > start && !size)) return RS_INVALID;
        size = size * 10 + (input.data[end] - '0');
    }
    if (end == input.size) return RS_BLOCKED;
    if (end == start || input.data[end] != '\r') return RS_INVALID;
    if (end + 1 == input.size) return RS_BLOCKED;
    if (input.data[end + 1] != '\n') return RS_INVALID;
    *at = end + 2;
    *out = size;
    return RS_OK;
}

/* Reads the bulk string at `*at`, and moves past it if it is whole. */
RS_INLINE rs_status read_string(const rs_resp_parser *parser, rs_slice input, size_t *at,
                                rs_slice *out, rs_error *err) {
    if (*at == input.size) return RS_BLOCKED;
    uint8_t mark = input.data[*at];
    if (RS_UNLIKELY(mark != '$'))
        return rs_fail(err, RS_INVALID, "ERR Protocol error: expected '$', got '%c'",
                       mark >= ' ' && mark <= '~' ? mark : ' ');
    size_t start = *at + 1, size;
    rs_status status = read_size(input, &start, &size);
    if (status != RS_OK)
        return status == RS_INVALID ? malformed(err, "invalid bulk length") : status;
    size_t end = start + size + 2;
    if (RS_UNLIKELY(end > parser->most_bytes)) return too_large(parser, err);
    if (end > input.size) return RS_BLOCKED;
    if (RS_UNLIKELY(memcmp(input.data + end - 2, "\r\n", 2)))
        return malformed(err, "a bulk string is longer than its length");
    *out = (rs_slice){input.data + start, size};
    *at = end;
    return RS_OK;
}

/* Reads the array's header, for which any negative count means the same as none. */
static inline rs_status read_count(const rs_resp_parser *parser, rs_slice input, size_t *at,
                                   size_t *count, rs_error *err) {
    bool negative = input.size > 1 && input.data[1] == '-';
    *at = 1 + negative;
    rs_status status = read_size(input, at, count);
    if (status != RS_OK)
        return status == RS_INVALID ? malformed(err, "invalid multibulk length") : status;
    if (negative) *count = 0;
    return *count > parser->most_bytes / SHORTEST_STRING ? too_large(parser, err) : RS_OK;
}

static rs_status parse_array(rs_resp_parser *parser, rs_slice input, rs_buf *arguments,
                             size_t *used, rs_error *err) {
    /* Slices from an earlier call would dangle, so an incomplete command is only checked. */
    rs_slice string;
    for (; parser->missing; parser->missing--)
        RS_TRY(read_string(parser, input, &parser->checked, &string, err));

    size_t at, left = 0;
    RS_TRY(read_count(parser, input, &at, &left, err));
    for (; left; left--) {
        rs_status status = read_string(parser, input, &at, &string, err);
        if (status == RS_BLOCKED) {
            parser->checked = at;
            parser->missing = left;
        }
        RS_TRY(status);
        rs_slice *argument = rs_buf_extend(arguments, sizeof *argument);
        if (!argument) return rs_no_memory(err);
        *argument = string;
    }
    *used = at;
    return RS_OK;
}

/* ---- Inline commands ---- */

static bool is_space(uint8_t byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static uint8_t lower(uint8_t byte) {
    return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

static int hex_value(uint8_t byte) {
    if (is_digit(byte)) return byte - '0';
    return lower(byte) >= 'a' && lower(byte) <= 'f' ? lower(byte) - 'a' + 10 : -1;
}

static bool starts_with(rs_slice text, const char *lower_case) {
    for (size_t i = 0; lower_case[i]; i++)
        if (i == text.size || lower(text.data[i]) != lower_case[i]) return false;
    return true;
}

/* A request line such as "GET / HTTP/1.1", or the header that every browser sends. */
static bool is_http(rs_slice line) {
    if (starts_with(line, "post ") || starts_with(line, "host:")) return true;
    static const char version[] = " HTTP/1.1\r";
    size_t size = sizeof version - 1;
    return line.size > size && !memcmp(line.data + line.size - size, version, strlen(" HTTP/"));
}

/* What follows a backslash between double quotes. */
static uint8_t read_escape(rs_parser *line) {
    uint8_t byte = rs_get_byte(line);
    if (byte == 'x' && rs_parser_left(line) >= 2) {
        int high = hex_value(line->next[0]), low = hex_value(line->next[1]);
        if (high < 0 || low < 0) return byte;
        line->next += 2;
        return (uint8_t)(high << 4 | low);
    }
    static const char letters[] = "nrtba", meanings[] = "\n\r\t\b\a";
    const char *letter = memchr(letters, byte, sizeof letters - 1);
    return letter ? (uint8_t)meanings[letter - letters] : byte;
}

/* Copies up to the closing quote, which must end the word, and returns the end of the copy. */
static uint8_t *read_quoted(rs_parser *line, uint8_t quote, uint8_t *to) {
    for (uint8_t byte; (byte = rs_get_byte(line)) != quote && !line->failed; *to++ = byte) {
        if (byte != '\\' || !rs_parser_left(line)) continue;
        if (quote == '"')
            byte = read_escape(line);
        else if (*line->next == quote)
            byte = rs_get_byte(line);
    }
    if (rs_parser_left(line) && !is_space(*line->next)) rs_parser_fail(line);
    return to;
}

static uint8_t *read_word(rs_parser *line, uint8_t *to) {
    while (rs_parser_left(line) && !is_space(*line->next)) {
        uint8_t byte = rs_get_byte(line);
        if (byte == '"' || byte == '\'') return read_quoted(line, byte, to);
        *to++ = byte;
    }
    return to;
}

static rs_status split_words(rs_slice text, rs_buf *arguments, rs_arena *arena, rs_error *err) {
    uint8_t *to = rs_arena_alloc(arena, text.size); /* unquoting never lengthens a word */
    if (!to) return rs_no_memory(err);
    rs_parser line = rs_parse(text);
    while (rs_parser_left(&line)) {
        if (is_space(*line.next)) {
            line.next++;
            continue;
        }
        uint8_t *end = read_word(&line, to);
        rs_put_bytes(arguments, &(rs_slice){to, (size_t)(end - to)}, sizeof(rs_slice));
        to = end;
    }
    if (line.failed) return malformed(err, "unbalanced quotes in request");
    return arguments->failed ? rs_no_memory(err) : RS_OK;
}

static rs_status parse_inline(rs_resp_parser *parser, rs_slice input, rs_buf *arguments,
                              rs_arena *arena, size_t *used, rs_error *err) {
    size_t most = RS_MIN(parser->most_bytes, (size_t)RS_RESP_LONGEST_INLINE);
    size_t size = RS_MIN(input.size, most), from = RS_MIN(parser->checked, size);
    const uint8_t *end = memchr(input.data + from, '\n', size - from);
    if (!end) {
        parser->checked = size;
        return size == most ? malformed(err, "too big inline request") : RS_BLOCKED;
    }
    rs_slice line = {input.data, (size_t)(end - input.data)};
    if (is_http(line)) return rs_fail(err, RS_REFUSED, "it speaks HTTP");
    RS_TRY(split_words(line, arguments, arena, err));
    *used = line.size + 1;
    return RS_OK;
}

rs_status rs_resp_parse(rs_resp_parser *parser, rs_slice input, rs_buf *arguments, rs_arena *arena,
                        size_t *used, rs_error *err) {
    if (!input.size) return RS_BLOCKED;
    rs_buf_reset(arguments);
    rs_status status = input.data[0] == '*'
                           ? parse_array(parser, input, arguments, used, err)
                           : parse_inline(parser, input, arguments, arena, used, err);
    if (status != RS_BLOCKED) parser->checked = parser->missing = 0;
    return status;
}
