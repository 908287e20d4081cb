/* snapshot.h: writes the records that rebuild a state from nothing. */
#ifndef RS_SNAPSHOT_H
#define RS_SNAPSHOT_H

#include "state/record.h"

/* Says where a sealed block is to be found, storing it first if need be. */
typedef rs_status (*rs_locate_fn)(void *context, const rs_stream *stream, rs_block *block,
                                  rs_location *out, rs_error *err);

/* Sealed nodes become references to their locations, and row nodes become their entries. */
RS_MUST_CHECK rs_status rs_snapshot(const rs_state *state, rs_locate_fn locate, void *context,
                                    rs_buf *out, rs_error *err);

/* All of a stream but its name and entries, for a new stream in focus that has the same entries. */
void rs_snapshot_details(const rs_stream *stream, rs_buf *out);

#endif
