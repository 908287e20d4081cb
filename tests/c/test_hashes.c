/* CRC32C and SipHash. Both are stored in files, so their values may never change. */
#include "base/crc32c.h"
#include "base/siphash.h"
#include "harness.h"

/* The caller frees them. The size is exact, so that ASan sees a read beyond it. */
static uint8_t *random_bytes(size_t size) {
    uint8_t *bytes = malloc(size);
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)random_u64();
    return bytes;
}

static uint32_t crc_by_definition(uint32_t seed, const uint8_t *data, size_t size) {
    uint32_t crc = ~seed;
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0x82f63b78 : crc >> 1;
    }
    return ~crc;
}

static void crc_has_the_standard_check_value(void) {
    CHECK(rs_crc32c(0, "123456789", 9) == 0xe3069283);
    CHECK(rs_crc32c_by_table(0, "123456789", 9) == 0xe3069283);
}

static void crc_of_nothing_is_the_seed(void) {
    CHECK(rs_crc32c(42, NULL, 0) == 42);
    CHECK(rs_crc32c_by_table(42, NULL, 0) == 42);
}

static void both_crcs_match_the_definition_at_any_size_and_alignment(void) {
    for (size_t size = 1; size < 20000; size += 1 + size / 100 * 7) {
        for (size_t offset = 0; offset < 8; offset++) {
            uint8_t *bytes = random_bytes(offset + size);
            uint32_t seed = (uint32_t)random_u64();
            uint32_t expected = crc_by_definition(seed, bytes + offset, size);
            CHECKF(rs_crc32c(seed, bytes + offset, size) == expected, "size %zu", size);
            CHECKF(rs_crc32c_by_table(seed, bytes + offset, size) == expected, "size %zu", size);
            free(bytes);
        }
    }
}

static void crc_continues_from_its_seed(void) {
    enum { SIZE = 100 };
    uint8_t *bytes = random_bytes(SIZE);
    for (size_t cut = 0; cut <= SIZE; cut++) {
        uint32_t head = rs_crc32c(0, bytes, cut);
        CHECK(rs_crc32c(head, bytes + cut, SIZE - cut) == rs_crc32c(0, bytes, SIZE));
    }
    free(bytes);
}

/* CPython 3.11 hashes bytes with SipHash-1-3. These are its hash(bytes(range(size))) under
 * PYTHONHASHSEED=1, from which it derives this key. */
static void siphash_matches_cpython(void) {
    const uint64_t key0 = 0xaed66ce184be2329, key1 = 0xebe9bbf1f1499052;
    const uint64_t by_size[] = {
        0xecd3e5afcecda4b9, 0xbf360f1ea1745965, 0x8d5b20ab227ba858, 0x968a3280faeeb716,
        0xbbda3b5f513c3d69, 0xa77f099d6ffed90e, 0xfd15e78052a69ddf, 0xc0b5739e7e28dd01,
        0x208a1a5a0cbbf778, 0xb99907ab3e3e597c, 0x4d9ec6e9c5127521, 0x9b07906e87e344ad,
        0x75973ed5708eb192, 0x3a6b5d52e1c90862, 0xfa87985f39e97a53, 0x12e9d283f9f37002,
        0x9f5bb4237f61907f, 0xc8481dd155697ab5, 0xea61ba56131a6619, 0xcd48cd0e7a31cb04,
    };
    for (size_t size = 1; size <= COUNT_OF(by_size); size++) {
        uint8_t *bytes = malloc(size);
        for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)i;
        uint64_t hash = rs_siphash(key0, key1, (rs_slice){bytes, size});
        CHECKF(hash == by_size[size - 1], "size %zu", size);
        free(bytes);
    }
}

static void siphash_of_nothing_reads_nothing(void) {
    CHECK(rs_siphash(1, 2, (rs_slice){NULL, 0}) != rs_siphash(2, 1, (rs_slice){NULL, 0}));
}

int main(void) {
    RUN(crc_has_the_standard_check_value);
    RUN(crc_of_nothing_is_the_seed);
    RUN(both_crcs_match_the_definition_at_any_size_and_alignment);
    RUN(crc_continues_from_its_seed);
    RUN(siphash_matches_cpython);
    RUN(siphash_of_nothing_reads_nothing);
}
