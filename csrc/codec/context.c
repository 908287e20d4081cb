#include "codec/context.h"

#include "codec/zstd_abi.h"

void rs_encoder_free(rs_encoder *encoder) {
    rs_interner_free(&encoder->distinct);
    rs_buf_free(&encoder->spelled);
    ZSTD_freeCCtx(encoder->zstd);
    encoder->zstd = NULL;
}

void rs_decoder_reset(rs_decoder *decoder, uint64_t raw_bytes) {
    rs_arena_reset(&decoder->arena);
    *decoder = (rs_decoder){.arena = decoder->arena, .allowance = raw_bytes};
}

void rs_decoder_free(rs_decoder *decoder) {
    rs_arena_free(&decoder->arena);
}

void *rs_decoder_alloc(rs_decoder *decoder, rs_parser *in, size_t size) {
    if (in->failed) return NULL;
    void *memory = rs_arena_alloc(&decoder->arena, size);
    if (memory) {
        decoder->allocated += size;
    } else {
        decoder->out_of_memory = true;
        rs_parser_fail(in);
    }
    return memory;
}

rs_status rs_decoder_failure(rs_decoder *decoder, const char *part, rs_error *err) {
    if (!decoder->out_of_memory) return rs_malformed(part, err);
    decoder->out_of_memory = false;
    return rs_no_memory(err);
}

rs_status rs_malformed(const char *part, rs_error *err) {
    return rs_fail(err, RS_CORRUPT, "malformed %s in a sealed node", part);
}
