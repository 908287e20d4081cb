/* storage.h: what a store's files take, and how long their syncs have taken. */
#ifndef RS_STORAGE_H
#define RS_STORAGE_H

#include "db/effect.h"
#include "disk/latency.h"

typedef struct {
    uint64_t file_bytes; /* with the space that is allocated ahead */
    /* By all handles, since the first of those that have the store open. See latency.h. */
    uint64_t sync_total_us, syncs[RS_LATENCY_BOUNDS + 1];
} rs_storage;

static inline bool rs_has_files(const rs_txn *txn) {
    return txn->disk != NULL;
}

/* For a store that has files. */
RS_MUST_CHECK rs_status rs_measure_storage(rs_txn *txn, rs_storage *out);

#endif
