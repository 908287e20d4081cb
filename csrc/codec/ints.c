#include "codec/ints.h"

enum {
    SAMPLES = 64,
    MEDIAN_SAMPLES = 11,
    FEWEST_TO_PLAN = 16, /* in a shorter sequence, deltas and patches seldom repay their headers */
};

/* ---- Planning. A sample decides, so that each value is visited only a few times. ---- */

typedef struct {
    rs_window window;
    bool deltas, patched;
    uint64_t bits; /* the estimated size */
} plan;

static uint64_t gcd(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Divides the terms by their greatest common divisor and returns it. Most often a few show that it
 * is 1; it is not for, say, nanosecond times read from a microsecond clock. */
static uint64_t divide_by_step(uint64_t *terms, uint32_t count, uint64_t span) {
    uint64_t step = span;
    for (uint32_t i = 0; i < count && step > 1; i++)
        if (terms[i] % step) step = gcd(step, terms[i]);
    if (step > 1)
        for (uint32_t i = 0; i < count; i++) terms[i] /= step;
    return step;
}

static uint64_t rough_median(const uint64_t *sample) {
    int64_t median = 0;
    for (unsigned i = 0; i < MEDIAN_SAMPLES; i++) {
        unsigned below = 0, not_above = 0;
        for (unsigned j = 0; j < MEDIAN_SAMPLES; j++) {
            below += (int64_t)sample[j] < (int64_t)sample[i];
            not_above += (int64_t)sample[j] <= (int64_t)sample[i];
        }
        if (below <= MEDIAN_SAMPLES / 2 && not_above > MEDIAN_SAMPLES / 2)
            median = (int64_t)sample[i];
    }
    return (uint64_t)median;
}

/* Improves `best` by any window narrower than `whole` that starts at `origin`, or is centred on it,
 * and leaves the rest to patches. */
static void try_windows(plan *best, plan whole, const uint64_t *sample, uint32_t count,
                        uint64_t origin, bool centred) {
    uint8_t needing[65] = {0};
    for (unsigned i = 0; i < SAMPLES; i++) {
        uint64_t offset = sample[i] - origin;
        needing[rs_bit_length(centred ? rs_zigzag((int64_t)offset) : offset)]++;
    }
    uint64_t patch_bits = rs_bit_length(count - 1) + whole.window.width;
    uint64_t fixed_bits = whole.bits - (uint64_t)count * whole.window.width;
    unsigned outside = SAMPLES;
    for (unsigned width = 0; width < whole.window.width && width <= RS_WIDEST_UNALIGNED; width++) {
        outside -= needing[width];
        /* Half a sample more stands for the outliers that the sample missed. */
        uint64_t patches = (uint64_t)count * (2 * outside + 1) / (2 * SAMPLES);
        uint64_t bits = fixed_bits + (uint64_t)count * width + (patches + 2) * patch_bits;
        if (bits >= best->bits) continue;
        uint64_t base = centred ? origin - ((uint64_t)1 << width >> 1) : origin;
        *best = (plan){{base, width}, whole.deltas, true, bits};
    }
}

/* `whole` has no patches: its window covers every term. */
static void try_plans(plan *best, plan whole, const uint64_t *sample, uint32_t count) {
    if (whole.bits < best->bits) *best = whole;
    if (!whole.window.width) return;
    try_windows(best, whole, sample, count, whole.window.base, false);
    try_windows(best, whole, sample, count, rs_window_over(sample, SAMPLES).base, false);
    try_windows(best, whole, sample, count, rough_median(sample), true);
}

static plan choose_plan(rs_ints_scratch *scratch, uint32_t count, plan plain) {
    const uint64_t *terms = scratch->terms;
    uint64_t sample[SAMPLES], delta_sample[SAMPLES];
    for (unsigned i = 0; i < SAMPLES; i++) {
        uint32_t at = 1 + rs_sample_position(i, count - 1);
        sample[i] = terms[at];
        delta_sample[i] = terms[at] - terms[at - 1];
    }
    plan best = plain;
    try_plans(&best, plain, sample, count);

    uint64_t *differences = scratch->patches;
    for (size_t i = 1; i < count; i++) differences[i - 1] = terms[i] - terms[i - 1];
    rs_window window = rs_window_over(differences, count - 1);
    uint64_t anchor_bits = (uint64_t)(rs_strip_count(count) + 2) * plain.window.width;
    plan deltas = {window, true, false, (uint64_t)count * window.width + anchor_bits};
    try_plans(&best, deltas, delta_sample, count);
    return best;
}

/* ---- Writing ---- */

static void take_deltas(uint64_t *terms, uint32_t count, uint64_t first_delta, uint64_t *anchors) {
    anchors[0] = terms[0] - first_delta;
    for (uint32_t strip = 1; strip < rs_strip_count(count); strip++)
        anchors[strip] = terms[strip * RS_STRIP - 1];
    for (uint32_t i = count - 1; i > 0; i--) terms[i] -= terms[i - 1];
    terms[0] = first_delta;
}

static uint32_t collect_patches(rs_ints_scratch *scratch, uint32_t count, rs_window window) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        scratch->positions[found] = i;
        found += (scratch->terms[i] - window.base) >> window.width != 0;
    }
    for (uint32_t i = 0; i < found; i++)
        scratch->patches[i] = scratch->terms[scratch->positions[i]];
    return found;
}

static void put_terms(rs_buf *out, rs_ints_scratch *scratch, uint32_t count, plan chosen) {
    uint64_t anchors[RS_NODE_STRIPS];
    if (chosen.deltas) take_deltas(scratch->terms, count, chosen.window.base, anchors);

    uint32_t patch_count = chosen.patched ? collect_patches(scratch, count, chosen.window) : 0;
    if (patch_count > count / 4) { /* the sample may have misled */
        rs_window whole = rs_window_over(scratch->terms, count);
        if (patch_count * (rs_bit_length(count - 1) + whole.width) >=
            count * (whole.width - RS_MIN(whole.width, chosen.window.width))) {
            chosen.window = whole;
            patch_count = 0;
        }
    }
    rs_put_varint(out, patch_count * 2 + chosen.deltas);
    rs_packed_put_window(out, scratch->terms, count, chosen.window);
    if (chosen.deltas) rs_packed_put(out, anchors, rs_strip_count(count));
    if (patch_count) {
        rs_packed_put(out, scratch->positions, patch_count);
        rs_packed_put(out, scratch->patches, patch_count);
    }
}

void rs_ints_put(rs_buf *out, rs_ints_scratch *scratch, const int64_t *values, uint32_t count) {
    RS_ASSERT(count >= 1 && count <= RS_NODE_ENTRIES);
    rs_bounds bounds = rs_bounds_of(values, count);
    int64_t least = bounds.least, most = bounds.most;
    uint64_t span = (uint64_t)most - (uint64_t)least;
    rs_put_signed(out, least);
    rs_put_varint(out, span);
    if (!span) return;

    for (size_t i = 0; i < count; i++) scratch->terms[i] = (uint64_t)values[i] - (uint64_t)least;
    uint64_t step = divide_by_step(scratch->terms, count, span);
    rs_put_varint(out, step);

    unsigned width = rs_packed_width(rs_bit_length(span / step));
    plan plain = {.window = {0, width}, .bits = (uint64_t)count * width};
    put_terms(out, scratch, count,
              count < FEWEST_TO_PLAN ? plain : choose_plan(scratch, count, plain));
}

/* ---- Reading ---- */

void rs_ints_open(rs_parser *in, uint32_t count, rs_ints *ints) {
    uint64_t least = (uint64_t)rs_get_signed(in), span = rs_get_varint(in);
    *ints = (rs_ints){.least = (int64_t)least, .most = (int64_t)(least + span), .step = 1};
    if (span) {
        ints->step = rs_get_varint(in);
        uint64_t layout = rs_get_varint(in);
        if (layout / 2 > count) rs_parser_fail(in);
        ints->patch_count = (uint32_t)(layout / 2);
        ints->deltas = layout & 1;
        rs_packed_open(in, count, &ints->terms);
        if (ints->deltas) rs_packed_open(in, rs_strip_count(count), &ints->anchors);
        if (ints->patch_count) {
            rs_packed_open(in, ints->patch_count, &ints->positions);
            rs_packed_open(in, ints->patch_count, &ints->patches);
        }
    }
    /* With no step to multiply by, adding the least value to the bases saves reading a pass. */
    if (ints->step != 1) return;
    if (ints->deltas) {
        ints->anchors.base += least;
    } else {
        ints->terms.base += least;
        ints->patches.base += least;
    }
}

static void apply_patches(const rs_ints *ints, uint32_t first, uint32_t count, uint64_t *terms) {
    const rs_packed positions = ints->positions, patches = ints->patches;
    uint32_t next = 0, end = ints->patch_count;
    for (uint32_t left = end; left > 1; left -= left / 2)
        if (rs_packed_get(&positions, next + left / 2) < first) next += left / 2;
    if (rs_packed_get(&positions, next) < first) next++;

    for (; next < end; next++) {
        uint64_t at = rs_packed_get(&positions, next) - first;
        if (at >= count) break;
        terms[at] = rs_packed_get(&patches, next);
    }
}

void rs_ints_read(const rs_ints *ints, uint32_t first, uint32_t count, int64_t *values) {
    uint64_t *terms = (uint64_t *)values;
    uint32_t lead = first % RS_STRIP;
    RS_ASSERT(!lead || count <= RS_STRIP);
    if (!lead) {
        rs_packed_read(&ints->terms, first, count, terms);
    } else if (!ints->deltas) {
        for (uint32_t i = 0; i < count; i++)
            terms[i] =
                ints->terms.width ? rs_packed_get(&ints->terms, first + i) : ints->terms.base;
    } else {
        int64_t from_anchor[2 * RS_STRIP];
        rs_ints_read(ints, first - lead, lead + count, from_anchor);
        memcpy(values, from_anchor + lead, count * sizeof *values);
        return;
    }
    if (ints->patch_count) apply_patches(ints, first, count, terms);
    if (ints->deltas) {
        uint64_t sum = rs_packed_get(&ints->anchors, first / RS_STRIP);
        for (size_t i = 0; i < count; i++) terms[i] = sum += terms[i];
    }
    uint64_t least = (uint64_t)ints->least, step = ints->step;
    if (step != 1)
        for (size_t i = 0; i < count; i++) terms[i] = least + step * terms[i];
}
