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

/* Looks no further than `ceiling`, so that a long backlog beyond it costs nothing. */
static rs_status past_limits(rs_txn *txn, rs_stream *stream, rs_id ceiling, rs_id *out) {
    const rs_limits *limits = &stream->retention->limits;
    rs_log *log = &stream->log;
    uint64_t count;
    bool enough;
    rs_place last = {0};
    rs_id by_bytes;
    RS_TRY(rs_log_count_up_to(log, ceiling, excess(log->length, limits->max_length), &count,
                              txn->err));
    if (count) RS_TRY(rs_log_nth(log, count - 1, &last, txn->err));
    RS_TRY(rs_log_cover_bytes(log, excess(log->bytes, limits->max_bytes), ceiling, &by_bytes,
                              &enough, txn->err));
    *out =
        rs_id_higher(rs_id_higher(last.id, by_bytes), rs_id_lower(too_old(txn, limits), ceiling));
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
    rs_retention *retention = stream->retention;
    rs_id bound;
    if (retention->limits.unacked != RS_UNACKED_DROP) {
        RS_TRY(past_limits(txn, stream, rs_read_by_all(stream), &bound));
        RS_TRY(rs_remove_unheld(txn, stream, bound, UINT64_MAX));
    } else {
        RS_TRY(past_limits(txn, stream, RS_ID_MAX, &bound));
        if (stream->log.length && !rs_id_less(bound, stream->log.first))
            RS_TRY(rs_effect_trim(txn, stream, bound));
    }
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
    if (excess(entries, limits->max_length) || excess(bytes, limits->max_bytes))
        return rs_fail(
            txn->err, RS_REFUSED,
            "STREAMFULL This write alone is larger than the stream's %s, so waiting will "
            "not help",
            excess(entries, limits->max_length) ? "maxlen" : "max_bytes");
    rs_log *log = &stream->log;
    rs_id unheld = rs_unheld_prefix(stream), last;

    uint64_t needed = excess(log->length + entries, limits->max_length), found;
    RS_TRY(rs_log_count_up_to(log, unheld, needed, &found, txn->err));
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
