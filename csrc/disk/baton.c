#include "disk/baton.h"

enum { SHORTEST_HOLD_US = 5000, LONGEST_HOLD_US = 100000 };

rs_bid rs_baton_bid(rs_baton *baton, rs_arrival arrival) {
    if (arrival == RS_EAGER) baton->waiting++;
    return (rs_bid){.baton = baton, .passes = baton->passes, .arrival = arrival};
}

static void sleep_for(rs_bid *bid, int64_t microseconds) {
    _Atomic uint32_t *passes = &bid->baton->passes;
    uint32_t marked = bid->passes | 1;
    if ((atomic_fetch_or(passes, 1) | 1) == marked) rs_os_wait(passes, marked, microseconds);
}

/* How long to wait before taking it, as things stand. */
static int64_t delay(rs_bid *bid, int64_t held_until, int64_t now) {
    const rs_baton *baton = bid->baton;
    if (rs_os_portable()) return 0; /* polling would cost more time than it saves */
    /* A hold that lasts too long was timed by another clock, in another time namespace. */
    if (held_until > now && held_until - now <= LONGEST_HOLD_US) return held_until - now;
    if (baton->waiting + (bid->arrival == RS_LAPSED) >= baton->last_group) return 0;
    if (!bid->gathers_until) bid->gathers_until = now + rs_baton_patience(baton);
    return bid->gathers_until - now;
}

bool rs_baton_take(rs_bid *bid) {
    rs_baton *baton = bid->baton;
    int64_t held_until = baton->held_until, now = rs_os_steady_us();
    int64_t wait = delay(bid, held_until, now);
    if (wait > 0) {
        sleep_for(bid, wait);
    } else if ((baton->passes | 1) == (bid->passes | 1)) {
        int64_t hold = RS_MIN(SHORTEST_HOLD_US + 4 * baton->last_sync_us, LONGEST_HOLD_US);
        if (atomic_compare_exchange_strong(&baton->held_until, &held_until, now + hold)) {
            bid->taken_at = now;
            bid->held_until = now + hold;
            bid->group = atomic_exchange(&baton->waiting, 0);
            return true;
        }
    }
    bid->passes = baton->passes;
    return false;
}

void rs_baton_pass(const rs_bid *bid) {
    rs_baton *baton = bid->baton;
    baton->last_sync_us = (uint32_t)RS_MIN(rs_os_steady_us() - bid->taken_at, LONGEST_HOLD_US);
    baton->last_group = bid->group + baton->waiting;
    int64_t ours = bid->held_until;
    atomic_compare_exchange_strong(&baton->held_until, &ours, 0);
    uint32_t passes = baton->passes;
    while (!atomic_compare_exchange_weak(&baton->passes, &passes, (passes | 1) + 1)) continue;
    if (passes & 1) rs_os_wake(&baton->passes, INT32_MAX);
}
