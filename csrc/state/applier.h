/* applier.h: what the handlers of records share. Only apply.c and its apply_*.c include it. */
#ifndef RS_APPLIER_H
#define RS_APPLIER_H

#include "state/apply.h"

enum { ID_BATCH = 2 * RS_LONGEST_ID_RUN };

/* Each handler reads its operands from `in`. One that finds them wrong fails the parser, and
 * changes nothing. */
typedef struct {
    rs_parser in;
    rs_state *state;
    rs_focus *focus;
    const rs_segments *segments;
    rs_error *err;
} applier;

static inline rs_status malformed(applier *a) {
    rs_parser_fail(&a->in);
    return RS_OK;
}

static inline rs_status allocated(applier *a, bool success) {
    return success ? RS_OK : rs_no_memory(a->err);
}

/* A varint that has to lie in [least, INT64_MAX]. */
static inline int64_t get_at_least(applier *a, int64_t least) {
    int64_t number = (int64_t)rs_get_varint(&a->in);
    if (number >= least) return number;
    malformed(a);
    return least;
}

/* Decodes the next runs of a list of IDs, up to ID_BATCH of them. Sets `*more` if it goes on. */
RS_INLINE size_t get_ids(applier *a, uint64_t *ms, rs_id *ids, bool *more) {
    size_t n = 0;
    while (n + RS_LONGEST_ID_RUN <= ID_BATCH) {
        uint64_t length = rs_get_varint(&a->in);
        if (length > RS_LONGEST_ID_RUN) malformed(a);
        if (!(*more = length && !a->in.failed)) break;
        *ms += (uint64_t)rs_get_signed(&a->in);
        for (uint64_t seq = rs_get_varint(&a->in); length--; seq++) ids[n++] = (rs_id){*ms, seq};
    }
    return a->in.failed ? 0 : n;
}

static inline rs_status reschedule(applier *a) {
    return allocated(a, rs_state_schedule(a->state, a->focus->stream));
}

/* Follows a change that may leave the stream's retention with something to remove. */
static inline rs_status ask_for_review(applier *a) {
    rs_retention *retention = a->focus->stream->retention;
    if (RS_LIKELY(!retention) || retention->review_at == RS_AT_ONCE) return RS_OK;
    retention->review_at = RS_AT_ONCE;
    return reschedule(a);
}

/* Follows a change to the size of the group in focus. */
static inline void recount_group(applier *a) {
    rs_state_recount(a->state, a->focus->stream, a->focus->group);
}

/* Follows a change to the receipts or the delayed entries. */
static inline rs_status recount_and_reschedule(applier *a) {
    rs_state_recount(a->state, a->focus->stream, NULL);
    return reschedule(a);
}

static inline bool focus_group(applier *a, rs_group *group) {
    a->focus->consumer = NULL;
    return (a->focus->stream->recent_group = a->focus->group = group) != NULL;
}

/* 0 if the names are not valid. */
static inline uint32_t count_fields(rs_slice names) {
    return names.size <= 2 * RS_MAX_ENTRY_BYTES ? rs_names_validate(names) : 0;
}

typedef rs_status handler(applier *a);

/* apply_entries.c */
handler rs_on_add, rs_on_add_node, rs_on_trim, rs_on_delete_entries, rs_on_set_id,
    rs_on_set_retention, rs_on_delay, rs_on_admit_delayed;
/* apply_groups.c */
handler rs_on_new_group, rs_on_drop_group, rs_on_set_cursor, rs_on_new_consumer,
    rs_on_drop_consumer, rs_on_see, rs_on_deliver, rs_on_release, rs_on_ack;
/* apply_receipts.c */
handler rs_on_idmp_configure, rs_on_idmp_remember, rs_on_idmp_forget, rs_on_idmp_counts;
/* apply_checkpoint.c */
handler rs_on_map_node, rs_on_stream_version, rs_on_state_version;

#endif
