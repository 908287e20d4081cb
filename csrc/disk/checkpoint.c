#include "disk/checkpoint.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/crc32c.h"
#include "state/apply.h"

enum { CRC_SIZE = 4 };

static rs_status map_segment(const rs_dir *dir, const rs_header *header, uint64_t size,
                             rs_segment **out, rs_error *err) {
    rs_file file;
    RS_TRY(rs_open_numbered(dir, header, RS_OPEN_READ, &file, err));
    size_t path_size = strlen(dir->path) + strlen(file.name) + 2;
    rs_segment *segment = rs_calloc(1, sizeof *segment + path_size);
    uint64_t found = 0;
    uint8_t *map = NULL;
    rs_status status = segment ? rs_os_size(&file, &found, err) : rs_no_memory(err);
    if (status == RS_OK && found < size)
        status = rs_os_damage(&file, found, "the file is cut short", err);
    if (status == RS_OK) status = rs_os_map(&file, size, false, &map, err);
    rs_os_close(&file);
    if (status != RS_OK) {
        rs_free(segment);
        return status;
    }
    *segment = (rs_segment){1, header->number, {map, size}};
    snprintf(segment->path, path_size, "%s/%s", dir->path, file.name);
    *out = segment;
    return RS_OK;
}

/* Maps the segments of the table at `in`, adding each to `mapped` and to the manifest. */
static rs_status map_segments(const rs_dir *dir, rs_parser *in, rs_manifest *manifest,
                              rs_buf *mapped, rs_error *err) {
    uint64_t previous = 0;
    for (uint64_t left = rs_get_varint(in); left; left--) {
        rs_header header = {RS_SEGMENT, manifest->header.store, rs_get_varint(in)};
        uint64_t size = rs_get_varint(in);
        if (header.number <= previous || size < RS_HEADER_SIZE)
            return rs_fail(err, RS_INVALID, "a malformed table of segments");
        previous = header.number;
        rs_put_bytes(&manifest->segments, &header.number, sizeof header.number);
        rs_segment **segment = (rs_segment **)rs_buf_reserve(mapped, sizeof *segment);
        if (!segment || manifest->segments.failed) return rs_no_memory(err);
        RS_TRY(map_segment(dir, &header, size, segment, err));
        mapped->size += sizeof *segment;
    }
    return RS_OK;
}

static rs_status rebuild(const rs_file *file, rs_slice content, rs_manifest *manifest,
                         rs_state *state, rs_error *err) {
    size_t end = content.size - CRC_SIZE;
    if (end < RS_HEADER_SIZE || rs_crc32c(0, content.data, end) != rs_load32(content.data + end))
        return rs_os_damage(file, RS_HEADER_SIZE, "bad checksum over the file", err);

    rs_parser in = rs_parse((rs_slice){content.data + RS_HEADER_SIZE, end - RS_HEADER_SIZE});
    rs_buf mapped = {0};
    rs_status status = map_segments(file->dir, &in, manifest, &mapped, err);
    rs_segments segments = {(rs_segment **)mapped.data, mapped.size / sizeof(rs_segment *)};
    if (status == RS_OK)
        status = rs_apply(state, rs_get_bytes(&in, rs_parser_left(&in)), &segments, err);
    for (size_t i = 0; i < segments.count; i++) rs_segment_release(segments.items[i]);
    rs_buf_free(&mapped);
    rs_state_unfocus(state);
    return status == RS_INVALID ? rs_os_damage(file, RS_HEADER_SIZE, err->text, err) : status;
}

static rs_status open_checkpoint(const rs_dir *dir, rs_file *file, rs_header *header,
                                 rs_error *err) {
    rs_status status = rs_os_open(dir, RS_CHECKPOINT_NAME, RS_OPEN_READ, file, err);
    if (status == RS_MISSING) return rs_file_missing(dir, RS_CHECKPOINT_NAME, RS_CORRUPT, err);
    return status == RS_OK ? rs_header_read(file, RS_CHECKPOINT, header, err) : status;
}

rs_status rs_checkpoint_peek(const rs_dir *dir, rs_header *out, rs_error *err) {
    rs_file file = {0};
    rs_status status = open_checkpoint(dir, &file, out, err);
    rs_os_close(&file);
    return status;
}

rs_status rs_checkpoint_load(const rs_dir *dir, rs_manifest *manifest, rs_state **out,
                             rs_error *err) {
    rs_state *state = rs_state_new();
    if (!state) return rs_no_memory(err);
    rs_file file = {0};
    uint8_t *map = NULL;
    rs_status status = open_checkpoint(dir, &file, &manifest->header, err);
    if (status == RS_OK) status = rs_os_size(&file, &manifest->size, err);
    if (status == RS_OK) status = rs_os_map(&file, manifest->size, false, &map, err);
    if (status == RS_OK)
        status = rebuild(&file, (rs_slice){map, manifest->size}, manifest, state, err);
    rs_os_unmap(map, manifest->size);
    rs_os_close(&file);
    if (status == RS_OK)
        *out = state;
    else
        rs_state_free(state);
    return status;
}

rs_status rs_checkpoint_write(const rs_dir *dir, const char *name, const rs_header *header,
                              const rs_segment_listing *segments, size_t count, rs_slice records,
                              rs_error *err) {
    rs_buf head = {0};
    uint8_t *start = rs_buf_extend(&head, RS_HEADER_SIZE);
    if (start) rs_header_encode(header, start);
    rs_put_varint(&head, count);
    for (size_t i = 0; i < count; i++) {
        rs_put_varint(&head, segments[i].number);
        rs_put_varint(&head, segments[i].size);
    }
    uint8_t crc[CRC_SIZE];
    rs_store32(crc, rs_crc32c(rs_crc32c(0, head.data, head.size), records.data, records.size));

    rs_file file = {0};
    rs_status status =
        head.failed ? rs_no_memory(err) : rs_os_open(dir, name, RS_OPEN_EMPTY, &file, err);
    rs_slice parts[] = {rs_buf_slice(&head), records, {crc, sizeof crc}};
    for (uint64_t i = 0, offset = 0; i < 3 && status == RS_OK; offset += parts[i++].size)
        status = rs_os_write(&file, offset, parts[i], err);
    if (status == RS_OK) status = rs_os_sync(&file, err);
    rs_os_close(&file);
    rs_buf_free(&head);
    return status;
}

static int compare_numbers(const void *a, const void *b) {
    return (rs_load64(a) > rs_load64(b)) - (rs_load64(a) < rs_load64(b));
}

typedef struct {
    const rs_dir *dir;
    const rs_manifest *manifest;
} sweeper;

static void remove_if_unused(const char *name, void *context) {
    const sweeper *sweep = context;
    const rs_buf *listed = &sweep->manifest->segments;
    uint64_t journal = rs_name_number(RS_JOURNAL, name), segment = rs_name_number(RS_SEGMENT, name);
    bool is_listed = listed->size && bsearch(&segment, listed->data, listed->size / sizeof segment,
                                             sizeof segment, compare_numbers);
    if ((journal && journal < sweep->manifest->header.number) || (segment && !is_listed) ||
        strcmp(name, RS_NEXT_CHECKPOINT_NAME) == 0)
        rs_os_remove(sweep->dir, name);
}

void rs_checkpoint_sweep(const rs_dir *dir, const rs_manifest *manifest) {
    rs_error ignored;
    rs_status status = rs_os_list(dir, remove_if_unused, &(sweeper){dir, manifest}, &ignored);
    (void)status; /* what stays is swept the next time */
}
