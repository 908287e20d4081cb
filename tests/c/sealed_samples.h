/* sealed_samples.h: nodes to test the codec with, drawn from many distributions and shapes. */
#ifndef RS_TEST_SEALED_SAMPLES_H
#define RS_TEST_SEALED_SAMPLES_H

#include "base/alloc.h"
#include "codec/sealed.h"
#include "harness.h"

/* ---- Rows. Each has allocations of its exact size, so ASan sees any read beyond them. ---- */

typedef struct {
    rs_row rows[RS_NODE_ENTRIES];
    uint32_t count;
    uint64_t raw_bytes;
    rs_buf names, values; /* of the row being built */
    uint32_t fields;
} sample;

static inline rs_slice text_of(const char *text) {
    return (rs_slice){(const uint8_t *)text, strlen(text)};
}

static inline rs_slice exact_copy(rs_slice head, rs_slice tail) {
    uint8_t *data = malloc(head.size + tail.size);
    CHECK(data);
    if (head.size) memcpy(data, head.data, head.size);
    if (tail.size) memcpy(data + head.size, tail.data, tail.size);
    return (rs_slice){data, head.size + tail.size};
}

static inline void add_field(sample *to, rs_slice name, rs_slice value) {
    rs_put_string(&to->names, name);
    rs_put_string(&to->values, value);
    to->raw_bytes += name.size + value.size;
    to->fields++;
}

static inline void end_row(sample *to, rs_id id) {
    uint8_t count[RS_VARINT_MAX];
    rs_slice head = {count, (size_t)(rs_write_varint(count, to->fields) - count)};
    to->rows[to->count++] = (rs_row){id, exact_copy(head, rs_buf_slice(&to->names)),
                                     exact_copy((rs_slice){0}, rs_buf_slice(&to->values))};
    to->names.size = to->values.size = to->fields = 0;
}

/* With IDs as XADD generates them for 300 entries a millisecond. */
static inline void end_row_with_next_id(sample *to) {
    end_row(to, (rs_id){1798790400000 + to->count / 300, to->count % 300});
}

static inline void clear_sample(sample *rows) {
    for (uint32_t i = 0; i < rows->count; i++) {
        free((void *)rows->rows[i].names.data);
        free((void *)rows->rows[i].values.data);
    }
    rs_buf_free(&rows->names);
    rs_buf_free(&rows->values);
    rows->count = 0;
    rows->raw_bytes = 0;
}

/* ---- Values ---- */

/* clang-format off */
static const char *const awkward[] = {
    "", "0", "-0", "00", "007", "-007", "+1", "1.50", "1.5", "0.0", "-0.0", "-0.5", "1e3", ".5",
    "5.", "-", ".", "-.5", "--1", "1.2.3", " 1", "1 ", "NA", "nan", "1:", "1/", "\xb1\xb2",
    "99999999", "100000000", "9223372036854775807", "9223372036854775808", "-9223372036854775807",
    "-9223372036854775808", "18446744073709551616", "12345678901234567890", "922337203685477580.7",
    "0.9223372036854775807", "0.00476416302416414", "1712195495406752.8",
    "0.000000000000000000000001", "-0.000000000000000000000001", "0.0000000000000000000000001",
    "0.000000000000000000000000", "1.000000000000000000000000",
};
/* clang-format on */

typedef enum {
    UNIFORM,
    WALK,
    STEPPED,
    FIXED_POINT,
    TRIMMED,
    FLOAT,
    AFFIXED,
    PADDED,
    TIME,
    PHRASE,
    BINARY,
    NUMBER_LIKE,
    AWKWARD,
    DISTRIBUTIONS,
} distribution;

typedef struct {
    distribution kind;
    unsigned bits, decimals;
    uint64_t origin, state;
    uint64_t choices;   /* if not 0, values come from a set of this many */
    uint64_t odd_every; /* if not 0, about one in this many is of another distribution */
} source;

static inline source random_source(void) {
    source made = {.kind = (distribution)random_below(DISTRIBUTIONS)};
    made.bits = (unsigned)random_below(one_in(2) ? 12 : 65);
    made.decimals = (unsigned)random_below(one_in(2) ? 4 : 26);
    made.origin = made.state = one_in(2) ? 0 : random_u64() >> random_below(64);
    made.choices = one_in(3) ? 1 + random_below(one_in(2) ? 5 : 700) : 0;
    made.odd_every = one_in(2) ? 2 + random_below(one_in(2) ? 6 : 300) : 0;
    return made;
}

static inline uint64_t scramble(uint64_t value) {
    value = (value + 1) * 0x9e3779b97f4a7c15;
    return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

enum { VALUE_ROOM = 400 };

static inline int write_trimmed(char *to, double value, unsigned decimals, bool keep_point) {
    int size = snprintf(to, VALUE_ROOM, "%.*f", (int)decimals + 1, value);
    while (to[size - 1] == '0') size--;
    return to[size - 1] != '.' ? size : keep_point ? size + 1 : size - 1;
}

static inline int write_value(char *to, source *from, distribution kind) {
    static const char *const words[] = {"GET ", "/index.html", "Mozilla/5.0 (X11; Linux) ", "{}"};
    uint64_t drawn = from->choices ? scramble(random_below(from->choices)) : random_u64();
    uint64_t offset = from->bits ? drawn >> (64 - from->bits) : 0;
    uint64_t number = from->origin + offset;
    double real = (double)(int64_t)(number - 100) / 48;
    int size = 0;
    switch (kind) {
    case UNIFORM: return sprintf(to, "%" PRId64, (int64_t)number);
    case WALK:
        from->state += one_in(50) ? random_u64() >> random_below(64) : offset - 2;
        return sprintf(to, "%" PRId64, (int64_t)from->state);
    case STEPPED: return sprintf(to, "%" PRId64, (int64_t)(from->origin - offset * 1000));
    case FIXED_POINT: return sprintf(to, "%.*f", (int)from->decimals, real);
    case TRIMMED: return write_trimmed(to, real, from->decimals, from->bits % 2);
    case FLOAT: return sprintf(to, "%.17g", real / (double)(1 + drawn % 4096));
    case AFFIXED:
        size = sprintf(to, "%.*s", (int)from->decimals * 2, "a prefix that may well be too long-");
        size += write_trimmed(to + size, real, from->decimals % 3, false);
        return size + sprintf(to + size, "%s", from->bits % 2 ? "ms" : "");
    case PADDED: return sprintf(to, "%0*" PRIu64, (int)from->decimals * 3, number);
    case TIME: {
        uint64_t time = from->state += offset % 5000;
        return sprintf(to, "2026-01-%02uT%02u:%02u:%02uZ", (unsigned)(time / 86400 % 28 + 1),
                       (unsigned)(time / 3600 % 24), (unsigned)(time / 60 % 60),
                       (unsigned)(time % 60));
    }
    case PHRASE:
        for (unsigned i = 0; i < from->decimals / 2; i++, drawn /= 4)
            size += sprintf(to + size, "%s", words[drawn % 4]);
        return size;
    case BINARY:
        for (; size < (int)(offset % 200); size++) to[size] = (char)(scramble(drawn + size) >> 56);
        return size;
    case NUMBER_LIKE:
        for (; size < (int)(offset % 30); size++)
            to[size] = "0001234567899.-"[scramble(drawn + size) % 15];
        return size;
    default: return sprintf(to, "%s", awkward[drawn % COUNT_OF(awkward)]);
    }
}

/* Valid until the next call. */
static inline rs_slice next_value(source *from) {
    static char text[VALUE_ROOM];
    distribution kind = from->kind;
    if (from->odd_every && one_in(from->odd_every))
        kind = from->bits % 3 ? AWKWARD : (distribution)random_below(DISTRIBUTIONS);
    return (rs_slice){(uint8_t *)text, (size_t)write_value(text, from, kind)};
}

/* ---- Whole nodes ---- */

/* Steps of `bits` bits, which are at most 53 so that a node's IDs cannot run out. */
static inline rs_id next_id(rs_id id, unsigned bits, uint64_t new_ms_every, bool generated) {
    uint64_t step = 1 + random_below((uint64_t)1 << bits);
    if (one_in(new_ms_every) || id.seq > UINT64_MAX - step)
        return (rs_id){id.ms + step, generated ? 0 : random_u64() >> random_below(64)};
    return (rs_id){id.ms, id.seq + (generated ? 1 : step)};
}

static inline void add_random_rows(sample *to, uint32_t count) {
    static const char *const names[] = {"a", "", "a", "price", "\xff\n", "b", "", "a"};
    source sources[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) sources[i] = random_source();
    size_t fields = 1 + random_below(COUNT_OF(names));
    uint64_t vary_every = one_in(2) ? 0 : 1 + random_below(30);

    unsigned id_bits = (unsigned)random_below(one_in(2) ? 3 : 54);
    uint64_t new_ms_every = 1 + random_below(one_in(2) ? 3 : 2000);
    bool generated = one_in(2);
    rs_id id = {random_u64() >> (1 + random_below(63)), one_in(9) ? UINT64_MAX - 5 : 0};

    while (to->count < count) {
        bool varied = vary_every && one_in(vary_every);
        size_t turn = varied ? random_below(fields) : 0;
        for (size_t i = 0; i < fields; i++) {
            size_t field = (i + turn) % fields;
            if (!varied || !i || !one_in(3))
                add_field(to, text_of(names[field]), next_value(&sources[field]));
        }
        end_row(to, id);
        id = next_id(id, id_bits, new_ms_every, generated);
    }
}

static inline uint32_t random_row_count(void) {
    return one_in(4) ? RS_NODE_ENTRIES : 1 + (uint32_t)random_below(one_in(2) ? 70 : 1024);
}

#endif
