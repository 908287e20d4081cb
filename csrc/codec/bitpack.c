#include "codec/bitpack.h"

rs_window rs_window_over(const uint64_t *words, uint32_t count) {
    int64_t least = (int64_t)words[0], most = least;
    for (uint32_t i = 1; i < count; i++) {
        least = RS_MIN(least, (int64_t)words[i]);
        most = RS_MAX(most, (int64_t)words[i]);
    }
    unsigned bits = rs_bit_length((uint64_t)most - (uint64_t)least);
    return (rs_window){(uint64_t)least, rs_packed_width(bits)};
}

static size_t packed_size(uint32_t count, unsigned width) {
    return ((size_t)count * width + 7) / 8;
}

/* Stores a whole word at each step and advances by the bytes that are complete: no branches. */
static void pack_narrow(uint8_t *to, const uint64_t *words, uint32_t count, rs_window window) {
    uint64_t mask = rs_width_mask(window.width), pending = 0;
    unsigned filled = 0;
    for (uint32_t i = 0; i < count; i++) {
        pending |= ((words[i] - window.base) & mask) << filled;
        filled += window.width;
        rs_store64(to, pending);
        to += filled / 8;
        pending = filled < 64 ? pending >> (filled & ~7u) : 0;
        filled %= 8;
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

void rs_packed_read(const rs_packed *packed, uint32_t first, uint32_t count, uint64_t *words) {
    RS_ASSERT(first % 8 == 0);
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
