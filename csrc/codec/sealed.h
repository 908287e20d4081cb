/* sealed.h: a sealed node, the immutable, checksummed, column-wise form of a run of entries.
 *
 * Its bytes are position-independent and need no alignment, so they can be read from a mapping.
 * Every entry decodes to exactly the bytes that went in. Readers trust nothing, even behind a good
 * checksum: malformed bytes give RS_CORRUPT with a short reason, to which the caller adds the file
 * and offset.
 *
 *   header     varints   entry count; first ms and seq; last ms minus first ms; last seq
 *   IDs                  see ids.h
 *   columns              end to end; see column.h
 *   directory  varint    column count, then for each column:
 *                string    its name
 *                varint    how many values it has
 *                varint    its size
 *              varint    shape count, then for each shape:
 *                varint    its field count
 *                varints   the column of each field, all different
 *              ints      the shape of each entry, unless there is only one; see ints.h
 *   trailer    u32       offset of the directory
 *              u32       raw_bytes
 *              u32       CRC32C of all that comes before
 *
 * A shape is a list of names that some entry has. Shapes share columns by name: the nth field of
 * some name in an entry is in the nth column of that name. A column holds the values of just the
 * entries that have it, in their order.
 *
 * seal.c writes a node, envelope.c verifies one, and unpack.c reads its entries. */
#ifndef RS_SEALED_H
#define RS_SEALED_H

#include "codec/entry.h"

/* Working memory for sealing, reused from node to node. For one thread at a time. */
typedef struct rs_sealer rs_sealer;

rs_sealer *rs_sealer_new(void);
void rs_sealer_free(rs_sealer *sealer); /* accepts NULL */

/* Appends to `out` a node of 1 to RS_NODE_ENTRIES valid rows with ascending IDs. On failure
 * `out` holds what it held. It also serves as working space, so its capacity may end up well above
 * its size. RS_INVALID only for far more rows than rs_node_bytes() admits: see envelope.h. */
RS_MUST_CHECK rs_status rs_seal(rs_sealer *sealer, const rs_row *rows, uint32_t count, rs_buf *out,
                                rs_error *err);

typedef struct {
    uint32_t count;
    rs_id first, last;
    uint64_t raw_bytes; /* the sizes of all names and values of all entries, added up */
} rs_sealed_info;

/* Verifies the checksum and reads the header. Call it once, before any function below. */
RS_MUST_CHECK rs_status rs_sealed_verify(rs_slice node, rs_sealed_info *out, rs_error *err);

/* Decodes the IDs alone, strictly ascending, into room for the node's count of them. */
RS_MUST_CHECK rs_status rs_sealed_ids(rs_slice node, rs_id *ids, rs_error *err);

/* Reads the entries of one node at a time, in any order. For one thread at a time. Decoding is
 * lazy, so reading an entry can fail too; the node stays open, and the read can be tried again. */
typedef struct rs_unpacker rs_unpacker;

rs_unpacker *rs_unpacker_new(void);
void rs_unpacker_free(rs_unpacker *unpacker); /* accepts NULL */

/* Turns to another node, reusing memory. `node` is borrowed until the next call of this. */
RS_MUST_CHECK rs_status rs_unpacker_open(rs_unpacker *unpacker, rs_slice node, rs_error *err);
RS_MUST_CHECK rs_status rs_unpacker_entry(rs_unpacker *unpacker, uint32_t index, rs_entry *out,
                                          rs_error *err);

/* The heap bytes that it holds. */
size_t rs_unpacker_memory(const rs_unpacker *unpacker);

/* Whether opening its node again, to where it is now, would take long beside reading an entry. */
bool rs_unpacker_is_costly(const rs_unpacker *unpacker);

#endif
