/* id.h: the 128-bit ID of an entry, which is also the key of every radix tree. */
#ifndef RS_ID_H
#define RS_ID_H

#include "base/status.h"

typedef struct {
    uint64_t ms, seq;
} rs_id;

#define RS_ID_MIN ((rs_id){0, 0})
#define RS_ID_MAX ((rs_id){UINT64_MAX, UINT64_MAX})

static inline bool rs_id_equal(rs_id a, rs_id b) {
    return a.ms == b.ms && a.seq == b.seq;
}

static inline bool rs_id_less(rs_id a, rs_id b) {
    return a.ms < b.ms || (a.ms == b.ms && a.seq < b.seq);
}

static inline rs_id rs_id_lower(rs_id a, rs_id b) {
    return rs_id_less(a, b) ? a : b;
}

static inline rs_id rs_id_higher(rs_id a, rs_id b) {
    return rs_id_less(a, b) ? b : a;
}

static inline bool rs_id_is_zero(rs_id id) {
    return !(id.ms | id.seq);
}

/* Steps to the next possible ID. False, and no change, at the largest. */
static inline bool rs_id_increment(rs_id *id) {
    if (rs_id_equal(*id, RS_ID_MAX)) return false;
    if (++id->seq == 0) id->ms++;
    return true;
}

/* The ID that `*` stands for at the time `now`, after any `last` but the largest. A clock that has
 * stepped back does not take it along. */
static inline rs_id rs_id_generate(rs_id last, int64_t now) {
    if (last.ms < (uint64_t)now) return (rs_id){(uint64_t)now, 0};
    rs_id_increment(&last);
    return last;
}

/* Steps to the previous possible ID. False, and no change, at 0-0. */
static inline bool rs_id_decrement(rs_id *id) {
    if (rs_id_is_zero(*id)) return false;
    if (id->seq-- == 0) id->ms--;
    return true;
}

#endif
