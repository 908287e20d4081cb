/* context.h: what all the encoders of a node share, and what all its decoders share.
 *
 * An encoder appends to an rs_buf and reports running out of memory by that buffer's flag. A
 * decoder consumes an rs_parser and reports any failure by failing that parser; the context then
 * tells a lack of memory from bad bytes. */
#ifndef RS_CODEC_CONTEXT_H
#define RS_CODEC_CONTEXT_H

#include "base/alloc.h"
#include "codec/intern.h"
#include "codec/ints.h"

/* No array holds anything from one column to the next. All zeros is a fresh one. */
typedef struct {
    int64_t numbers[RS_NODE_ENTRIES], scales[RS_NODE_ENTRIES];
    bool is_odd[RS_NODE_ENTRIES];
    rs_slice odd[RS_NODE_ENTRIES];
    rs_buf spelled; /* numbers that had to become text */
    rs_ints_scratch ints;
    rs_interner distinct;
    struct ZSTD_CCtx_s *zstd; /* made on first use */
} rs_encoder;

void rs_encoder_free(rs_encoder *encoder);

/* Owns all that is decoded from one node. All zeros is a fresh one. */
typedef struct {
    rs_arena arena;
    size_t allocated;
    uint64_t allowance; /* the bytes of text that the node may still expand to */
    bool out_of_memory, has_decompressed;
} rs_decoder;

/* Ends every allocation, and starts on a node of `raw_bytes`. */
void rs_decoder_reset(rs_decoder *decoder, uint64_t raw_bytes);
void rs_decoder_free(rs_decoder *decoder);

/* NULL, with the parser failed, if it had failed already or there is no memory. */
RS_MUST_CHECK void *rs_decoder_alloc(rs_decoder *decoder, rs_parser *in, size_t size);

/* Reports why a parser failed on `part` of a node, and readies the decoder for another try. */
RS_COLD rs_status rs_decoder_failure(rs_decoder *decoder, const char *part, rs_error *err);
RS_COLD rs_status rs_malformed(const char *part, rs_error *err);

#endif
