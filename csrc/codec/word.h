/* word.h: text eight bytes at a time. A word holds the first byte in its lowest bits. */
#ifndef RS_WORD_H
#define RS_WORD_H

#include "base/bytes.h"

#define RS_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The first eight of `size` bytes, with zeros for any that are missing. Reads nothing beyond. */
static inline uint64_t rs_load_up_to_8(const uint8_t *from, size_t size) {
    if (size >= 8) return rs_load64(from);
    if (size >= 4) return rs_load32(from) | (uint64_t)rs_load32(from + size - 4) << 8 * (size - 4);
    if (!size) return 0;
    return from[0] | (uint64_t)from[size / 2] << 8 * (size / 2) |
           (uint64_t)from[size - 1] << 8 * (size - 1);
}

static inline bool rs_is_digit(uint8_t byte) {
    return (uint8_t)(byte - '0') < 10;
}

/* How many bytes at the start of a word are digits. */
static inline unsigned rs_leading_digits(uint64_t word) {
    uint64_t values = word ^ RS_EACH_BYTE('0');
    /* A carry can spoil only the bytes after one that is not a digit. */
    uint64_t others = ((values + RS_EACH_BYTE(0x80 - 10)) | values) & RS_EACH_BYTE(0x80);
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* The number in the first 1 to 8 bytes of a word. Digits join in pairs, then fours, then eights. */
static inline uint64_t rs_digits_value(uint64_t word, unsigned digits) {
    word = (word & RS_EACH_BYTE(0x0f)) << 8 * (8 - digits);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (uint32_t)(word * 10000 + (word >> 32));
}

#endif
