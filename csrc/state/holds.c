#include "state/holds.h"

#include "base/alloc.h"

/* For when any entry may have ceased to be pending. */
static void forget_sweep(rs_holds *holds) {
    if (holds->acked) rs_pending_clear(holds->acked);
    rs_free(holds->acked);
    holds->acked = NULL;
    holds->swept_to = RS_ID_MIN;
}

void rs_holds_forget(rs_holds *holds) {
    forget_sweep(holds);
    *holds = (rs_holds){0};
}

void rs_holds_lose_group(rs_holds *holds, const struct rs_group *group) {
    if (holds->read.group == group) holds->read.group = NULL;
    if (holds->done.group == group) holds->done.group = NULL;
    forget_sweep(holds);
}

static bool note_ack(rs_holds *holds, rs_id id, uint64_t length) {
    if (!holds->acked && !(holds->acked = rs_calloc(1, sizeof *holds->acked))) return false;
    return holds->acked->count < length && rs_pending_set(holds->acked, &id, 1, NULL, 0, 0);
}

void rs_holds_note_acks(rs_holds *holds, const rs_id *ids, size_t n, uint64_t length) {
    for (size_t i = 0; i < n && !rs_id_is_zero(holds->swept_to); i++)
        if (!rs_id_less(holds->swept_to, ids[i]) && !note_ack(holds, ids[i], length))
            forget_sweep(holds);
}
