#include "db/retention.h"

#include "db/holding.h"

/* Entries that age out are removed in steps of this many ms, not one write for each. */
enum { AGE_STEP = 50 };

/* ---- What is past the limits ---- */

static uint64_t excess(uint64_t amount, int64_t limit) {
    return limit != RS_NO_LIMIT && amount > (uint64_t)limit ? amount - (uint64_t)limit : 0;
}

static rs_id too_old(rs_txn *txn, const rs_limits *limits) {
    if (limits->max_age == RS_NO_LIMIT || limits->max_age >= rs_now(txn)) return RS_ID_MIN;
    return (rs_id){(uint64_t)(rs_now(txn) - limits->max_age - 1), UINT64_MAX};
}

/* Entries are past the limits up to `*out`. */
static rs_status past_limits(rs_txn *txn, rs_stream *stream, rs_id *out) {
    const rs_limits *limits = &stream->retention->limits;
    rs_log *log = &stream->log;
    uint64_t count = excess(log->length, limits->max_length);
    rs_place last = {0};
    rs_id by_bytes;
    if (count) RS_TRY(rs_log_nth(log, count - 1, &last, txn->err));
    RS_TRY(rs_log_cover_bytes(log, excess(log->bytes, limits->max_bytes), &by_bytes, txn->err));
    *out = rs_id_higher(rs_id_higher(last.id, by_bytes), too_old(txn, limits));
    return RS_OK;
}

/* ---- Enforcing ---- */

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
    bool drops = stream->retention->limits.unacked == RS_UNACKED_DROP;
    rs_id bound = RS_ID_MIN;
    /* While the oldest entry is unread, nothing can go, wherever the limits lie. */
    if (drops || rs_is_read_by_all(stream, stream->log.first))
        RS_TRY(past_limits(txn, stream, &bound));
    if (stream->log.length && !rs_id_less(bound, stream->log.first))
        RS_TRY(drops ? rs_effect_trim(txn, stream, bound)
                     : rs_remove_unheld(txn, stream, bound, UINT64_MAX));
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

static bool holds_up_to(rs_stream *stream, rs_id id) {
    return rs_id_less(rs_unheld_prefix(stream, id), id);
}

rs_status rs_retention_check_room(rs_txn *txn, rs_stream *stream, uint64_t entries,
                                  uint64_t bytes) {
    if (!stream->groups.count) return RS_OK;
    const rs_limits *limits = &stream->retention->limits;
    if (excess(entries, limits->max_length) || excess(bytes, limits->max_bytes))
        return rs_fail(
            txn->err, RS_REFUSED,
            "STREAMFULL This write alone is larger than the stream's %s, so waiting will "
            "not help",
            excess(entries, limits->max_length) ? "maxlen" : "max_bytes");
    rs_log *log = &stream->log;
    rs_place last = {0};
    uint64_t needed = excess(log->length + entries, limits->max_length);
    if (needed) RS_TRY(rs_log_nth(log, needed - 1, &last, txn->err));
    if (holds_up_to(stream, last.id)) return refuse(txn, "maxlen");

    rs_id by_bytes;
    needed = excess(log->bytes + bytes, limits->max_bytes);
    RS_TRY(rs_log_cover_bytes(log, needed, &by_bytes, txn->err));
    if (holds_up_to(stream, by_bytes)) return refuse(txn, "max_bytes");

    rs_id aged = too_old(txn, limits);
    if (rs_id_less(aged, log->first)) return RS_OK;
    RS_TRY(rs_log_floor(log, aged, &last, txn->err));
    return holds_up_to(stream, last.id) ? refuse(txn, "max_age") : RS_OK;
}
