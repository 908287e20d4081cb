/* import_array.h: an array in someone else's memory, and reading it as the values of a column.
 *
 * One description serves for Arrow's layouts and for NumPy's. Item i lies at
 * `data + (offset + i) * stride`, with any alignment. Reading calls nothing of the array's owner.
 */
#ifndef RS_IMPORT_ARRAY_H
#define RS_IMPORT_ARRAY_H

#include "codec/values.h"

typedef enum {
    RS_ITEM_NULL,      /* there are no values, and no data */
    RS_ITEM_BIT,       /* a boolean, at bit `offset + i` */
    RS_ITEM_BOOLEAN,   /* a byte */
    RS_ITEM_SIGNED,    /* of 1, 2, 4 or 8 bytes */
    RS_ITEM_UNSIGNED,  /* the same */
    RS_ITEM_FLOAT,     /* of 2, 4 or 8 bytes */
    RS_ITEM_DECIMAL,   /* a mantissa of 4, 8 or 16 bytes, over 10^scale */
    RS_ITEM_DATE,      /* days */
    RS_ITEM_DATE_MS,   /* milliseconds, of which only the day counts */
    RS_ITEM_TIMESTAMP, /* ticks */
    RS_ITEM_BYTES,     /* the item itself */
    RS_ITEM_PADDED,    /* the same, less trailing zero bytes */
    RS_ITEM_UCS4,      /* code points of 4 bytes, less trailing zeros */
    RS_ITEM_OFFSET,    /* of 4 or 8 bytes, into `heaps[0]`; the next item is where the text ends */
    RS_ITEM_VIEW,      /* Arrow's 16 bytes: a short text, or a place in one of the `heaps` */
    RS_ITEM_SLICE,     /* an rs_slice */
} rs_item_type;

typedef struct rs_array {
    rs_item_type type;
    size_t width; /* of an item */
    bool big_endian;
    int scale;
    rs_time_form time;

    const uint8_t *data;
    int64_t stride, offset, length;
    const uint8_t *const *heaps;
    const struct rs_array *dictionary; /* if set, the items are indices into it; it has none */

    /* An item is null if any of these says so. The pointers may be NULL. */
    const uint8_t *validity; /* bit `offset + i` is clear */
    const uint8_t *mask;     /* the byte at `(offset + i) * mask_stride` is not 0 */
    int64_t mask_stride;
    bool has_nat; /* it is INT64_MIN, NumPy's "not a time" */
} rs_array;

static inline bool rs_bit_at(const uint8_t *bits, int64_t place) {
    return bits[place >> 3] >> (place & 7) & 1;
}

/* Working memory, and the result of the last read. Only `texts` has to start as zeros. */
typedef struct {
    rs_values values;
    bool present[RS_NODE_ENTRIES]; /* for each item; unset if all have values */
    uint32_t culprit;              /* after RS_INVALID, which item it is about */
    rs_arena texts;                /* those that had to be made; the caller resets and frees it */

    /* The rest is private. */
    uint32_t item_count;
    bool in_a_run; /* the places are consecutive */
    int64_t places[RS_NODE_ENTRIES], words[RS_NODE_ENTRIES];
    rs_slice slices[RS_NODE_ENTRIES];
} rs_array_reader;

/* Reads 1 to RS_NODE_ENTRIES items. RS_INVALID for one that has no text: a time beyond the
 * calendar, an index beyond the dictionary, a number that is no character. */
RS_MUST_CHECK rs_status rs_array_read(rs_array_reader *reader, const rs_array *array, int64_t first,
                                      uint32_t count, rs_error *err);

/* Adds to `*size` at least the size of those items, if they are text. It may read them to tell. */
RS_MUST_CHECK rs_status rs_array_measure(rs_array_reader *reader, const rs_array *array,
                                         int64_t first, uint32_t count, uint64_t *size,
                                         rs_error *err);

#endif
