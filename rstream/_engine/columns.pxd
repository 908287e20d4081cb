"""The C core's reading by columns, and its export to Arrow. The headers explain."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from rstream._engine.core cimport (
    rs_block, rs_buf, rs_error, rs_id, rs_name, rs_run, rs_slice, rs_status,
)


cdef extern from "columns/type.h" nogil:
    ctypedef enum rs_type:
        RS_TYPE_NULL, RS_TYPE_INT64, RS_TYPE_FLOAT64, RS_TYPE_BOOL, RS_TYPE_DATE, RS_TYPE_TIMESTAMP,
        RS_TYPE_TIMESTAMP_UTC, RS_TYPE_STRING, RS_TYPE_BINARY, RS_TYPE_UINT64, RS_TYPE_COUNT

    bint rs_type_is_text(rs_type type)
    bint rs_type_is_timestamp(rs_type type)
    const char *rs_type_name(rs_type type)


cdef extern from "columns/selection.h" nogil:
    ctypedef struct rs_pick:
        rs_block *block
        uint32_t count

    ctypedef struct rs_selection:
        uint64_t entries
        bint reverse

    void rs_pick_list(const rs_pick *pick, uint16_t *indexes)
    size_t rs_selection_size(const rs_selection *selection)
    rs_pick *rs_selection_at(const rs_selection *selection, size_t nth)
    bint rs_selection_add(rs_selection *selection, rs_run run)
    bint rs_selection_add_gone(rs_selection *selection, rs_id id)
    bint rs_selection_take(rs_selection *source, uint64_t most, rs_selection *target)
    void rs_selection_free(rs_selection *selection)


cdef extern from "columns/scanner.h" nogil:
    ctypedef struct rs_subset:
        uint32_t count

    ctypedef struct rs_cells:
        pass

    ctypedef struct rs_field:
        rs_subset rows
        rs_cells values

    ctypedef struct rs_scanner:
        pass

    uint32_t rs_subset_at(rs_subset subset, uint32_t nth)
    bint rs_cells_texts(const rs_cells *values, rs_slice *out)
    void rs_scanner_free(rs_scanner *scanner)
    rs_scanner *rs_scanner_new(bint (*should_stop)() noexcept nogil)
    rs_status rs_scanner_open(rs_scanner *scanner, const rs_pick *pick, rs_error *err)
    rs_status rs_scanner_ids(rs_scanner *scanner, uint64_t *ms, uint64_t *seq, rs_error *err)
    rs_status rs_scanner_find(rs_scanner *scanner, rs_slice name, rs_field *out, rs_error *err)
    rs_status rs_scanner_failure(rs_scanner *scanner, rs_error *err)


cdef extern from "columns/filter.h" nogil:
    ctypedef struct rs_condition:
        rs_slice name
        rs_slice *values
        size_t count
        bint or_absent

    void rs_condition_prepare(rs_condition *condition)
    rs_status rs_filter(rs_selection *selection, const rs_condition *conditions, size_t count,
                        uint64_t most, rs_scanner *scanner, rs_error *err)


cdef extern from "columns/vector.h" nogil:
    ctypedef struct rs_vector:
        rs_type type
        size_t length, null_count
        uint8_t *validity
        int64_t *words
        rs_buf text

    rs_vector *rs_vector_retain(rs_vector *vector)
    void rs_vector_release(rs_vector *vector)
    bint rs_vector_has_value(const rs_vector *vector, size_t row)


cdef extern from "columns/table.h" nogil:
    ctypedef struct rs_table_field:
        rs_name name
        rs_type type
        bint fixed
        rs_vector *vector

    ctypedef struct rs_misfit:
        const rs_table_field *field
        rs_id id
        rs_slice value

    ctypedef struct rs_table:
        bint takes_all
        rs_vector *ms
        rs_vector *seq
        rs_misfit misfit

    size_t rs_table_width(const rs_table *table)
    rs_table_field *rs_table_at(const rs_table *table, size_t nth)
    rs_table_field *rs_table_add(rs_table *table, rs_slice name)
    rs_status rs_table_read(rs_table *table, const rs_selection *selection, rs_scanner *scanner,
                            rs_error *err)
    rs_status rs_table_survey(rs_table *table, const rs_selection *selection, rs_scanner *scanner,
                              rs_error *err)
    void rs_table_free(rs_table *table)


cdef extern from "arrow/export.h" nogil:
    struct ArrowSchema:
        void (*release)(ArrowSchema *) noexcept nogil

    struct ArrowArray:
        void (*release)(ArrowArray *) noexcept nogil

    struct ArrowArrayStream:
        void (*release)(ArrowArrayStream *) noexcept nogil

    ctypedef struct rs_export_column:
        const char *name
        rs_type type
        rs_vector *vector

    ctypedef struct rs_export:
        const rs_export_column *columns
        size_t width, length

    bint rs_export_schema(const rs_export *batch, ArrowSchema *out)
    bint rs_export_array(const rs_export *batch, ArrowArray *out)
    bint rs_export_stream(const rs_export *batch, ArrowArrayStream *out)
