/* entry.h: one entry, as it is stored and as it is read.
 *
 *   packed names    varint field count, then each name as a string   (strings: see bytes.h)
 *   packed values   each value as a string, in the same order
 *
 * Names may repeat and may be empty; so may values. An entry has at least one field. */
#ifndef RS_ENTRY_H
#define RS_ENTRY_H

#include "base/bytes.h"
#include "base/id.h"

enum {
    RS_MAX_FIELDS = 1000000,
    RS_MAX_ENTRY_BYTES = 512 << 20, /* names and values together, unpacked */
    RS_NODE_ENTRIES = 1024,         /* the most that a node holds */
    RS_NODE_BYTES = 256 << 10, /* the size of rows at which a node takes no more, unless wide */
};

/* That size for a row of so many fields. A node pays for each of its columns, so one of very wide
 * rows is larger, to share that cost among some dozens of entries. */
static inline size_t rs_node_bytes(uint64_t fields) {
    enum { PER_FIELD = 256, MOST = 10 * RS_NODE_BYTES };
    return RS_MIN(RS_MAX(fields * PER_FIELD, RS_NODE_BYTES), MOST);
}

typedef struct {
    rs_id id;
    rs_slice names, values; /* packed */
} rs_row;

/* Borrows from whatever produced it, until that produces another. */
typedef struct {
    rs_id id;
    rs_slice names; /* packed; within one node, the same address means the same names */
    uint32_t fields;
    const rs_slice *values;
} rs_entry;

static inline uint64_t rs_row_fields(const rs_row *row) {
    const uint8_t *names = row->names.data;
    return rs_read_varint(&names);
}

/* The sizes of a valid row's names and values, added up. */
static inline uint32_t rs_row_raw_size(const rs_row *row) {
    const uint8_t *name = row->names.data, *value = row->values.data;
    size_t size = 0;
    for (uint64_t left = rs_read_varint(&name); left; left--)
        size += rs_read_string(&name).size + rs_read_string(&value).size;
    return (uint32_t)size;
}

static inline uint32_t rs_entry_raw_size(const rs_entry *entry) {
    const uint8_t *name = entry->names.data;
    size_t size = 0;
    for (uint64_t i = 0, fields = rs_read_varint(&name); i < fields; i++)
        size += rs_read_string(&name).size + entry->values[i].size;
    return (uint32_t)size;
}

/* The field count of untrusted packed names, or 0 if they are malformed or past a limit. */
static inline uint32_t rs_names_validate(rs_slice names) {
    rs_parser in = rs_parse(names);
    uint64_t fields = rs_get_varint(&in);
    if (fields > RS_MAX_FIELDS) return 0;
    for (uint64_t i = 0; i < fields && !in.failed; i++) rs_get_string(&in);
    return in.failed || rs_parser_left(&in) ? 0 : (uint32_t)fields;
}

/* Whether valid packed names are those of `pairs`: name, value, name, value... */
static inline bool rs_names_match(const uint8_t *packed, const rs_slice *pairs, size_t fields) {
    if (rs_read_varint(&packed) != fields) return false;
    for (size_t i = 0; i < fields; i++)
        if (!rs_slice_equal(rs_read_string(&packed), pairs[2 * i])) return false;
    return true;
}

/* ---- Packing `pairs`: name, value, name, value... ---- */

/* `texts` is every other slice of the pairs. */
static inline size_t rs_packed_size(const rs_slice *texts, size_t fields) {
    size_t size = 0;
    for (size_t i = 0; i < fields; i++)
        size += rs_varint_size(texts[2 * i].size) + texts[2 * i].size;
    return size;
}

static inline size_t rs_packed_names_size(const rs_slice *pairs, size_t fields) {
    return rs_varint_size(fields) + rs_packed_size(pairs, fields);
}

static inline uint8_t *rs_pack(uint8_t *to, const rs_slice *texts, size_t fields) {
    for (size_t i = 0; i < fields; i++) to = rs_write_string(to, texts[2 * i]);
    return to;
}

/* Writes the packed names as a string. */
static inline uint8_t *rs_write_names(uint8_t *to, const rs_slice *pairs, size_t fields) {
    to = rs_write_varint(to, rs_packed_names_size(pairs, fields));
    return rs_pack(rs_write_varint(to, fields), pairs, fields);
}

/* ---- Limits ---- */

/* The error for an entry past the limits. */
RS_COLD rs_status rs_entry_too_large(size_t fields, size_t bytes, rs_error *err);

static inline rs_status rs_check_entry(size_t fields, size_t bytes, rs_error *err) {
    if (RS_LIKELY(fields <= RS_MAX_FIELDS && bytes <= RS_MAX_ENTRY_BYTES)) return RS_OK;
    return rs_entry_too_large(fields, bytes, err);
}

static inline size_t rs_pairs_size(const rs_slice *pairs, size_t fields) {
    size_t size = 0;
    for (size_t i = 0; i < 2 * fields; i++) size += pairs[i].size;
    return size;
}

#endif
