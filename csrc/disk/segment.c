#include "disk/segment.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/crc32c.h"
#include "base/fault.h"

enum { CRC_SIZE = 4, TRAILER_SIZE = 8 + CRC_SIZE, WRITE_SIZE = 256 << 10, WRITE_BEHIND = 2 << 20 };

/* ---- Reading ---- */

rs_status rs_segment_map(const rs_file *file, uint64_t number, uint64_t size, rs_segment **out,
                         rs_error *err) {
    size_t path_size = strlen(file->dir->path) + strlen(file->name) + 2;
    rs_segment *segment = rs_calloc(1, sizeof *segment + path_size);
    uint8_t *map = NULL;
    rs_status status = segment ? rs_os_map(file, size, false, &map, err) : rs_no_memory(err);
    if (status != RS_OK) {
        rs_free(segment);
        return status;
    }
    *segment = (rs_segment){1, number, {map, size}};
    snprintf(segment->path, path_size, "%s/%s", file->dir->path, file->name);
    *out = segment;
    return RS_OK;
}

rs_status rs_segment_open(const rs_dir *dir, const rs_header *header, uint64_t size,
                          rs_segment **out, rs_error *err) {
    rs_file file;
    RS_TRY(rs_open_numbered(dir, header, RS_OPEN_READ, &file, err));
    uint64_t found = 0;
    rs_status status = rs_os_size(&file, &found, err);
    if (status == RS_OK && found < size)
        status = rs_os_damage(&file, found, "the file is cut short", err);
    if (status == RS_OK) status = rs_segment_map(&file, header->number, size, out, err);
    rs_os_close(&file);
    return status;
}

rs_status rs_segment_read_labels(const rs_file *file, rs_buf *labels, uint64_t *size,
                                 rs_error *err) {
    uint64_t end;
    RS_TRY(rs_os_size(file, &end, err));
    uint64_t trailer_at = RS_MAX(end, RS_HEADER_SIZE + TRAILER_SIZE) - TRAILER_SIZE;
    uint8_t trailer[TRAILER_SIZE];
    RS_TRY(rs_os_read(file, trailer_at, trailer, sizeof trailer, err));
    uint64_t start = rs_load64(trailer);
    if (start < RS_HEADER_SIZE || start > trailer_at)
        return rs_os_damage(file, trailer_at, "the file does not end with its labels", err);

    if (!rs_buf_extend(labels, trailer_at - start)) return rs_no_memory(err);
    RS_TRY(rs_os_read(file, start, labels->data, labels->size, err));
    if (rs_crc32c(rs_crc32c(0, labels->data, labels->size), trailer, 8) != rs_load32(trailer + 8))
        return rs_os_damage(file, start, "bad checksum over the labels", err);
    *size = start;
    return RS_OK;
}

/* ---- Writing ---- */

rs_status rs_segment_begin(rs_segment_writer *writer, const rs_dir *dir, const rs_header *header,
                           rs_error *err) {
    writer->size = RS_HEADER_SIZE;
    return rs_create_numbered(dir, header, &writer->file, err);
}

/* Writes bytes so that they end at `end`. The drive starts on them while the next are written. */
static rs_status put(rs_segment_writer *writer, rs_slice bytes, uint64_t end, rs_error *err) {
    RS_TRY(rs_os_write(&writer->file, end - bytes.size, bytes, err));
    uint64_t whole = end / WRITE_BEHIND * WRITE_BEHIND;
    if (whole > end - bytes.size) rs_os_start_sync(&writer->file, whole);
    return RS_OK;
}

static rs_status flush(rs_segment_writer *writer, uint64_t end, rs_error *err) {
    if (writer->unwritten.failed || writer->labels.failed) return rs_no_memory(err);
    RS_TRY(put(writer, rs_buf_slice(&writer->unwritten), end, err));
    rs_buf_reset(&writer->unwritten);
    return RS_OK;
}

rs_status rs_segment_add(rs_segment_writer *writer, rs_slice key, rs_slice node, rs_error *err) {
    rs_buf *labels = &writer->labels;
    if (!labels->size || !rs_slice_equal(key, writer->key)) {
        if (labels->size) rs_put_byte(labels, 0);
        rs_put_string(labels, writer->key = key);
    }
    rs_put_varint(labels, node.size);
    if (node.size >= WRITE_SIZE / 2) {
        RS_TRY(flush(writer, writer->size, err));
        return put(writer, node, writer->size += node.size, err);
    }
    rs_put_bytes(&writer->unwritten, node.data, node.size);
    writer->size += node.size;
    return writer->unwritten.size >= WRITE_SIZE ? flush(writer, writer->size, err) : RS_OK;
}

rs_status rs_segment_finish(rs_segment_writer *writer, rs_error *err) {
    rs_buf *labels = &writer->labels;
    rs_put_byte(labels, 0);
    rs_put_bytes(labels, &writer->size, sizeof writer->size);
    uint32_t crc = rs_crc32c(0, labels->data, labels->size);
    rs_put_bytes(labels, &crc, sizeof crc);
    rs_put_bytes(&writer->unwritten, labels->data, labels->size);
    RS_TRY(flush(writer, writer->size + labels->size, err));
    rs_fault("checkpoint: segment written");
    RS_TRY(rs_os_sync(&writer->file, err));
    rs_segment_abandon(writer);
    return RS_OK;
}

void rs_segment_abandon(rs_segment_writer *writer) {
    rs_os_close(&writer->file);
    rs_buf_free(&writer->unwritten);
    rs_buf_free(&writer->labels);
    *writer = (rs_segment_writer){0};
}
