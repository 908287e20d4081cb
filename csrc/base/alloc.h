/* alloc.h: the heap, behind a fault point, and an arena for memory that lasts one call. */
#ifndef RS_ALLOC_H
#define RS_ALLOC_H

#include "base/status.h"

RS_MUST_CHECK void *rs_malloc(size_t size);
RS_MUST_CHECK void *rs_calloc(size_t count, size_t size);
RS_MUST_CHECK void *rs_realloc(void *memory, size_t size);
void rs_free(void *memory);

/* For memory that is about to be written from end to end. */
RS_MUST_CHECK void *rs_malloc_filled(size_t size);
/* The same, but if large it is rounded up to whole huge pages. */
RS_MUST_CHECK void *rs_malloc_bulk(size_t size);

/* Hands out memory that never moves and is all freed at once. All zeros is an empty arena. */
typedef struct {
    struct rs_arena_chunk *chunks; /* newest first */
    uint8_t *start, *next, *end;   /* in the newest */
    bool overgrown;                /* it has more than one small chunk */
} rs_arena;

RS_MUST_CHECK void *rs_arena_grow(rs_arena *arena, size_t size);
void rs_arena_shrink(rs_arena *arena);

/* Aligned to 8 bytes. NULL if out of memory. */
RS_MUST_CHECK static inline void *rs_arena_alloc(rs_arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (RS_UNLIKELY(size >= (size_t)(arena->end - arena->next))) return rs_arena_grow(arena, size);
    arena->next += size;
    return arena->next - size;
}

/* Ends every allocation, and keeps one small chunk for the next use. */
static inline void rs_arena_reset(rs_arena *arena) {
    if (RS_UNLIKELY(arena->overgrown)) rs_arena_shrink(arena);
    arena->next = arena->start;
}

void rs_arena_free(rs_arena *arena);

#endif
