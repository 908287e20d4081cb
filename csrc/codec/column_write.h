/* column_write.h: the steps that writing a column from text (column_write.c) shares with writing
 * one from numbers (values.c). A column's `depth` counts from 1. */
#ifndef RS_COLUMN_WRITE_H
#define RS_COLUMN_WRITE_H

#include "codec/column.h"

/* How a column's values may turn into numbers. The kind is TEXT if they do not. */
typedef struct {
    rs_column_kind kind;
    rs_decimal_style style;
    rs_pattern pattern;
    bool has_one_scale; /* which is `scale`; the encoder's `scales` are then unset */
    unsigned scale;
} rs_form;

static inline bool rs_too_many_odd(uint32_t odd, uint32_t count) {
    return odd > count - count / 3;
}

/* Appends the column that is in the encoder's `numbers` and `scales`. If `odd` is not 0, `is_odd`
 * marks that many places, though not all, and `values` has their text. */
void rs_put_parsed(rs_buf *out, rs_encoder *encoder, const rs_form *as, const rs_slice *values,
                   uint32_t count, uint32_t odd, unsigned depth);

/* Appends a column of any kind but a dictionary. */
void rs_put_nested(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count,
                   unsigned depth);

/* Bare numbers are the cheapest to write and to read as arrays, so a dictionary is tried only if
 * both of these hold: they take over a byte each, and they clearly repeat. */
static inline bool rs_numbers_are_wide(uint32_t count, size_t packed_size) {
    return 8 * packed_size / count > 8;
}

bool rs_numbers_repeat(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count,
                       size_t packed_size);

/* Appends a dictionary up to its distinct values, which it leaves in the encoder's `distinct`.
 * Returns how many they are, or 0, with nothing written, if they are too many. */
uint32_t rs_put_codes(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count);

/* Of two columns, at `start` and at `second`, leaves the smaller at `start`. */
void rs_keep_smaller(rs_buf *out, size_t start, size_t second);

#endif
