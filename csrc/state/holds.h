/* holds.h: what this process has learnt from looking for entries that no group holds.
 *
 * db/holding.c does the looking, and apply reports each change that could make a finding untrue.
 * None of it is stored, and no result depends on it. All zeros knows nothing. */
#ifndef RS_HOLDS_H
#define RS_HOLDS_H

#include "index/pending.h"

struct rs_group;

/* An ID that every group has reached, and the one that stood just there, or NULL. */
typedef struct {
    rs_id id;
    const struct rs_group *group;
} rs_floor;

typedef struct {
    rs_floor read, done; /* by the cursor alone, and with nothing pending either */
    /* Every entry up to here is pending, except perhaps those in `acked`. That serves as a set of
     * IDs, and may be NULL. */
    rs_id swept_to;
    rs_pending *acked;
} rs_holds;

void rs_holds_forget(rs_holds *holds);
void rs_holds_lose_group(rs_holds *holds, const struct rs_group *group);

/* `length` is the stream's. With more acks than that, it is cheaper to sweep anew. */
void rs_holds_note_acks(rs_holds *holds, const rs_id *ids, size_t n, uint64_t length);

static inline void rs_holds_note_cursor(rs_holds *holds, rs_id cursor) {
    if (rs_id_less(cursor, holds->read.id)) holds->read = (rs_floor){cursor, NULL};
    if (rs_id_less(cursor, holds->done.id)) holds->done = (rs_floor){cursor, NULL};
}

static inline void rs_holds_note_pending(rs_holds *holds, const rs_id *ids, size_t n) {
    for (size_t i = 0; !rs_id_is_zero(holds->done.id) && i < n; i++)
        if (!rs_id_less(holds->done.id, ids[i])) holds->done = (rs_floor){0};
}

#endif
