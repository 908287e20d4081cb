/* The part of os.h that is not about files: clocks, waiting and chance. */
#include "base/os.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/syscall.h>
enum { FUTEX_SLEEP = 0, FUTEX_ROUSE = 1 }; /* musl has no linux/futex.h */
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { SHORTEST_POLL_US = 50, LONGEST_POLL_US = 5000 };

bool rs_os_portable(void) {
#ifdef __linux__
    static _Atomic int known; /* 0 until the environment is read, then 1 + the answer */
    if (!known) {
        const char *setting = getenv("RSTREAM_PORTABLE");
        known = 1 + (setting && strcmp(setting, "1") == 0);
    }
    return known == 2;
#else
    return true;
#endif
}

int64_t rs_os_now_ms(void) {
    return rs_os_read_clock(&(rs_clock){0});
}

/* No more than the counter really makes in a millisecond. */
static uint64_t ticks_per_ms(void) {
#if defined(__aarch64__)
    uint64_t frequency;
    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    return frequency / 1100;
#elif defined(__x86_64__)
    return 500000; /* the rate is not to be had cheaply, and is above 0.5 GHz */
#else
    return 0;
#endif
}

int64_t rs_os_read_clock(rs_clock *clock) {
    clock->read_at = rs_os_ticks();
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    clock->lasts = (1000000 - (uint32_t)now.tv_nsec % 1000000) * ticks_per_ms() / 1000000;
    return clock->ms = RS_MAX(1, (int64_t)now.tv_sec * 1000 + (uint32_t)now.tv_nsec / 1000000);
}

int64_t rs_os_steady_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static struct timespec duration(int64_t microseconds) {
    return (struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000};
}

void rs_os_sleep_us(int64_t microseconds) {
    struct timespec time = duration(microseconds);
    nanosleep(&time, NULL);
}

void rs_os_wait(_Atomic uint32_t *word, uint32_t expected, int64_t microseconds) {
#ifdef __linux__
    if (!rs_os_portable()) {
        struct timespec time = duration(microseconds);
        syscall(SYS_futex, word, FUTEX_SLEEP, expected, &time, NULL, 0);
        return;
    }
#endif
    int64_t end = rs_os_steady_us() + microseconds;
    for (int64_t pause = SHORTEST_POLL_US, left = microseconds; left > 0 && *word == expected;
         pause = RS_MIN(2 * pause, LONGEST_POLL_US), left = end - rs_os_steady_us())
        rs_os_sleep_us(RS_MIN(pause, left));
}

/* Also in portable mode, for the sake of waiters that are not in it. */
void rs_os_wake(_Atomic uint32_t *word, int most) {
#ifdef __linux__
    syscall(SYS_futex, word, FUTEX_ROUSE, most, NULL, NULL, 0);
#else
    (void)word, (void)most;
#endif
}

uint64_t rs_os_random(void) {
    uint64_t bits = 0;
#ifdef __linux__
    enum { DO_NOT_BLOCK = 1 };
    syscall(SYS_getrandom, &bits, sizeof bits, DO_NOT_BLOCK);
#else
    arc4random_buf(&bits, sizeof bits);
#endif
    /* Nothing secret depends on it, so the clock and the process will do where that call fails. */
    return bits ^ (uint64_t)rs_os_steady_us() ^ (uint64_t)getpid() << 40;
}

void rs_os_trim_heap(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
