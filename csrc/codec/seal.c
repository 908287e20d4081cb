/* seal.c: making a node's columns, directory and shapes, and wrapping them with IDs.
 *
 * From rows: the rows' names are sorted into shapes, the shapes' fields are assigned to columns,
 * and each column is then gathered and written in turn. From columns: each is written as it comes,
 * and the shapes follow from which entries lack which. */
#include "codec/column.h"
#include "codec/draft.h"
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
    uint32_t entry_count, shape_count;
    uint32_t field_count; /* of all shapes */
    uint32_t column_count;
    uint64_t value_count, raw_bytes;
    size_t start; /* of the first column, in the output */

    rs_buf tables; /* holds the next three */
    uint32_t *field_columns;
    column *columns;
    name_use *name_uses;

    /* Where packed values start. With one shape, the next of each row; with more, all of them, by
     * column. */
    rs_buf cells;
    rs_slice values[RS_NODE_ENTRIES]; /* of the column being written */
    rs_buf presence;                  /* from columns: for each, a bool for each entry */
    rs_id ids[RS_NODE_ENTRIES];
    rs_buf stamped;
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
    rs_buf_free(&sealer->presence);
    rs_buf_free(&sealer->stamped);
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
    sealer->shape_count = known;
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

static bool assign_columns(rs_sealer *sealer) {
    size_t most = sealer->field_count;
    sealer->field_columns = rs_buf_extend(
        &sealer->tables, most * (sizeof(uint32_t) + sizeof(column) + sizeof(name_use)));
    if (!sealer->field_columns || !rs_interner_reset(&sealer->names, sealer->field_count))
        return false;
    sealer->columns = (column *)(sealer->field_columns + most);
    sealer->name_uses = (name_use *)(sealer->columns + most);
    sealer->column_count = 0;

    uint32_t *field_column = sealer->field_columns;
    for (uint32_t number = 0; number < sealer->shape_count; number++) {
        const uint8_t *packed = sealer->packed_names.keys[number].data;
        uint32_t entries = sealer->shapes[number].entries;
        for (uint64_t left = rs_read_varint(&packed); left; left--, field_column++) {
            rs_slice name = rs_read_string(&packed);
            *field_column = column_for(sealer, number, name);
            sealer->columns[*field_column].values += entries;
            sealer->raw_bytes += name.size * entries;
        }
    }
    return true;
}

/* ---- Values ---- */

static bool has_one_shape(const rs_sealer *sealer) {
    return sealer->shape_count == 1;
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

/* ---- The directory ---- */

static void put_shapes(rs_buf *out, rs_sealer *sealer) {
    uint32_t count = sealer->entry_count;
    rs_put_varint(out, sealer->shape_count);
    for (uint32_t number = 0; number < sealer->shape_count; number++) {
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

static void begin_draft(rs_sealer *sealer, uint32_t count, const rs_buf *out) {
    RS_ASSERT(count >= 1 && count <= RS_NODE_ENTRIES);
    sealer->entry_count = count;
    sealer->raw_bytes = 0;
    sealer->start = out->size;
    rs_buf_reset(&sealer->tables);
    rs_buf_reset(&sealer->cells);
    rs_buf_reset(&sealer->presence);
}

static rs_status end_draft(rs_sealer *sealer, rs_buf *out, rs_draft *draft, rs_error *err) {
    size_t directory = out->size;
    put_directory(out, sealer);
    put_shapes(out, sealer);
    *draft = (rs_draft){sealer->entry_count, sealer->raw_bytes, directory - sealer->start,
                        out->size - sealer->start};
    return out->failed ? rs_no_memory(err) : RS_OK;
}

/* ---- From rows ---- */

rs_status rs_draft_rows(rs_sealer *sealer, const rs_row *rows, uint32_t count, rs_buf *out,
                        rs_draft *draft, rs_error *err) {
    begin_draft(sealer, count, out);
    if (!find_shapes(sealer, rows, count)) return rs_no_memory(err);
    if (sealer->value_count > RS_SEALED_MAX_VALUES) return too_large(err);
    if (!assign_columns(sealer) || !locate_values(sealer, rows, count)) return rs_no_memory(err);

    for (uint32_t i = 0; i < sealer->column_count && !out->failed; i++) {
        column *own = &sealer->columns[i];
        sealer->raw_bytes += gather(sealer, own);
        if (sealer->raw_bytes > RS_SEALED_MAX_BYTES) return too_large(err);
        size_t column_start = out->size;
        rs_column_put(out, &sealer->encoder, sealer->values, own->values);
        own->size = (uint32_t)(out->size - column_start);
    }
    return end_draft(sealer, out, draft, err);
}

rs_status rs_draft_probe(rs_sealer *sealer, rs_slice text, bool *shrinks, rs_error *err) {
    rs_buf_reset(&sealer->cells);
    *shrinks = rs_text_shrinks(&sealer->cells, &sealer->encoder, text);
    return sealer->cells.failed ? rs_no_memory(err) : RS_OK;
}

/* ---- From columns ---- */

bool rs_draft_begin(rs_sealer *sealer, uint32_t count, uint32_t most_columns, const rs_buf *out) {
    begin_draft(sealer, count, out);
    sealer->column_count = 0;
    sealer->value_count = 0;
    sealer->shape_count = 1;
    memset(sealer->row_shapes, 0, count * sizeof *sealer->row_shapes);
    sealer->columns = rs_buf_extend(&sealer->tables, most_columns * sizeof(column));
    return sealer->columns && rs_buf_extend(&sealer->presence, (size_t)most_columns * count) &&
           rs_interner_reset(&sealer->names, most_columns);
}

/* Splits each shape by whether its entries have a field, and numbers the shapes afresh in the order
 * of their first appearance. */
static void split_shapes(rs_sealer *sealer, const bool *present) {
    uint16_t successors[RS_NODE_ENTRIES][2], known = 0; /* each plus 1 */
    memset(successors, 0, sealer->shape_count * sizeof *successors);
    for (uint32_t i = 0; i < sealer->entry_count; i++) {
        uint16_t *successor = &successors[sealer->row_shapes[i]][present[i]];
        if (!*successor) *successor = ++known;
        sealer->row_shapes[i] = *successor - 1;
    }
    sealer->shape_count = known;
}

void rs_draft_column(rs_sealer *sealer, rs_slice name, const rs_values *values, const bool *present,
                     rs_buf *out) {
    if (!values->count) return;
    uint32_t number = add_column(sealer, rs_intern(&sealer->names, name));
    RS_ASSERT(sealer->columns[number].name == number);
    size_t start = out->size, entries = sealer->entry_count;
    sealer->raw_bytes += rs_values_put(out, &sealer->encoder, values) + name.size * values->count;
    sealer->value_count += values->count;
    sealer->columns[number].values = values->count;
    sealer->columns[number].size = (uint32_t)(out->size - start);
    if (values->count == entries) return;
    memcpy(sealer->presence.data + number * entries, present, entries);
    split_shapes(sealer, present);
}

/* Lists the columns of the next shape, from an entry that has it. */
static void describe_shape(rs_sealer *sealer, uint32_t entry, shape *out) {
    size_t entries = sealer->entry_count;
    *out = (shape){.first_field = sealer->field_count};
    for (uint32_t i = 0; i < sealer->column_count; i++)
        if (sealer->columns[i].values == entries || sealer->presence.data[i * entries + entry])
            sealer->field_columns[out->first_field + out->fields++] = i;
    sealer->field_count += out->fields;
}

rs_status rs_draft_end(rs_sealer *sealer, rs_buf *out, rs_draft *draft, uint32_t *empty_entry,
                       rs_error *err) {
    *empty_entry = sealer->entry_count;
    if (sealer->value_count > RS_SEALED_MAX_VALUES || sealer->raw_bytes > RS_SEALED_MAX_BYTES)
        return too_large(err);
    size_t most_fields = (size_t)sealer->shape_count * sealer->column_count;
    sealer->field_columns = rs_buf_extend(&sealer->cells, most_fields * sizeof(uint32_t));
    if (!sealer->field_columns) return rs_no_memory(err);
    sealer->field_count = 0;
    for (uint32_t entry = 0, number = 0; number < sealer->shape_count; number++) {
        while (sealer->row_shapes[entry] != number) entry++;
        describe_shape(sealer, entry, &sealer->shapes[number]);
        if (sealer->shapes[number].fields) continue;
        *empty_entry = entry;
        return rs_fail(err, RS_INVALID, "an entry needs at least one field");
    }
    return end_draft(sealer, out, draft, err);
}

/* ---- The node ---- */

static void put_head(rs_buf *out, rs_sealer *sealer, const rs_id *ids, uint32_t count) {
    rs_envelope_put_header(
        out, &(rs_sealed_info){.count = count, .first = ids[0], .last = ids[count - 1]});
    rs_ids_put(out, &sealer->encoder, ids, count);
}

/* Ends the node at `start`, of which the draft is the last part so far. */
static rs_status put_trailer(rs_buf *out, size_t start, const rs_draft *draft, rs_error *err) {
    rs_envelope_put_trailer(out, start, out->size - draft->size + draft->columns_size,
                            draft->raw_bytes);
    return out->failed ? rs_no_memory(err) : RS_OK;
}

rs_status rs_draft_stamp(rs_sealer *sealer, const rs_draft *draft, const uint8_t *bytes,
                         const rs_id *ids, rs_slice *node, rs_error *err) {
    rs_buf *out = &sealer->stamped;
    rs_buf_reset(out);
    put_head(out, sealer, ids, draft->count);
    rs_put_bytes(out, bytes, draft->size);
    RS_TRY(put_trailer(out, 0, draft, err));
    *node = rs_buf_slice(out);
    return RS_OK;
}

rs_status rs_seal(rs_sealer *sealer, const rs_row *rows, uint32_t count, rs_buf *out,
                  rs_error *err) {
    RS_ASSERT(count >= 1 && count <= RS_NODE_ENTRIES);
    size_t start = out->size;
    bool had_failed = out->failed;
    for (uint32_t i = 0; i < count; i++) sealer->ids[i] = rows[i].id;
    put_head(out, sealer, sealer->ids, count);
    rs_draft draft;
    rs_status status = rs_draft_rows(sealer, rows, count, out, &draft, err);
    if (status == RS_OK) status = put_trailer(out, start, &draft, err);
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
