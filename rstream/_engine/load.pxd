"""The C core's side of a bulk write: loads, and the arrays that fill them. The headers explain."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from rstream._engine.core cimport (
    rs_block, rs_buf, rs_error, rs_id, rs_slice, rs_status, rs_stream, rs_txn,
)


cdef extern from "node/load.h" nogil:
    ctypedef struct rs_row:
        rs_id id
        rs_slice names, values

    ctypedef struct rs_sealer:
        pass

    ctypedef struct rs_draft:
        uint32_t count
        size_t size

    ctypedef struct rs_load:
        bint is_journalled
        uint64_t count, raw_bytes, row_count, lone_bytes
        rs_buf drafts, bytes, rows

    ctypedef struct rs_load_cursor:
        const uint8_t *at
        rs_row row

    rs_sealer *rs_sealer_new()
    void rs_sealer_free(rs_sealer *sealer)
    rs_status rs_draft_stamp(rs_sealer *sealer, const rs_draft *draft, const uint8_t *bytes,
                             const rs_id *ids, rs_slice *node, rs_error *err)
    void rs_load_free(rs_load *load)
    rs_status rs_load_add_row(rs_load *load, const rs_slice *pairs, size_t fields, rs_error *err)
    rs_status rs_load_finish(rs_load *load, rs_error *err)
    rs_load_cursor rs_load_start(const rs_load *load)
    rs_block *rs_load_next_row(rs_load_cursor *cursor)


cdef extern from "db/effect.h" nogil:
    rs_status rs_effect_add_row(rs_txn *txn, rs_stream *stream, const rs_row *row,
                                size_t following)
    rs_status rs_effect_add_lone(rs_txn *txn, rs_stream *stream, rs_id id, rs_block *block)


cdef extern from "arrow/import_table.h" nogil:
    ctypedef enum rs_item_type:
        RS_ITEM_BOOLEAN, RS_ITEM_SIGNED, RS_ITEM_UNSIGNED, RS_ITEM_FLOAT, RS_ITEM_DATE,
        RS_ITEM_TIMESTAMP, RS_ITEM_BYTES, RS_ITEM_PADDED, RS_ITEM_UCS4, RS_ITEM_SLICE

    ctypedef enum rs_time_unit:
        RS_SECONDS, RS_MILLISECONDS, RS_MICROSECONDS, RS_NANOSECONDS

    ctypedef struct rs_time_form:
        rs_time_unit unit
        bint utc

    ctypedef struct rs_array:
        rs_item_type type
        size_t width
        bint big_endian
        rs_time_form time
        const uint8_t *data
        int64_t stride, length
        const rs_array *dictionary
        const uint8_t *mask
        int64_t mask_stride
        bint has_nat

    ctypedef struct rs_table_column:
        rs_slice name
        rs_array array

    rs_status rs_import_table(rs_load *load, rs_table_column *columns, uint32_t count, int64_t rows,
                              rs_error *err)


cdef extern from "arrow/import.h" nogil:
    struct ArrowSchema:
        const char *format
        const char *name
        int64_t n_children
        ArrowSchema **children
        void (*release)(ArrowSchema *) noexcept nogil

    struct ArrowArray:
        int64_t length, offset, n_children
        ArrowArray **children
        void (*release)(ArrowArray *) noexcept nogil

    struct ArrowArrayStream:
        int (*get_schema)(ArrowArrayStream *, ArrowSchema *) noexcept nogil
        int (*get_next)(ArrowArrayStream *, ArrowArray *) noexcept nogil
        const char *(*get_last_error)(ArrowArrayStream *) noexcept nogil
        void (*release)(ArrowArrayStream *) noexcept nogil

    rs_status rs_import_type(const ArrowSchema *schema, rs_array *array, rs_array *dictionary,
                             rs_error *err)
    rs_status rs_import_data(const ArrowArray *data, int64_t first, int64_t length, rs_array *array,
                             rs_array *dictionary, rs_error *err)
    int64_t rs_import_null_row(const ArrowArray *batch)
