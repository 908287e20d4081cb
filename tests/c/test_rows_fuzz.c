/* A short run of the fuzz target for values that are being sealed. */
#include "../fuzz/fuzz_rows.c"
#include "../fuzz/replay.h"

static void test_samples_and_their_mutations(void) {
    try_samples(200, 10);
}

int main(void) {
    RUN(test_samples_and_their_mutations);
    return 0;
}
