/* text.h: strings of any bytes, in pieces that are compressed apart, so that one string can be read
 * without the rest.
 *
 *   ints    the size of each string                                           (ints: see ints.h)
 *   u8      a piece has 2 to this power strings, except the last
 *   ints    for each piece, where it ends in what follows
 *   ...     the pieces: their strings end to end, or a zstd frame of those if the size differs */
#ifndef RS_TEXT_H
#define RS_TEXT_H

#include "codec/context.h"

/* Less text than this is never compressed: a frame has headers to repay. */
enum { RS_SHORT_TEXT = 128 };

void rs_text_put(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count);

/* Whether long strings of this text would be compressed, going by a sample. */
bool rs_text_shrinks(rs_buf *scratch, rs_encoder *encoder, rs_slice text);

/* It borrows from the bytes that it was parsed from, and from the decoder. */
typedef struct {
    uint32_t count;
    unsigned shift;
    rs_ints sizes, ends;
    rs_slice stored;
    rs_slice *strings;                     /* set only in the pieces that are loaded */
    uint64_t loaded[RS_NODE_ENTRIES / 64]; /* a bit for each piece */
} rs_text;

/* Takes constant time. */
void rs_text_open(rs_parser *in, rs_decoder *decoder, uint32_t count, rs_text *text);

RS_MUST_CHECK bool rs_text_load_piece(rs_text *text, rs_decoder *decoder, uint32_t piece);

/* Makes `strings` usable for one or more from `first`. False if malformed or out of memory. */
RS_MUST_CHECK static inline bool rs_text_load(rs_text *text, rs_decoder *decoder, uint32_t first,
                                              uint32_t count) {
    for (uint32_t piece = first >> text->shift; piece <= (first + count - 1) >> text->shift;
         piece++)
        if (!(text->loaded[piece / 64] >> piece % 64 & 1) &&
            !rs_text_load_piece(text, decoder, piece))
            return false;
    return true;
}

#endif
