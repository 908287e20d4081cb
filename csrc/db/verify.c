/* The integrity check. A handle's state and a fresh reading of the files have to be sound, and the
 * same, which proves that every checksum holds and that replay agrees with what live calls did. */
#include "db/handle.h"
#include "state/audit.h"

static rs_status inspect(rs_state *state, uint64_t *digest, rs_error *err) {
    RS_TRY(rs_state_check(state, err));
    return rs_state_digest(state, digest, err);
}

rs_status rs_db_verify(rs_job *job, rs_txn *txn) {
    (void)job;
    uint64_t ours, theirs;
    RS_TRY(inspect(txn->state, &ours, txn->err));
    if (!txn->disk) return RS_OK;
    if (!txn->writer) return RS_NEED_LOCK;

    rs_replica fresh = {0};
    rs_status status =
        rs_replica_open(&fresh, &txn->disk->dir, txn->disk->control.shared, txn->err);
    if (status == RS_OK) status = inspect(fresh.state, &theirs, txn->err);
    if (status == RS_OK && ours != theirs)
        status =
            rs_fail(txn->err, RS_CORRUPT, "%s: the files and this handle's view of them differ",
                    txn->disk->dir.path);
    rs_replica_free(&fresh);
    return status;
}
