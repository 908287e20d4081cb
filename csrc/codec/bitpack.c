#include "codec/bitpack.h"

#include "base/cpu.h"

RS_KERNEL(find_bounds, (const int64_t *values, uint32_t count, rs_bounds *out),
          (values, count, out)) {
    enum { LANES = 8 }; /* with one least and one most, each comparison would wait for the last */
    int64_t least[LANES], most[LANES];
    for (size_t lane = 0; lane < LANES; lane++) least[lane] = most[lane] = values[0];
    size_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            least[lane] = RS_MIN(least[lane], values[done + lane]);
            most[lane] = RS_MAX(most[lane], values[done + lane]);
        }
    }
    rs_bounds all = {values[0], values[0]};
    for (size_t lane = 0; lane < LANES; lane++)
        all = (rs_bounds){RS_MIN(all.least, least[lane]), RS_MAX(all.most, most[lane])};
    for (; done < count; done++)
        all = (rs_bounds){RS_MIN(all.least, values[done]), RS_MAX(all.most, values[done])};
    *out = all;
}

rs_bounds rs_bounds_of(const int64_t *values, uint32_t count) {
    rs_bounds bounds;
    find_bounds(values, count, &bounds);
    return bounds;
}

rs_window rs_window_over(const uint64_t *words, uint32_t count) {
    rs_bounds bounds = rs_bounds_of((const int64_t *)words, count);
    unsigned bits = rs_bit_length((uint64_t)bounds.most - (uint64_t)bounds.least);
    return (rs_window){(uint64_t)bounds.least, rs_packed_width(bits)};
}

static size_t packed_size(uint32_t count, unsigned width) {
    return ((size_t)count * width + 7) / 8;
}

typedef struct {
    uint8_t *to;
    uint64_t pending;
    unsigned filled; /* bits of `pending`, fewer than 8 between steps */
} bit_writer;

/* Stores a whole word and advances by the bytes that are complete: no branches. */
RS_INLINE void put_bits(bit_writer *out, uint64_t bits, unsigned width) {
    out->pending |= bits << out->filled;
    out->filled += width;
    rs_store64(out->to, out->pending);
    out->to += out->filled / 8;
    out->pending = out->filled < 64 ? out->pending >> (out->filled & ~7u) : 0;
    out->filled %= 8;
}

/* Each step waits for the one before, so it takes a `group` of words that are joined beforehand. */
RS_INLINE void pack_groups(uint8_t *to, const uint64_t *words, uint32_t count, rs_window window,
                           unsigned group) {
    bit_writer out = {to, 0, 0};
    uint64_t mask = rs_width_mask(window.width);
    size_t done = 0;
    for (; done + group <= count; done += group) {
        uint64_t bits = 0;
        for (unsigned i = 0; i < group; i++)
            bits |= ((words[done + i] - window.base) & mask) << i * window.width;
        put_bits(&out, bits, group * window.width);
    }
    for (; done < count; done++) put_bits(&out, (words[done] - window.base) & mask, window.width);
}

RS_KERNEL(pack_narrow, (uint8_t *to, const uint64_t *words, uint32_t count, rs_window window),
          (to, words, count, window)) {
    if (4 * window.width <= RS_WIDEST_UNALIGNED) {
        pack_groups(to, words, count, window, 4);
    } else if (2 * window.width <= RS_WIDEST_UNALIGNED) {
        pack_groups(to, words, count, window, 2);
    } else {
        pack_groups(to, words, count, window, 1);
    }
}

void rs_packed_put_window(rs_buf *out, const uint64_t *words, uint32_t count, rs_window window) {
    rs_put_signed(out, (int64_t)window.base);
    rs_put_byte(out, (uint8_t)window.width);
    size_t size = packed_size(count, window.width);
    uint8_t *to = rs_buf_reserve(out, size + sizeof(uint64_t));
    if (!to) return;
    if (window.width == 64) {
        for (size_t i = 0; i < count; i++) rs_store64(to + 8 * i, words[i] - window.base);
    } else if (window.width) {
        pack_narrow(to, words, count, window);
    }
    out->size += size;
}

void rs_packed_open(rs_parser *in, uint32_t count, rs_packed *packed) {
    packed->base = (uint64_t)rs_get_signed(in);
    packed->width = rs_get_byte(in);
    packed->mask = rs_width_mask(packed->width);
    if (packed->width != rs_packed_width(packed->width)) rs_parser_fail(in);
    packed->bits = rs_get_bytes(in, packed_size(count, packed->width)).data;
}

RS_KERNEL(unpack, (const rs_packed *packed, uint32_t first, uint32_t count, uint64_t *words),
          (packed, first, count, words)) {
    const rs_packed from = *packed; /* a copy, which stores to `words` cannot alias */
    if (!from.width) {
        for (size_t i = 0; i < count; i++) words[i] = from.base;
        return;
    }
    /* Eight words take `width` bytes, so offsets and shifts are the same in each group of eight. */
    const uint8_t *group = from.bits + first / 8 * from.width;
    size_t done = 0;
    for (; done + 8 <= count; done += 8, group += from.width) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++) {
            unsigned bit = i * from.width;
            words[done + i] = from.base + (rs_load64(group + bit / 8) >> bit % 8 & from.mask);
        }
    }
    for (; done < count; done++) words[done] = rs_packed_get(&from, first + done);
}

void rs_packed_read(const rs_packed *packed, uint32_t first, uint32_t count, uint64_t *words) {
    RS_ASSERT(first % 8 == 0);
    unpack(packed, first, count, words);
}
