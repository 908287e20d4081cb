/* reader.h: reads the entries of blocks of either form, without the store's locks. */
#ifndef RS_READER_H
#define RS_READER_H

#include "node/shelf.h"

/* All zeros is a reader with nothing open. For one thread at a time. */
typedef struct rs_reader {
    rs_block *block; /* the sealed block that `node` is of, with a reference */
    rs_open_node *node;
    rs_buf values;
} rs_reader;

/* The caller holds a reference to `block`. */
RS_MUST_CHECK rs_status rs_reader_entry(rs_reader *reader, rs_block *block, uint32_t index,
                                        rs_entry *out, rs_error *err);

/* Turns to a sealed block without reading an entry, for a caller that uses `node` itself. */
RS_MUST_CHECK rs_status rs_reader_enter(rs_reader *reader, rs_block *block, uint32_t index,
                                        rs_error *err);

/* Lets go of the sealed block, if there is one, for other readers to go on in it. */
void rs_reader_rest(rs_reader *reader);
void rs_reader_close(rs_reader *reader); /* leaves it as new */

#endif
