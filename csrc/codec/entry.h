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
    RS_NODE_BYTES = 256 << 10,      /* the size of rows at which a node takes no more */
};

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
