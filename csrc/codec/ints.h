/* ints.h: a sequence of up to RS_NODE_ENTRIES integers. Every number in a node is in one of these.
 *
 *   signed varint  least value
 *   varint         greatest value minus least; if 0, nothing follows
 *   varint         step: each value is least + step * x
 *   varint         patch count * 2, plus 1 if the terms are deltas
 *   packed         terms: each x, or each x minus the one before      (packed: see bitpack.h)
 *   packed         only with deltas: for each strip, the x before its first
 *   packed         only with patches: their positions, ascending
 *   packed         only with patches: the terms that belong there
 *
 * Patches hold the outliers, so that the terms can be as narrow as most of them need. Reading can
 * start at any strip. The bounds let a filter skip the sequence unread; they are only a claim, so
 * a reader that indexes with the values checks each. Arithmetic is modulo 2^64. */
#ifndef RS_INTS_H
#define RS_INTS_H

#include "codec/bitpack.h"
#include "codec/entry.h"

/* A sequence is divided into strips of so many values, each of which decodes alone. */
enum { RS_STRIP = 64, RS_NODE_STRIPS = RS_NODE_ENTRIES / RS_STRIP };

static inline uint32_t rs_strip_count(uint32_t values) {
    return (values + RS_STRIP - 1) / RS_STRIP;
}

/* The position of the `nth` sample among `count` values. Stepping by the golden ratio spreads any
 * number of samples evenly, and does not fall in with a period in the data. */
static inline uint32_t rs_sample_position(uint32_t nth, uint32_t count) {
    return (uint32_t)((uint64_t)((nth + 1) * 0x9e3779b9u) * count >> 32);
}

typedef struct {
    uint64_t terms[RS_NODE_ENTRIES], positions[RS_NODE_ENTRIES], patches[RS_NODE_ENTRIES];
} rs_ints_scratch;

/* Appends one or more values. */
void rs_ints_put(rs_buf *out, rs_ints_scratch *scratch, const int64_t *values, uint32_t count);

/* The same for any number of equal values. */
static inline void rs_ints_put_constant(rs_buf *out, int64_t value) {
    rs_put_signed(out, value);
    rs_put_varint(out, 0);
}

typedef struct {
    int64_t least, most;
    uint64_t step;
    uint32_t patch_count;
    bool deltas;
    rs_packed terms, anchors, positions, patches;
} rs_ints;

/* Takes constant time. `*ints` borrows the parser's bytes, and must not be read if it failed. */
void rs_ints_open(rs_parser *in, uint32_t count, rs_ints *ints);

/* Reads one or more values: at most RS_STRIP, unless `first` is a multiple of that. */
void rs_ints_read(const rs_ints *ints, uint32_t first, uint32_t count, int64_t *values);

#endif
