/* retention.h: keeping a stream within the limits that are stored with it.
 *
 * An entry is past the limits if it is not among the newest that fit in them. Such entries go,
 * unless they are held (see holding.h) and the policy keeps those. So one entry that is never
 * acknowledged does not keep the ones after it. */
#ifndef RS_RETENTION_H
#define RS_RETENTION_H

#include "db/effect.h"

/* Removes what is to go, and sets when to look again. For a stream that has a retention. */
RS_MUST_CHECK rs_status rs_retention_enforce(rs_txn *txn, rs_stream *stream);

RS_MUST_CHECK rs_status rs_retention_check_room(rs_txn *txn, rs_stream *stream, uint64_t entries,
                                                uint64_t bytes);

static inline bool rs_retention_rejects(const rs_stream *stream) {
    return stream && stream->retention && stream->retention->limits.unacked == RS_UNACKED_REJECT;
}

/* For a rule, before it adds: refuses if the policy is to reject, and the additions would put a
 * held entry past the limits. `bytes` counts names and values. `stream` may be NULL. */
RS_MUST_CHECK static inline rs_status rs_retention_admit(rs_txn *txn, rs_stream *stream,
                                                         uint64_t entries, uint64_t bytes) {
    return rs_retention_rejects(stream) ? rs_retention_check_room(txn, stream, entries, bytes)
                                        : RS_OK;
}

#endif
