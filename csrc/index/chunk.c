#include "index/chunk.h"

#include "base/alloc.h"

enum {
    PADDING = sizeof(uint64_t) - 1,
    LEAST_SAVING = 32, /* in bytes; less is mostly lost to malloc's rounding */
};

typedef struct {
    unsigned ms, seq;
} widths;

static unsigned stride_of(const rs_chunk *chunk) {
    return chunk->ms_width + chunk->seq_width;
}

/* An entry on its own equals its key, so it has neither a record nor padding. */
static size_t bytes_for(unsigned capacity, unsigned stride) {
    if (!stride) return sizeof(rs_chunk);
    return offsetof(rs_chunk, records) + capacity * stride + PADDING;
}

size_t rs_chunk_bytes(const rs_chunk *chunk) {
    return bytes_for(chunk->capacity, stride_of(chunk));
}

static uint64_t seq_offset(rs_id key, rs_id id) {
    return id.seq - (id.ms == key.ms ? key.seq : 0);
}

static unsigned width_of(uint64_t offset) {
    return offset ? (unsigned)(71 - __builtin_clzll(offset)) / 8 : 0;
}

static widths widths_for(rs_id key, const rs_id *ids, unsigned n) {
    uint64_t seq_bits = 0;
    for (unsigned i = 0; i < n; i++) seq_bits |= seq_offset(key, ids[i]);
    return (widths){width_of(ids[n - 1].ms - key.ms), width_of(seq_bits)};
}

/* Each store spills into the following record, which is written next, or into spare room. */
static void pack(rs_chunk *chunk, const rs_id *ids, unsigned n) {
    rs_id key = chunk->key;
    widths width = {chunk->ms_width, chunk->seq_width};
    uint8_t *record = chunk->records + chunk->size * stride_of(chunk);
    for (unsigned i = 0; i < n; i++, record += width.ms + width.seq) {
        rs_id id = ids[i];
        if (width.ms) rs_store64(record, id.ms - key.ms);
        if (width.seq) rs_store64(record + width.ms, seq_offset(key, id));
    }
    chunk->size += n;
}

rs_chunk *rs_chunk_new(rs_id key, const rs_id *ids, unsigned n, unsigned capacity) {
    RS_ASSERT(n && n <= capacity && capacity <= RS_CHUNK_MAX && !rs_id_less(ids[0], key));
    widths width = widths_for(key, ids, n);
    rs_chunk *chunk = rs_malloc(bytes_for(capacity, width.ms + width.seq));
    if (!chunk) return NULL;
    chunk->key = key;
    chunk->size = 0;
    chunk->capacity = (uint8_t)capacity;
    chunk->ms_width = (uint8_t)width.ms;
    chunk->seq_width = (uint8_t)width.seq;
    pack(chunk, ids, n);
    return chunk;
}

bool rs_chunk_append(rs_chunk *chunk, const rs_id *ids, unsigned n) {
    if (chunk->size + n > chunk->capacity) return false;
    widths width = widths_for(chunk->key, ids, n);
    if (width.ms > chunk->ms_width || width.seq > chunk->seq_width) return false;
    pack(chunk, ids, n);
    return true;
}

void rs_chunk_erase(rs_chunk *chunk, unsigned from, unsigned to) {
    RS_ASSERT(from <= to && to <= chunk->size);
    size_t stride = stride_of(chunk), after = chunk->size - to;
    memmove(chunk->records + from * stride, chunk->records + to * stride, after * stride);
    chunk->size -= to - from;
}

rs_chunk *rs_chunk_shrunk(const rs_chunk *chunk) {
    size_t bytes = bytes_for(chunk->size, stride_of(chunk));
    if (chunk->size > chunk->capacity / 2 || rs_chunk_bytes(chunk) - bytes < LEAST_SAVING)
        return NULL;
    rs_chunk *copy = rs_malloc(bytes);
    if (!copy) return NULL;
    memcpy(copy, chunk, bytes);
    copy->capacity = chunk->size;
    return copy;
}

unsigned rs_chunk_rank(const rs_chunk *chunk, rs_id id) {
    /* Acknowledgements mostly come at the front, and deliveries after the end. */
    if (!rs_id_less(rs_chunk_id(chunk, 0), id)) return 0;
    if (rs_id_less(rs_chunk_id(chunk, chunk->size - 1u), id)) return chunk->size;

    unsigned below = 0;
    for (unsigned left = chunk->size; left > 1; left -= left / 2) {
        rs_id probe = rs_chunk_id(chunk, below + left / 2);
        /* rs_id_less(), without branches that would be mispredicted half of the time. */
        bool less = (probe.ms < id.ms) | ((probe.ms == id.ms) & (probe.seq < id.seq));
        below += less * (left / 2);
    }
    return below + 1;
}

unsigned rs_chunk_match(const rs_chunk *chunk, unsigned from, const rs_id *ids, size_t n) {
    size_t most = RS_MIN(n, chunk->size - from);
    unsigned same = 0;
    while (same < most && rs_id_equal(rs_chunk_id(chunk, from + same), ids[same])) same++;
    return same;
}

unsigned rs_chunk_unpack(const rs_chunk *chunk, unsigned from, rs_id *restrict out) {
    for (unsigned i = from; i < chunk->size; i++) *out++ = rs_chunk_id(chunk, i);
    return chunk->size - from;
}
