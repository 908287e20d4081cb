/* The baton, bid for by one thread in the place of several handles, and who counts as eager. */
#include "disk/baton.h"
#include "harness.h"

enum { SYNC_US = 300, LONGEST_HOLD_US = 100000 };

static rs_bid take(rs_baton *baton, rs_arrival arrival) {
    rs_bid bid = rs_baton_bid(baton, arrival);
    while (!rs_baton_take(&bid)) continue;
    return bid;
}

static void sync_and_pass(const rs_bid *bid) {
    rs_os_sleep_us(SYNC_US);
    rs_baton_pass(bid);
}

/* A sync during which two more handles come. */
static void crowd(rs_baton *baton, rs_arrival arrival) {
    rs_bid first = take(baton, RS_CASUAL);
    sync_and_pass(&first);
    rs_bid holder = take(baton, arrival);
    rs_baton_bid(baton, arrival);
    rs_baton_bid(baton, arrival);
    sync_and_pass(&holder);
}

static void test_last_of_the_eager_takes_it_and_others_only_after_a_wait(void) {
    rs_baton baton = {0};
    crowd(&baton, RS_EAGER);
    rs_bid third = rs_baton_bid(&baton, RS_EAGER);
    CHECK(rs_baton_take(&third));
    sync_and_pass(&third);

    rs_bid alone = rs_baton_bid(&baton, RS_EAGER);
    CHECK(!rs_baton_take(&alone));
    while (!rs_baton_take(&alone)) continue;
    sync_and_pass(&alone);
    alone = rs_baton_bid(&baton, RS_EAGER);
    CHECK(rs_baton_take(&alone)); /* those who did not come are expected no more */
}

static void test_nobody_waits_for_handles_that_sync_now_and_then(void) {
    rs_baton baton = {0};
    crowd(&baton, RS_CASUAL);
    rs_bid bid = rs_baton_bid(&baton, RS_CASUAL);
    CHECK(rs_baton_take(&bid));
}

static rs_arrival come_back(rs_pace *pace, bool quickly) {
    return rs_pace_arrive(pace, pace->left_at + (quickly ? 1 : 10 * SYNC_US), SYNC_US);
}

static void test_short_bursts_never_make_a_caller_eager(void) {
    for (unsigned burst = 1; burst <= 8; burst++) {
        rs_pace pace = {0};
        for (unsigned nth = 0; nth < 200; nth++) CHECK(come_back(&pace, nth % burst) == RS_CASUAL);
    }
}

static void test_tight_loop_stays_eager_through_one_delay_and_lapses_at_the_next(void) {
    rs_pace pace = {0};
    for (unsigned nth = 0; nth < 100; nth++) CHECK(come_back(&pace, true) == RS_EAGER || nth < 8);
    CHECK(come_back(&pace, false) == RS_EAGER);
    CHECK(come_back(&pace, false) == RS_LAPSED);
    CHECK(come_back(&pace, false) == RS_CASUAL);
}

static void test_lone_handle_never_waits_whatever_its_rhythm(void) {
    rs_baton baton = {0};
    rs_pace pace = {0};
    for (unsigned nth = 0; nth < 200; nth++) {
        rs_bid bid = rs_baton_bid(&baton, come_back(&pace, nth % 30 < 25 && random_u64() % 20));
        CHECK(rs_baton_take(&bid));
        sync_and_pass(&bid);
    }
}

static void test_hold_is_honoured_until_it_lapses(void) {
    rs_baton baton = {.last_sync_us = LONGEST_HOLD_US};
    rs_bid stalled = take(&baton, RS_CASUAL), next = take(&baton, RS_CASUAL);
    CHECK(next.taken_at >= stalled.held_until);
    CHECK(stalled.held_until - stalled.taken_at <= LONGEST_HOLD_US);
    rs_baton_pass(&stalled);
    CHECK(baton.held_until == next.held_until);
}

static void test_hold_by_a_clock_that_is_far_ahead_is_ignored(void) {
    rs_baton baton = {.held_until = INT64_MAX};
    rs_bid bid = rs_baton_bid(&baton, RS_CASUAL);
    CHECK(rs_baton_take(&bid));
}

static void test_bidder_looks_again_after_a_sync_has_ended(void) {
    rs_baton baton = {0};
    rs_bid holder = take(&baton, RS_CASUAL), bid = rs_baton_bid(&baton, RS_CASUAL);
    rs_baton_pass(&holder);
    CHECK(!rs_baton_take(&bid));
    CHECK(rs_baton_take(&bid));
}

int main(void) {
    RUN(test_hold_by_a_clock_that_is_far_ahead_is_ignored);
    RUN(test_bidder_looks_again_after_a_sync_has_ended);
    RUN(test_nobody_waits_for_handles_that_sync_now_and_then);
    RUN(test_short_bursts_never_make_a_caller_eager);
    RUN(test_tight_loop_stays_eager_through_one_delay_and_lapses_at_the_next);
    RUN(test_lone_handle_never_waits_whatever_its_rhythm);
    if (rs_os_portable()) return 0; /* where nobody waits */
    RUN(test_last_of_the_eager_takes_it_and_others_only_after_a_wait);
    RUN(test_hold_is_honoured_until_it_lapses);
    return 0;
}
