#include "disk/files.h"

#include <stdio.h>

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

uint64_t rs_name_number(rs_file_kind kind, const char *name) {
    const char *dash = strchr(name, '-');
    uint64_t number;
    if (!dash || !rs_parse_u64((rs_slice){(const uint8_t *)dash + 1, strlen(dash + 1)}, &number))
        return 0;
    return strcmp(name, rs_numbered_name(kind, number).text) == 0 ? number : 0;
}

void rs_header_encode(const rs_header *header, uint8_t out[RS_HEADER_SIZE]) {
    memcpy(out, MAGIC, KIND_AT);
    out[KIND_AT] = (uint8_t)header->kind;
    rs_store32(out + VERSION_AT, RS_FORMAT_VERSION);
    rs_store64(out + STORE_AT, header->store);
    rs_store64(out + NUMBER_AT, header->number);
    rs_store32(out + CRC_AT, rs_crc32c(0, out, CRC_AT));
}

rs_status rs_header_read(const rs_file *file, rs_file_kind kind, rs_header *out, rs_error *err) {
    uint8_t bytes[RS_HEADER_SIZE];
    RS_TRY(rs_os_read(file, 0, bytes, sizeof bytes, err));
    if (memcmp(bytes, MAGIC, KIND_AT) || bytes[KIND_AT] != kind)
        return rs_os_damage(file, 0, "bad magic number", err);
    if (rs_load32(bytes + CRC_AT) != rs_crc32c(0, bytes, CRC_AT))
        return rs_os_damage(file, 0, "bad checksum in the header", err);
    uint32_t version = rs_load32(bytes + VERSION_AT);
    if (version != RS_FORMAT_VERSION)
        return rs_fail(err, RS_IO,
                       "%s/%s has format version %u, and this rstream reads version %d; upgrade it",
                       file->dir->path, file->name, version, RS_FORMAT_VERSION);
    *out = (rs_header){kind, rs_load64(bytes + STORE_AT), rs_load64(bytes + NUMBER_AT)};
    return RS_OK;
}

rs_status rs_file_missing(const rs_dir *dir, const char *name, rs_status status, rs_error *err) {
    return rs_fail(err, status, "%s/%s is missing; restore the store from a backup", dir->path,
                   name);
}

rs_status rs_open_numbered(const rs_dir *dir, const rs_header *header, rs_open_mode mode,
                           rs_file *out, rs_error *err) {
    rs_file_name name = rs_numbered_name(header->kind, header->number);
    rs_status status = rs_os_open(dir, name.text, mode, out, err);
    if (status == RS_MISSING) return rs_file_missing(dir, name.text, status, err);
    RS_TRY(status);
    rs_header found;
    status = rs_header_read(out, header->kind, &found, err);
    if (status == RS_OK && (found.store != header->store || found.number != header->number))
        status = rs_os_damage(out, STORE_AT, "the file belongs elsewhere", err);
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
