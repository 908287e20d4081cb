"""Writing many entries in one step, from rows or from columns.

All the encoding and sealing is done here, into a load, before the command starts. What is left for
the rule, under the lock, is to give out IDs and copy.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from rstream._engine.core cimport (
    RS_INVALID, RS_NODE_ENTRIES, RS_OK, rs_buf, rs_buf_free, rs_id, rs_id_increment,
    rs_put_bytes, rs_slice, rs_status,
)
from rstream._engine.failures cimport raise_failure
from rstream._engine.group_commands cimport GroupCommands
from rstream._engine.load cimport rs_load, rs_load_add_row, rs_load_finish, rs_load_free
from rstream._engine.parameters cimport add_policy, add_trimming, refuse
from rstream._engine.render cimport Renderer, TokenShape
from rstream._engine.request cimport Request
from rstream._engine.rules.adding cimport ANY_ID, ANY_SEQ, EXACT_ID
from rstream._engine.rules.arguments cimport is_symbol, parse_new_id
from rstream._engine.rules.call cimport Call, Command
from rstream._engine.rules.loading cimport Cargo, add_load, count_ids_from
from rstream._engine.tables_in cimport load_table

from collections.abc import Mapping

from rstream._errors import DataError

cdef Command XADD_MANY = Command("xadd_many", len("xadd_many"), -3, True, add_load)
cdef Command XADD_COLUMNS = Command("xadd_columns", len("xadd_columns"), -3, True, add_load)

cdef enum:
    WEIGHT_OF_ID = 4  # the bytes that take as long to write as an entry takes to number
    MOST_IDS_WITH_GIL = 50_000


cdef class BulkCommands(GroupCommands):
    def xadd_many(
        self,
        name,
        rows,
        *,
        ids=None,
        maxlen=None,
        approximate=True,
        minid=None,
        limit=None,
        ref_policy=None,
    ):
        """Append an entry for each mapping of an iterable, and return the list of their IDs.

        It is one step with one sync: readers see all the entries or none, and an error, which names
        the row, leaves nothing written. With no rows it does nothing. Values are as in `xadd`.

        `ids` has an ID for each row, in any form that `xadd` takes, or is an ID array.

        The other options trim once, afterwards, as in `xadd`. The default `limit` of an approximate
        trim is raised by the number of rows.
        """
        cdef Request request = self.begin(&XADD_MANY)
        add_options(request, name, maxlen, approximate, minid, limit, ref_policy)
        cdef Shipment shipment = ListShipment(ids, self.is_on_disk)
        load_rows(&shipment.load, rows)
        shipment.hand_over(request)
        return self.finish(request, shipment)

    def xadd_columns(
        self,
        name,
        table,
        *,
        ids=None,
        maxlen=None,
        approximate=True,
        minid=None,
        limit=None,
        ref_policy=None,
    ):
        """Append an entry for each row of a table, and return a NumPy array of their IDs.

        `table` is a mapping from names to columns (NumPy arrays, sequences, pandas, polars or Arrow
        arrays), a pandas DataFrame, a structured array, or any table or stream with the Arrow
        PyCapsule interface. Of a DataFrame's index, the levels that have names are columns too.

        A value is stored as the text that `xadd` would give it. Booleans are `true` and `false`,
        decimals are in plain notation, and dates and timestamps are in ISO 8601: in UTC, with a
        `Z`, if they have a time zone. A null, a masked value or NaT is an absent field, and no row
        may lack all its fields. NaN in a column of floats is a value.

        The rest is as in `xadd_many`, and an error names the column too.
        """
        cdef Request request = self.begin(&XADD_COLUMNS)
        add_options(request, name, maxlen, approximate, minid, limit, ref_policy)
        cdef Shipment shipment = ArrayShipment(ids, self.is_on_disk)
        load_table(&shipment.load, table)
        shipment.hand_over(request)
        return self.finish(request, shipment)


cdef int add_options(Request request, name, maxlen, approximate, minid, limit,
                     ref_policy) except -1:
    request.add(name)
    if ref_policy is not None:
        add_policy(request, ref_policy, "XADD ref_policy")
    return add_trimming(request, maxlen, minid, approximate, limit)


# ---- Rows ----

cdef int load_rows(rs_load *load, rows) except -1:
    cdef Request pairs = Request.__new__(Request)
    cdef rs_status status = RS_OK
    cdef bint borrowed
    if type(rows) is not list and isinstance(rows, Mapping):
        refuse("rows", "an iterable of mappings", rows)
    for row in rows:
        if type(row) is not dict and not isinstance(row, Mapping) or not len(row):
            refuse(f"row {load.count}", "a non-empty mapping", row)
        with cython.critical_section(row):
            borrowed = pairs.borrow_pairs(row) and pairs.argc() and not pairs.is_heavy()
            if borrowed:
                status = rs_load_add_row(load, pairs.argv(), pairs.argc() // 2, &pairs.err)
        if not borrowed:
            status = <rs_status>load_copy(load, pairs, row)
        if status == RS_INVALID:
            raise DataError(f"row {load.count}: {pairs.err.text.decode('ascii')}")
        if status != RS_OK:
            raise_failure(status, &pairs.err)
        pairs.reset()
        if load.count % RS_NODE_ENTRIES == 0:
            PyErr_CheckSignals()
    return 0


cdef int load_copy(rs_load *load, Request pairs, row) except -1:
    """Add a row that is large or takes Python code to encode, and return the status."""
    pairs.reset()
    try:
        pairs.add_pairs(row)
    except (DataError, UnicodeError) as error:
        raise DataError(f"row {load.count}{field_at_fault(row)}: {error}") from None
    if pairs.argc() == 0:  # it has a length, yet no items
        refuse(f"row {load.count}", "a non-empty mapping", row)
    if not pairs.is_heavy():
        return rs_load_add_row(load, pairs.argv(), pairs.argc() // 2, &pairs.err)
    with nogil:
        return rs_load_add_row(load, pairs.argv(), pairs.argc() // 2, &pairs.err)


cdef str field_at_fault(row):
    cdef Request scratch = Request.__new__(Request)
    for field, value in list(row.items()):
        try:
            scratch.add(field)
            scratch.add(value)
        except (DataError, UnicodeError):
            return f", field {field!r}"
    return ""


# ---- A load and its IDs ----

@cython.internal
cdef class Shipment(TokenShape):
    """Owns what the command's last argument points to. As the command's shape, it is kept for as
    long as the command may run, in a pipeline too."""

    cdef rs_load load
    cdef bint has_ids
    cdef rs_buf ids, forms
    cdef Cargo cargo

    def __cinit__(self, ids, bint is_journalled):
        self.load.is_journalled = is_journalled
        self.has_ids = ids is not None
        if not self.has_ids:
            return
        from rstream._engine.id_arrays import as_id_array

        array = as_id_array(ids)
        if array is not None:
            self.copy_ids(array)
        elif isinstance(ids, (str, bytes, bytearray, memoryview)) or not hasattr(ids, "__iter__"):
            refuse("ids", "an ID array or a sequence of IDs", ids)
        else:
            self.parse_ids(ids)
        if self.ids.failed or self.forms.failed:
            raise MemoryError

    def __dealloc__(self):
        rs_load_free(&self.load)
        rs_buf_free(&self.ids)
        rs_buf_free(&self.forms)

    cdef int copy_ids(self, array) except -1:
        cdef Py_buffer view
        PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
        rs_put_bytes(&self.ids, view.buf, view.len)
        PyBuffer_Release(&view)
        return 0

    cdef int parse_ids(self, ids) except -1:
        cdef Request text = Request.__new__(Request)
        cdef Call call
        cdef rs_id id = rs_id(0, 0)
        cdef bint any_seq
        cdef uint8_t form = ANY_ID
        call.err = &text.err
        for value in ids:
            try:
                text.add(value)
            except (DataError, UnicodeError) as error:
                raise DataError(f"ids, row {self.forms.size}: {error}") from None
            if is_symbol(text.argv()[0], c'*'):
                form = ANY_ID
            elif parse_new_id(&call, text.argv()[0], &id, &any_seq) == RS_OK:
                form = ANY_SEQ if any_seq else EXACT_ID
            else:
                refuse(f"ids, row {self.forms.size}: an ID", "'ms-seq', 'ms', 'ms-*' or '*'", value)
            rs_put_bytes(&self.ids, &id, sizeof(id))
            rs_put_bytes(&self.forms, &form, sizeof(form))
            text.reset()
        return 0

    cdef int hand_over(self, Request request) except -1:
        """Finish the load, and make it the request's last argument."""
        cdef size_t id_count = self.ids.size // sizeof(rs_id), rows = self.load.count
        if self.has_ids and id_count != rows:
            raise DataError(f"ids, row {min(id_count, rows)}: there are {id_count} IDs for {rows} "
                            "rows")
        cdef rs_status status = rs_load_finish(&self.load, &request.err)
        if status != RS_OK:
            raise_failure(status, &request.err)
        request.keep(self, self.load.bytes.size + self.load.rows.size + self.load.lone_bytes
                     + rows * WEIGHT_OF_ID)
        self.cargo = Cargo(&self.load, <rs_id *>self.ids.data, self.forms.data)
        return request.add_slice(rs_slice(<const uint8_t *>&self.cargo, sizeof(Cargo)))


@cython.final
@cython.internal
cdef class ListShipment(Shipment):
    cdef object make(self, Renderer renderer):
        cdef rs_id id = renderer.next.id
        cdef list texts = PyList_New(self.load.count)
        cdef size_t i
        renderer.next += 1
        for i in range(self.load.count):
            text = renderer.id(self.cargo.ids[i] if self.has_ids else id)
            Py_INCREF(text)
            PyList_SET_ITEM(texts, i, text)
            rs_id_increment(&id)
        return texts


@cython.final
@cython.internal
cdef class ArrayShipment(Shipment):
    """Makes its result beforehand, so that a lack of NumPy or of memory is met before the write."""

    cdef object result

    cdef int hand_over(self, Request request) except -1:
        from rstream._engine.id_arrays import new_id_array

        self.result = new_id_array(self.load.count)
        return Shipment.hand_over(self, request)

    cdef object make(self, Renderer renderer):
        cdef rs_id first = renderer.next.id
        cdef Py_buffer view
        renderer.next += 1
        PyObject_GetBuffer(self.result, &view, PyBUF_WRITABLE)
        if self.load.count > MOST_IDS_WITH_GIL:
            with nogil:
                self.write_ids(first, <rs_id *>view.buf)
        elif self.load.count:
            self.write_ids(first, <rs_id *>view.buf)
        PyBuffer_Release(&view)
        return self.result

    cdef void write_ids(self, rs_id first, rs_id *ids) noexcept nogil:
        if self.has_ids:
            memcpy(ids, self.ids.data, self.ids.size)
        else:
            count_ids_from(&first, ids, self.load.count)
