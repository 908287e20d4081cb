/* seal.c: turning rows into columns. The rows' names are sorted into shapes, the shapes' fields are
 * assigned to columns, and each column is then gathered and written in turn. */
#include "codec/column.h"
#include "codec/envelope.h"

#define NO_COLUMN UINT32_MAX

typedef struct {
    uint32_t entries, fields;
    uint32_t first_field; /* where its columns start in `field_columns` */
} shape;

/* The nth field of some name in an entry belongs to the nth column of that name. */
typedef struct {
    uint32_t name;
    uint32_t namesake; /* the next column of this name */
    uint32_t values;
    uint32_t cells_end; /* in `cells`, of those that have been filled */
    uint32_t size;      /* once written */
} column;

typedef struct {
    uint32_t first_column;
    uint32_t latest_shape, latest_column; /* where it was last seen */
} name_use;

struct rs_sealer {
    rs_interner packed_names, names; /* they number the shapes and the names */
    shape shapes[RS_NODE_ENTRIES];
    uint16_t row_shapes[RS_NODE_ENTRIES];
    uint32_t field_count; /* of all shapes */
    uint32_t column_count;
    uint64_t value_count;

    rs_buf tables; /* holds the next three */
    uint32_t *field_columns;
    column *columns;
    name_use *name_uses;

    /* Where packed values start. With one shape, the next of each row; with more, all of them, by
     * column. */
    rs_buf cells;
    rs_slice values[RS_NODE_ENTRIES]; /* of the column being written */
    rs_encoder encoder;
};

rs_sealer *rs_sealer_new(void) {
    return rs_calloc(1, sizeof(rs_sealer));
}

void rs_sealer_free(rs_sealer *sealer) {
    if (!sealer) return;
    rs_interner_free(&sealer->packed_names);
    rs_interner_free(&sealer->names);
    rs_buf_free(&sealer->tables);
    rs_buf_free(&sealer->cells);
    rs_encoder_free(&sealer->encoder);
    rs_free(sealer);
}

/* ---- Shapes and columns ---- */

static bool find_shapes(rs_sealer *sealer, const rs_row *rows, uint32_t count) {
    if (!rs_interner_reset(&sealer->packed_names, count)) return false;
    sealer->field_count = 0;
    sealer->value_count = 0;
    uint32_t known = 0, current = 0;
    for (uint32_t i = 0; i < count; i++) {
        rs_slice names = rows[i].names;
        if (!i || names.data != rows[i - 1].names.data || names.size != rows[i - 1].names.size)
            current = rs_intern(&sealer->packed_names, names);
        if (current == known) {
            uint32_t fields = (uint32_t)rs_read_varint(&names.data);
            sealer->shapes[known++] = (shape){0, fields, sealer->field_count};
            sealer->field_count += fields;
        }
        sealer->row_shapes[i] = (uint16_t)current;
        sealer->shapes[current].entries++;
        sealer->value_count += sealer->shapes[current].fields;
    }
    return true;
}

static uint32_t add_column(rs_sealer *sealer, uint32_t name) {
    sealer->columns[sealer->column_count] = (column){.name = name, .namesake = NO_COLUMN};
    return sealer->column_count++;
}

/* The column for the next field of a shape. */
static uint32_t column_for(rs_sealer *sealer, uint32_t shape_number, rs_slice text) {
    uint32_t known = sealer->names.count, name = rs_intern(&sealer->names, text);
    name_use *use = &sealer->name_uses[name];
    if (name == known) {
        use->latest_column = use->first_column = add_column(sealer, name);
    } else if (use->latest_shape != shape_number) {
        use->latest_column = use->first_column;
    } else {
        column *before = &sealer->columns[use->latest_column];
        if (before->namesake == NO_COLUMN) before->namesake = add_column(sealer, name);
        use->latest_column = before->namesake;
    }
    use->latest_shape = shape_number;
    return use->latest_column;
}

/* Also adds the sizes of all entries' names to `*raw_bytes`. */
static bool assign_columns(rs_sealer *sealer, uint64_t *raw_bytes) {
    size_t most = sealer->field_count;
    sealer->field_columns = rs_buf_extend(
        &sealer->tables, most * (sizeof(uint32_t) + sizeof(column) + sizeof(name_use)));
    if (!sealer->field_columns || !rs_interner_reset(&sealer->names, sealer->field_count))
        return false;
    sealer->columns = (column *)(sealer->field_columns + most);
    sealer->name_uses = (name_use *)(sealer->columns + most);
    sealer->column_count = 0;

    uint32_t *field_column = sealer->field_columns;
    for (uint32_t number = 0; number < sealer->packed_names.count; number++) {
        const uint8_t *packed = sealer->packed_names.keys[number].data;
        uint32_t entries = sealer->shapes[number].entries;
        for (uint64_t left = rs_read_varint(&packed); left; left--, field_column++) {
            rs_slice name = rs_read_string(&packed);
            *field_column = column_for(sealer, number, name);
            sealer->columns[*field_column].values += entries;
            *raw_bytes += name.size * entries;
        }
    }
    return true;
}

/* ---- Values ---- */

static bool has_one_shape(const rs_sealer *sealer) {
    return sealer->packed_names.count == 1;
}

static bool locate_values(rs_sealer *sealer, const rs_row *rows, uint32_t count) {
    size_t cell_count = has_one_shape(sealer) ? count : sealer->value_count;
    const uint8_t **cells = rs_buf_extend(&sealer->cells, cell_count * sizeof *cells);
    if (!cells) return false;
    if (has_one_shape(sealer)) {
        for (uint32_t i = 0; i < count; i++) cells[i] = rows[i].values.data;
        return true;
    }
    column *columns = sealer->columns;
    for (uint32_t i = 1; i < sealer->column_count; i++)
        columns[i].cells_end = columns[i - 1].cells_end + columns[i - 1].values;
    for (uint32_t i = 0; i < count; i++) {
        const shape own = sealer->shapes[sealer->row_shapes[i]];
        const uint32_t *field_columns = sealer->field_columns + own.first_field;
        const uint8_t *packed = rows[i].values.data;
        for (uint32_t field = 0; field < own.fields; field++) {
            cells[columns[field_columns[field]].cells_end++] = packed;
            rs_read_string(&packed);
        }
    }
    return true;
}

/* Fills `sealer->values` and returns their total size. Columns must be gathered in order. */
static uint64_t gather(rs_sealer *sealer, const column *from) {
    const uint8_t **cells = (const uint8_t **)sealer->cells.data;
    if (!has_one_shape(sealer)) cells += from->cells_end - from->values;
    uint64_t size = 0;
    for (uint32_t i = 0, count = from->values; i < count; i++) {
        const uint8_t *packed = cells[i];
        rs_slice value = rs_read_string(&packed);
        cells[i] = packed;
        sealer->values[i] = value;
        size += value.size;
    }
    return size;
}

/* ---- The node ---- */

static void put_shapes(rs_buf *out, rs_sealer *sealer, uint32_t count) {
    rs_put_varint(out, sealer->packed_names.count);
    for (uint32_t number = 0; number < sealer->packed_names.count; number++) {
        const shape own = sealer->shapes[number];
        rs_put_varint(out, own.fields);
        for (uint32_t field = 0; field < own.fields; field++)
            rs_put_varint(out, sealer->field_columns[own.first_field + field]);
    }
    if (has_one_shape(sealer)) return;
    for (uint32_t i = 0; i < count; i++) sealer->encoder.numbers[i] = sealer->row_shapes[i];
    rs_ints_put(out, &sealer->encoder.ints, sealer->encoder.numbers, count);
}

static void put_directory(rs_buf *out, const rs_sealer *sealer) {
    rs_put_varint(out, sealer->column_count);
    for (uint32_t i = 0; i < sealer->column_count; i++) {
        const column *own = &sealer->columns[i];
        rs_put_string(out, sealer->names.keys[own->name]);
        rs_put_varint(out, own->values);
        rs_put_varint(out, own->size);
    }
}

static rs_status too_large(rs_error *err) {
    return rs_fail(err, RS_INVALID, "a sealed node holds at most %d values and %d bytes",
                   RS_SEALED_MAX_VALUES, RS_SEALED_MAX_BYTES);
}

static rs_status put_node(rs_sealer *sealer, const rs_row *rows, uint32_t count, rs_buf *out,
                          rs_error *err) {
    rs_sealed_info info = {.count = count, .first = rows[0].id, .last = rows[count - 1].id};
    if (!find_shapes(sealer, rows, count)) return rs_no_memory(err);
    if (sealer->value_count > RS_SEALED_MAX_VALUES) return too_large(err);
    if (!assign_columns(sealer, &info.raw_bytes) || !locate_values(sealer, rows, count))
        return rs_no_memory(err);

    size_t start = out->size;
    rs_header_put(out, &info);
    rs_ids_put(out, &sealer->encoder, rows, count);
    for (uint32_t i = 0; i < sealer->column_count && !out->failed; i++) {
        column *own = &sealer->columns[i];
        info.raw_bytes += gather(sealer, own);
        if (info.raw_bytes > RS_SEALED_MAX_BYTES) return too_large(err);
        size_t column_start = out->size;
        rs_column_put(out, &sealer->encoder, sealer->values, own->values);
        own->size = (uint32_t)(out->size - column_start);
    }
    size_t directory = out->size;
    put_directory(out, sealer);
    put_shapes(out, sealer, count);
    rs_trailer_put(out, start, directory, info.raw_bytes);
    return out->failed ? rs_no_memory(err) : RS_OK;
}

rs_status rs_seal(rs_sealer *sealer, const rs_row *rows, uint32_t count, rs_buf *out,
                  rs_error *err) {
    RS_ASSERT(count >= 1 && count <= RS_NODE_ENTRIES);
    size_t start = out->size;
    bool had_failed = out->failed;
    rs_status status = put_node(sealer, rows, count, out, err);
    if (status != RS_OK) {
        out->size = start;
        out->failed = had_failed;
    }
    /* These give back what an unusually wide node took. */
    rs_buf_reset(&sealer->tables);
    rs_buf_reset(&sealer->cells);
    rs_buf_reset(&sealer->names.memory);
    return status;
}
