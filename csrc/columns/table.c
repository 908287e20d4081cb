#include "columns/table.h"

typedef struct {
    rs_table *table;
    rs_scanner *scanner;
    rs_vector *scratch;   /* in a survey, takes the values of every field in turn */
    size_t length, start; /* in rows: of the selection, and of the picks before the open one */
    unsigned pass, last_pass;
} job;

rs_table_field *rs_table_add(rs_table *table, rs_slice name) {
    rs_table_field *field = rs_names_find(&table->by_name, name);
    if (field) return field;
    if (!rs_buf_reserve(&table->fields, sizeof field)) return NULL;
    field = rs_names_add(&table->by_name, name, sizeof *field);
    if (field) rs_put_bytes(&table->fields, &field, sizeof field);
    return field;
}

void rs_table_free(rs_table *table) {
    for (size_t i = 0; i < rs_table_width(table); i++)
        rs_vector_release(rs_table_at(table, i)->vector);
    rs_names_clear(&table->by_name, NULL, NULL);
    rs_buf_free(&table->fields);
    rs_vector_release(table->ms);
    rs_vector_release(table->seq);
    *table = (rs_table){0};
}

/* ---- Finding fields ---- */

static rs_status add_names_of_row(job *work, uint32_t row, rs_error *err) {
    rs_slice names;
    RS_TRY(rs_scanner_names(work->scanner, row, &names, err));
    const uint8_t *at = names.data;
    for (uint64_t left = rs_read_varint(&at); left; left--) {
        if (!rs_table_add(work->table, rs_read_string(&at))) return rs_no_memory(err);
        if (rs_table_width(work->table) > RS_MAX_FOUND_FIELDS)
            return rs_fail(err, RS_INVALID,
                           "the entries have more than %d different fields; name those that you "
                           "want in fields=",
                           RS_MAX_FOUND_FIELDS);
    }
    return RS_OK;
}

/* Goes by the rows in which new names first appear. The node's own order of fields would let the
 * entries that were not picked have a say. */
static rs_status add_new_fields(job *work, rs_error *err) {
    bool brings_names[RS_NODE_ENTRIES] = {0}, any = false;
    for (uint32_t number = 0; number < rs_scanner_field_count(work->scanner); number++) {
        rs_slice name = rs_scanner_field_name(work->scanner, number);
        if (rs_names_find(&work->table->by_name, name)) continue;
        rs_field found;
        RS_TRY(rs_scanner_field(work->scanner, number, &found, err));
        if (found.rows.count) any = brings_names[rs_subset_at(found.rows, 0)] = true;
    }
    for (uint32_t row = 0; any && row < rs_scanner_entries(work->scanner).count; row++)
        if (brings_names[row]) RS_TRY(add_names_of_row(work, row, err));
    return RS_OK;
}

/* ---- Reading one field of one node ---- */

static rs_status report_misfit(job *work, const rs_table_field *field, uint32_t row, rs_slice value,
                               rs_error *err) {
    uint64_t ms[RS_NODE_ENTRIES], seq[RS_NODE_ENTRIES];
    RS_TRY(rs_scanner_ids(work->scanner, ms, seq, err));
    work->table->misfit = (rs_misfit){field, {ms[row], seq[row]}, value};
    return rs_fail(err, RS_INVALID, "a value does not fit its field's type");
}

/* Moves on to a type that holds the `nth` value. Earlier nodes have to wait for another pass. */
static rs_status change_type(job *work, rs_table_field *field, const rs_field *found, uint32_t nth,
                             rs_error *err) {
    rs_cells misfit = found->values;
    misfit.which = (rs_subset){rs_subset_at(misfit.which, nth), 1, NULL};
    rs_slice value;
    if (!rs_cells_texts(&misfit, &value)) return rs_scanner_failure(work->scanner, err);
    if (field->fixed) return report_misfit(work, field, rs_subset_at(found->rows, nth), value, err);

    field->type = rs_type_after(field->type, value);
    if (field->vector) rs_vector_restart(field->vector, field->type);
    if (field->begun) field->pass = work->last_pass = work->pass + 1;
    field->begun = false;
    return RS_OK;
}

static bool has_vector(rs_table_field *field, size_t length) {
    if (!field->vector) field->vector = rs_vector_new(field->type, length);
    return field->vector != NULL;
}

static rs_status read_field(job *work, rs_table_field *field, uint32_t number, rs_error *err) {
    rs_field found;
    RS_TRY(rs_scanner_field(work->scanner, number, &found, err));
    if (!found.rows.count) return RS_OK;
    if (!work->scratch && !has_vector(field, work->length)) return rs_no_memory(err);

    while (field->pass == work->pass) {
        uint32_t misfit;
        if (work->scratch) rs_vector_restart(work->scratch, field->type);
        if (!rs_vector_put(work->scratch ? work->scratch : field->vector,
                           work->scratch ? 0 : work->start, &found, !field->fixed, &misfit))
            return rs_scanner_failure(work->scanner, err);
        if (misfit == RS_ALL_FIT) {
            field->begun = true;
            break;
        }
        RS_TRY(change_type(work, field, &found, misfit, err));
    }
    return RS_OK;
}

/* ---- Passes ---- */

static rs_status read_pick(job *work, const rs_pick *pick, rs_error *err) {
    rs_table *table = work->table;
    RS_TRY(rs_scanner_open(work->scanner, pick, err));
    if (!work->pass && table->takes_all) RS_TRY(add_new_fields(work, err));
    if (!work->pass && !work->scratch)
        RS_TRY(rs_scanner_ids(work->scanner, (uint64_t *)table->ms->words + work->start,
                              (uint64_t *)table->seq->words + work->start, err));

    for (uint32_t number = 0; number < rs_scanner_field_count(work->scanner); number++) {
        rs_slice name = rs_scanner_field_name(work->scanner, number);
        rs_table_field *field = rs_names_find(&table->by_name, name);
        if (field && field->pass == work->pass) RS_TRY(read_field(work, field, number, err));
    }
    work->start += pick->count;
    return RS_OK;
}

static rs_status run_passes(job *work, const rs_selection *selection, rs_error *err) {
    RS_ASSERT(!selection->reverse);
    for (; work->pass <= work->last_pass; work->pass++) {
        work->start = 0;
        for (size_t i = 0; i < rs_selection_size(selection); i++)
            RS_TRY(read_pick(work, rs_selection_at(selection, i), err));
    }
    return RS_OK;
}

rs_status rs_table_read(rs_table *table, const rs_selection *selection, rs_scanner *scanner,
                        rs_error *err) {
    job work = {.table = table, .scanner = scanner, .length = selection->entries};
    table->ms = rs_vector_new(RS_TYPE_UINT64, work.length);
    table->seq = rs_vector_new(RS_TYPE_UINT64, work.length);
    if (!table->ms || !table->seq) return rs_no_memory(err);
    RS_TRY(run_passes(&work, selection, err));
    for (size_t i = 0; i < rs_table_width(table); i++) {
        rs_table_field *field = rs_table_at(table, i);
        if (!has_vector(field, work.length) || !rs_vector_finish(field->vector))
            return rs_no_memory(err);
    }
    return RS_OK;
}

rs_status rs_table_survey(rs_table *table, const rs_selection *selection, rs_scanner *scanner,
                          rs_error *err) {
    job work = {table, scanner, .scratch = rs_vector_new(RS_TYPE_NULL, RS_NODE_ENTRIES)};
    if (!work.scratch) return rs_no_memory(err);
    rs_status status = run_passes(&work, selection, err);
    rs_vector_release(work.scratch);
    return status;
}
