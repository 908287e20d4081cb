/* cells.h: some of the values of one stored column, read as text or as words.
 *
 * Packed numbers become words with no text in between, and a dictionary's values are converted
 * once each. A function that returns false has met malformed bytes or run out of memory, and the
 * decoder tells which. */
#ifndef RS_CELLS_H
#define RS_CELLS_H

#include "codec/column.h"
#include "columns/type.h"

/* Ascending indexes below RS_NODE_ENTRIES: those in `list`, or without one those from `first`. */
typedef struct {
    uint32_t first, count;
    const uint16_t *list;
} rs_subset;

static inline uint32_t rs_subset_at(rs_subset subset, uint32_t nth) {
    return subset.list ? subset.list[nth] : subset.first + nth;
}

/* Each result below has a place for each of `which`, of which there is at least one. */
typedef struct {
    rs_decoder *decoder;
    rs_column *column;
    rs_subset which;
    rs_arena *scratch; /* for what is made of this reading alone */
} rs_cells;

/* All the distinct values of a dictionary, or all the odd values among numbers. */
static inline rs_cells rs_cells_inner(const rs_cells *values) {
    return (rs_cells){values->decoder,
                      values->column->inner,
                      {.count = values->column->string_count},
                      values->scratch};
}

/* Scratch memory, or NULL. */
RS_MUST_CHECK void *rs_cells_alloc(const rs_cells *values, size_t size);

/* Their numbers in one of the column's sequences. */
void rs_cells_gather(const rs_cells *values, const rs_ints *ints, int64_t *out);

/* Their codes in a dictionary. */
RS_MUST_CHECK bool rs_cells_codes(const rs_cells *values, int64_t *out);

/* Steps to the next of them that is odd, starting from all zeros. False when there is none left. */
typedef struct {
    uint32_t place, odd; /* its position among these values, and among the column's odd ones */
    uint32_t next;
} rs_odd_walk;

bool rs_cells_next_odd(const rs_cells *values, rs_odd_walk *walk);

/* The texts last as long as the column and the scratch memory. */
RS_MUST_CHECK bool rs_cells_texts(const rs_cells *values, rs_slice *out);

/* Marks in `unfit` those that the type cannot hold. Their words mean nothing. */
RS_MUST_CHECK bool rs_cells_words(const rs_cells *values, rs_reading as, int64_t *words,
                                  bool *unfit);

#endif
