/* reader.h: reads the entries of blocks of either form, without the store's locks.
 *
 * Opening a sealed node costs more than reading a few of its entries, so readers are kept, open,
 * on a small shelf. A reader belongs to one thread from rs_reader_take() to rs_reader_return(). */
#ifndef RS_READER_H
#define RS_READER_H

#include "node/block.h"

/* All zeros is a reader with nothing open. */
typedef struct rs_reader {
    rs_block *block; /* the sealed block that `unpacker` has open, with a reference */
    rs_unpacker *unpacker;
    rs_buf values;
} rs_reader;

/* The caller holds a reference to `block`. */
RS_MUST_CHECK rs_status rs_reader_entry(rs_reader *reader, rs_block *block, uint32_t index,
                                        rs_entry *out, rs_error *err);
void rs_reader_close(rs_reader *reader); /* leaves it as new */

enum { RS_SHELF_READERS = 8 };

/* All zeros is an empty one. Nobody waits for it: a thread that finds no reader free does without.
 */
typedef struct {
    struct rs_shelved {
        rs_reader reader;
        _Atomic bool taken;
        const rs_block *_Atomic open; /* the reader's block, for others to compare with */
    } places[RS_SHELF_READERS];
    _Atomic unsigned turn;
} rs_shelf;

/* The reader that has `block` open, or else another. NULL if all are taken. */
rs_reader *rs_reader_take(rs_shelf *shelf, const rs_block *block);
void rs_reader_return(rs_reader *reader);

/* Closes the readers that are not taken, letting go of their blocks. */
void rs_shelf_clear(rs_shelf *shelf);

#endif
