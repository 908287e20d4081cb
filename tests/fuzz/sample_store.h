/* sample_store.h: small stores with random histories, from which the targets take their samples. */
#ifndef RS_FUZZ_SAMPLE_STORE_H
#define RS_FUZZ_SAMPLE_STORE_H

#include "../c/scratch.h"
#include "../c/workload.h"
#include "disk/replica.h"

#define SAMPLE_STORE "sample"

/* As run_transaction(), with few and short entries: a mutation is to hit structure, not values. */
static inline rs_status run_small_transaction(rs_job *job, rs_txn *txn) {
    const transaction *self = (const transaction *)job;
    actor a = {.txn = txn, .random = self->seed};
    txn->now = 10000000000000 + 400 * (int64_t)self->number;
    rs_slice key = any_key(&a);
    a.stream = rs_state_stream(txn->state, key);
    RS_TRY(add_entries(&a, key, a.stream ? roll(&a, 4) : 3, roll(&a, 2)));
    rs_status (*action)(actor *) = ACTIONS[roll(&a, COUNT_OF(ACTIONS))];
    if (action == act_add_large || (action == act_fill_node && roll(&a, 8))) action = act_add_node;
    RS_TRY(action(&a));
    return rs_timers_run(txn);
}

static inline void make_checkpoint(rs_db *db) {
    rs_error err;
    rs_status status;
    while ((status = rs_db_compact(db, &err)) == RS_BUSY) rs_os_sleep_us(100);
    CHECK_OK(status, &err);
}

/* Makes SAMPLE_STORE from these many transactions before a checkpoint, and after it. */
static inline void make_sample_store(size_t before, size_t after) {
    rs_db *db;
    rs_error err;
    remove_store(SAMPLE_STORE);
    CHECK_OK(rs_db_open(SAMPLE_STORE, RS_SYNC_NEVER, &db, &err), &err);
    for (size_t done = 0; done < before + after; done++) {
        transaction next = {{.run = run_small_transaction, .writes = true}, random_u64(), done, 0};
        CHECK_OK(call(db, &next.job, &err), &err);
        if (done < before && (done + 1 == before || one_in(10))) make_checkpoint(db);
    }
    rs_db_free(db);
}

/* Calls `put` with the records of each frame that follows the checkpoint. */
static inline void put_sample_frames(rs_buf *out, void (*put)(rs_buf *out, rs_slice records)) {
    rs_dir dir;
    rs_error err;
    rs_replica replica = {0};
    CHECK_OK(rs_os_open_dir(SAMPLE_STORE, &dir, &err), &err);
    CHECK_OK(rs_replica_load(&replica, &dir, &err), &err);
    for (rs_frame frame; rs_journal_read(&replica.journal, UINT64_MAX, &frame);)
        put(out, frame.records);
    rs_replica_free(&replica);
    rs_os_close_dir(&dir);
}

#endif
