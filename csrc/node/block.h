/* block.h: the bytes of a macro node, in either form, shared by reference count.
 *
 * A reply holds references to the blocks that it reads, so it is built after the locks are let go
 * and outlives any trim, reload or close. References may be taken and dropped from any thread. */
#ifndef RS_BLOCK_H
#define RS_BLOCK_H

#include <stdatomic.h>

#include "codec/sealed.h"
#include "node/rows.h"

/* A mapped segment file, which lasts as long as any block inside it. */
typedef struct {
    _Atomic size_t references;
    uint64_t number;
    rs_slice map;
    char path[];
} rs_segment;

void rs_segment_release(rs_segment *segment);

typedef struct {
    _Atomic uint32_t references;
    bool is_sealed;
    bool is_gap; /* its one row stands for entries that were lost; see upkeep/gaps.h */
    _Atomic bool verified;
    union {
        rs_rows rows;
        struct {
            rs_slice bytes;
            rs_segment *segment;                  /* NULL if the bytes are on the heap */
            rs_sealed_info info;                  /* what the bytes must say of themselves */
            struct rs_open_node *_Atomic shelved; /* see shelf.h */
        } sealed;
    };
} rs_block;

/* Entries first, first + 1, ... of a block, or first, first - 1, ... */
typedef struct {
    rs_block *block;
    uint16_t first, count;
    bool reverse;
} rs_run;

static inline uint32_t rs_run_index(const rs_run *run, uint32_t nth) {
    return run->reverse ? run->first - nth : run->first + nth;
}

/* Each returns one reference, or NULL if out of memory. */
RS_MUST_CHECK rs_block *rs_block_new_rows(size_t capacity);
RS_MUST_CHECK rs_block *rs_block_new_lone(const rs_slice *pairs, size_t fields); /* see rows.h */
RS_MUST_CHECK rs_block *rs_block_map(rs_segment *segment, rs_slice bytes,
                                     const rs_sealed_info *info);
RS_MUST_CHECK rs_block *rs_block_copy_verified(rs_slice bytes, const rs_sealed_info *info);

/* Verifies a sealed node and copies it to the heap. */
RS_MUST_CHECK rs_status rs_block_copy_sealed(rs_slice bytes, rs_block **out, rs_error *err);

static inline rs_block *rs_block_retain(rs_block *block) {
    atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    return block;
}

void rs_block_release(rs_block *block); /* accepts NULL */

/* The bytes that it takes on the heap or in its segment. */
size_t rs_block_size(const rs_block *block);

/* Checks a sealed block on its first use. */
RS_MUST_CHECK rs_status rs_block_verify(rs_block *block, rs_error *err);

/* Passes on the status of decoding a sealed block, adding the file and offset to RS_CORRUPT. */
RS_MUST_CHECK rs_status rs_block_blame(const rs_block *block, rs_status status, rs_error *err);

#endif
