/* A short run of the fuzz target for sealed nodes. */
#include "../fuzz/fuzz_node.c"
#include "../fuzz/replay.h"

static void test_samples_and_their_mutations(void) {
    try_samples(150, 30);
}

int main(void) {
    RUN(test_samples_and_their_mutations);
    return 0;
}
