/* The records about the receipts of idempotent producers. */
#include "state/applier.h"

rs_status rs_on_idmp_configure(applier *a) {
    rs_idmp *idmp = &a->focus->stream->idmp;
    int64_t duration = get_at_least(a, 1), max_size = get_at_least(a, 1);
    if (a->in.failed || duration > INT32_MAX) return malformed(a);
    rs_idmp_clear(idmp);
    idmp->duration = duration;
    idmp->max_size = max_size;
    return recount_and_reschedule(a);
}

rs_status rs_on_idmp_remember(applier *a) {
    rs_idmp *idmp = &a->focus->stream->idmp;
    rs_slice producer = rs_get_string(&a->in), iid = rs_get_string(&a->in);
    rs_id id = rs_get_id(&a->in);
    if (a->in.failed || rs_idmp_find(idmp, producer, iid)) return malformed(a);
    if (!rs_idmp_remember(idmp, producer, iid, id)) return rs_no_memory(a->err);
    return recount_and_reschedule(a);
}

rs_status rs_on_idmp_forget(applier *a) {
    uint64_t ms = rs_get_varint(&a->in);
    if (a->in.failed) return RS_OK;
    if (!rs_idmp_forget(&a->focus->stream->idmp, ms)) return rs_no_memory(a->err);
    return recount_and_reschedule(a);
}

rs_status rs_on_idmp_counts(applier *a) {
    uint64_t added = rs_get_varint(&a->in), duplicates = rs_get_varint(&a->in);
    if (a->in.failed) return RS_OK;
    a->focus->stream->idmp.added = added;
    a->focus->stream->idmp.duplicates = duplicates;
    return RS_OK;
}
