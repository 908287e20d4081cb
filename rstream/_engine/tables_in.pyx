"""A table on its way in: its columns are borrowed a chunk at a time, and drafted into a load.

A source supplies one column, or all those of an Arrow table. The chunks of different sources need
not line up, so each step takes as many rows as every source has at hand:

    source a   |----------|----------|------|
    source b   |---------------|------------|
    steps      |----------|----|-----|------|
"""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.errno cimport ENOMEM
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport strcmp

from rstream._engine.core cimport (
    RS_MAX_FIELDS, RS_OK, rs_calloc, rs_error, rs_free, rs_slice, rs_status,
)
from rstream._engine.failures cimport raise_failure
from rstream._engine.load cimport (
    RS_ITEM_BOOLEAN, RS_ITEM_BYTES, RS_ITEM_DATE, RS_ITEM_FLOAT, RS_ITEM_PADDED, RS_ITEM_SIGNED,
    RS_ITEM_SLICE, RS_ITEM_TIMESTAMP, RS_ITEM_UCS4, RS_ITEM_UNSIGNED, RS_MICROSECONDS,
    RS_MILLISECONDS, RS_NANOSECONDS, RS_SECONDS, ArrowArray, ArrowArrayStream, ArrowSchema,
    rs_array, rs_import_data, rs_import_null_row, rs_import_table, rs_import_type, rs_load,
    rs_table_column,
)
from rstream._engine.request cimport Request

from rstream._errors import DataError

cdef enum:
    VALUES_PER_STEP = 4 << 20  # between looks at signals
    MOST_VALUES_WITH_GIL = 2000

cdef dict NUMPY_KINDS = {
    "b": RS_ITEM_BOOLEAN, "i": RS_ITEM_SIGNED, "u": RS_ITEM_UNSIGNED, "f": RS_ITEM_FLOAT,
    "M": RS_ITEM_TIMESTAMP, "S": RS_ITEM_PADDED, "U": RS_ITEM_UCS4, "V": RS_ITEM_BYTES,
}
cdef dict NUMPY_UNITS = {
    "s": RS_SECONDS, "ms": RS_MILLISECONDS, "us": RS_MICROSECONDS, "ns": RS_NANOSECONDS,
}


cdef int load_table(rs_load *load, table) except -1:
    from rstream._engine import table_columns

    cdef Table opened = Table()
    cdef ArrowSource records
    columns = table_columns.columns_of(table)
    if columns is None:
        records = ArrowSource(table, None)
        opened.allocate(records.names())
        opened.attach(records)
    else:
        opened.allocate([name for name, _ in columns])
        for name, column in columns:
            if isinstance(column, table_columns.Strided):
                opened.attach(NumpySource(column, name))
            elif isinstance(column, table_columns.Objects):
                opened.attach(ObjectSource(column, name))
            else:
                opened.attach(ArrowSource(column, name))
    return opened.pour(load)


@cython.final
cdef class Table:
    cdef list sources
    cdef Request names
    cdef rs_table_column *columns
    cdef size_t count, attached

    def __cinit__(self):
        self.sources = []
        self.names = Request.__new__(Request)

    def __dealloc__(self):
        rs_free(self.columns)

    cdef int allocate(self, list names) except -1:
        cdef rs_slice text
        cdef size_t i
        self.count = len(names)
        if not 1 <= self.count <= <size_t>RS_MAX_FIELDS:
            raise DataError(f"a table must have 1 to {RS_MAX_FIELDS} columns, not {self.count}")
        self.columns = <rs_table_column *>rs_calloc(self.count, sizeof(rs_table_column))
        if self.columns == NULL:
            raise MemoryError
        seen = set()
        for i in range(self.count):
            try:
                self.names.add(names[i])
            except (DataError, UnicodeError) as error:
                raise DataError(f"the name of column {names[i]!r}: {error}") from None
            text = self.columns[i].name = self.names.argv()[i]
            seen.add(text.data[:text.size])
            if <size_t>len(seen) == i:
                raise DataError(f"column {names[i]!r}: the table has two of that name")
        return 0

    cdef int attach(self, Source source) except -1:
        source.columns = self.columns + self.attached
        source.start()
        self.attached += source.width
        self.sources.append(source)
        return 0

    cdef int pour(self, rs_load *load) except -1:
        cdef rs_error err
        cdef rs_status status
        cdef int64_t rows, most_rows = VALUES_PER_STEP // self.count
        while True:
            rows = min(self.rows_at_hand(load.count), most_rows)
            if rows == 0:
                return 0
            if rows * self.count <= MOST_VALUES_WITH_GIL:
                status = rs_import_table(load, self.columns, self.count, rows, &err)
            else:
                with nogil:
                    status = rs_import_table(load, self.columns, self.count, rows, &err)
            if status != RS_OK:
                raise_failure(status, &err)
            PyErr_CheckSignals()

    cdef int64_t rows_at_hand(self, uint64_t row) except -1:
        """Return how many rows all sources can supply next, which is 0 only once all have ended."""
        cdef Source source, shortest = self.sources[0], longest = shortest
        for source in self.sources:
            while source.at_hand() == 0 and source.advance(row):
                pass
            if source.at_hand() < shortest.at_hand():
                shortest = source
            if source.at_hand() > longest.at_hand():
                longest = source
        if longest.at_hand() and not shortest.at_hand():
            raise DataError(f"column {shortest.name!r}, row {row}: the column ends here, but "
                            f"{longest.name!r} is longer")
        return shortest.at_hand()


cdef class Source:
    cdef object name  # of its column, for errors
    cdef size_t width
    cdef rs_table_column *columns  # the table's, `width` of them

    def __cinit__(self, column, name):
        self.name = name
        self.width = 1

    cdef int start(self) except -1:
        """Set the types of the columns, and their data if that is one chunk."""
        raise NotImplementedError

    cdef bint advance(self, uint64_t row) except -1:
        """Point the columns at their next chunk, which starts at `row`. False at the end."""
        return False

    cdef inline int64_t at_hand(self) noexcept:
        return self.columns.array.length


# ---- NumPy arrays and Python objects, as rstream._engine.table_columns describes them ----

cdef class WholeSource(Source):
    """A column that is a single chunk. Perhaps it is the categories of another."""

    cdef rs_array array

    cdef int start(self) except -1:
        self.columns.array = self.array
        return 0


@cython.final
cdef class NumpySource(WholeSource):
    cdef Py_buffer values, mask
    cdef WholeSource categories

    def __cinit__(self, column, name):
        dtype = column.values.dtype
        PyObject_GetBuffer(column.values, &self.values, PyBUF_STRIDES)
        self.array.type = NUMPY_KINDS[dtype.kind]
        self.array.width = self.values.itemsize
        self.array.big_endian = dtype.byteorder == ">"
        self.array.data = <const uint8_t *>self.values.buf
        self.array.length = self.values.shape[0]
        self.array.stride = self.values.strides[0]
        self.array.has_nat = self.array.type == RS_ITEM_TIMESTAMP
        if column.unit == "D":
            self.array.type = RS_ITEM_DATE
        elif column.unit is not None:
            self.array.time.unit = NUMPY_UNITS[column.unit]
            self.array.time.utc = column.utc
        if column.mask is not None:
            PyObject_GetBuffer(column.mask, &self.mask, PyBUF_STRIDES)
            self.array.mask = <const uint8_t *>self.mask.buf
            self.array.mask_stride = self.mask.strides[0]
        if column.categories is not None:
            source_type = NumpySource if type(column.categories) is type(column) else ObjectSource
            self.categories = source_type(column.categories, name)
            self.array.dictionary = &self.categories.array

    def __dealloc__(self):
        PyBuffer_Release(&self.values)
        PyBuffer_Release(&self.mask)


@cython.final
cdef class ObjectSource(WholeSource):
    cdef Request texts
    cdef bytearray mask

    def __cinit__(self, column, name):
        cdef tuple values = tuple(column.values)
        cdef Py_ssize_t row = 0
        self.texts = Request.__new__(Request)
        self.mask = bytearray(len(values))
        try:
            for row in range(len(values)):
                value = values[row]
                if not is_plain(value):
                    value = column.convert(value)
                if value is None:
                    self.mask[row] = True
                    self.texts.add_word("")
                else:
                    self.texts.add(value)
        except (DataError, UnicodeError) as error:
            raise DataError(f"column {name!r}, {column.item} {row}: {error}") from None
        self.array.type = RS_ITEM_SLICE
        self.array.width = self.array.stride = sizeof(rs_slice)
        self.array.data = <const uint8_t *>self.texts.argv()
        self.array.length = len(values)
        self.array.mask = self.mask
        self.array.mask_stride = 1


cdef inline bint is_plain(value) noexcept:
    cdef type kind = type(value)
    return kind is str or kind is int or kind is float or kind is bytes or value is None


# ---- The Arrow PyCapsule interface ----

@cython.final
cdef class ArrowSource(Source):
    """A stream or an array. Without a name it is a whole table, whose items are records.

    It moves the structures out of their capsules, and releases each as soon as it is done with it.
    """

    cdef ArrowArrayStream stream
    cdef ArrowSchema schema
    cdef ArrowArray chunk, only_chunk
    cdef rs_array *dictionaries  # one for each column
    cdef bint is_table

    def __cinit__(self, exporter, name):
        self.is_table = name is None
        if hasattr(exporter, "__arrow_c_stream__"):
            self.take_stream(exporter.__arrow_c_stream__())
        else:
            self.take_array(exporter.__arrow_c_array__())
        if self.is_table:
            if strcmp(self.schema.format, "+s") != 0:
                raise DataError(f"this {type(exporter).__name__} is one column and not a table; "
                                "give it a name, as in {'price': column}")
            self.width = self.schema.n_children

    def __dealloc__(self):
        release(&self.chunk)
        release(&self.only_chunk)
        if self.schema.release != NULL:
            self.schema.release(&self.schema)
        if self.stream.release != NULL:
            with nogil:  # it may wait for threads that need the GIL
                self.stream.release(&self.stream)
        rs_free(self.dictionaries)

    cdef int take_stream(self, capsule) except -1:
        cdef ArrowArrayStream *stream = <ArrowArrayStream *>PyCapsule_GetPointer(
            capsule, "arrow_array_stream")
        cdef int code
        if stream.release == NULL:
            raise DataError("the Arrow stream has been consumed already")
        self.stream = stream[0]
        stream.release = NULL
        with nogil:
            code = self.stream.get_schema(&self.stream, &self.schema)
        return self.check_stream(code, 0)

    cdef int take_array(self, capsules) except -1:
        schema_capsule, array_capsule = capsules
        cdef ArrowSchema *schema = <ArrowSchema *>PyCapsule_GetPointer(schema_capsule,
                                                                       "arrow_schema")
        cdef ArrowArray *array = <ArrowArray *>PyCapsule_GetPointer(array_capsule, "arrow_array")
        if schema.release == NULL or array.release == NULL:
            raise DataError("the Arrow array has been consumed already")
        self.schema = schema[0]
        self.only_chunk = array[0]
        schema.release = NULL
        array.release = NULL
        return 0

    cdef int check_stream(self, int code, uint64_t row) except -1:
        if code == 0:
            return 0
        cdef const char *text = self.stream.get_last_error(&self.stream)
        reason = text.decode("utf-8", "replace") if text != NULL else f"error {code}"
        place = f"row {row}" if self.is_table else f"column {self.name!r}, row {row}"
        error_type = MemoryError if code == ENOMEM else DataError
        raise error_type(f"{place}: the Arrow stream failed: {reason}")

    cdef list names(self):
        return [self.name_of(i) for i in range(self.width)]

    cdef name_of(self, size_t column):
        if not self.is_table:
            return self.name
        cdef const char *name = self.schema.children[column].name
        return "" if name == NULL else name.decode("utf-8", "surrogateescape")

    cdef int start(self) except -1:
        cdef rs_error err
        cdef size_t i
        self.dictionaries = <rs_array *>rs_calloc(self.width, sizeof(rs_array))
        if self.dictionaries == NULL:
            raise MemoryError
        for i in range(self.width):
            if rs_import_type(self.schema.children[i] if self.is_table else &self.schema,
                              &self.columns[i].array, &self.dictionaries[i], &err) != RS_OK:
                raise DataError(f"column {self.name_of(i)!r}: "
                                f"{err.text.decode('utf-8', 'replace')}")
        return 0

    cdef bint advance(self, uint64_t row) except -1:
        cdef int code
        release(&self.chunk)
        if self.stream.release == NULL:
            self.chunk = self.only_chunk
            self.only_chunk.release = NULL
        else:
            with nogil:
                code = self.stream.get_next(&self.stream, &self.chunk)
            self.check_stream(code, row)
        if self.chunk.release == NULL:
            return False
        if not self.is_table:
            self.point(0, &self.chunk, 0, row)
            return True

        cdef int64_t i, null_row = rs_import_null_row(&self.chunk)
        if null_row >= 0:
            raise DataError(f"row {row + null_row}: it is null, and an entry needs at least one "
                            "field")
        if self.chunk.n_children != self.schema.n_children:
            raise DataError(f"row {row}: the Arrow batch does not match its schema")
        for i in range(self.chunk.n_children):
            self.point(i, self.chunk.children[i], self.chunk.offset, row)
        return True

    cdef int point(self, size_t column, const ArrowArray *data, int64_t first,
                   uint64_t row) except -1:
        cdef rs_error err
        if rs_import_data(data, first, self.chunk.length, &self.columns[column].array,
                          &self.dictionaries[column], &err) != RS_OK:
            raise DataError(f"column {self.name_of(column)!r}, row {row}: "
                            f"{err.text.decode('ascii')}")
        return 0


cdef inline void release(ArrowArray *array) noexcept:
    if array.release != NULL:
        array.release(array)
