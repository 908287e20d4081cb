/* timers.h: what the passing of time does to streams, decided here and done through effects. */
#ifndef RS_TIMERS_H
#define RS_TIMERS_H

#include "db/effect.h"

static inline bool rs_timers_are_due(rs_txn *txn) {
    return RS_UNLIKELY(txn->state->next_due) && txn->state->next_due <= rs_now(txn);
}

/* Expires keys and receipts, admits delayed entries, and enforces retention. It runs before every
 * rule, and after one that has left a stream's retention to be enforced. */
RS_MUST_CHECK rs_status rs_timers_run(rs_txn *txn);

#endif
