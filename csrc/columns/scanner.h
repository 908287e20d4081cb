/* scanner.h: the picked entries of one node, of either form, seen field by field.
 *
 * The picked entries are its *rows*, numbered from 0 in the order of their IDs. Where an entry
 * repeats a name, the last value counts. A sealed node is read in place, and only the columns that
 * are asked for. A row node is first sorted into columns of text, and so is a sealed node that
 * repeats a name. For one thread at a time; it takes no lock. */
#ifndef RS_SCANNER_H
#define RS_SCANNER_H

#include "columns/cells.h"
#include "columns/selection.h"

typedef struct rs_scanner rs_scanner;

/* A long scan calls `should_stop`, if given, now and then, and ends with RS_BUSY if it says so. */
rs_scanner *rs_scanner_new(int (*should_stop)(void));
void rs_scanner_free(rs_scanner *scanner); /* accepts NULL */

/* Turns to other entries. `pick` is borrowed, and all that the functions below return lasts, until
 * the next call of this. After any failure, this is the only one that may be called. */
RS_MUST_CHECK rs_status rs_scanner_open(rs_scanner *scanner, const rs_pick *pick, rs_error *err);

/* The index in the node of each row. */
rs_subset rs_scanner_entries(const rs_scanner *scanner);

RS_MUST_CHECK rs_status rs_scanner_ids(rs_scanner *scanner, uint64_t *ms, uint64_t *seq,
                                       rs_error *err);

/* The packed names of a row that has a field. */
RS_MUST_CHECK rs_status rs_scanner_names(rs_scanner *scanner, uint32_t row, rs_slice *out,
                                         rs_error *err);

/* Fields are numbered from 0, and their names differ. Some may belong to no row. */
uint32_t rs_scanner_field_count(const rs_scanner *scanner);
rs_slice rs_scanner_field_name(const rs_scanner *scanner, uint32_t number);

typedef struct {
    rs_subset rows;  /* those that have the field */
    rs_cells values; /* one for each of those; not to be read if there are none */
} rs_field;

RS_MUST_CHECK rs_status rs_scanner_field(rs_scanner *scanner, uint32_t number, rs_field *out,
                                         rs_error *err);

/* The same by name. One that the node lacks gives a field with no rows. */
RS_MUST_CHECK rs_status rs_scanner_find(rs_scanner *scanner, rs_slice name, rs_field *out,
                                        rs_error *err);

/* Reports why reading a field's values failed. */
RS_COLD rs_status rs_scanner_failure(rs_scanner *scanner, rs_error *err);

#endif
