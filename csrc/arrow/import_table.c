/* import_table.c: the rows are cut into pieces that each suit a node. A piece is drafted a column
 * at a time, unless it is too small to be worth a node of its own: then it is turned into rows. */
#include "arrow/import_table.h"

#include <inttypes.h>

/* A piece weighs at most rs_node_bytes(), unless it is a single row. Its text counts in full, since
 * reading one entry decompresses all of it. A number counts as one byte, so that a wide table keeps
 * long columns. Names are stored once, and count only so that a node's raw_bytes stays in bounds.
 */
enum { NAME_BYTES_PER_WEIGHT = 256, LONGEST_SHOWN_NAME = 200 };

typedef struct {
    rs_load *load;
    const rs_table_column *columns;
    uint32_t column_count;
    uint64_t row_weight; /* but for its text */
    uint64_t most_weight;
    rs_error *err;

    /* The piece */
    int64_t first;
    uint32_t count;
    uint64_t weight;

    rs_array_reader reader;
} importer;

/* Puts where it happened before the text of an error. `column` may be NULL. */
static rs_status locate(rs_error *err, rs_status status, const rs_table_column *column,
                        uint64_t row) {
    if (status != RS_INVALID) return status;
    rs_error reason = *err;
    if (!column) return rs_fail(err, status, "row %" PRIu64 ": %s", row, reason.text);
    return rs_fail(err, status, "column '%.*s', row %" PRIu64 ": %s",
                   (int)RS_MIN(column->name.size, LONGEST_SHOWN_NAME), column->name.data, row,
                   reason.text);
}

static rs_status refuse_empty_row(rs_error *err, uint64_t row) {
    return rs_fail(err, RS_INVALID,
                   "row %" PRIu64 ": every column is null, and an entry needs at least one field",
                   row);
}

static rs_status read_column(importer *in, const rs_table_column *column) {
    rs_status status = rs_array_read(&in->reader, &column->array, in->first, in->count, in->err);
    return locate(in->err, status, column, in->load->count + in->reader.culprit);
}

/* ---- Cutting ---- */

static rs_status weigh(importer *in) {
    in->weight = in->count * in->row_weight;
    for (uint32_t i = 0; i < in->column_count && in->weight <= in->most_weight; i++) {
        const rs_table_column *column = &in->columns[i];
        rs_status status = rs_array_measure(&in->reader, &column->array, in->first, in->count,
                                            &in->weight, in->err);
        RS_TRY(locate(in->err, status, column, in->load->count + in->reader.culprit));
    }
    return RS_OK;
}

/* Shares the rows evenly among the nodes that they need, which leaves no small remainder. */
static rs_status cut_piece(importer *in, int64_t rows_left) {
    int64_t nodes = (rows_left + RS_NODE_ENTRIES - 1) / RS_NODE_ENTRIES;
    in->count = (uint32_t)((rows_left + nodes - 1) / nodes);
    for (;; in->count = (in->count + 1) / 2) {
        RS_TRY(weigh(in));
        if (in->weight <= in->most_weight || in->count == 1) return RS_OK;
    }
}

/* A single row may be past the limits of an entry, which adding it as a row finds out. */
static bool is_worth_a_node(const importer *in) {
    if (rs_load_keeps_rows(in->load, in->count, (uint64_t)in->count * in->column_count, in->weight))
        return false;
    return in->count >= RS_FEWEST_TO_DRAFT || (in->count > 1 && in->weight >= RS_NODE_BYTES / 4);
}

/* ---- A piece as a draft ---- */

static rs_status add_draft(importer *in) {
    rs_load *load = in->load;
    rs_sealer *sealer;
    RS_TRY(rs_load_open_draft(load, &sealer, in->err));
    if (!rs_draft_begin(sealer, in->count, in->column_count, &load->bytes))
        return rs_no_memory(in->err);
    for (uint32_t i = 0; i < in->column_count; i++) {
        RS_TRY(read_column(in, &in->columns[i]));
        rs_draft_column(sealer, in->columns[i].name, &in->reader.values, in->reader.present,
                        &load->bytes);
    }
    rs_draft draft;
    uint32_t empty;
    rs_status status = rs_draft_end(sealer, &load->bytes, &draft, &empty, in->err);
    if (empty < in->count) return refuse_empty_row(in->err, load->count + empty);
    return status == RS_OK ? rs_load_close_draft(load, &draft, in->err) : status;
}

/* ---- A piece as rows ---- */

typedef struct {
    rs_slice *pairs;
    size_t fields;
} row;

static rs_status add_fields(importer *in, const rs_table_column *column, row *rows) {
    RS_TRY(read_column(in, column));
    const rs_values *values = &in->reader.values;
    uint8_t *room = NULL;
    if (values->kind != RS_VALUES_TEXT &&
        !(room = rs_arena_alloc(&in->reader.texts, values->count * RS_VALUE_ROOM)))
        return rs_no_memory(in->err);
    for (uint32_t i = 0, nth = 0; i < in->count; i++) {
        if (values->count < in->count && !in->reader.present[i]) continue;
        rs_slice *pair = rows[i].pairs + 2 * rows[i].fields++;
        pair[0] = column->name;
        pair[1] = room ? rs_value_format(values, values->words[nth], room + nth * RS_VALUE_ROOM)
                       : values->texts[nth];
        nth++;
    }
    return RS_OK;
}

static rs_status add_rows(importer *in) {
    size_t width = 2 * (size_t)in->column_count;
    row *rows = rs_arena_alloc(&in->reader.texts, in->count * sizeof *rows);
    rs_slice *pairs = rs_arena_alloc(&in->reader.texts, in->count * width * sizeof *pairs);
    if (!rows || !pairs) return rs_no_memory(in->err);
    for (uint32_t i = 0; i < in->count; i++) rows[i] = (row){pairs + i * width, 0};
    for (uint32_t i = 0; i < in->column_count; i++) RS_TRY(add_fields(in, &in->columns[i], rows));

    for (uint32_t i = 0; i < in->count; i++) {
        uint64_t number = in->load->count;
        if (!rows[i].fields) return refuse_empty_row(in->err, number);
        rs_status status = rs_load_add_row(in->load, rows[i].pairs, rows[i].fields, in->err);
        RS_TRY(locate(in->err, status, NULL, number));
    }
    return RS_OK;
}

/* ---- The table ---- */

static rs_status add_pieces(importer *in, int64_t rows) {
    for (in->first = 0; in->first < rows; in->first += in->count) {
        rs_arena_reset(&in->reader.texts);
        RS_TRY(cut_piece(in, rows - in->first));
        RS_TRY(is_worth_a_node(in) ? add_draft(in) : add_rows(in));
    }
    return RS_OK;
}

rs_status rs_import_table(rs_load *load, rs_table_column *columns, uint32_t count, int64_t rows,
                          rs_error *err) {
    importer *in = rs_calloc(1, sizeof *in);
    if (!in) return rs_no_memory(err);
    uint64_t names_size = 0;
    for (uint32_t i = 0; i < count; i++) names_size += columns[i].name.size;
    in->load = load;
    in->columns = columns;
    in->column_count = count;
    in->row_weight = count + names_size / NAME_BYTES_PER_WEIGHT;
    in->most_weight = rs_node_bytes(count);
    in->err = err;

    rs_status status = add_pieces(in, rows);
    rs_arena_free(&in->reader.texts);
    rs_free(in);
    for (uint32_t i = 0; i < count; i++) {
        columns[i].array.offset += rows;
        columns[i].array.length -= rows;
    }
    return status;
}
