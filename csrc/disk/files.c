#include "disk/files.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/crc32c.h"
#include "base/number.h"

#define MAGIC "rstream"
enum { KIND_AT = 7, VERSION_AT = 8, STORE_AT = 12, NUMBER_AT = 20, CRC_AT = 28 };

rs_file_name rs_numbered_name(rs_file_kind kind, uint64_t number) {
    rs_file_name name;
    snprintf(name.text, sizeof name.text, "%s-%010llu", kind == RS_JOURNAL ? "journal" : "segment",
             (unsigned long long)number);
    return name;
}

uint64_t rs_file_number(rs_file_kind kind, const char *name) {
    const char *dash = strchr(name, '-');
    uint64_t number;
    if (!dash || !rs_parse_u64((rs_slice){(const uint8_t *)dash + 1, strlen(dash + 1)}, &number))
        return 0;
    return strcmp(name, rs_numbered_name(kind, number).text) == 0 ? number : 0;
}

bool rs_file_is_ignored(const char *name) {
    return name[0] == '.' || strcmp(name, "lost+found") == 0;
}

static void note_file(const char *name, void *context) {
    rs_inventory *files = context;
    uint64_t journal = rs_file_number(RS_JOURNAL, name);
    uint64_t number = journal ? journal : rs_file_number(RS_SEGMENT, name);
    files->last_number = RS_MAX(files->last_number, number);
    if (number)
        rs_put_bytes(journal ? &files->journals : &files->segments, &number, sizeof number);
    else if (strcmp(name, RS_CHECKPOINT_NAME) == 0)
        files->has_checkpoint = true;
    else if (strcmp(name, RS_FIRST_CHECKPOINT_NAME) == 0)
        files->being_created = true;
    else if (strcmp(name, RS_CONTROL_NAME) && !rs_file_is_ignored(name))
        snprintf(files->stranger, sizeof files->stranger, "%s", name);
}

static void sort_numbers(rs_buf *list) {
    if (list->size) qsort(list->data, RS_COUNT(list, uint64_t), sizeof(uint64_t), rs_compare_u64);
}

rs_status rs_inventory_take(const rs_dir *dir, rs_inventory *files, rs_error *err) {
    RS_TRY(rs_os_list(dir, note_file, files, err));
    if (files->journals.failed || files->segments.failed) return rs_no_memory(err);
    sort_numbers(&files->journals);
    sort_numbers(&files->segments);
    return RS_OK;
}

void rs_inventory_free(rs_inventory *files) {
    rs_buf_free(&files->journals);
    rs_buf_free(&files->segments);
}

void rs_header_encode(const rs_header *header, uint8_t out[RS_HEADER_SIZE]) {
    memcpy(out, MAGIC, KIND_AT);
    out[KIND_AT] = (uint8_t)header->kind;
    rs_store32(out + VERSION_AT, RS_FORMAT_VERSION);
    rs_store64(out + STORE_AT, header->store);
    rs_store64(out + NUMBER_AT, header->number);
    rs_store32(out + CRC_AT, rs_crc32c(0, out, CRC_AT));
}

rs_status rs_header_read(const rs_file *file, rs_file_kind kind, uint64_t at, rs_header *out,
                         rs_error *err) {
    uint8_t bytes[RS_HEADER_SIZE];
    RS_TRY(rs_os_read(file, at, bytes, sizeof bytes, err));
    if (memcmp(bytes, MAGIC, KIND_AT) || bytes[KIND_AT] != kind)
        return rs_os_damage(file, at, "bad magic number", err);
    if (rs_load32(bytes + CRC_AT) != rs_crc32c(0, bytes, CRC_AT))
        return rs_os_damage(file, at, "bad checksum in the header", err);
    uint32_t version = rs_load32(bytes + VERSION_AT);
    if (version != RS_FORMAT_VERSION)
        return rs_fail(err, RS_IO,
                       "%s/%s has format version %u, and this rstream reads version %d; upgrade it",
                       file->dir->path, file->name, version, RS_FORMAT_VERSION);
    if (!rs_load64(bytes + NUMBER_AT))
        return rs_os_damage(file, at + NUMBER_AT, "no file has the number 0", err);
    *out = (rs_header){kind, rs_load64(bytes + STORE_AT), rs_load64(bytes + NUMBER_AT)};
    return RS_OK;
}

rs_status rs_file_missing(const rs_dir *dir, const char *name, rs_error *err) {
    rs_fail(err, RS_MISSING, "%s/%s is missing", dir->path, name);
    return rs_advise_salvage(err, RS_MISSING, dir->path, (int)strlen(dir->path));
}

rs_status rs_open_vital(const rs_dir *dir, const char *name, rs_open_mode mode, rs_file *out,
                        rs_error *err) {
    rs_status status = rs_os_open(dir, name, mode, out, err);
    return status == RS_MISSING ? rs_file_missing(dir, name, err) : status;
}

rs_status rs_header_expect(const rs_file *file, const rs_header *header, rs_error *err) {
    rs_header found = {0};
    RS_TRY(rs_header_read(file, header->kind, 0, &found, err));
    if (found.store == header->store && found.number == header->number) return RS_OK;
    return rs_os_damage(file, STORE_AT, "the file belongs elsewhere", err);
}

rs_status rs_open_numbered(const rs_dir *dir, const rs_header *header, rs_open_mode mode,
                           rs_file *out, rs_error *err) {
    RS_TRY(rs_open_vital(dir, rs_numbered_name(header->kind, header->number).text, mode, out, err));
    rs_status status = rs_header_expect(out, header, err);
    if (status != RS_OK) rs_os_close(out);
    return status;
}

rs_status rs_create_numbered(const rs_dir *dir, const rs_header *header, rs_file *out,
                             rs_error *err) {
    uint8_t bytes[RS_HEADER_SIZE];
    rs_header_encode(header, bytes);
    RS_TRY(rs_os_open(dir, rs_numbered_name(header->kind, header->number).text, RS_OPEN_EMPTY, out,
                      err));
    return rs_os_write(out, 0, (rs_slice){bytes, sizeof bytes}, err);
}
