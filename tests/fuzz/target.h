/* target.h: what each fuzz_*.c defines. `make fuzz` drives it with libFuzzer (see mutator.c), and
 * tests/c/test_*_fuzz.c with any compiler (see replay.h).
 *
 * A target makes the checksums of its input good, so that mutations reach the code behind them. */
#ifndef RS_FUZZ_TARGET_H
#define RS_FUZZ_TARGET_H

#include "../c/harness.h"
#include "base/bytes.h"

/* Appends a random input that is valid. These stand in for a stored corpus. */
void fuzz_sample(rs_buf *out);

/* Aborts if the input breaks a promise. What it does depends on the input alone. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
