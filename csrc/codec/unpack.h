/* unpack.h: the open node of an unpacker (see sealed.h), read by column and not by entry.
 *
 * Columns are numbered as in the node's directory. All that is returned lasts until the unpacker
 * turns to another node. */
#ifndef RS_UNPACK_H
#define RS_UNPACK_H

#include "codec/column.h"
#include "codec/envelope.h"

const rs_envelope *rs_unpacker_envelope(const rs_unpacker *unpacker);
rs_decoder *rs_unpacker_decoder(rs_unpacker *unpacker);

uint32_t rs_unpacker_column_count(const rs_unpacker *unpacker);
rs_slice rs_unpacker_column_name(const rs_unpacker *unpacker, uint32_t column);

/* The packed names of an entry that the node has. Decodes none of its values. */
RS_MUST_CHECK rs_status rs_unpacker_names(rs_unpacker *unpacker, uint32_t index, rs_slice *out,
                                          rs_error *err);

/* Counts the entries that have a value in the column. Unless that is all of them, it also lists
 * them in `holders`, which has room for RS_NODE_ENTRIES. */
RS_MUST_CHECK rs_status rs_unpacker_holders(rs_unpacker *unpacker, uint32_t column,
                                            uint16_t *holders, uint32_t *count, rs_error *err);

/* The column keeps what is decoded of it, for later reads by column or by entry. */
RS_MUST_CHECK rs_status rs_unpacker_column(rs_unpacker *unpacker, uint32_t column, rs_column **out,
                                           rs_error *err);

#endif
