/* chunk.h: a run of the pending list, with its IDs packed. Private to pending.c.
 *
 * Each ID is a record of two little-endian offsets from the chunk's key:
 *
 *   ms_width bytes    ms - key.ms
 *   seq_width bytes   seq - key.seq in the key's own millisecond, and seq in later ones
 *
 * The widths, from 0 to 8, are the least that serve all of the chunk's records:
 *
 *   key 500-7     500-7  500-8  501-0  503-0     are     00 00  00 01  01 00  03 00
 *
 * Deltas from one ID to the next would be a little smaller. But these records do not depend on one
 * another, so they can be searched by halving, and removed by closing the gap, which needs no
 * memory. For the same reason the key stays as it is when the first ID goes. */
#ifndef RS_CHUNK_H
#define RS_CHUNK_H

#include "base/bytes.h"
#include "index/pending.h"

/* Bounds the work of a removal or a split. At this size the header costs under a byte an entry. */
enum { RS_CHUNK_MAX = 128 };

typedef struct rs_chunk {
    rs_id key; /* in the trees by ID; at most the first ID */
    rs_id age; /* in the tree by age: (0 if released, else time + 1; stamp) */
    rs_owner *owner;
    int64_t deliveries;
    uint8_t size, capacity; /* in records */
    uint8_t ms_width, seq_width;
    uint8_t records[]; /* then padding, so that any offset can be accessed as eight bytes */
} rs_chunk;

/* Makes a chunk of `n` ascending IDs, none below `key`, with room for `capacity`. The caller sets
 * its age, owner and deliveries, and ends it with rs_free(). NULL if out of memory. */
RS_MUST_CHECK rs_chunk *rs_chunk_new(rs_id key, const rs_id *ids, unsigned n, unsigned capacity);

/* Adds ascending IDs after the last. False, and no change, if they are too many or too wide. */
RS_MUST_CHECK bool rs_chunk_append(rs_chunk *chunk, const rs_id *ids, unsigned n);

/* Removes the records in [from, to). */
void rs_chunk_erase(rs_chunk *chunk, unsigned from, unsigned to);

/* A copy without spare room. NULL if that would save little, or if out of memory. */
RS_MUST_CHECK rs_chunk *rs_chunk_shrunk(const rs_chunk *chunk);

/* How many of the chunk's IDs are below `id`. */
unsigned rs_chunk_rank(const rs_chunk *chunk, rs_id id);

/* How many of `ids`, counted from the first, are the same as the chunk's from index `from` on. */
unsigned rs_chunk_match(const rs_chunk *chunk, unsigned from, const rs_id *ids, size_t n);

/* Writes out the IDs from index `from` on, and returns how many they are. */
unsigned rs_chunk_unpack(const rs_chunk *chunk, unsigned from, rs_id *out);

size_t rs_chunk_bytes(const rs_chunk *chunk);

static inline uint64_t rs_chunk_load_offset(const uint8_t *from, unsigned width) {
    return width ? rs_load64(from) & UINT64_MAX >> (64 - 8 * width) : 0;
}

static inline rs_id rs_chunk_id(const rs_chunk *chunk, unsigned index) {
    RS_ASSERT(index < chunk->size);
    const uint8_t *record = chunk->records + index * (chunk->ms_width + chunk->seq_width);
    uint64_t ms = rs_chunk_load_offset(record, chunk->ms_width);
    uint64_t seq = rs_chunk_load_offset(record + chunk->ms_width, chunk->seq_width);
    return (rs_id){chunk->key.ms + ms, seq + (ms ? 0 : chunk->key.seq)};
}

#endif
