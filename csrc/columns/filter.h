/* filter.h: keeps the entries whose fields have given values, compared byte for byte.
 *
 * The wanted values are brought to the form of each column, and not the reverse. So a node whose
 * bounds or dictionary rule them out is passed over with its values still packed. */
#ifndef RS_FILTER_H
#define RS_FILTER_H

#include "columns/scanner.h"

/* An entry meets it if its field `name` has one of the values. */
typedef struct {
    rs_slice name;
    rs_slice *values;
    size_t count;
    bool or_absent; /* so does an entry without that field */
} rs_condition;

/* Sorts the values. Call it once, before the condition is used. */
void rs_condition_prepare(rs_condition *condition);

/* Leaves the first `most` entries that meet all the conditions, and reads no node beyond them.
 * After a failure the selection is fit only to be freed. */
RS_MUST_CHECK rs_status rs_filter(rs_selection *selection, const rs_condition *conditions,
                                  size_t count, uint64_t most, rs_scanner *scanner, rs_error *err);

#endif
