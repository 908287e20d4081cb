/* wake.h: the slots on which blocked readers wait, and sets of them. */
#ifndef RS_WAKE_H
#define RS_WAKE_H

#include <stdint.h>

enum {
    RS_WAKE_SLOTS = 512,
    RS_WAKE_ANY = 0, /* the slot of readers that wait on several streams */
    RS_NO_SLOT = -1,
};

/* The slot on which readers of one stream wait, from rs_name_hash() of its key. */
static inline unsigned rs_wake_slot(uint64_t hash) {
    return 1 + (unsigned)((uint32_t)hash * (uint64_t)(RS_WAKE_SLOTS - 1) >> 32);
}

/* Every write fills and empties one, so that takes time only for the slots that are in it. */
typedef struct {
    uint64_t used; /* a bit for each word that counts; 0 makes the set empty */
    uint64_t words[RS_WAKE_SLOTS / 64];
} rs_slot_set;

static inline void rs_slots_add(rs_slot_set *set, unsigned slot) {
    unsigned word = slot / 64;
    set->words[word] = (set->used >> word & 1 ? set->words[word] : 0) | 1ull << slot % 64;
    set->used |= 1ull << word;
}

/* Takes out any one and returns it, or RS_NO_SLOT. */
static inline int rs_slots_take(rs_slot_set *set) {
    if (!set->used) return RS_NO_SLOT;
    int word = __builtin_ctzll(set->used), bit = __builtin_ctzll(set->words[word]);
    if (!(set->words[word] &= set->words[word] - 1)) set->used &= set->used - 1;
    return 64 * word + bit;
}

#endif
