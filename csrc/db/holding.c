#include "db/holding.h"

#define EACH_GROUP(group, stream)                                                                  \
    for (rs_group *group = rs_names_first(&(stream)->groups); group;                               \
         group = rs_names_next(&(stream)->groups, &group->name))

rs_id rs_read_by_all(const rs_stream *stream) {
    rs_id bound = RS_ID_MAX;
    EACH_GROUP(group, stream) bound = rs_id_lower(bound, group->cursor);
    return bound;
}

rs_id rs_unheld_prefix(const rs_stream *stream) {
    rs_id bound = rs_read_by_all(stream);
    EACH_GROUP(group, stream) {
        rs_pending_walk walk;
        rs_delivery first;
        rs_pending_walk_ids(&group->pending, NULL, stream->log.first, &walk);
        if (!rs_pending_next(&walk, &first)) continue;
        rs_id_decrement(&first.id);
        bound = rs_id_lower(bound, first.id);
    }
    return bound;
}

static bool is_pending(const rs_stream *stream, rs_id id) {
    rs_delivery delivery;
    EACH_GROUP(group, stream) if (rs_pending_find(&group->pending, id, &delivery)) return true;
    return false;
}

static rs_status trim_prefix(rs_txn *txn, rs_stream *stream, rs_id bound, uint64_t *most) {
    rs_log *log = &stream->log;
    uint64_t count;
    rs_place last = {.id = log->first};
    RS_TRY(rs_log_count_up_to(log, bound, *most, &count, txn->err));
    if (count > 1) RS_TRY(rs_log_nth(log, count - 1, &last, txn->err));
    *most -= count;
    return count ? rs_effect_trim(txn, stream, last.id) : RS_OK;
}

/* Deletes what is not pending after `*after` and up to `bound`, and moves `*after` along. */
static rs_status sweep(rs_txn *txn, rs_stream *stream, rs_id *after, rs_id bound, uint64_t *most) {
    for (uint64_t stride = 8; *most && rs_id_less(*after, bound);
         stride = RS_MIN(2 * stride, RS_NODE_ENTRIES)) {
        rs_id ids[RS_NODE_ENTRIES], reached = *after;
        rs_place place;
        rs_run run;
        rs_id_increment(&reached);
        RS_TRY(rs_log_ceiling(&stream->log, reached, &place, txn->err));
        RS_TRY(rs_log_take(&stream->log, &place, bound, false, stride, &run, ids, txn->err));
        size_t unheld = 0;
        reached = bound;
        for (size_t i = 0; i < run.count && unheld < *most; i++)
            if (!is_pending(stream, reached = ids[i])) ids[unheld++] = reached;
        if (unheld) RS_TRY(rs_effect_delete(txn, stream, ids, unheld, false));
        *most -= unheld;
        *after = reached;
    }
    return RS_OK;
}

rs_status rs_remove_unheld(rs_txn *txn, rs_stream *stream, rs_id bound, uint64_t most) {
    bound = rs_id_lower(rs_id_lower(bound, stream->last_id), rs_read_by_all(stream));
    if (rs_id_less(bound, stream->log.first)) return RS_OK;
    rs_id prefix = rs_unheld_prefix(stream);
    RS_TRY(trim_prefix(txn, stream, rs_id_lower(bound, prefix), &most));
    if (!rs_id_less(prefix, bound)) return RS_OK;

    rs_swept *swept = &stream->swept;
    rs_id last_acked = rs_id_lower(swept->acked_to, swept->to);
    RS_TRY(sweep(txn, stream, &swept->acked_after, rs_id_lower(last_acked, bound), &most));
    if (!rs_id_less(swept->acked_after, last_acked)) *swept = (rs_swept){.to = swept->to};
    return sweep(txn, stream, &swept->to, bound, &most);
}
