/* import_table.h: the rows of a table, added to a load.
 *
 * A row is an entry with a field for each column in which it is not null. */
#ifndef RS_IMPORT_TABLE_H
#define RS_IMPORT_TABLE_H

#include "arrow/import_array.h"
#include "node/load.h"

typedef struct {
    rs_slice name; /* no two are equal */
    rs_array array;
} rs_table_column;

/* Adds the first `rows` items of 1 to RS_MAX_FIELDS columns, and moves their arrays past them. The
 * load keeps nothing of the arrays. RS_INVALID names the column, and the row among all in the load.
 */
RS_MUST_CHECK rs_status rs_import_table(rs_load *load, rs_table_column *columns, uint32_t count,
                                        int64_t rows, rs_error *err);

#endif
