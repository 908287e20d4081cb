#include "base/thread.h"

#include <signal.h>
#include <time.h>

#include "base/os.h"

enum { STACK_SIZE = 1 << 20, LONG_WAIT_US = 60000000 };

void rs_event_wait(rs_event *event, uint32_t seen) {
    event->waiters++;
    if (rs_os_portable()) {
        pthread_mutex_lock(&event->mutex);
        if (event->count == seen) pthread_cond_wait(&event->changed, &event->mutex);
        pthread_mutex_unlock(&event->mutex);
    } else {
        rs_os_wait(&event->count, seen, LONG_WAIT_US);
    }
    event->waiters--;
}

void rs_event_signal(rs_event *event, bool all) {
    event->count++;
    if (!event->waiters) return;
    if (rs_os_portable()) {
        pthread_mutex_lock(&event->mutex);
        (all ? pthread_cond_broadcast : pthread_cond_signal)(&event->changed);
        pthread_mutex_unlock(&event->mutex);
    } else {
        rs_os_wake(&event->count, all ? INT32_MAX : 1);
    }
}

void rs_thread_init(rs_thread *thread, rs_thread_job job, void *context) {
    *thread = (rs_thread){.job = job, .context = context, .mutex = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&thread->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void wait_for(rs_thread *thread, int64_t microseconds) {
    if (microseconds == RS_UNTIL_NUDGED) {
        pthread_cond_wait(&thread->changed, &thread->mutex);
        return;
    }
    struct timespec time = {0};
#ifndef __APPLE__
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    int64_t nanoseconds = time.tv_nsec + microseconds % 1000000 * 1000;
    time.tv_sec += microseconds / 1000000 + nanoseconds / 1000000000;
    time.tv_nsec = nanoseconds % 1000000000;
#ifdef __APPLE__
    pthread_cond_timedwait_relative_np(&thread->changed, &thread->mutex, &time);
#else
    pthread_cond_timedwait(&thread->changed, &thread->mutex, &time);
#endif
}

static void *run(void *argument) {
    rs_thread *thread = argument;
    while (!thread->stopping) {
        thread->nudged = false;
        int64_t pause = thread->job(thread->context);
        pthread_mutex_lock(&thread->mutex);
        if (!thread->nudged && !thread->stopping) wait_for(thread, pause);
        pthread_mutex_unlock(&thread->mutex);
    }
    return NULL;
}

/* With every signal blocked, so that signals go on reaching the application's threads. */
static bool start(rs_thread *thread) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread->id, &attributes, run, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

bool rs_thread_nudge(rs_thread *thread) {
    if (thread->nudged) return true;
    pthread_mutex_lock(&thread->mutex);
    if (!thread->started && !thread->stopping) thread->started = start(thread);
    bool started = thread->started;
    thread->nudged = started;
    pthread_mutex_unlock(&thread->mutex);
    pthread_cond_signal(&thread->changed);
    return started;
}

void rs_thread_stop(rs_thread *thread) {
    pthread_mutex_lock(&thread->mutex);
    thread->stopping = true;
    bool started = thread->started;
    thread->started = false;
    pthread_mutex_unlock(&thread->mutex);
    pthread_cond_signal(&thread->changed);
    if (started) pthread_join(thread->id, NULL);
}
