#include "db/retention.h"

/* Entries that age out are removed in steps of this many ms, not one write for each. */
enum { AGE_STEP = 50 };

#define EACH_GROUP(group, stream)                                                                  \
    for (rs_group *group = rs_names_first(&(stream)->groups); group;                               \
         group = rs_names_next(&(stream)->groups, &group->name))

static rs_id lower(rs_id a, rs_id b) {
    return rs_id_less(a, b) ? a : b;
}

static rs_id higher(rs_id a, rs_id b) {
    return rs_id_less(a, b) ? b : a;
}

/* ---- What is held. Each bound is inclusive, and 0-0 covers no entry. ---- */

static rs_id read_by_all(const rs_stream *stream) {
    rs_id bound = RS_ID_MAX;
    EACH_GROUP(group, stream) bound = lower(bound, group->cursor);
    return bound;
}

/* Up to the first pending ID that is not below the stream's first. */
static rs_id pending_nowhere(const rs_stream *stream) {
    rs_id bound = RS_ID_MAX;
    EACH_GROUP(group, stream) {
        rs_pending_walk walk;
        rs_delivery first;
        rs_pending_walk_ids(&group->pending, NULL, stream->log.first, &walk);
        if (!rs_pending_next(&walk, &first)) continue;
        rs_id_decrement(&first.id);
        bound = lower(bound, first.id);
    }
    return bound;
}

static bool is_pending(const rs_stream *stream, rs_id id) {
    rs_delivery delivery;
    EACH_GROUP(group, stream) if (rs_pending_find(&group->pending, id, &delivery)) return true;
    return false;
}

/* ---- What is past the limits ---- */

static uint64_t excess(uint64_t amount, int64_t limit) {
    return limit != RS_NO_LIMIT && amount > (uint64_t)limit ? amount - (uint64_t)limit : 0;
}

static rs_id too_old(rs_txn *txn, const rs_limits *limits) {
    if (limits->max_age == RS_NO_LIMIT || limits->max_age >= rs_now(txn)) return RS_ID_MIN;
    return (rs_id){(uint64_t)(rs_now(txn) - limits->max_age - 1), UINT64_MAX};
}

/* How many entries there are up to `bound`, counting no further than `most`. */
static rs_status count_up_to(rs_txn *txn, rs_log *log, rs_id bound, uint64_t most, uint64_t *out) {
    *out = RS_MIN(most, log->length);
    return most && rs_id_increment(&bound) ? rs_log_count_below(log, bound, most, out, txn->err)
                                           : RS_OK;
}

/* Looks no further than `ceiling`, so that a long backlog beyond it costs nothing. */
static rs_status past_limits(rs_txn *txn, rs_stream *stream, rs_id ceiling, rs_id *out) {
    const rs_limits *limits = &stream->retention->limits;
    rs_log *log = &stream->log;
    uint64_t count;
    bool enough;
    rs_place last = {0};
    rs_id by_bytes;
    RS_TRY(count_up_to(txn, log, ceiling, excess(log->length, limits->max_length), &count));
    if (count) RS_TRY(rs_log_nth(log, count - 1, &last, txn->err));
    RS_TRY(rs_log_cover_bytes(log, excess(log->bytes, limits->max_bytes), ceiling, &by_bytes,
                              &enough, txn->err));
    *out = higher(higher(last.id, by_bytes), lower(too_old(txn, limits), ceiling));
    return RS_OK;
}

/* ---- Enforcing ---- */

static rs_status delete_unheld(rs_txn *txn, rs_stream *stream, rs_id from, rs_id to) {
    for (bool more = true; more;) {
        rs_id ids[RS_NODE_ENTRIES];
        rs_place place;
        rs_run run;
        RS_TRY(rs_log_ceiling(&stream->log, from, &place, txn->err));
        RS_TRY(rs_log_take(&stream->log, &place, to, false, RS_NODE_ENTRIES, &run, ids, txn->err));
        if (!run.count) break;
        from = ids[run.count - 1];
        more = rs_id_increment(&from);
        size_t unheld = 0;
        for (size_t i = 0; i < run.count; i++)
            if (!is_pending(stream, ids[i])) ids[unheld++] = ids[i];
        if (unheld) RS_TRY(rs_effect_delete(txn, stream, ids, unheld, false));
    }
    return RS_OK;
}

/* Goes among pending entries, looking only where something may have changed since the last time. */
static rs_status sweep(rs_txn *txn, rs_stream *stream, rs_id bound) {
    rs_retention *retention = stream->retention;
    rs_id swept = lower(retention->swept, bound);
    RS_TRY(delete_unheld(txn, stream, retention->acked_from, lower(retention->acked_to, swept)));
    return rs_id_increment(&swept) ? delete_unheld(txn, stream, swept, bound) : RS_OK;
}

static rs_status plan_next_review(rs_txn *txn, rs_stream *stream) {
    rs_retention *retention = stream->retention;
    int64_t max_age = retention->limits.max_age;
    rs_place young = {0};
    rs_id start = too_old(txn, &retention->limits);
    rs_id_increment(&start);
    if (max_age != RS_NO_LIMIT) RS_TRY(rs_log_ceiling(&stream->log, start, &young, txn->err));
    bool ages = young.node && young.id.ms < INT64_MAX / 4 && max_age < INT64_MAX / 4;
    retention->review_at = ages ? (((int64_t)young.id.ms + max_age) / AGE_STEP + 1) * AGE_STEP : 0;
    return RS_OK;
}

rs_status rs_retention_enforce(rs_txn *txn, rs_stream *stream) {
    rs_retention *retention = stream->retention;
    bool keeps = retention->limits.unacked != RS_UNACKED_DROP;
    rs_id bound;
    RS_TRY(past_limits(txn, stream, keeps ? read_by_all(stream) : RS_ID_MAX, &bound));
    if (stream->log.length && !rs_id_less(bound, stream->log.first)) {
        rs_id prefix = keeps ? lower(bound, pending_nowhere(stream)) : bound;
        if (!rs_id_less(prefix, stream->log.first)) RS_TRY(rs_effect_trim(txn, stream, prefix));
        if (rs_id_less(prefix, bound)) RS_TRY(sweep(txn, stream, bound));
    }
    rs_retention_swept(retention, bound);
    return plan_next_review(txn, stream);
}

/* ---- Backpressure ---- */

static rs_status refuse(rs_txn *txn, const char *limit) {
    return rs_fail(
        txn->err, RS_REFUSED,
        "STREAMFULL The stream's %s leaves no room without dropping entries that a group "
        "has not acknowledged",
        limit);
}

rs_status rs_retention_check_room(rs_txn *txn, rs_stream *stream, uint64_t entries,
                                  uint64_t bytes) {
    if (!stream->groups.count) return RS_OK;
    const rs_limits *limits = &stream->retention->limits;
    rs_log *log = &stream->log;
    rs_id unheld = lower(read_by_all(stream), pending_nowhere(stream)), last;

    uint64_t needed = excess(log->length + entries, limits->max_length), found;
    RS_TRY(count_up_to(txn, log, unheld, needed, &found));
    if (found < needed) return refuse(txn, "maxlen");

    needed = excess(log->bytes + bytes, limits->max_bytes);
    bool enough;
    RS_TRY(rs_log_cover_bytes(log, needed, unheld, &last, &enough, txn->err));
    if (!enough) return refuse(txn, "max_bytes");

    rs_place held = {0};
    if (limits->max_age != RS_NO_LIMIT && rs_id_increment(&unheld))
        RS_TRY(rs_log_ceiling(log, unheld, &held, txn->err));
    return held.node && !rs_id_less(too_old(txn, limits), held.id) ? refuse(txn, "max_age") : RS_OK;
}
