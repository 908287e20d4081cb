/* roster.h: the keys of all streams side by side, in no order.
 *
 * Going through the streams themselves misses the processor's caches at each one, which among many
 * is most of the time of KEYS. Only a key too long for its slot is read from its stream. */
#ifndef RS_ROSTER_H
#define RS_ROSTER_H

#include "state/stream.h"

typedef struct {
    rs_stream *stream;
    uint8_t size; /* more than that of `key` if the key is not here */
    uint8_t key[55];
} rs_roster_slot;

/* All zeros is empty. It may be moved. */
typedef struct {
    rs_buf slots;
} rs_roster;

static inline rs_slice rs_roster_key(const rs_roster *roster, size_t index) {
    const rs_roster_slot *slot = (const rs_roster_slot *)roster->slots.data + index;
    return slot->size <= sizeof slot->key ? (rs_slice){slot->key, slot->size}
                                          : slot->stream->name.text;
}

/* False, and no change, if out of memory. */
RS_MUST_CHECK bool rs_roster_add(rs_roster *roster, rs_stream *stream);
void rs_roster_follow_rename(rs_roster *roster, rs_stream *stream);
void rs_roster_remove(rs_roster *roster, const rs_stream *stream);

#endif
