"""The ColumnBatch: the core's vectors, lent to NumPy and to Arrow without a copy."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_XDECREF, PyObject
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint64_t

from rstream._engine.columns cimport (
    RS_TYPE_BOOL, RS_TYPE_DATE, RS_TYPE_NULL, RS_TYPE_STRING, RS_TYPE_TIMESTAMP,
    RS_TYPE_TIMESTAMP_UTC, ArrowArray, ArrowArrayStream, ArrowSchema, rs_export, rs_export_array,
    rs_export_column, rs_export_schema, rs_export_stream, rs_table, rs_table_at, rs_table_field,
    rs_table_width, rs_type, rs_type_is_text, rs_type_is_timestamp, rs_type_name, rs_vector,
    rs_vector_has_value, rs_vector_release, rs_vector_retain,
)
from rstream._engine.core cimport rs_calloc, rs_free, rs_id, rs_slice, rs_slice_equal
from rstream._engine.parameters cimport refuse
from rstream._engine.threads cimport Latch, lock, unlock

from rstream._errors import DataError

cdef tuple TIME_UNITS = ("s", "ms", "us", "ns")
cdef rs_type ID_TIME_TYPE = <rs_type>(RS_TYPE_TIMESTAMP_UTC + TIME_UNITS.index("ms"))

cdef enum:
    RECENT_TEXTS = 256


@cython.final
@cython.internal
cdef class Vector:
    """A reference to one of the core's vectors, whose words it shows as a read-only buffer."""

    cdef rs_vector *vector

    def __dealloc__(self):
        rs_vector_release(self.vector)

    def __getbuffer__(self, Py_buffer *view, int flags):
        preset = <PyObject *>view.obj  # Cython's reference to None, which is overwritten
        PyBuffer_FillInfo(view, self, self.vector.words, self.vector.length * sizeof(int64_t), True,
                          flags)
        Py_XDECREF(preset)


cdef Vector hold(rs_vector *vector):
    cdef Vector held = Vector.__new__(Vector)
    held.vector = rs_vector_retain(vector)
    return held


@cython.final
cdef class ColumnBatch:
    """Entries as typed columns: `batch.ids`, and `batch["price"]` for a field.

    Any consumer of the Arrow PyCapsule interface takes it as a table, as in `pyarrow.table(batch)`
    or `polars.DataFrame(batch)`. There the IDs come first, as `_time` (a UTC timestamp in
    milliseconds) and `_seq`. A batch owns its memory, so it outlasts its entries and their store.
    """

    cdef Vector ms, seq
    cdef dict vectors  # by name, in order
    cdef object time_column, seq_column
    cdef object id_array  # None until it is set, once, under the latch
    cdef Latch latch

    def __cinit__(self, Vector ms not None, Vector seq not None, dict vectors, time_column,
                  seq_column):
        self.ms = ms
        self.seq = seq
        self.vectors = vectors
        self.time_column = time_column
        self.seq_column = seq_column

    def __len__(self):
        return self.ms.vector.length

    def __repr__(self):
        return f"<ColumnBatch of {len(self)} entries: {self.schema}>"

    def __contains__(self, name):
        return as_key(name) in self.vectors

    def __getitem__(self, name):
        """Return a field as a read-only NumPy array.

        If some entries lack the field it is a masked array, or has None among its str or bytes.
        """
        vector = self.vectors.get(as_key(name))
        if vector is None:
            raise KeyError(f"no field {name!r} in a batch of {list(self.vectors)}")
        return to_numpy(vector)

    @property
    def ids(self):
        """The IDs, as a read-only NumPy array with the fields "ms" and "seq". `xack` takes it."""
        made = make_id_array(self.ms.vector, self.seq.vector) if self.id_array is None else None
        lock(&self.latch)
        if self.id_array is None:
            self.id_array = made
        unlock(&self.latch)
        return self.id_array

    @property
    def schema(self):
        """A dict from each field, in order, to the name of its type. `schema=` takes it."""
        return {name: rs_type_name((<Vector>vector).vector.type).decode()
                for name, vector in self.vectors.items()}

    def with_id_columns(self, time="_time", seq="_seq"):
        """Return the batch with other names for the IDs' Arrow columns. None leaves one out."""
        for label, name in ("time", time), ("seq", seq):
            if name is not None and not isinstance(name, str):
                refuse(label, "a str or None", name)
        return ColumnBatch(self.ms, self.seq, self.vectors, time, seq)

    def __arrow_c_schema__(self):
        return Export(self).schema()

    def __arrow_c_array__(self, requested_schema=None):
        cdef Export export = Export(self)
        return export.schema(), export.array()

    def __arrow_c_stream__(self, requested_schema=None):
        return Export(self).stream()


cdef object new_batch(const rs_table *table):
    cdef const rs_table_field *field
    cdef dict vectors = {}
    cdef size_t i
    for i in range(rs_table_width(table)):
        field = rs_table_at(table, i)
        vectors[as_key(field.name.text.data[:field.name.text.size])] = hold(field.vector)
    return ColumnBatch(hold(table.ms), hold(table.seq), vectors, "_time", "_seq")


cdef as_key(name):
    if isinstance(name, bytes):
        return bytes.decode(name, "utf-8", "surrogateescape")
    if not isinstance(name, str):
        raise TypeError(f"a batch is indexed by the name of a field, not by {name!r}")
    return name


# ---- NumPy ----

_id_dtype = None  # not `cdef`, since threads may assign it at once


cdef import_numpy():
    global _id_dtype
    if _id_dtype is None:
        from rstream._engine.id_arrays import id_dtype
        _id_dtype = id_dtype()  # says what to do if NumPy is missing
    import numpy
    return numpy


cdef make_id_array(const rs_vector *ms, const rs_vector *seq):
    numpy = import_numpy()
    cdef bytes memory = PyBytes_FromStringAndSize(NULL, ms.length * sizeof(rs_id))
    cdef rs_id *ids = <rs_id *><char *>memory
    cdef size_t row
    for row in range(ms.length):
        ids[row] = rs_id(<uint64_t>ms.words[row], <uint64_t>seq.words[row])
    return numpy.frombuffer(memory, _id_dtype)


cdef to_numpy(Vector held):
    numpy = import_numpy()
    cdef const rs_vector *vector = held.vector
    cdef bint of_objects = rs_type_is_text(vector.type) or vector.type == RS_TYPE_NULL
    if of_objects:
        values = numpy.fromiter(make_objects(vector), object, vector.length)
    elif vector.type == RS_TYPE_BOOL:
        values = unpack_bits(numpy, <const uint8_t *>vector.words, vector.length)
    elif vector.type == RS_TYPE_DATE:
        values = numpy.frombuffer(held, "i4", vector.length).astype("M8[D]")
    elif rs_type_is_timestamp(vector.type):
        unit = TIME_UNITS[(vector.type - RS_TYPE_TIMESTAMP) % len(TIME_UNITS)]
        values = numpy.frombuffer(held, f"M8[{unit}]")
    else:
        values = numpy.frombuffer(held, rs_type_name(vector.type).decode())

    missing = None
    if vector.null_count and not of_objects:
        missing = ~unpack_bits(numpy, vector.validity, vector.length)
        if vector.type == RS_TYPE_DATE:
            values[missing] = "NaT"
    values.setflags(False)
    return values if missing is None else numpy.ma.MaskedArray(values, missing)


cdef unpack_bits(numpy, const uint8_t *bits, size_t count):
    packed = numpy.frombuffer(bits[:(count + 7) // 8], "u1")
    return numpy.unpackbits(packed, count=count, bitorder="little").view(bool)


cdef list make_objects(const rs_vector *vector):
    """A text that keeps coming up is mostly one shared object."""
    cdef list objects = [None] * <Py_ssize_t>vector.length
    cdef int64_t[RECENT_TEXTS] recent  # rows, by a sample of their text
    cdef int64_t *earlier
    cdef rs_slice text
    cdef size_t row
    for row in range(<size_t>RECENT_TEXTS):
        recent[row] = -1
    for row in range(vector.length):
        if not rs_vector_has_value(vector, row):
            continue
        text = text_at(vector, row)
        earlier = &recent[sample(text) % RECENT_TEXTS]
        if earlier[0] >= 0 and rs_slice_equal(text, text_at(vector, earlier[0])):
            objects[row] = objects[earlier[0]]
        elif vector.type == RS_TYPE_STRING:
            objects[row] = PyUnicode_DecodeUTF8(<const char *>text.data, text.size, NULL)
        else:
            objects[row] = text.data[:text.size]
        earlier[0] = row
    return objects


cdef inline rs_slice text_at(const rs_vector *vector, size_t row) noexcept:
    return rs_slice(vector.text.data + vector.words[row], vector.words[row + 1] - vector.words[row])


cdef inline size_t sample(rs_slice text) noexcept:
    if text.size == 0:
        return 0
    return (text.size + 7 * text.data[0] + 37 * text.data[text.size // 2]
            + 101 * text.data[text.size - 1])


# ---- Arrow ----

@cython.final
@cython.internal
cdef class Export:
    """The columns of a batch as Arrow is given them. Each capsule owns what it holds."""

    cdef ColumnBatch owner
    cdef dict names  # keeps each alive, as bytes
    cdef rs_export_column *columns
    cdef rs_export batch

    def __cinit__(self, ColumnBatch owner not None):
        cdef rs_vector *ms = owner.ms.vector
        self.owner = owner
        self.names = {}
        self.columns = <rs_export_column *>rs_calloc(len(owner.vectors) + 2,
                                                     sizeof(rs_export_column))
        if self.columns == NULL:
            raise MemoryError
        self.batch = rs_export(self.columns, 0, ms.length)
        if owner.time_column is not None:
            if ms.length and ms.words[ms.length - 1] < 0:
                raise DataError(f"an ID of {<uint64_t>ms.words[ms.length - 1]} ms is too large for "
                                "a timestamp; use batch.with_id_columns(time=None) and batch.ids")
            self.add(owner.time_column, ms, ID_TIME_TYPE)
        if owner.seq_column is not None:
            self.add(owner.seq_column, owner.seq.vector, owner.seq.vector.type)
        for name, vector in owner.vectors.items():
            self.add(name, (<Vector>vector).vector, (<Vector>vector).vector.type)

    def __dealloc__(self):
        rs_free(self.columns)

    cdef int add(self, name, rs_vector *vector, rs_type type) except -1:
        """Arrow's names are UTF-8 and end at a NUL, so other bytes are escaped."""
        name = name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
        name = name.replace("\0", r"\x00")
        if name in self.names:
            raise DataError(f"two Arrow columns would be named {name!r}; rename those of the IDs "
                            "with batch.with_id_columns(), or leave a field out of fields=")
        cdef bytes encoded = self.names.setdefault(name, name.encode())
        self.columns[self.batch.width] = rs_export_column(encoded, type, vector)
        self.batch.width += 1
        return 0

    cdef schema(self):
        cdef void *memory = NULL
        capsule = new_capsule(sizeof(ArrowSchema), "arrow_schema", free_schema, &memory)
        return filled(capsule, rs_export_schema(&self.batch, <ArrowSchema *>memory))

    cdef array(self):
        cdef void *memory = NULL
        capsule = new_capsule(sizeof(ArrowArray), "arrow_array", free_array, &memory)
        return filled(capsule, rs_export_array(&self.batch, <ArrowArray *>memory))

    cdef stream(self):
        cdef void *memory = NULL
        capsule = new_capsule(sizeof(ArrowArrayStream), "arrow_array_stream", free_stream, &memory)
        return filled(capsule, rs_export_stream(&self.batch, <ArrowArrayStream *>memory))


cdef new_capsule(size_t size, const char *name, void (*free)(object) noexcept, void **memory):
    """A capsule of a structure that is all zeros, and so not yet live."""
    memory[0] = rs_calloc(1, size)
    if memory[0] == NULL:
        raise MemoryError
    try:
        return PyCapsule_New(memory[0], name, free)
    except MemoryError:
        rs_free(memory[0])
        raise


cdef filled(capsule, bint succeeded):
    if not succeeded:
        raise MemoryError
    return capsule


cdef void free_schema(capsule) noexcept:
    cdef ArrowSchema *schema = <ArrowSchema *>PyCapsule_GetPointer(capsule, "arrow_schema")
    if schema.release != NULL:
        schema.release(schema)
    rs_free(schema)


cdef void free_array(capsule) noexcept:
    cdef ArrowArray *array = <ArrowArray *>PyCapsule_GetPointer(capsule, "arrow_array")
    if array.release != NULL:
        array.release(array)
    rs_free(array)


cdef void free_stream(capsule) noexcept:
    cdef ArrowArrayStream *stream = <ArrowArrayStream *>PyCapsule_GetPointer(
        capsule, "arrow_array_stream")
    if stream.release != NULL:
        stream.release(stream)
    rs_free(stream)
