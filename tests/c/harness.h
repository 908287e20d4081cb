/* harness.h: what the C tests share. Each test_*.c is a program that exits with 0 if all is well.
 *
 * A random test prints its seed; RSTREAM_TEST_SEED=<seed> replays it. */
#ifndef RS_TEST_HARNESS_H
#define RS_TEST_HARNESS_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/fault.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Aborts the program unless `condition` holds. CHECKF adds a printf-style explanation. */
#define CHECK(condition) CHECKF(condition, "%s", "failed")
#define CHECKF(condition, ...)                                                                     \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s: %s: ", __FILE__, __LINE__, __func__, #condition);          \
            fprintf(stderr, __VA_ARGS__);                                                          \
            fputc('\n', stderr);                                                                   \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Names a test function in the output, and calls it. */
#define RUN(test) (fprintf(stderr, "%s\n", #test), test())

/* ---- Random numbers (SplitMix64) ---- */

static inline uint64_t random_next(uint64_t *state) {
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

/* Seeded on first use. For one thread. */
static inline uint64_t *random_state(void) {
    static uint64_t state;
    static bool seeded;
    if (!seeded) {
        const char *given = getenv("RSTREAM_TEST_SEED");
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        state = given ? strtoull(given, NULL, 10)
                      : (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
        seeded = true;
        fprintf(stderr, "RSTREAM_TEST_SEED=%" PRIu64 "\n", state);
    }
    return &state;
}

static inline uint64_t random_u64(void) {
    return random_next(random_state());
}

/* In [0, bound). */
static inline uint64_t random_below(uint64_t bound) {
    return random_u64() % bound;
}

static inline bool one_in(uint64_t n) {
    return random_below(n) == 0;
}

/* ---- Running out of memory. ---- */

static struct {
    uint64_t seen, first, last; /* allocations are counted from 1; first..last fail */
} failing_allocations;

static inline bool allocation_fault(const char *point) {
    if (strcmp(point, "alloc") != 0) return false;
    uint64_t nth = ++failing_allocations.seen;
    return nth >= failing_allocations.first && nth <= failing_allocations.last;
}

/* Fails only the nth allocation from now, where 1 is the next. */
static inline void fail_allocation(uint64_t nth) {
    failing_allocations.seen = 0;
    failing_allocations.first = failing_allocations.last = nth;
    rs_fault_hook = allocation_fault;
}

/* Fails the nth allocation from now, and all that follow it. */
static inline void fail_allocations_from(uint64_t nth) {
    fail_allocation(nth);
    failing_allocations.last = UINT64_MAX;
}

/* Lets allocations succeed again, and tells whether any was failed. */
static inline bool stop_failing_allocations(void) {
    rs_fault_hook = NULL;
    return failing_allocations.seen >= failing_allocations.first;
}

#endif
