#include "codec/ids.h"

void rs_ids_put(rs_buf *out, rs_encoder *encoder, const rs_id *ids, uint32_t count) {
    uint64_t head_ms[RS_NODE_STRIPS], head_seq[RS_NODE_STRIPS];
    uint32_t strips = rs_strip_count(count);
    for (uint32_t strip = 0; strip < strips; strip++) {
        head_ms[strip] = ids[strip * RS_STRIP].ms;
        head_seq[strip] = ids[strip * RS_STRIP].seq;
    }
    rs_packed_put(out, head_ms, strips);
    rs_packed_put(out, head_seq, strips);

    if (ids[count - 1].ms == ids[0].ms && ids[count - 1].seq - ids[0].seq == count - 1) {
        rs_ints_put_constant(out, 0);
        rs_ints_put_constant(out, 0);
        return;
    }
    int64_t *gaps = encoder->numbers, *skips = encoder->scales;
    for (uint32_t i = 1; i < count; i++) {
        rs_id before = ids[i - 1], id = ids[i];
        RS_ASSERT(rs_id_less(before, id));
        gaps[i] = (int64_t)(id.ms - before.ms);
        skips[i] = (int64_t)(id.seq - (id.ms == before.ms ? before.seq + 1 : 0));
    }
    /* The first pair is never read, so it takes whatever packs well. */
    gaps[0] = count > 1 ? gaps[1] : 0;
    skips[0] = count > 1 ? skips[1] : 0;
    rs_ints_put(out, &encoder->ints, gaps, count);
    rs_ints_put(out, &encoder->ints, skips, count);
}

void rs_ids_open(rs_parser *in, uint32_t count, rs_id first, rs_id last, rs_ids *ids) {
    uint32_t strips = rs_strip_count(count);
    rs_packed head_ms, head_seq;
    rs_packed_open(in, strips, &head_ms);
    rs_packed_open(in, strips, &head_seq);
    rs_ints_open(in, count, &ids->gaps);
    rs_ints_open(in, count, &ids->skips);
    if (in->failed) return;

    ids->count = count;
    ids->last = last;
    for (uint32_t strip = 0; strip < strips; strip++) {
        rs_id head = {rs_packed_get(&head_ms, strip), rs_packed_get(&head_seq, strip)};
        bool follows = strip ? rs_id_less(ids->heads[strip - 1], head) : rs_id_equal(first, head);
        if (!follows || rs_id_less(last, head)) rs_parser_fail(in);
        ids->heads[strip] = head;
    }
}

/* Each of these fills in the IDs after the first, and tells whether they ascend. Only an overflow
 * can make one that does not. */

static bool follow_given(const int64_t *gaps, const int64_t *skips, uint32_t count, rs_id *out) {
    rs_id id = out[0];
    bool wrapped = false;
    for (uint32_t i = 1; i < count; i++) {
        uint64_t gap = (uint64_t)gaps[i], same_ms = gap == 0;
        uint64_t floor = id.seq & (0 - same_ms);
        id.ms += gap;
        id.seq = floor + same_ms + (uint64_t)skips[i];
        wrapped |= (id.ms < gap) | (same_ms & (id.seq <= floor));
        out[i] = id;
    }
    return !wrapped;
}

/* For no skips, and a first seq that is far from overflowing. */
static bool follow_generated(const int64_t *gaps, uint32_t count, rs_id *out) {
    rs_id id = out[0];
    bool wrapped = false;
    for (uint32_t i = 1; i < count; i++) {
        wrapped |= __builtin_add_overflow(id.ms, (uint64_t)gaps[i], &id.ms);
        id.seq = (id.seq + 1) & (0 - (uint64_t)(gaps[i] == 0));
        out[i] = id;
    }
    return !wrapped;
}

bool rs_ids_read_strip(const rs_ids *ids, uint32_t strip, rs_id *out) {
    uint32_t first = strip * RS_STRIP, count = RS_MIN(ids->count - first, (uint32_t)RS_STRIP);
    int64_t gaps[RS_STRIP], skips[RS_STRIP];
    const rs_id head = out[0] = ids->heads[strip];
    bool generated = !ids->skips.least && !ids->skips.most && head.seq <= INT64_MAX;
    if (generated && !ids->gaps.least && !ids->gaps.most) {
        for (size_t i = 1; i < count; i++) out[i] = (rs_id){head.ms, head.seq + i};
    } else if (generated) {
        rs_ints_read(&ids->gaps, first, count, gaps);
        if (!follow_generated(gaps, count, out)) return false;
    } else {
        rs_ints_read(&ids->gaps, first, count, gaps);
        rs_ints_read(&ids->skips, first, count, skips);
        if (!follow_given(gaps, skips, count, out)) return false;
    }
    return first + count < ids->count ? rs_id_less(out[count - 1], ids->heads[strip + 1])
                                      : rs_id_equal(out[count - 1], ids->last);
}
