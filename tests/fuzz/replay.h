/* replay.h: a short run of a fuzz target without libFuzzer, on its samples and blind mutations. */
#ifndef RS_FUZZ_REPLAY_H
#define RS_FUZZ_REPLAY_H

#include "target.h"

size_t __sanitizer_get_current_allocated_bytes(void);

/* The search for leaks at exit takes seconds on some machines. try_input() looks for itself. */
const char *__asan_default_options(void) {
    return "detect_leaks=0";
}

/* From an allocation of its exact size, so that ASan sees any read beyond it. */
static inline void try_input(rs_slice input) {
    uint8_t *copy = malloc(input.size);
    CHECK(copy);
    rs_copy(copy, input.data, input.size);
    for (int runs = 1;; runs++) {
        size_t before = __sanitizer_get_current_allocated_bytes();
        LLVMFuzzerTestOneInput(copy, input.size);
        if (__sanitizer_get_current_allocated_bytes() <= before) break;
        CHECKF(runs < 3, "%s", "every run leaks"); /* a first may fill a cache */
    }
    free(copy);
}

static inline void mutate_in_place(uint8_t *bytes, size_t size) {
    do {
        size_t at = random_below(size), left = size - at;
        size_t run = 1 + random_below(RS_MIN(left, 10));
        switch (random_below(6)) {
        case 0: bytes[at] ^= (uint8_t)(1 << random_below(8)); break;
        case 1: bytes[at] += one_in(2) ? 1 : 255; break;
        case 2: bytes[at] = (uint8_t)random_below(one_in(2) ? 6 : 256); break;
        case 3: memset(bytes + at, one_in(2) ? 0 : 0xff, run); break;
        case 4: memmove(bytes + at, bytes + random_below(size - run + 1), run); break;
        default: memmove(bytes + at, bytes + at + 1, random_below(left));
        }
    } while (one_in(3));
}

static inline void try_samples(unsigned samples, unsigned mutations_of_each) {
    rs_buf sample = {0}, mutant = {0};
    while (samples--) {
        rs_buf_reset(&sample);
        fuzz_sample(&sample);
        try_input(rs_buf_slice(&sample));
        for (unsigned i = 0; sample.size && i < mutations_of_each; i++) {
            rs_buf_reset(&mutant);
            rs_put_bytes(&mutant, sample.data, sample.size);
            mutate_in_place(mutant.data, mutant.size);
            try_input(rs_buf_slice(&mutant));
        }
    }
    rs_buf_free(&sample);
    rs_buf_free(&mutant);
}

#endif
