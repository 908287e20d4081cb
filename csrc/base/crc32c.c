#include "base/crc32c.h"

#include "base/bytes.h"
#include "base/cpu.h"

#if defined(__x86_64__)
#if defined(__clang__) && __clang_major__ >= 14
#define WITH_INSTRUCTION __attribute__((target("sse4.2,crc32")))
#else
#define WITH_INSTRUCTION __attribute__((target("sse4.2")))
#endif
#define CRC_OF_8 __builtin_ia32_crc32di
#define CRC_OF_4 __builtin_ia32_crc32si
#define CRC_OF_2 __builtin_ia32_crc32hi
#define CRC_OF_1 __builtin_ia32_crc32qi
#elif defined(__aarch64__) && defined(__clang__)
#define WITH_INSTRUCTION __attribute__((target("crc")))
#define CRC_OF_8 __builtin_arm_crc32cd
#define CRC_OF_4 __builtin_arm_crc32cw
#define CRC_OF_2 __builtin_arm_crc32ch
#define CRC_OF_1 __builtin_arm_crc32cb
#elif defined(__aarch64__)
#define WITH_INSTRUCTION __attribute__((target("+crc")))
#define CRC_OF_8 __builtin_aarch64_crc32cx
#define CRC_OF_4 __builtin_aarch64_crc32cw
#define CRC_OF_2 __builtin_aarch64_crc32ch
#define CRC_OF_1 __builtin_aarch64_crc32cb
#endif

#define POLYNOMIAL 0x82f63b78u /* with its bits reversed */

/* tables[n][byte] is the remainder of `byte` followed by n zero bytes. */
static uint32_t tables[8][256];

static uint32_t (*checksum)(uint32_t, const void *, size_t) = rs_crc32c_by_table;

uint32_t rs_crc32c(uint32_t seed, const void *data, size_t size) {
    return checksum(seed, data, size);
}

uint32_t rs_crc32c_by_table(uint32_t seed, const void *data, size_t size) {
    const uint8_t *next = data;
    uint32_t crc = ~seed;
    for (; size >= 8; size -= 8, next += 8) {
        uint64_t word = rs_load64(next) ^ crc;
        crc = 0;
        for (unsigned i = 0; i < 8; i++) crc ^= tables[7 - i][(word >> 8 * i) & 0xff];
    }
    for (; size; size--) crc = crc >> 8 ^ tables[0][(crc ^ *next++) & 0xff];
    return ~crc;
}

#ifdef WITH_INSTRUCTION
WITH_INSTRUCTION static uint32_t by_instruction(uint32_t seed, const void *data, size_t size) {
    const uint8_t *next = data;
    uint32_t crc = ~seed;
    for (; size >= 16; size -= 16, next += 16)
        crc = (uint32_t)CRC_OF_8(CRC_OF_8(crc, rs_load64(next)), rs_load64(next + 8));
    if (size & 8) crc = (uint32_t)CRC_OF_8(crc, rs_load64(next));
    if (size & 4) crc = CRC_OF_4(crc, rs_load32(next + (size & 8)));
    if (size & 2) crc = CRC_OF_2(crc, (uint16_t)(next[size & 12] | next[(size & 12) + 1] << 8));
    if (size & 1) crc = CRC_OF_1(crc, next[size - 1]);
    return ~crc;
}
#endif

/* Runs as the library is loaded, before any thread can call it. */
__attribute__((constructor)) static void prepare(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (unsigned zeros = 0; zeros < 8; zeros++) {
            for (unsigned bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
            tables[zeros][byte] = crc;
        }
    }
#ifdef WITH_INSTRUCTION
    if (rs_cpu_has_crc32c()) checksum = by_instruction;
#endif
}
