/* idmp.h: what a stream remembers of its idempotent producers. Only apply changes it. */
#ifndef RS_IDMP_H
#define RS_IDMP_H

#include "index/names.h"

enum { RS_IDMP_DEFAULT = 100 };

/* An idempotent ID, and the entry that it was first sent with. */
typedef struct rs_receipt {
    rs_name name;
    rs_id id;
    struct rs_receipt *newer;
} rs_receipt;

typedef struct {
    rs_name name;
    rs_radix receipts; /* never empty */
    rs_receipt *oldest, *newest;
    rs_id age; /* (at most the ms of its oldest receipt's ID, its own address) */
} rs_producer;

typedef struct {
    int64_t duration; /* seconds */
    int64_t max_size; /* receipts per producer */
    uint64_t tracked, added, duplicates;
    rs_radix producers, by_age;
} rs_idmp;

/* NULL if the producer or the idempotent ID is not remembered. */
const rs_receipt *rs_idmp_find(const rs_idmp *idmp, rs_slice producer, rs_slice iid);

/* When some receipt may next have expired, or 0 for never. */
int64_t rs_idmp_next_sweep(const rs_idmp *idmp);

/* If out of memory, these two return false and leave it fit only to be cleared. */
RS_MUST_CHECK bool rs_idmp_remember(rs_idmp *idmp, rs_slice producer, rs_slice iid, rs_id id);
/* Forgets receipts from the front of each list while their ID is at or below `ms`. */
RS_MUST_CHECK bool rs_idmp_forget(rs_idmp *idmp, uint64_t ms);

/* Forgets all receipts, and keeps the settings and counters. */
void rs_idmp_clear(rs_idmp *idmp);

#endif
