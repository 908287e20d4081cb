#include "db/storage.h"

#include "disk/disk.h"

typedef struct {
    const rs_dir *dir;
    uint64_t bytes;
    rs_status status;
    rs_error *err;
} tally;

static bool is_ours(const char *name) {
    return rs_file_number(RS_JOURNAL, name) || rs_file_number(RS_SEGMENT, name) ||
           !strcmp(name, RS_CHECKPOINT_NAME) || !strcmp(name, RS_NEXT_CHECKPOINT_NAME) ||
           !strcmp(name, RS_RESERVE_NAME) || !strcmp(name, RS_CONTROL_NAME);
}

static void add_file(const char *name, void *context) {
    tally *sum = context;
    if (sum->status != RS_OK || !is_ours(name)) return;
    rs_file file = {0};
    uint64_t size = 0;
    rs_status status = rs_os_open(sum->dir, name, RS_OPEN_READ, &file, sum->err);
    if (status == RS_OK) status = rs_os_size(&file, &size, sum->err);
    rs_os_close(&file);
    sum->bytes += size;
    if (status != RS_MISSING) sum->status = status; /* a checkpoint has just removed it */
}

rs_status rs_measure_storage(rs_txn *txn, rs_storage *out) {
    tally sum = {.dir = &txn->disk->dir, .err = txn->err};
    RS_TRY(rs_os_list(sum.dir, add_file, &sum, txn->err));
    RS_TRY(sum.status);
    const rs_latencies *syncs = &txn->disk->control.shared->syncs;
    *out = (rs_storage){.file_bytes = sum.bytes, .sync_total_us = syncs->total_us};
    for (unsigned i = 0; i <= RS_LATENCY_BOUNDS; i++) out->syncs[i] = syncs->buckets[i];
    return RS_OK;
}
