#include "db/timers.h"

#include "db/retention.h"

/* A crowd of delayed entries comes in helpings of about a millisecond's work, with other calls in
 * between. What is long overdue, as when the store was closed, comes at once. */
enum { HELPING = 16384, PAUSE_MS = 3, LONG_OVERDUE_MS = 1000 };

static bool is_due(rs_txn *txn, int64_t time) {
    return time && time <= rs_now(txn);
}

static rs_status admit_delayed(rs_txn *txn, rs_stream *stream) {
    for (size_t count = 0; is_due(txn, rs_stream_next_delayed(stream)); count++) {
        int64_t late = rs_now(txn) - (int64_t)rs_delays_next(&stream->delays, NULL)->key.ms;
        if (count >= HELPING && late < LONG_OVERDUE_MS) {
            stream->delays.paused_until = rs_now(txn) + PAUSE_MS;
            break;
        }
        RS_TRY(rs_effect_admit_delayed(txn, stream, rs_id_generate(stream->last_id, rs_now(txn))));
    }
    return RS_OK;
}

/* Either removes the stream or moves its timer past now. */
static rs_status attend_to(rs_txn *txn, rs_stream *stream) {
    if (is_due(txn, stream->expires_at)) return rs_effect_drop(txn, stream);
    if (is_due(txn, rs_idmp_next_sweep(&stream->idmp)))
        RS_TRY(rs_effect_idmp_forget(txn, stream,
                                     (uint64_t)(rs_now(txn) - stream->idmp.duration * 1000)));
    RS_TRY(admit_delayed(txn, stream));
    if (stream->retention && is_due(txn, stream->retention->review_at))
        RS_TRY(rs_retention_enforce(txn, stream));
    if (rs_state_schedule(txn->state, stream)) return RS_OK;
    txn->changed = true; /* it has lost its timer, so the state is not to be kept */
    return rs_no_memory(txn->err);
}

rs_status rs_timers_run(rs_txn *txn) {
    while (rs_timers_are_due(txn))
        RS_TRY(attend_to(txn, RS_CONTAINER(rs_radix_first(&txn->state->timers), rs_stream, timer)));
    return RS_OK;
}
