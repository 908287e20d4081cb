#include "state/roster.h"

#include "base/alloc.h"

enum { LEAST_TO_SHRINK = 16 << 10 };

static rs_roster_slot *slot_of(const rs_roster *roster, const rs_stream *stream) {
    return (rs_roster_slot *)roster->slots.data + stream->roster_index;
}

static void fill(rs_roster_slot *slot, rs_stream *stream) {
    rs_slice key = stream->name.text;
    slot->stream = stream;
    slot->size = (uint8_t)RS_MIN(key.size, UINT8_MAX);
    if (key.size <= sizeof slot->key) rs_copy(slot->key, key.data, key.size);
}

bool rs_roster_add(rs_roster *roster, rs_stream *stream) {
    stream->roster_index = RS_COUNT(&roster->slots, rs_roster_slot);
    rs_roster_slot *slot = rs_buf_extend(&roster->slots, sizeof *slot);
    if (slot) fill(slot, stream);
    return slot != NULL;
}

void rs_roster_follow_rename(rs_roster *roster, rs_stream *stream) {
    fill(slot_of(roster, stream), stream);
}

/* Without memory, the larger buffer will do. */
static void shrink(rs_buf *slots) {
    if (slots->capacity < LEAST_TO_SHRINK || slots->size > slots->capacity / 4) return;
    uint8_t *smaller = rs_realloc(slots->data, slots->capacity / 2);
    if (!smaller) return;
    slots->data = smaller;
    slots->capacity /= 2;
}

void rs_roster_remove(rs_roster *roster, const rs_stream *stream) {
    rs_buf *slots = &roster->slots;
    slots->size -= sizeof(rs_roster_slot);
    const rs_roster_slot *last = (const rs_roster_slot *)(slots->data + slots->size);
    last->stream->roster_index = stream->roster_index;
    *slot_of(roster, stream) = *last;
    shrink(slots);
}
