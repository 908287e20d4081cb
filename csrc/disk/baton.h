/* baton.h: lets handles, in any processes, share a sync.
 *
 * A handle that needs a sync sleeps while another has the baton, and mostly wakes to find its
 * frames covered. The baton is taken once as many eager handles (pace.h) have come as the last sync
 * had about it, or by whoever has waited long enough for them.
 *
 * It only saves work: syncs may overlap without harm. So the baton is held for a limited time,
 * after which anyone may take it, and a holder that dies or stalls delays the others by at most 100
 * ms. */
#ifndef RS_BATON_H
#define RS_BATON_H

#include "disk/pace.h"

enum { RS_LONGEST_GATHERING_US = 200 };

/* In shared memory. All zeros is free. Times are steady microseconds. */
typedef struct {
    _Atomic int64_t held_until;
    _Atomic uint32_t passes;  /* moves on after each sync; odd while somebody sleeps on it */
    _Atomic uint32_t waiting; /* eager handles that have come since the last sync began */
    _Atomic uint32_t last_group, last_sync_us;
} rs_baton;

/* One handle's bid for it. */
typedef struct {
    rs_baton *baton;
    int64_t gathers_until; /* 0 until it has found the baton free */
    int64_t taken_at, held_until;
    uint32_t passes, group;
    rs_arrival arrival;
} rs_bid;

/* How long an eager caller may stay away, and so how long it is waited for. */
static inline int64_t rs_baton_patience(const rs_baton *baton) {
    uint32_t sync_us = baton->last_sync_us;
    return RS_MIN(2 * sync_us, RS_LONGEST_GATHERING_US);
}

rs_bid rs_baton_bid(rs_baton *baton, rs_arrival arrival);

/* Takes the baton, or sleeps and returns false. The caller looks before each call whether it still
 * needs a sync; one that ends after that look cuts the sleep short. */
bool rs_baton_take(rs_bid *bid);

/* After the sync, however it went. */
void rs_baton_pass(const rs_bid *bid);

#endif
