/* intern.h: numbers distinct strings from 0, in the order of their first appearance.
 *
 * The hash is keyed by the table's address, which is random, so that input cannot be prepared to
 * collide. The numbering, and so what is stored, does not depend on it. */
#ifndef RS_INTERN_H
#define RS_INTERN_H

#include "base/bytes.h"

enum { RS_INTERNER_MAX_KEYS = (1 << 23) - 1 };

/* All zeros is one that has yet to be reset. */
typedef struct {
    rs_slice *keys; /* by number; their bytes are borrowed */
    uint32_t count;
    uint32_t *slots, slot_mask;
    uint64_t secrets[2];
    rs_buf memory;
} rs_interner;

/* Empties the table and makes room for `limit` keys. False if out of memory. */
RS_MUST_CHECK bool rs_interner_reset(rs_interner *interner, uint32_t limit);
void rs_interner_free(rs_interner *interner);

uint32_t rs_intern(rs_interner *interner, rs_slice key);
void rs_intern_all(rs_interner *interner, const rs_slice *keys, uint32_t count, int64_t *numbers);

#endif
