/* text.h: strings of any bytes.
 *
 *   ints    the size of each                                                  (ints: see ints.h)
 *   varint  the size of the zstd frame that follows, or 0 if the strings follow as they are
 *   ...     the strings, end to end */
#ifndef RS_TEXT_H
#define RS_TEXT_H

#include "codec/context.h"

/* Less text than this is never compressed: a frame has headers to repay. */
enum { RS_SHORT_TEXT = 128 };

void rs_text_put(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count);

/* Returns all the strings, which borrow from the parser's bytes and the decoder. NULL on failure.
 */
const rs_slice *rs_text_read(rs_parser *in, rs_decoder *decoder, uint32_t count);

#endif
