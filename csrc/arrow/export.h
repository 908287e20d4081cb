/* export.h: finished vectors, handed over as one Arrow record batch without a copy.
 *
 * What is exported holds its own references and names. Any thread may release it, and a column that
 * the consumer moves out of the batch keeps only its own vector alive. */
#ifndef RS_ARROW_EXPORT_H
#define RS_ARROW_EXPORT_H

#include "arrow/abi.h"
#include "columns/vector.h"

typedef struct {
    const char *name; /* UTF-8 */
    rs_type type;     /* the vector's own, or another with the same layout */
    rs_vector *vector;
} rs_export_column;

/* Borrowed for the length of a call. */
typedef struct {
    const rs_export_column *columns;
    size_t width, length;
} rs_export;

/* False, with `*out` not live, if out of memory. */
RS_MUST_CHECK bool rs_export_schema(const rs_export *batch, struct ArrowSchema *out);
RS_MUST_CHECK bool rs_export_array(const rs_export *batch, struct ArrowArray *out);
RS_MUST_CHECK bool rs_export_stream(const rs_export *batch, struct ArrowArrayStream *out);

#endif
