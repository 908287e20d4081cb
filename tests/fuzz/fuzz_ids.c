/* IDs in a command's arguments. An input is the arguments, with a comma between them.
 *
 * Every way of parsing one has to agree with a plain reading by the C library. The parsers are in
 * Cython, so this includes the C that a build has made of them, and only `make fuzz` runs it. */
#include <Python.h>

#undef PyMODINIT_FUNC /* a module that nobody can import needs no interpreter */
#define PyMODINIT_FUNC static inline PyObject *
#include "rstream/_engine/rules/arguments.c"

#include "base/number.h"
#include "target.h"

#define RULES(name) __pyx_f_7rstream_7_engine_5rules_##name
typedef __pyx_t_7rstream_7_engine_5rules_4call_Call Call;

enum { MOST_ARGUMENTS = 8, LONGEST_ID = 127 };

void fuzz_sample(rs_buf *out) {
    static const char *const FORMS[] = {"%llu-%llu,",
                                        "%llu,",
                                        "(%llu-%llu,",
                                        "%llu-*,",
                                        " +%llu--0%llu,",
                                        "-,+,",
                                        "18446744073709551615-%llu,"};
    unsigned long long ms = random_u64() >> random_below(64);
    do {
        char text[80];
        int size = sprintf(text, FORMS[random_below(COUNT_OF(FORMS))], ms,
                           (unsigned long long)(random_u64() >> random_below(64)));
        rs_put_bytes(out, text, (size_t)size);
    } while (!one_in(3));
}

static rs_status refuse(Call *call, const char *text) {
    return RS_REFUSED;
}

/* What strtoull() takes, except a negative integer in its usual form. */
static bool read_part(const uint8_t *data, size_t size, uint64_t *out) {
    char text[LONGEST_ID + 1] = {0}, usual[RS_NUMBER_ROOM], *end;
    memcpy(text, data, size);
    sprintf(usual, "%lld", strtoll(text, NULL, 10));
    errno = 0;
    *out = strtoull(text, &end, 10);
    return size && end == text + size && !errno && (text[0] != '-' || strcmp(text, usual));
}

static bool read_plainly(rs_slice text, uint64_t default_seq, rs_id *out) {
    const uint8_t *dash = memchr(text.data, '-', text.size), *end = text.data + text.size;
    out->seq = default_seq;
    return text.size <= LONGEST_ID &&
           read_part(text.data, (size_t)((dash ? dash : end) - text.data), &out->ms) &&
           (!dash || read_part(dash + 1, (size_t)(end - dash - 1), &out->seq));
}

static bool read_bound(rs_slice text, bool is_end, rs_id *out) {
    uint64_t default_seq = is_end ? UINT64_MAX : 0;
    if (text.size > 1 && text.data[0] == '(')
        return read_plainly((rs_slice){text.data + 1, text.size - 1}, default_seq, out) &&
               (is_end ? rs_id_decrement(out) : rs_id_increment(out));
    if (text.size != 1 || (text.data[0] != '-' && text.data[0] != '+'))
        return read_plainly(text, default_seq, out);
    *out = text.data[0] == '-' ? RS_ID_MIN : RS_ID_MAX;
    return true;
}

static void check_agreement(rs_status status, const rs_id *found, bool valid, const rs_id *wanted) {
    CHECK((status == RS_OK) == valid && (!valid || rs_id_equal(*found, *wanted)));
}

static void check_argument(Call *call, rs_slice text) {
    rs_id id, wanted;
    check_agreement(RULES(9arguments_parse_id)(call, text, &id), &id,
                    read_plainly(text, 0, &wanted), &wanted);
    check_agreement(RULES(9arguments_parse_start)(call, text, &id), &id,
                    read_bound(text, false, &wanted), &wanted);
    check_agreement(RULES(9arguments_parse_end)(call, text, &id), &id,
                    read_bound(text, true, &wanted), &wanted);

    int any_seq;
    if (RULES(9arguments_parse_new_id)(call, text, &id, &any_seq) != RS_OK) return;
    CHECK(read_plainly((rs_slice){text.data, text.size - (any_seq ? 2 : 0)}, 0, &wanted));
    CHECK(rs_id_equal(id, wanted));
    uint8_t written[RS_ID_ROOM];
    rs_slice again = {written, (size_t)(rs_format_id(written, id) - written)};
    CHECK(read_plainly(again, 1, &wanted) && rs_id_equal(id, wanted));
}

static void check_list(Call *call) {
    rs_id *ids, wanted[MOST_ARGUMENTS];
    bool valid = true;
    for (size_t i = 0; i < call->argc; i++) valid &= read_plainly(call->argv[i], 0, &wanted[i]);
    CHECK((RULES(9arguments_parse_ids)(call, 0, call->argc, &ids) == RS_OK) == valid);
    CHECK(!valid || memcmp(ids, wanted, call->argc * sizeof *ids) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    RULES(8refusals_refuse) = refuse;
    rs_slice arguments[MOST_ARGUMENTS];
    Call call = {.argv = arguments, .arena = &(rs_arena){0}};
    for (size_t start = 0, at = 0; at < size && call.argc < MOST_ARGUMENTS; at++) {
        if (data[at] != ',') continue;
        uint8_t *copy = memcpy(malloc(at - start), data + start, at - start);
        check_argument(&call, arguments[call.argc++] = (rs_slice){copy, at - start});
        start = at + 1;
    }
    check_list(&call);
    while (call.argc) free((void *)arguments[--call.argc].data);
    rs_arena_free(call.arena);
    return 0;
}
