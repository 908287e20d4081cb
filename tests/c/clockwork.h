/* clockwork.h: makes the core deterministic, so that a seed replays a run call for call.
 *
 * No background thread starts: the test calls their jobs itself. The steady clock moves a
 * microsecond when it is read, and otherwise as it is told. For each __wrap_f that a program
 * defines, it is linked with --wrap=f. */
#ifndef RS_TEST_CLOCKWORK_H
#define RS_TEST_CLOCKWORK_H

#include "db/handle.h"
#include "harness.h"

static int64_t steady_us = 1;

int64_t __wrap_rs_os_steady_us(void) {
    return steady_us++;
}

void __wrap_rs_os_sleep_us(int64_t microseconds) {
    steady_us += microseconds;
}

uint64_t __wrap_rs_os_random(void) {
    static uint64_t state;
    return random_next(&state);
}

bool __wrap_rs_thread_nudge(rs_thread *thread) {
    (void)thread;
    return true;
}

/* Lets a second pass, and has the keeper do what is then due. The handle has joined its store. */
static inline void pass_a_second(rs_db *db) {
    steady_us += 1000000;
    rs_keeper_job(db);
}

#endif
