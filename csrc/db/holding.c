#include "db/holding.h"

enum { ACKED_BATCH = 256 };

typedef rs_id (*group_reach)(const rs_stream *stream, const rs_group *group);

/* The least reach of any group, or `bound` if that is lower. */
RS_INLINE rs_id least_reach(const rs_stream *stream, rs_floor *floor, group_reach reach,
                            rs_id bound) {
    if (!rs_id_less(floor->id, bound)) return bound;
    if (floor->group && rs_id_equal(reach(stream, floor->group), floor->id)) return floor->id;
    *floor = (rs_floor){RS_ID_MAX, NULL};
    RS_EACH_NAMED (rs_group, group, &stream->groups) {
        rs_id id = reach(stream, group);
        if (rs_id_less(id, floor->id)) *floor = (rs_floor){id, group};
    }
    return rs_id_lower(floor->id, bound);
}

static rs_id read_by(const rs_stream *stream, const rs_group *group) {
    (void)stream;
    return group->cursor;
}

static rs_id done_by(const rs_stream *stream, const rs_group *group) {
    rs_pending_walk walk;
    rs_delivery first;
    rs_pending_walk_ids(&group->pending, NULL, stream->log.first, &walk);
    if (!rs_pending_next(&walk, &first)) return group->cursor;
    rs_id_decrement(&first.id);
    return rs_id_lower(group->cursor, first.id);
}

static rs_id read_prefix(rs_stream *stream, rs_id bound) {
    return least_reach(stream, &stream->holds.read, read_by, bound);
}

bool rs_is_read_by_all(rs_stream *stream, rs_id id) {
    return rs_id_equal(read_prefix(stream, id), id);
}

rs_id rs_unheld_prefix(rs_stream *stream, rs_id bound) {
    return least_reach(stream, &stream->holds.done, done_by, bound);
}

static bool is_pending(const rs_stream *stream, rs_id id) {
    rs_delivery delivery;
    RS_EACH_NAMED (rs_group, group, &stream->groups)
        if (rs_pending_find(&group->pending, id, &delivery)) return true;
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

/* The same for the entries that an earlier sweep passed, and that have been acknowledged since. */
static rs_status sweep_acked(rs_txn *txn, rs_stream *stream, rs_id bound, uint64_t *most) {
    rs_pending *acked = stream->holds.acked;
    for (size_t seen = ACKED_BATCH; acked && seen == ACKED_BATCH;) {
        rs_id ids[ACKED_BATCH], unheld[ACKED_BATCH];
        size_t n = 0;
        rs_pending_walk walk;
        rs_delivery next;
        rs_pending_walk_ids(acked, NULL, RS_ID_MIN, &walk);
        for (seen = 0; seen < ACKED_BATCH && n < *most && rs_pending_next(&walk, &next) &&
                       !rs_id_less(bound, next.id);) {
            rs_place place;
            ids[seen++] = next.id;
            RS_TRY(rs_log_find(&stream->log, next.id, &place, txn->err));
            if (place.node && !is_pending(stream, next.id)) unheld[n++] = next.id;
        }
        if (n) RS_TRY(rs_effect_delete(txn, stream, unheld, n, false));
        *most -= n;
        rs_pending_remove(acked, ids, seen);
    }
    return RS_OK;
}

rs_status rs_remove_unheld(rs_txn *txn, rs_stream *stream, rs_id bound, uint64_t most) {
    bound = read_prefix(stream, rs_id_lower(bound, stream->last_id));
    if (rs_id_less(bound, stream->log.first)) return RS_OK;
    rs_id prefix = rs_unheld_prefix(stream, bound);
    RS_TRY(trim_prefix(txn, stream, prefix, &most));
    if (!rs_id_less(prefix, bound)) return RS_OK;
    RS_TRY(sweep_acked(txn, stream, bound, &most));
    return sweep(txn, stream, &stream->holds.swept_to, bound, &most);
}
