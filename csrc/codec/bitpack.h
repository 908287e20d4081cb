/* bitpack.h: 64-bit words as fixed-width offsets from a base, any of which is one load away.
 *
 *   signed varint  base
 *   u8             width: 0 to 57, or 64, since those are what one unaligned load can fetch
 *   ...            each word minus the base (modulo 2^64) in `width` bits, lowest bit first
 *
 * The count is known from the context. Readers load up to RS_PACKED_SLACK bytes beyond the bits, so
 * that many must follow whatever they parse; in a node, its trailer sees to that. */
#ifndef RS_BITPACK_H
#define RS_BITPACK_H

#include "base/bytes.h"

enum { RS_PACKED_SLACK = 8, RS_WIDEST_UNALIGNED = 57 };

/* The words from `base` up to, but not including, `base` + 2^`width`. */
typedef struct {
    uint64_t base;
    unsigned width;
} rs_window;

typedef struct {
    const uint8_t *bits;
    uint64_t base, mask;
    unsigned width;
} rs_packed;

static inline unsigned rs_bit_length(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The least valid width of at least `bits`. */
static inline unsigned rs_packed_width(unsigned bits) {
    return bits > RS_WIDEST_UNALIGNED ? 64 : bits;
}

static inline uint64_t rs_width_mask(unsigned width) {
    return width < 64 ? ((uint64_t)1 << width) - 1 : UINT64_MAX;
}

typedef struct {
    int64_t least, most;
} rs_bounds;

/* Of one or more values. */
rs_bounds rs_bounds_of(const int64_t *values, uint32_t count);

/* The narrowest window over one or more words, taken as signed. */
rs_window rs_window_over(const uint64_t *words, uint32_t count);

/* A word outside the window is stored as some word inside it. */
void rs_packed_put_window(rs_buf *out, const uint64_t *words, uint32_t count, rs_window window);

static inline void rs_packed_put(rs_buf *out, const uint64_t *words, uint32_t count) {
    rs_packed_put_window(out, words, count, rs_window_over(words, count));
}

/* `*packed` borrows the parser's bytes, and must not be read if the parser has failed. */
void rs_packed_open(rs_parser *in, uint32_t count, rs_packed *packed);

static inline uint64_t rs_packed_get(const rs_packed *packed, size_t index) {
    size_t bit = index * packed->width;
    return packed->base + (rs_load64(packed->bits + bit / 8) >> bit % 8 & packed->mask);
}

/* `first` is a multiple of 8. */
void rs_packed_read(const rs_packed *packed, uint32_t first, uint32_t count, uint64_t *words);

#endif
