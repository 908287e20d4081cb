#include "disk/checkpoint.h"

#include <stdlib.h>

#include "base/crc32c.h"
#include "state/apply.h"

enum { CRC_SIZE = 4, TABLE_AT = RS_HEADER_SIZE + 8, PAGE = 4096 };

static uint64_t padded(uint64_t size) {
    return (size + PAGE - 1) / PAGE * PAGE;
}

static bool parse_table(rs_parser *in, rs_buf *listings) {
    uint64_t previous = 0, room = 1ull << 46; /* no process could map more, and map it anew */
    for (uint64_t left = rs_get_varint(in); left; left--) {
        rs_segment_listing listing = {.number = rs_get_varint(in)};
        listing.size = rs_get_varint(in);
        if (listing.number <= previous || listing.size < RS_HEADER_SIZE || listing.size > room)
            return false;
        room -= listing.size;
        previous = listing.number;
        rs_put_bytes(listings, &listing, sizeof listing);
    }
    return !in->failed;
}

rs_status rs_checkpoint_parse(const rs_file *file, rs_slice content, uint64_t at,
                              rs_checkpoint_copy *out, rs_error *err) {
    const uint8_t *copy = content.data + at;
    uint64_t room = content.size - at;
    uint64_t end = room >= TABLE_AT + CRC_SIZE ? rs_load64(copy + RS_HEADER_SIZE) : 0;
    if (end < TABLE_AT || end > room - CRC_SIZE || rs_crc32c(0, copy, end) != rs_load32(copy + end))
        return rs_os_damage(file, at + RS_HEADER_SIZE, "bad checksum over the state", err);
    rs_parser in = rs_parse((rs_slice){copy + TABLE_AT, end - TABLE_AT});
    if (!parse_table(&in, &out->listings))
        return rs_os_damage(file, at + TABLE_AT, "a malformed table of segments", err);
    out->records = rs_get_bytes(&in, rs_parser_left(&in));
    out->size = padded(end + CRC_SIZE);
    return out->listings.failed ? rs_no_memory(err) : RS_OK;
}

rs_status rs_checkpoint_compare(const rs_file *file, rs_slice content, uint64_t copy_size,
                                rs_error *err) {
    if (content.size == copy_size) return RS_OK;
    if (content.size != 2 * copy_size)
        return rs_os_damage(file, RS_MIN(content.size, 2 * copy_size),
                            "the file has the wrong size", err);
    if (memcmp(content.data, content.data + copy_size, copy_size) == 0) return RS_OK;
    uint64_t at = 0;
    while (content.data[at] == content.data[copy_size + at]) at++;
    /* The first copy has passed its checksum, which does not cover the zeros after it. */
    bool in_padding = at >= rs_load64(content.data + RS_HEADER_SIZE) + CRC_SIZE && content.data[at];
    return rs_os_damage(file, in_padding ? at : copy_size + at, "its two copies differ", err);
}

/* Maps the listed segments, adding each to `mapped` and to the manifest. */
static rs_status map_segments(const rs_dir *dir, const rs_buf *listings, rs_manifest *manifest,
                              rs_buf *mapped, rs_error *err) {
    RS_EACH (const rs_segment_listing, listing, listings) {
        rs_put_bytes(&manifest->segments, &listing->number, sizeof listing->number);
        rs_segment **segment = (rs_segment **)rs_buf_reserve(mapped, sizeof *segment);
        if (!segment || manifest->segments.failed) return rs_no_memory(err);
        rs_header header = {RS_SEGMENT, manifest->header.store, listing->number};
        RS_TRY(rs_segment_open(dir, &header, listing->size, segment, err));
        mapped->size += sizeof *segment;
    }
    return RS_OK;
}

static rs_status rebuild(const rs_file *file, rs_slice content, rs_manifest *manifest,
                         rs_state *state, rs_error *err) {
    rs_checkpoint_copy copy = {0};
    rs_buf mapped = {0};
    rs_status status = rs_checkpoint_parse(file, content, 0, &copy, err);
    if (status == RS_OK) status = rs_checkpoint_compare(file, content, copy.size, err);
    if (status == RS_OK) status = map_segments(file->dir, &copy.listings, manifest, &mapped, err);
    rs_segments segments = {(rs_segment **)mapped.data, RS_COUNT(&mapped, rs_segment *)};
    if (status == RS_OK) status = rs_apply(state, copy.records, &segments, err);
    for (size_t i = 0; i < segments.count; i++) rs_segment_release(segments.items[i]);
    rs_buf_free(&mapped);
    rs_buf_free(&copy.listings);
    rs_state_unfocus(state);
    return status == RS_INVALID ? rs_os_damage(file, RS_HEADER_SIZE, err->text, err) : status;
}

static rs_status open_checkpoint(const rs_dir *dir, rs_file *file, rs_header *header,
                                 rs_error *err) {
    rs_status status = rs_open_vital(dir, RS_CHECKPOINT_NAME, RS_OPEN_READ, file, err);
    if (status == RS_MISSING) return RS_CORRUPT;
    return status == RS_OK ? rs_header_read(file, RS_CHECKPOINT, 0, header, err) : status;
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
                              int copies, rs_error *err) {
    rs_buf head = {0};
    uint8_t *start = rs_buf_extend(&head, TABLE_AT);
    if (start) rs_header_encode(header, start);
    rs_put_varint(&head, count);
    for (size_t i = 0; i < count; i++) {
        rs_put_varint(&head, segments[i].number);
        rs_put_varint(&head, segments[i].size);
    }
    if (head.failed) {
        rs_buf_free(&head);
        return rs_no_memory(err);
    }
    uint64_t end = head.size + records.size;
    rs_store64(head.data + RS_HEADER_SIZE, end);
    uint8_t tail[CRC_SIZE + PAGE] = {0};
    rs_store32(tail, rs_crc32c(rs_crc32c(0, head.data, head.size), records.data, records.size));

    rs_file file = {0};
    rs_status status = rs_os_open(dir, name, RS_OPEN_EMPTY, &file, err);
    rs_slice parts[] = {rs_buf_slice(&head), records, {tail, padded(end + CRC_SIZE) - end}};
    uint64_t offset = 0;
    for (int i = 0; i < 3 * copies && status == RS_OK; offset += parts[i++ % 3].size)
        status = rs_os_write(&file, offset, parts[i % 3], err);
    if (status == RS_OK) status = rs_os_sync(&file, err);
    rs_os_close(&file);
    rs_buf_free(&head);
    return status;
}

typedef struct {
    const rs_dir *dir;
    const rs_manifest *manifest;
} sweeper;

static void remove_if_unused(const char *name, void *context) {
    const sweeper *sweep = context;
    const rs_buf *listed = &sweep->manifest->segments;
    uint64_t journal = rs_file_number(RS_JOURNAL, name), segment = rs_file_number(RS_SEGMENT, name);
    bool is_listed = listed->size && bsearch(&segment, listed->data, RS_COUNT(listed, uint64_t),
                                             sizeof segment, rs_compare_u64);
    if ((journal && journal < sweep->manifest->header.number) || (segment && !is_listed) ||
        strcmp(name, RS_NEXT_CHECKPOINT_NAME) == 0)
        rs_os_remove(sweep->dir, name);
}

void rs_checkpoint_sweep(const rs_dir *dir, const rs_manifest *manifest) {
    rs_error ignored;
    rs_status status = rs_os_list(dir, remove_if_unused, &(sweeper){dir, manifest}, &ignored);
    (void)status; /* what stays is swept the next time */
}
