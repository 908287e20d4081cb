#include "codec/intern.h"

#include "codec/word.h"

/* A slot is 0 if free. Otherwise these bits hold a key's number plus 1, and the rest some bits of
 * its hash, which spare most comparisons with other keys. */
#define NUMBER_BITS ((uint32_t)RS_INTERNER_MAX_KEYS)

static inline uint64_t mix(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash(const uint64_t secrets[2], rs_slice key) {
    uint64_t state = secrets[1] + key.size * 0x9e3779b97f4a7c15, head, tail = 0;
    if (key.size <= 8) {
        head = rs_load_up_to_8(key.data, key.size);
    } else {
        const uint8_t *at = key.data, *end = at + key.size;
        for (; end - at > 16; at += 16)
            state = mix(rs_load64(at) ^ secrets[0], rs_load64(at + 8) ^ state);
        head = rs_load64(key.size > 16 ? end - 16 : at);
        tail = rs_load64(end - 8);
    }
    return mix(mix(head ^ secrets[0], tail ^ state), 0x9e3779b97f4a7c15);
}

bool rs_interner_reset(rs_interner *interner, uint32_t limit) {
    RS_ASSERT(limit <= RS_INTERNER_MAX_KEYS);
    /* A sparse table mispredicts fewer branches; a large one would only miss the cache more. */
    size_t slots = 8, wanted = (size_t)limit * (limit <= 4096 ? 4 : 2);
    while (slots < wanted) slots *= 2;

    rs_buf_reset(&interner->memory);
    uint32_t *memory =
        rs_buf_extend(&interner->memory, slots * sizeof(uint32_t) + limit * sizeof(rs_slice));
    if (!memory) return false;
    interner->slots = memset(memory, 0, slots * sizeof(uint32_t));
    interner->slot_mask = (uint32_t)slots - 1;
    interner->keys = (rs_slice *)(memory + slots);
    interner->count = 0;
    interner->secrets[0] = mix((uintptr_t)memory ^ 0x243f6a8885a308d3, 0x13198a2e03707345);
    interner->secrets[1] = mix(interner->secrets[0], 0xa4093822299f31d1);
    return true;
}

void rs_interner_free(rs_interner *interner) {
    rs_buf_free(&interner->memory);
    *interner = (rs_interner){0};
}

void rs_intern_all(rs_interner *interner, const rs_slice *keys, uint32_t count, int64_t *numbers) {
    rs_interner table = *interner; /* a copy, which stores to the arrays cannot alias */
    for (uint32_t i = 0; i < count; i++) {
        rs_slice key = keys[i];
        uint64_t hashed = hash(table.secrets, key);
        uint32_t tag = (uint32_t)(hashed >> 32) & ~NUMBER_BITS, slot;
        for (uint32_t at = (uint32_t)hashed;; at++) {
            slot = table.slots[at & table.slot_mask];
            if (!slot) {
                table.keys[table.count++] = key;
                table.slots[at & table.slot_mask] = slot = tag | table.count;
                break;
            }
            if ((slot & ~NUMBER_BITS) == tag &&
                rs_slice_equal(table.keys[(slot & NUMBER_BITS) - 1], key))
                break;
        }
        numbers[i] = (slot & NUMBER_BITS) - 1;
    }
    interner->count = table.count;
}

uint32_t rs_intern(rs_interner *interner, rs_slice key) {
    int64_t number;
    rs_intern_all(interner, &key, 1, &number);
    return (uint32_t)number;
}
