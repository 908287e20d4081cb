#include "codec/text.h"

#include <stdatomic.h>

#include "codec/zstd_abi.h"

enum {
    LEVEL = 1,
    WINDOW_LOG = 15, /* also bounds zstd's block, and so its buffers, at 32 KiB */
    HASH_LOG = 12,   /* a 16 KiB match table, where the level's own takes up to 128 KiB */
    WIDEST_SHIFT = 10,
    /* Pieces have, on average, up to this size: what is decompressed to read one string. */
    PIECE_BYTES = 6 << 10,
    /* Decompressing takes ten times as long as copying. For long strings that is nearly all the
     * time of a read, so they must shrink greatly, which also makes them quick to decompress. */
    LONG_STRING = 1 << 10,
    LONG_STRING_GAIN = 8,
    /* A large piece is first tried in part: a little tells noise from text, and more its gain. */
    NOISE_PROBE = 2 << 10,
    GAIN_PROBE = 16 << 10,
};

_Static_assert(1 << WIDEST_SHIFT == RS_NODE_ENTRIES, "one piece can hold all strings");

/* ---- Writing ---- */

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
 * the frame, or 0 if it would not save enough to make decompressing worth its time. */
static size_t compress(rs_buf *out, rs_encoder *encoder, size_t offset, size_t size, bool is_long) {
    size_t room = is_long ? size / LONG_STRING_GAIN : size - size / 8;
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

/* Returns whether it has compressed the piece. */
static bool put_piece(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count,
                      bool may_compress) {
    /* Write the plain form, and let it be zstd's input: no other buffer has to be as large. */
    size_t start = out->size, size = rs_slices_size(values, count);
    uint8_t *to = rs_buf_extend(out, size);
    if (!to) return false;
    for (uint32_t i = 0; i < count; i++) to = rs_copy(to, values[i].data, values[i].size);

    bool is_long = size / count >= LONG_STRING;
    if (!may_compress || size < RS_SHORT_TEXT) return false;
    size_t middle = start + size / 2;
    if (size > 8 * NOISE_PROBE && !compress(out, encoder, middle, NOISE_PROBE, false)) return false;
    if (size > 4 * GAIN_PROBE && !compress(out, encoder, middle, GAIN_PROBE, is_long)) return false;
    size_t frame_size = compress(out, encoder, start, size, is_long);
    if (!frame_size) return false;
    memmove(out->data + start, out->data + out->size, frame_size);
    out->size = start + frame_size;
    return true;
}

bool rs_text_shrinks(rs_buf *scratch, rs_encoder *encoder, rs_slice text) {
    size_t start = scratch->size, size = RS_MIN(text.size, (size_t)GAIN_PROBE);
    rs_put_bytes(scratch, text.data + (text.size - size) / 2, size);
    return !scratch->failed && compress(scratch, encoder, start, size, true);
}

/* Moves the bytes from `head` to the end of the buffer in front of those from `start` to `head`. */
static void move_to_front(rs_buf *out, size_t start, size_t head) {
    size_t size = out->size - head;
    if (out->failed || !rs_buf_reserve(out, size)) return;
    memcpy(out->data + out->size, out->data + head, size);
    memmove(out->data + start + size, out->data + start, head - start);
    memcpy(out->data + start, out->data + out->size, size);
}

void rs_text_put(rs_buf *out, rs_encoder *encoder, const rs_slice *values, uint32_t count) {
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        encoder->numbers[i] = (int64_t)values[i].size;
        size += values[i].size;
    }
    rs_ints_put(out, &encoder->ints, encoder->numbers, count);
    unsigned shift = WIDEST_SHIFT;
    while (shift && size > PIECE_BYTES && (size << shift) / count > PIECE_BYTES) shift--;
    rs_put_byte(out, (uint8_t)shift);

    /* After a run of pieces that did not shrink, ever fewer are tried. */
    size_t start = out->size;
    uint32_t pieces = 0, misses = 0;
    for (uint32_t first = 0; first < count; first += 1u << shift) {
        bool shrank = put_piece(out, encoder, values + first, RS_MIN(count - first, 1u << shift),
                                !(misses & (misses - 1)));
        misses = shrank ? 0 : misses + 1;
        encoder->numbers[pieces++] = (int64_t)(out->size - start);
    }
    size_t head = out->size;
    rs_ints_put(out, &encoder->ints, encoder->numbers, pieces);
    move_to_front(out, start, head);
}

/* ---- Reading ---- */

/* zstd's working memory is large and slow to set up, so one is kept for whoever needs it next. */
static struct ZSTD_DCtx_s *_Atomic spare_context;

static const uint8_t *decompress(rs_decoder *decoder, rs_slice frame, size_t size) {
    /* Exactly one frame of today's format: libzstd would also run its decoders of older ones. */
    if (frame.size < sizeof(uint32_t) || rs_load32(frame.data) != RS_ZSTD_MAGIC ||
        ZSTD_findFrameCompressedSize(frame.data, frame.size) != frame.size)
        return NULL;
    uint8_t *plain = rs_decoder_alloc(decoder, &(rs_parser){0}, size);
    if (!plain) return NULL;
    struct ZSTD_DCtx_s *context = atomic_exchange(&spare_context, NULL);
    if (!context && !(context = ZSTD_createDCtx())) {
        decoder->out_of_memory = true;
        return NULL;
    }
    size_t result = ZSTD_decompressDCtx(context, plain, size, frame.data, frame.size);
    ZSTD_freeDCtx(atomic_exchange(&spare_context, context));
    decoder->has_decompressed = true;
    return result == size ? plain : NULL;
}

static uint64_t piece_end(const rs_text *text, uint32_t piece) {
    int64_t end;
    rs_ints_read(&text->ends, piece, 1, &end);
    return (uint64_t)end;
}

void rs_text_open(rs_parser *in, rs_decoder *decoder, uint32_t count, rs_text *text) {
    rs_ints_open(in, count, &text->sizes);
    text->count = count;
    text->shift = rs_get_byte(in);
    memset(text->loaded, 0, sizeof text->loaded);
    if (text->shift > WIDEST_SHIFT || !count) rs_parser_fail(in);
    if (in->failed) return;
    uint32_t last = (count - 1) >> text->shift;
    rs_ints_open(in, last + 1, &text->ends);
    if (in->failed) return;
    text->stored = rs_get_bytes(in, piece_end(text, last));
    text->strings = rs_decoder_alloc(decoder, in, count * sizeof *text->strings);
}

bool rs_text_load_piece(rs_text *text, rs_decoder *decoder, uint32_t piece) {
    uint32_t first = piece << text->shift, count = RS_MIN(text->count - first, 1u << text->shift);
    int64_t sizes[RS_NODE_ENTRIES];
    rs_ints_read(&text->sizes, first, count, sizes);
    uint64_t size = 0, any_bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        size += (uint64_t)sizes[i];
        any_bits |= (uint64_t)sizes[i];
    }
    uint64_t start = piece ? piece_end(text, piece - 1) : 0, end = piece_end(text, piece);
    if (any_bits > UINT32_MAX /* the sum may have wrapped */ || size > decoder->allowance ||
        start > end || end > text->stored.size)
        return false;

    const uint8_t *plain = text->stored.data + start;
    if (end - start != size) plain = decompress(decoder, (rs_slice){plain, end - start}, size);
    if (!decoder->out_of_memory) decoder->allowance -= size;
    if (!plain) return false;
    for (uint32_t i = 0; i < count; plain += sizes[i++])
        text->strings[first + i] = (rs_slice){plain, (size_t)sizes[i]};
    text->loaded[piece / 64] |= 1ull << piece % 64;
    return true;
}
