/* import.h: Arrow's C structures as an rs_array.
 *
 * The interface gives no sizes of buffers, so the producer is trusted that they are large enough.
 */
#ifndef RS_IMPORT_H
#define RS_IMPORT_H

#include "arrow/abi.h"
#include "arrow/import_array.h"

/* Sets the type of `array`. If that has a dictionary, it is `dictionary`, whose type is set too.
 * RS_INVALID for a type that has no stored form. */
RS_MUST_CHECK rs_status rs_import_type(const struct ArrowSchema *schema, rs_array *array,
                                       rs_array *dictionary, rs_error *err);

/* Points those two at data of their type, which they then borrow: at `length` items of it, from
 * `first`. RS_INVALID if it evidently lacks them. */
RS_MUST_CHECK rs_status rs_import_data(const struct ArrowArray *data, int64_t first, int64_t length,
                                       rs_array *array, rs_array *dictionary, rs_error *err);

/* The first row that a batch of records marks as null as a whole, or -1. */
int64_t rs_import_null_row(const struct ArrowArray *batch);

#endif
