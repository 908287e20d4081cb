/* vector.h: values of one type, laid out as Arrow's columnar format has them.
 *
 *   validity  a bit for each row, lowest first, clear where it has no value; NULL if all have one
 *   words     BOOL: a bit for each row. DATE: an int32. STRING and BINARY: one more int64 than
 *             there are rows, each row's offset in `text`. Any other type: its word (see type.h)
 *   text      the strings, end to end
 *
 * Where a row has no value, a float is NaN and another 64-bit word is INT64_MIN, which is NumPy's
 * NaT: a reader that overlooks the validity does not take it for 0.
 *
 * A vector owns its memory and depends on no store. It is filled once, in order, and never changes
 * after rs_vector_finish(). References may be taken and dropped from any thread. */
#ifndef RS_VECTOR_H
#define RS_VECTOR_H

#include <stdatomic.h>

#include "columns/scanner.h"

typedef struct {
    _Atomic size_t references;
    rs_type type;
    size_t length, null_count;
    uint8_t *validity;
    int64_t *words;
    rs_buf text;
    size_t filled; /* rows */
} rs_vector;

/* Returns one reference, or NULL if out of memory. */
RS_MUST_CHECK rs_vector *rs_vector_new(rs_type type, size_t length);
void rs_vector_release(rs_vector *vector); /* accepts NULL */

static inline rs_vector *rs_vector_retain(rs_vector *vector) {
    atomic_fetch_add_explicit(&vector->references, 1, memory_order_relaxed);
    return vector;
}

static inline bool rs_vector_has_value(const rs_vector *vector, size_t row) {
    return !vector->validity || vector->validity[row / 8] >> row % 8 & 1;
}

/* Empties it, to be filled again as `type`. */
void rs_vector_restart(rs_vector *vector, rs_type type);

#define RS_ALL_FIT UINT32_MAX

/* Puts a field's one or more values at their rows, counted from `start`, and leaves the rows before
 * and between them without one. Sets `*misfit` to RS_ALL_FIT, or to the position of the first value
 * that does not fit, after which the vector has to be restarted. Fails as cells.h says. */
RS_MUST_CHECK bool rs_vector_put(rs_vector *vector, size_t start, const rs_field *field, bool exact,
                                 uint32_t *misfit);

/* Leaves the remaining rows without a value. False if out of memory. */
RS_MUST_CHECK bool rs_vector_finish(rs_vector *vector);

#endif
