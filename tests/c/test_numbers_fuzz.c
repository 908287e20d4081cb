/* A short run of the fuzz target for numbers and times. */
#include "../fuzz/fuzz_numbers.c"
#include "../fuzz/replay.h"

static void test_samples_and_their_mutations(void) {
    try_samples(2000, 10);
}

static void test_an_exponent_may_have_any_length(void) {
    try_input(text_of("-5e-32401548280890154828"));
    try_input(text_of("0e99999999999999999999"));
}

int main(void) {
    RUN(test_samples_and_their_mutations);
    RUN(test_an_exponent_may_have_any_length);
    return 0;
}
