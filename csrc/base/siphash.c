#include "base/siphash.h"

typedef struct {
    uint64_t v0, v1, v2, v3;
} sip_state;

static inline uint64_t rotate(uint64_t word, unsigned bits) {
    return word << bits | word >> (64 - bits);
}

static inline void sip_round(sip_state *state) {
    state->v0 += state->v1;
    state->v2 += state->v3;
    state->v1 = rotate(state->v1, 13) ^ state->v0;
    state->v3 = rotate(state->v3, 16) ^ state->v2;
    state->v0 = rotate(state->v0, 32) + state->v3;
    state->v2 += state->v1;
    state->v1 = rotate(state->v1, 17) ^ state->v2;
    state->v3 = rotate(state->v3, 21) ^ state->v0;
    state->v2 = rotate(state->v2, 32);
}

static inline void absorb(sip_state *state, uint64_t word) {
    state->v3 ^= word;
    sip_round(state);
    state->v0 ^= word;
}

/* The bytes after the last whole word, as an integer. Overlapping loads stay inside `bytes`. */
static inline uint64_t load_tail(rs_slice bytes) {
    const uint8_t *data = bytes.data;
    size_t size = bytes.size % 8;
    if (!size) return 0;
    if (bytes.size > 8) return rs_load64(data + bytes.size - 8) >> (8 - size) * 8;
    if (size >= 4) return rs_load32(data) | (uint64_t)rs_load32(data + size - 4) << (size - 4) * 8;
    return data[0] | (uint64_t)data[size / 2] << size / 2 * 8 |
           (uint64_t)data[size - 1] << (size - 1) * 8;
}

uint64_t rs_siphash(uint64_t key0, uint64_t key1, rs_slice bytes) {
    sip_state state = {
        key0 ^ 0x736f6d6570736575, /* "somepseudorandomlygeneratedbytes" */
        key1 ^ 0x646f72616e646f6d,
        key0 ^ 0x6c7967656e657261,
        key1 ^ 0x7465646279746573,
    };
    for (size_t i = 0; i + 8 <= bytes.size; i += 8) absorb(&state, rs_load64(bytes.data + i));
    absorb(&state, load_tail(bytes) | (uint64_t)bytes.size << 56);

    state.v2 ^= 0xff;
    for (int i = 0; i < 3; i++) sip_round(&state);
    return state.v0 ^ state.v1 ^ state.v2 ^ state.v3;
}
