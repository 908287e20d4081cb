/* latency.h: a histogram of durations, to which any thread or process adds without a lock.
 *
 * The count is the sum of the buckets, so the two always agree. A reader may see a duration in its
 * bucket a moment before it is in the total. */
#ifndef RS_LATENCY_H
#define RS_LATENCY_H

#include <stdatomic.h>
#include <stdint.h>

enum { RS_LATENCY_BOUNDS = 18 };

/* All zeros is empty. */
typedef struct {
    _Atomic uint64_t total_us;
    _Atomic uint64_t buckets[RS_LATENCY_BOUNDS + 1]; /* the last has no upper bound */
} rs_latencies;

/* The longest duration that a bucket takes. */
static inline uint64_t rs_latency_bound_us(unsigned bucket) {
    static const uint32_t bounds[RS_LATENCY_BOUNDS] = {
        25,    50,    100,    250,    500,    1000,    2500,    5000,    10000,
        25000, 50000, 100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000};
    return bounds[bucket];
}

static inline void rs_latencies_add(rs_latencies *latencies, uint64_t microseconds) {
    unsigned bucket = 0;
    while (bucket < RS_LATENCY_BOUNDS && microseconds > rs_latency_bound_us(bucket)) bucket++;
    atomic_fetch_add_explicit(&latencies->buckets[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&latencies->total_us, microseconds, memory_order_relaxed);
}

#endif
