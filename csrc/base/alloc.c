#include "base/alloc.h"

#include <stdlib.h>

#include "base/fault.h"
#include "base/os.h"

enum { CHUNK_SIZE = 16 << 10, FEWEST_TO_POPULATE = 64 << 10 };

struct rs_arena_chunk {
    struct rs_arena_chunk *older;
    size_t size;
    uint8_t data[];
};

void *rs_malloc(size_t size) {
    return rs_fault("alloc") ? NULL : malloc(size);
}

void *rs_calloc(size_t count, size_t size) {
    return rs_fault("alloc") ? NULL : calloc(count, size);
}

void *rs_realloc(void *memory, size_t size) {
    return rs_fault("alloc") ? NULL : realloc(memory, size);
}

void *rs_malloc_filled(size_t size) {
    void *memory = rs_malloc(size);
    if (memory && size >= FEWEST_TO_POPULATE) rs_os_populate(memory, size);
    return memory;
}

void *rs_malloc_bulk(size_t size) {
    if (size < RS_HUGE_PAGE / 2) return rs_malloc_filled(size);
    size = (size + RS_HUGE_PAGE - 1) / RS_HUGE_PAGE * RS_HUGE_PAGE;
    void *memory = rs_fault("alloc") ? NULL : aligned_alloc(RS_HUGE_PAGE, size);
    if (memory) rs_os_prefer_huge_pages(memory, size);
    return memory;
}

void rs_free(void *memory) {
    free(memory);
}

void *rs_arena_grow(rs_arena *arena, size_t size) {
    size_t capacity = RS_MAX(size, CHUNK_SIZE);
    struct rs_arena_chunk *chunk = rs_malloc(sizeof *chunk + capacity);
    if (!chunk) return NULL;
    *chunk = (struct rs_arena_chunk){arena->chunks, capacity};
    *arena = (rs_arena){chunk, chunk->data, chunk->data + size, chunk->data + capacity,
                        chunk->older || capacity > CHUNK_SIZE};
    return chunk->data;
}

void rs_arena_shrink(rs_arena *arena) {
    struct rs_arena_chunk *chunk = arena->chunks;
    while (chunk && (chunk->older || chunk->size > CHUNK_SIZE)) {
        struct rs_arena_chunk *older = chunk->older;
        rs_free(chunk);
        chunk = older;
    }
    *arena = (rs_arena){0};
    if (chunk)
        *arena = (rs_arena){chunk, chunk->data, chunk->data, chunk->data + chunk->size, false};
}

void rs_arena_free(rs_arena *arena) {
    rs_arena_reset(arena);
    rs_free(arena->chunks);
    *arena = (rs_arena){0};
}
