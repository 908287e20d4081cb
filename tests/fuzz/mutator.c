/* Mixes a target's valid samples into libFuzzer's own mutations. */
#include "target.h"

enum { FIRST_SAMPLES = 200, SAMPLE_EVERY = 200 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    static uint64_t calls;
    if (calls++ >= FIRST_SAMPLES && seed % SAMPLE_EVERY) return LLVMFuzzerMutate(data, size, room);
    rs_buf sample = {0};
    fuzz_sample(&sample);
    size = RS_MIN(sample.size, room);
    rs_copy(data, sample.data, size);
    rs_buf_free(&sample);
    return size;
}
