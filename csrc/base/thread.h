/* thread.h: events that threads wait for, and a background thread that does one job whenever it is
 * nudged or its own alarm rings. */
#ifndef RS_THREAD_H
#define RS_THREAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/status.h"

/* Unlike a condition variable, it has no mutex that woken threads must queue for again. */
typedef struct {
    _Atomic uint32_t count; /* of signals */
    _Atomic uint32_t waiters;
    pthread_mutex_t mutex; /* these two stand in for a futex */
    pthread_cond_t changed;
} rs_event;

#define RS_EVENT_INITIALIZER {0, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}

/* Sleeps until a signal, unless `count` has moved on from `seen`. May return early. */
void rs_event_wait(rs_event *event, uint32_t seen);
void rs_event_signal(rs_event *event, bool all);

enum { RS_UNTIL_NUDGED = -1 };

/* Returns the microseconds after which it wants to run again, or RS_UNTIL_NUDGED. */
typedef int64_t (*rs_thread_job)(void *context);

typedef struct {
    rs_thread_job job;
    void *context;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t id;
    bool started;
    _Atomic bool nudged, stopping;
} rs_thread;

/* No thread exists until the first nudge. Also resets the copy in a forked child. */
void rs_thread_init(rs_thread *thread, rs_thread_job job, void *context);

/* Has the job run once more. False if the thread cannot be started; the next nudge tries again. */
bool rs_thread_nudge(rs_thread *thread);

/* Waits for a running job, and ends the thread for good. Not for two threads at once. */
void rs_thread_stop(rs_thread *thread);

#endif
