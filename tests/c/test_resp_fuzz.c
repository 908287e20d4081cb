/* A short run of the RESP parser's fuzz target, on mutations of good and nearly good input. */
#include "../fuzz/fuzz_resp.c"

enum { ROUNDS = 1500, ROOM = 200 };

typedef struct {
    uint8_t bytes[ROOM];
    size_t size;
} text;

static void insert(text *input, size_t at, const void *piece, size_t size) {
    size = RS_MIN(size, ROOM - input->size);
    memmove(input->bytes + at + size, input->bytes + at, input->size - at);
    memcpy(input->bytes + at, piece, size);
    input->size += size;
}

static void mutate(text *input) {
    static const char telling[] = "*$-0129\r\n \"'\\x";
    uint8_t byte = one_in(4) ? (uint8_t)random_u64() : telling[random_below(sizeof telling)];
    const char *sample = SAMPLES[random_below(COUNT_OF(SAMPLES))];
    size_t at = random_below(input->size + 1), left = input->size - at;
    switch (random_below(5)) {
    case 0: insert(input, at, &byte, 1); break;
    case 1: insert(input, at, sample, random_below(strlen(sample) + 1)); break;
    case 2: input->size = at; break;
    case 3:
        if (left) input->bytes[at] = byte;
        break;
    default:
        if (left) memmove(input->bytes + at, input->bytes + at + 1, --input->size - at);
    }
}

static void test_mutations_read_the_same_however_they_are_cut(void) {
    for (int round = 0; round < ROUNDS; round++) {
        const char *sample = SAMPLES[random_below(COUNT_OF(SAMPLES))];
        text input = {.size = 0};
        insert(&input, 0, sample, strlen(sample));
        for (uint64_t n = random_below(4); n; n--) mutate(&input);
        uint8_t limit = one_in(3) ? (uint8_t)random_below(input.size + 2) : 0;
        insert(&input, 0, &limit, 1);
        LLVMFuzzerTestOneInput(input.bytes, input.size);
    }
}

static void test_lines_around_the_longest_read_the_same_however_they_are_cut(void) {
    static uint8_t input[RS_RESP_LONGEST_INLINE + 2];
    for (size_t size = sizeof input - 2; size <= sizeof input; size++) {
        memset(input + 1, 'a', size - 1);
        input[size - 1] = '\n';
        LLVMFuzzerTestOneInput(input, size);
    }
}

int main(void) {
    RUN(test_mutations_read_the_same_however_they_are_cut);
    RUN(test_lines_around_the_longest_read_the_same_however_they_are_cut);
    return 0;
}
