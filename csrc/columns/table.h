/* table.h: the entries of a selection as vectors, one for each field and two for the IDs.
 *
 * Types are inferred by trying: a field is read as the first type that has not failed, and when a
 * value does not fit, it is read again as the next type that holds this value. It ends up with the
 * first type that all its values fit (see type.h), wherever the nodes are cut and however they are
 * encoded. Most fields are settled within their first node, and so are read only once. */
#ifndef RS_TABLE_H
#define RS_TABLE_H

#include "columns/vector.h"
#include "index/names.h"

/* Without a limit, a stream with a name of its own in each entry would take the square of its size.
 */
enum { RS_MAX_FOUND_FIELDS = 10000 };

typedef struct {
    rs_name name;
    rs_type type;
    bool fixed;        /* the type is the caller's */
    rs_vector *vector; /* after reading */
    unsigned pass;     /* over the selection, in which it is read next */
    bool begun;        /* it has had values in that pass */
} rs_table_field;

/* A value that its field's fixed type cannot hold. */
typedef struct {
    const rs_table_field *field;
    rs_id id;
    rs_slice value; /* borrowed from the scanner */
} rs_misfit;

/* All zeros is one with no fields. */
typedef struct {
    bool takes_all; /* reading adds the other fields that it finds, in order of appearance */
    rs_vector *ms, *seq;
    rs_buf fields; /* of rs_table_field pointers */
    rs_radix by_name;

    rs_misfit misfit; /* after RS_INVALID; it has no field if the error is another */
} rs_table;

static inline size_t rs_table_width(const rs_table *table) {
    return RS_COUNT(&table->fields, rs_table_field *);
}

static inline rs_table_field *rs_table_at(const rs_table *table, size_t nth) {
    return ((rs_table_field **)table->fields.data)[nth];
}

/* The field of that name, added at the end if it is new. NULL if out of memory. */
RS_MUST_CHECK rs_table_field *rs_table_add(rs_table *table, rs_slice name);

/* Makes the vectors of an ascending selection. A table is read or surveyed only once. */
RS_MUST_CHECK rs_status rs_table_read(rs_table *table, const rs_selection *selection,
                                      rs_scanner *scanner, rs_error *err);

/* Finds the fields, types and errors that reading would, with the memory of one node. */
RS_MUST_CHECK rs_status rs_table_survey(rs_table *table, const rs_selection *selection,
                                        rs_scanner *scanner, rs_error *err);

void rs_table_free(rs_table *table); /* leaves it as new */

#endif
