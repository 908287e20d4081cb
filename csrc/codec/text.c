#include "codec/text.h"

#include "codec/zstd_abi.h"

enum {
    LEVEL = 1,
    WINDOW_LOG = 15, /* also bounds zstd's block, and so its buffers, at 32 KiB */
    HASH_LOG = 12,   /* a 16 KiB match table, where the level's own takes up to 128 KiB */
    PROBE_BYTES = 32 << 10,
    PROBES = 4,
    PROBE_ABOVE = 1 << 20,
};

static bool start_zstd(rs_encoder *encoder) {
    if (encoder->zstd) return true;
    encoder->zstd = ZSTD_createCCtx();
    if (!encoder->zstd) return false;
    ZSTD_CCtx_setParameter(encoder->zstd, RS_ZSTD_LEVEL, LEVEL);
    ZSTD_CCtx_setParameter(encoder->zstd, RS_ZSTD_WINDOW_LOG, WINDOW_LOG);
    ZSTD_CCtx_setParameter(encoder->zstd, RS_ZSTD_HASH_LOG, HASH_LOG);
    return true;
}

/* Compresses `size` bytes at `offset` in `out` into the room beyond its end. Returns the size of
 * the frame, or 0 if it would not save the eighth that makes decompressing worth its time. */
static size_t compress(rs_buf *out, rs_encoder *encoder, size_t offset, size_t size) {
    size_t room = size - size / 8;
    uint8_t *to = rs_buf_reserve(out, room);
    if (!to || !start_zstd(encoder)) {
        out->failed = true;
        return 0;
    }
    size_t result = ZSTD_compress2(encoder->zstd, to, room, out->data + offset, size);
    int error = ZSTD_getErrorCode(result);
    if (error == RS_ZSTD_NO_MEMORY) out->failed = true;
    return error ? 0 : result;
}

static bool may_compress(rs_buf *out, rs_encoder *encoder, size_t offset, size_t size) {
    if (size <= PROBE_ABOVE) return size >= RS_SHORT_TEXT;
    for (size_t probe = 0; probe < PROBES; probe++)
        if (compress(out, encoder, offset + size / PROBES * probe, PROBE_BYTES)) return true;
    return false;
}

void rs_text_put(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count) {
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        encoder->numbers[i] = (int64_t)values[i].size;
        size += values[i].size;
    }
    rs_ints_put(out, &encoder->ints, encoder->numbers, count);

    /* Write the plain form, and let it be zstd's input: no other buffer has to be as large. */
    size_t start = out->size;
    uint8_t *to = rs_buf_extend(out, 1 + size);
    if (!to) return;
    *to++ = 0;
    for (uint32_t i = 0; i < count; i++) to = rs_copy(to, values[i].data, values[i].size);

    if (!may_compress(out, encoder, start + 1, size)) return;
    size_t frame_size = compress(out, encoder, start + 1, size);
    if (!frame_size) return;
    to = rs_write_varint(out->data + start, frame_size);
    memmove(to, out->data + out->size, frame_size);
    out->size = (size_t)(to - out->data) + frame_size;
}

static const uint8_t *decompress(rs_parser *in, rs_decoder *decoder, rs_slice frame, size_t size) {
    /* Exactly one frame of today's format: libzstd would also run its decoders of older ones. */
    if (frame.size < sizeof(uint32_t) || rs_load32(frame.data) != RS_ZSTD_MAGIC ||
        ZSTD_findFrameCompressedSize(frame.data, frame.size) != frame.size)
        rs_parser_fail(in);
    uint8_t *text = rs_decoder_alloc(decoder, in, size);
    if (!text) return NULL;

    size_t result = ZSTD_decompress(text, size, frame.data, frame.size);
    if (result != size) {
        decoder->out_of_memory = ZSTD_getErrorCode(result) == RS_ZSTD_NO_MEMORY;
        rs_parser_fail(in);
    }
    return text;
}

const rs_slice *rs_text_read(rs_parser *in, rs_decoder *decoder, uint32_t count) {
    rs_ints sizes;
    rs_ints_open(in, count, &sizes);
    rs_slice *values = rs_decoder_alloc(decoder, in, count * sizeof *values);
    if (!values) return NULL;

    uint64_t total = 0, any_bits = 0;
    for (uint32_t first = 0; first < count; first += RS_BLOCK) {
        int64_t block[RS_BLOCK];
        uint32_t held = RS_MIN(count - first, (uint32_t)RS_BLOCK);
        rs_ints_read(&sizes, first, held, block);
        for (uint32_t i = 0; i < held; i++) {
            total += values[first + i].size = (size_t)block[i];
            any_bits |= (uint64_t)block[i];
        }
    }
    if (any_bits > UINT32_MAX) rs_parser_fail(in); /* the total may have wrapped */
    rs_decoder_spend(decoder, in, total);

    rs_slice frame = rs_get_string(in);
    const uint8_t *text =
        frame.size ? decompress(in, decoder, frame, total) : rs_get_bytes(in, total).data;
    if (in->failed) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        values[i].data = text;
        text += values[i].size;
    }
    return values;
}
