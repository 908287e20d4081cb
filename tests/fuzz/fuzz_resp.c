/* The RESP parser. An input's first byte sets the size limit, and the rest is what a client sends.
 * Beyond what the sanitizers see, it checks that
 *
 *   - a command lies within the input and the limit, and reads the same when sent as an array;
 *   - what is left waiting is within the limit, and an error's text is one line;
 *   - every way of cutting the input into reads gives the same commands and the same end.
 *
 * The ways of cutting are exponentially many, but they lead to few states. So each state that is
 * reached at one cut is taken once to each later cut, which covers them all. */
#include "resp/parse.h"

#include "target.h"

enum {
    MOST_CUTS = 48, /* a longer input is cut in every way at this many places */
    MOST_STATES = MOST_CUTS,
    LONGEST_HEADER = 24, /* of a string, which must be read to learn that it is past the limit */
    ROOMY = 1 << 20,
};

static const char *const SAMPLES[] = {
    "*2\r\n$4\r\nXLEN\r\n$6\r\norders\r\n",
    "*3\r\n$0\r\n\r\n$2\r\n\r\n\r\n$10\r\n*1\r\n$1\r\nx\r\r\n",
    "*1\r\n$4\r\nPING\r\nPING\r\n*0\r\n*-1\r\n\n",
    "XADD s * f \"a \\x41\\n\\\"\" 'b\\'c' \"\"\r\n",
    "ECHO \"\\x4\n",
    "GET / HTTP/1.1\r\nHost: a\r\n",
    "*1\r\n$999999999999999999\r\n",
    "*18446744073709551617\r\n",
};

void fuzz_sample(rs_buf *out) {
    const char *sample = SAMPLES[random_below(COUNT_OF(SAMPLES))];
    rs_put_byte(out, 0);
    rs_put_bytes(out, sample, strlen(sample));
}

/* A connection between two reads. It has no padding, so that memcmp compares it. */
typedef struct {
    rs_resp_parser parser;
    size_t consumed;
    uint64_t digest; /* of the commands so far, and of the error that ended them */
    uint64_t ended;
} reading;

typedef struct {
    size_t offset, count;
    reading states[MOST_STATES];
} cut;

static void absorb(uint64_t *digest, const void *data, size_t size) {
    *digest = (*digest ^ size) * 0x100000001b3;
    for (size_t i = 0; i < size; i++)
        *digest = (*digest ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
}

static uint64_t digest_of(const rs_buf *arguments) {
    uint64_t digest = arguments->size;
    for (size_t i = 0; i < arguments->size / sizeof(rs_slice); i++) {
        rs_slice argument = ((const rs_slice *)arguments->data)[i];
        absorb(&digest, argument.data, argument.size);
    }
    return digest;
}

static void put_header(rs_buf *bytes, char mark, size_t size) {
    char header[32];
    rs_put_bytes(bytes, header, (size_t)snprintf(header, sizeof header, "%c%zu\r\n", mark, size));
}

static void check_round_trip(const rs_buf *arguments) {
    rs_buf bytes = {0}, again = {0};
    put_header(&bytes, '*', arguments->size / sizeof(rs_slice));
    for (size_t i = 0; i < arguments->size / sizeof(rs_slice); i++) {
        rs_slice argument = ((const rs_slice *)arguments->data)[i];
        put_header(&bytes, '$', argument.size);
        rs_put_bytes(&bytes, argument.data, argument.size);
        rs_put_bytes(&bytes, "\r\n", 2);
    }
    rs_resp_parser parser = {.most_bytes = bytes.size};
    rs_arena arena = {0};
    rs_error err;
    size_t used;
    rs_slice input = {bytes.data, bytes.size};
    CHECK(rs_resp_parse(&parser, input, &again, &arena, &used, &err) == RS_OK);
    CHECK(used == bytes.size && digest_of(&again) == digest_of(arguments));
    rs_arena_free(&arena);
    rs_buf_free(&again);
    rs_buf_free(&bytes);
}

/* Parses what is new in `received`, from a copy of its own: the bytes may move between reads. */
static reading read_on(reading state, rs_slice received, bool with_round_trips) {
    if (state.ended) return state;
    rs_slice rest = {NULL, received.size - state.consumed};
    uint8_t *copy = malloc(rest.size);
    CHECK(copy);
    rest.data = memcpy(copy, received.data + state.consumed, rest.size);

    rs_buf arguments = {0};
    rs_arena arena = {0};
    rs_error err;
    rs_status status;
    size_t used;
    while ((status = rs_resp_parse(&state.parser, rest, &arguments, &arena, &used, &err)) ==
           RS_OK) {
        CHECK(used > 0 && used <= rest.size);
        CHECK(used <= state.parser.most_bytes || !arguments.size);
        if (with_round_trips) check_round_trip(&arguments);
        uint64_t command[] = {digest_of(&arguments), used};
        absorb(&state.digest, command, sizeof command);
        state.consumed += used;
        rest = (rs_slice){rest.data + used, rest.size - used};
    }
    if (status == RS_BLOCKED) {
        CHECK(rest.size <= state.parser.most_bytes + LONGEST_HEADER);
    } else {
        CHECK(status == RS_INVALID || status == RS_REFUSED);
        CHECK(err.text[0] && !strpbrk(err.text, "\r\n"));
        absorb(&state.digest, err.text, strlen(err.text));
        state.ended = (uint64_t)status;
    }
    rs_arena_free(&arena);
    rs_buf_free(&arguments);
    free(copy);
    return state;
}

static void add_state(cut *at, reading state) {
    for (size_t i = 0; i < at->count; i++)
        if (!memcmp(&at->states[i], &state, sizeof state)) return;
    CHECK(at->count < MOST_STATES);
    at->states[at->count++] = state;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    rs_slice input = {data + 1, size - 1};
    reading start = {.parser.most_bytes = data[0] ? data[0] : ROOMY};
    reading whole = read_on(start, input, true);

    static cut cuts[MOST_CUTS + 1];
    size_t last = RS_MIN(input.size, (size_t)MOST_CUTS);
    for (size_t to = 0; to <= last; to++) {
        cuts[to].offset = input.size * to / last;
        cuts[to].count = 0;
        if (to == 0) add_state(&cuts[0], start);
        rs_slice received = {input.data, cuts[to].offset};
        for (const cut *from = cuts; from < &cuts[to]; from++)
            for (size_t i = 0; i < from->count; i++)
                add_state(&cuts[to], read_on(from->states[i], received, false));
    }
    for (size_t i = 0; i < cuts[last].count; i++) {
        const reading *state = &cuts[last].states[i];
        CHECK(state->digest == whole.digest && state->consumed == whole.consumed);
        CHECK(state->ended == whole.ended);
    }
    return 0;
}
