#include "codec/envelope.h"

#include "base/crc32c.h"

enum { CHECKSUM_SIZE = 4, TRAILER_SIZE = 8 + CHECKSUM_SIZE };

_Static_assert((int)TRAILER_SIZE >= (int)RS_PACKED_SLACK, "packed words are read past their end");

void rs_envelope_put_header(rs_buf *out, const rs_sealed_info *info) {
    rs_put_varint(out, info->count);
    rs_put_varint(out, info->first.ms);
    rs_put_varint(out, info->first.seq);
    rs_put_varint(out, info->last.ms - info->first.ms);
    rs_put_varint(out, info->last.seq);
}

static void get_header(rs_parser *in, rs_sealed_info *info) {
    uint64_t count = rs_get_varint(in);
    info->count = (uint32_t)count;
    info->first.ms = rs_get_varint(in);
    info->first.seq = rs_get_varint(in);
    info->last.ms = info->first.ms + rs_get_varint(in);
    info->last.seq = rs_get_varint(in);
    if (!count || count > RS_NODE_ENTRIES) rs_parser_fail(in);
}

void rs_envelope_put_trailer(rs_buf *out, size_t start, size_t directory, uint64_t raw_bytes) {
    uint8_t *trailer = rs_buf_extend(out, TRAILER_SIZE);
    if (out->failed) return;
    rs_store32(trailer, (uint32_t)(directory - start));
    rs_store32(trailer + 4, (uint32_t)raw_bytes);
    rs_store32(trailer + 8, rs_crc32c(0, out->data + start, out->size - start - CHECKSUM_SIZE));
}

rs_status rs_envelope_open(rs_slice node, rs_envelope *envelope, rs_error *err) {
    if (node.size < TRAILER_SIZE) return rs_malformed("trailer", err);
    size_t trailer = node.size - TRAILER_SIZE, directory = rs_load32(node.data + trailer);
    rs_sealed_info *info = &envelope->info;
    info->raw_bytes = rs_load32(node.data + trailer + 4);
    if (directory > trailer || info->raw_bytes > RS_SEALED_MAX_BYTES)
        return rs_malformed("trailer", err);

    rs_parser in = rs_parse((rs_slice){node.data, directory});
    get_header(&in, info);
    if (in.failed) return rs_malformed("header", err);
    rs_ids_open(&in, info->count, info->first, info->last, &envelope->ids);
    if (in.failed) return rs_malformed("IDs", err);

    envelope->columns = (rs_slice){in.next, rs_parser_left(&in)};
    envelope->directory = (rs_slice){node.data + directory, trailer - directory};
    return RS_OK;
}

rs_status rs_sealed_verify(rs_slice node, rs_sealed_info *out, rs_error *err) {
    if (node.size < TRAILER_SIZE) return rs_malformed("trailer", err);
    size_t covered = node.size - CHECKSUM_SIZE;
    if (rs_crc32c(0, node.data, covered) != rs_load32(node.data + covered))
        return rs_fail(err, RS_CORRUPT, "bad checksum in a sealed node");

    rs_envelope envelope;
    RS_TRY(rs_envelope_open(node, &envelope, err));
    *out = envelope.info;
    return RS_OK;
}

rs_status rs_sealed_ids(rs_slice node, rs_id *ids, rs_error *err) {
    rs_envelope envelope;
    RS_TRY(rs_envelope_open(node, &envelope, err));
    for (uint32_t strip = 0; strip < rs_strip_count(envelope.info.count); strip++)
        if (!rs_ids_read_strip(&envelope.ids, strip, ids + strip * RS_STRIP))
            return rs_malformed("IDs", err);
    return RS_OK;
}
