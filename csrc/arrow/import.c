#include "arrow/import.h"

#include <stdio.h>

enum { LONGEST_SHOWN_TYPE = 100 };

/* ---- Types, from their format strings ---- */

/* clang-format off */
static const struct {
    const char *format;
    rs_item_type type;
    size_t width;
} PLAIN_TYPES[] = {
    {"n", RS_ITEM_NULL, 0},     {"b", RS_ITEM_BIT, 0},
    {"c", RS_ITEM_SIGNED, 1},   {"C", RS_ITEM_UNSIGNED, 1},
    {"s", RS_ITEM_SIGNED, 2},   {"S", RS_ITEM_UNSIGNED, 2},
    {"i", RS_ITEM_SIGNED, 4},   {"I", RS_ITEM_UNSIGNED, 4},
    {"l", RS_ITEM_SIGNED, 8},   {"L", RS_ITEM_UNSIGNED, 8},
    {"e", RS_ITEM_FLOAT, 2},    {"f", RS_ITEM_FLOAT, 4},    {"g", RS_ITEM_FLOAT, 8},
    {"u", RS_ITEM_OFFSET, 4},   {"U", RS_ITEM_OFFSET, 8},   {"vu", RS_ITEM_VIEW, 16},
    {"z", RS_ITEM_OFFSET, 4},   {"Z", RS_ITEM_OFFSET, 8},   {"vz", RS_ITEM_VIEW, 16},
    {"tdD", RS_ITEM_DATE, 4},   {"tdm", RS_ITEM_DATE_MS, 8},
};

/* By the start of their formats. */
static const struct {
    const char *prefix, *name;
} REFUSED_TYPES[] = {
    {"+s", "struct"}, {"+m", "map"}, {"+u", "union"}, {"+r", "run-end encoded"}, {"+", "list"},
    {"tD", "duration"}, {"tt", "time of day"}, {"ti", "interval"}, {"d:", "wide decimal"},
    {"", "unknown"},
};
/* clang-format on */

static bool parse_format(const char *format, rs_array *array) {
    for (size_t i = 0; i < sizeof PLAIN_TYPES / sizeof *PLAIN_TYPES; i++) {
        if (strcmp(format, PLAIN_TYPES[i].format) != 0) continue;
        *array = (rs_array){.type = PLAIN_TYPES[i].type, .width = PLAIN_TYPES[i].width};
        return true;
    }
    static const char units[] = "smun";
    char unit[2];
    int end = 0, scale, bits = 128, width;
    if (sscanf(format, "ts%1[smun]:%n", unit, &end) == 1 && end) {
        /* With any time zone, the ticks count from midnight in UTC. */
        rs_time_form time = {(rs_time_unit)(strchr(units, *unit) - units), format[end] != '\0'};
        *array = (rs_array){.type = RS_ITEM_TIMESTAMP, .width = 8, .time = time};
        return true;
    }
    if (sscanf(format, "d:%*3d,%4d,%4d", &scale, &bits) >= 1) {
        *array = (rs_array){.type = RS_ITEM_DECIMAL, .width = (size_t)bits / 8, .scale = scale};
        return (bits == 32 || bits == 64 || bits == 128) && scale >= -RS_WIDEST_SCALE &&
               scale <= RS_WIDEST_SCALE;
    }
    if (sscanf(format, "w:%9d", &width) != 1 || width < 0) return false;
    *array = (rs_array){.type = RS_ITEM_BYTES, .width = (size_t)width};
    return true;
}

/* Metadata is an int32 count, and then each key and value as an int32 size and bytes. */
static rs_slice next_metadata_string(const uint8_t **at) {
    rs_slice string = {*at + sizeof(int32_t), rs_load32(*at)};
    *at = string.data + string.size;
    return string;
}

static bool is_named(rs_slice name, const char *text) {
    return rs_slice_equal(name, (rs_slice){(const uint8_t *)text, strlen(text)});
}

/* Empty for a type that is no extension. */
static rs_slice extension_name(const struct ArrowSchema *schema) {
    const uint8_t *at = (const uint8_t *)schema->metadata;
    if (!at) return (rs_slice){0};
    uint32_t left = rs_load32(at);
    for (at += sizeof(int32_t); left; left--) {
        rs_slice key = next_metadata_string(&at), value = next_metadata_string(&at);
        if (is_named(key, "ARROW:extension:name")) return value;
    }
    return (rs_slice){0};
}

/* Text and bytes, such as JSON or a UUID, stand for themselves. The numbers behind an extension do
 * not: those of a pandas period would read back as plain integers. */
static rs_status apply_extension(rs_slice name, rs_array *array, rs_error *err) {
    if (!name.size || array->type == RS_ITEM_OFFSET || array->type == RS_ITEM_VIEW ||
        array->type == RS_ITEM_BYTES || array->type == RS_ITEM_NULL)
        return RS_OK;
    if (is_named(name, "arrow.bool8") && array->width == 1) {
        array->type = RS_ITEM_BOOLEAN;
        return RS_OK;
    }
    return rs_fail(err, RS_INVALID,
                   "Arrow's extension type '%.*s' cannot be stored; convert it to numbers or text",
                   (int)RS_MIN(name.size, LONGEST_SHOWN_TYPE), name.data);
}

static rs_status import_format(const struct ArrowSchema *schema, rs_array *array, rs_error *err) {
    const char *format = schema->format;
    if (parse_format(format, array)) {
        array->stride = (int64_t)array->width;
        return schema->dictionary ? RS_OK : apply_extension(extension_name(schema), array, err);
    }
    size_t i = 0;
    while (strncmp(format, REFUSED_TYPES[i].prefix, strlen(REFUSED_TYPES[i].prefix)) != 0) i++;
    return rs_fail(err, RS_INVALID,
                   "Arrow's %s type ('%s') cannot be stored; convert it to numbers or text",
                   REFUSED_TYPES[i].name, format);
}

rs_status rs_import_type(const struct ArrowSchema *schema, rs_array *array, rs_array *dictionary,
                         rs_error *err) {
    RS_TRY(import_format(schema, array, err));
    if (!schema->dictionary) return RS_OK;
    if (schema->dictionary->dictionary ||
        (array->type != RS_ITEM_SIGNED && array->type != RS_ITEM_UNSIGNED))
        return rs_fail(err, RS_INVALID, "a dictionary must have integer indices and plain values");
    array->dictionary = dictionary;
    return import_format(schema->dictionary, dictionary, err);
}

/* ---- Data ---- */

static const uint8_t *validity_of(const struct ArrowArray *data) {
    return data->null_count && data->n_buffers ? data->buffers[0] : NULL;
}

static bool point_at(const struct ArrowArray *data, int64_t first, int64_t length,
                     rs_array *array) {
    if (data->offset < 0 || first < 0 || length < 0 || first + length > data->length) return false;
    array->offset = data->offset + first;
    array->length = length;
    if (array->type == RS_ITEM_NULL || !length) return true;

    bool has_heaps = array->type == RS_ITEM_OFFSET || array->type == RS_ITEM_VIEW;
    if (data->n_buffers < (has_heaps ? 3 : 2)) return false;
    array->validity = validity_of(data);
    array->heaps = (const uint8_t *const *)data->buffers + 2;
    /* A buffer of no bytes may be NULL. */
    bool is_empty = array->type == RS_ITEM_BYTES && !array->width;
    array->data = is_empty ? (const void *)"" : data->buffers[1];
    return array->data;
}

rs_status rs_import_data(const struct ArrowArray *data, int64_t first, int64_t length,
                         rs_array *array, rs_array *dictionary, rs_error *err) {
    bool sound = point_at(data, first, length, array);
    if (array->dictionary)
        sound &=
            data->dictionary && point_at(data->dictionary, 0, data->dictionary->length, dictionary);
    return sound ? RS_OK : rs_fail(err, RS_INVALID, "the Arrow array does not match its schema");
}

int64_t rs_import_null_row(const struct ArrowArray *batch) {
    const uint8_t *validity = validity_of(batch);
    for (int64_t row = 0; validity && row < batch->length; row++)
        if (!rs_bit_at(validity, batch->offset + row)) return row;
    return -1;
}
