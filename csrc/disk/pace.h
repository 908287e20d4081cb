/* pace.h: tells whether a thread, a handle or a client is worth holding a sync back for.
 *
 * A writer in a tight loop is back with another frame within microseconds of its release, and would
 * just miss a sync that began at once. Waiting for any other only delays those who are there. So a
 * caller is *eager* once it has, many times and with few exceptions, been back quickly.
 * Short bursts, such as an ack and the next read, never get that far. */
#ifndef RS_PACE_H
#define RS_PACE_H

#include "base/os.h"

/* All zeros is a caller that has never synced. */
typedef struct {
    int64_t left_at; /* when its last sync, or wait for one, ended; set by its owner */
    int credit;
} rs_pace;

typedef enum {
    RS_CASUAL,
    RS_EAGER,
    RS_LAPSED, /* eager until now. It is still expected, and must not wait for itself */
} rs_arrival;

/* Times are steady microseconds. */
static inline rs_arrival rs_pace_arrive(rs_pace *pace, int64_t now, int64_t quick_us) {
    enum { ENOUGH = 8, MOST = 16, PENALTY = 8 };
    bool was_eager = pace->credit >= ENOUGH;
    bool quick = now - pace->left_at < quick_us;
    pace->credit = quick ? RS_MIN(pace->credit + 1, MOST) : RS_MAX(pace->credit - PENALTY, 0);
    return pace->credit >= ENOUGH ? RS_EAGER : was_eager ? RS_LAPSED : RS_CASUAL;
}

#endif
