/* delayed.h: entries that wait outside their stream until they are due. */
#ifndef RS_DELAYED_H
#define RS_DELAYED_H

#include "codec/entry.h"
#include "index/radix.h"

typedef struct {
    rs_id key; /* (Unix ms at which it is due, serial): those due together keep their order */
    uint32_t names_size, values_size;
    uint8_t packed[]; /* the names, then the values */
} rs_delayed;

/* All zeros is empty. */
typedef struct {
    rs_radix waiting;
    uint64_t serial, bytes;
    int64_t paused_until; /* not stored: when this process goes on with a crowd that is due */
} rs_delays;

/* `row` gives the names and values. False, and no change, if out of memory. */
RS_MUST_CHECK bool rs_delays_add(rs_delays *delays, int64_t due, const rs_row *row);

/* In the order in which they are due; NULL at the end. */
static inline const rs_delayed *rs_delays_next(const rs_delays *delays,
                                               const rs_delayed *previous) {
    return (const rs_delayed *)(previous ? rs_radix_after(&delays->waiting, previous->key)
                                         : rs_radix_first(&delays->waiting));
}

static inline rs_row rs_delayed_row(const rs_delayed *entry, rs_id id) {
    return (rs_row){id,
                    {entry->packed, entry->names_size},
                    {entry->packed + entry->names_size, entry->values_size}};
}

void rs_delays_remove(rs_delays *delays, const rs_delayed *entry);
void rs_delays_clear(rs_delays *delays);

#endif
