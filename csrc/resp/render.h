/* render.h: a reply's tokens as the bytes of RESP2 or RESP3. It takes none of the store's locks. */
#ifndef RS_RESP_RENDER_H
#define RS_RESP_RENDER_H

#include "db/reply.h"
#include "node/reader.h"

/* Zero it and set `protocol`. */
typedef struct {
    rs_buf bytes;
    int protocol;     /* 2 or 3 */
    rs_reader reader; /* private */
} rs_resp_writer;

/* Appends the reply's one item to `writer->bytes`, or nothing if it fails. RS_INVALID, without a
 * text, if that would make them more than `most_bytes`. */
RS_MUST_CHECK rs_status rs_resp_render(rs_resp_writer *writer, const rs_reply *reply,
                                       size_t most_bytes, rs_error *err);

/* Appends the error that a call ended with. Only RS_REFUSED comes with its own code, such as "ERR".
 * Running out of memory is remembered in `writer->bytes.failed`. */
void rs_resp_render_failure(rs_resp_writer *writer, rs_status status, const char *text);

void rs_resp_writer_free(rs_resp_writer *writer);

#endif
