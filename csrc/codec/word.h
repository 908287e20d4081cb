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

/* The reverse: a number below 10^8 as eight bytes of 0 to 9. The multiplications divide each lane
 * by 100 and by 10, exactly for lanes of this size. */
static inline uint64_t rs_spread_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
    return tens | (pairs - tens * 10) << 8;
}

enum { RS_DIGITS_ROOM = 24 };

/* Writes a number so that it ends at `end`, and returns its start. Up to RS_DIGITS_ROOM bytes
 * before `end` are written; those before the start are set to '0'. */
static inline uint8_t *rs_digits_before(uint8_t *end, uint64_t value) {
    for (; value >= 100000000; value /= 100000000) {
        end -= 8;
        rs_store64(end, rs_spread_digits((uint32_t)(value % 100000000)) | RS_EACH_BYTE('0'));
    }
    uint64_t digits = rs_spread_digits((uint32_t)value);
    rs_store64(end - 8, digits | RS_EACH_BYTE('0'));
    return end - 8 + __builtin_ctzll(digits | (uint64_t)1 << 56) / 8; /* zero keeps one digit */
}

#endif
