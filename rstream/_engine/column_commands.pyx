"""The methods that read entries as typed columns. They run XRANGE and XREADGROUP; see `scan`."""

cimport cython
from libc.stdint cimport uint64_t

from rstream._engine.bulk_commands cimport BulkCommands
from rstream._engine.column_batch cimport new_batch
from rstream._engine.columns cimport (
    RS_TYPE_COUNT, rs_misfit, rs_selection_take, rs_table, rs_table_add, rs_table_at,
    rs_table_field, rs_table_free, rs_table_read, rs_table_survey, rs_table_width, rs_type,
    rs_type_name,
)
from rstream._engine.core cimport RS_TOKEN_STREAMS, rs_status
from rstream._engine.parameters cimport (
    add_read_options,
    positive_int,
    refuse,
    required_command,
)
from rstream._engine.render cimport Renderer, TokenShape
from rstream._engine.request cimport Request
from rstream._engine.rules.call cimport Command
from rstream._engine.scan cimport RangeShape, Scan, field_name, field_names, read_range, slice_of

from rstream._errors import DataError

cdef const Command *XRANGE = required_command("xrange")
cdef const Command *XREADGROUP = required_command("xreadgroup")

cdef enum:
    LONGEST_SHOWN = 60  # bytes of a value, in an error

cdef dict TYPES = {rs_type_name(<rs_type>i).decode(): i for i in range(<int>RS_TYPE_COUNT)}
cdef dict TYPE_NAMES = {
    int: "int64", float: "float64", bool: "bool", str: "string", bytes: "binary",
}


cdef class ColumnCommands(BulkCommands):
    def xrange_columns(
        self, name, min="-", max="+", count=None, *, fields=None, where=None, schema=None
    ):
        """Return the entries that `xrange` would, as a `ColumnBatch`.

        It has a column for each of `fields`, or else for every field, in order of appearance. A
        column's type is inferred where that loses nothing: 007 and 1.50 stay text. `schema` fixes
        types, as in {"price": "float64"}, and a value that does not fit then raises DataError.
        """
        cdef BatchShape shape = BatchShape()
        shape.plan = make_plan(fields, schema)
        return read_range(self, XRANGE, name, min, max, count, where, shape)

    def iter_columns(
        self,
        name,
        min="-",
        max="+",
        count=None,
        *,
        batch_size=65_536,
        fields=None,
        where=None,
        schema=None,
    ):
        """Return an iterator over the result of `xrange_columns`, in batches of `batch_size`.

        The entries are those of this moment, whatever is added or trimmed later. This call goes
        over them once, so that all batches have the same fields and types and no value fails to
        fit half-way. The disk space of entries is not given back until the iterator has passed
        them or is closed.
        """
        cdef BatchesShape shape = BatchesShape()
        shape.plan = make_plan(fields, schema)
        shape.batch_size = positive_int(batch_size, "batch_size")
        return read_range(self, XRANGE, name, min, max, count, where, shape)

    def xreadgroup_columns(
        self,
        groupname,
        consumername,
        name,
        count=None,
        block=None,
        *,
        id=">",
        fields=None,
        schema=None,
    ):
        """Read one stream as `xreadgroup` does, and return a `ColumnBatch`, which may be empty.

        Each batch's types are inferred from its own values, unless `schema` fixes them. If a value
        does not fit, the entries stay pending: `id="0"` reads this consumer's pending entries
        again, and there one that has been deleted has no values.
        """
        cdef DeliveryShape shape = DeliveryShape()
        shape.plan = make_plan(fields, schema)
        cdef Request request = self.begin(XREADGROUP)
        request.add_word("GROUP")
        request.add(groupname)
        request.add(consumername)
        add_read_options(request, count, block, None, None)
        request.add_word("STREAMS")
        request.add(name)
        request.add(id)
        return self.finish(request, shape)


# ---- What to read ----

@cython.final
@cython.internal
cdef class Plan:
    cdef dict types  # by name as bytes, in order: an rs_type, or None to infer it
    cdef bint takes_all


cdef Plan make_plan(fields, schema):
    cdef Plan plan = Plan()
    plan.takes_all = fields is None
    plan.types = {} if schema is None else fixed_types(schema)
    if fields is not None:
        plan.types = {name: plan.types.get(name) for name in field_names(fields)}
    return plan


cdef dict fixed_types(schema):
    if not hasattr(schema, "items"):
        refuse("schema", "a dict from field to type", schema)
    cdef dict types = {}
    for name, given in schema.items():
        known = TYPE_NAMES.get(given) if isinstance(given, type) else given
        if not isinstance(known, str) or known not in TYPES:
            refuse(f"the type of {name!r}", f"one of {list(TYPES)}", given)
        types[field_name(name, "a key of schema")] = TYPES[known]
    return types


# ---- Reading ----

@cython.final
@cython.internal
cdef class Table:
    """One use of a plan."""

    cdef rs_table table

    def __cinit__(self, Plan plan not None):
        cdef rs_table_field *field
        self.table.takes_all = plan.takes_all
        for name, fixed in plan.types.items():
            field = rs_table_add(&self.table, slice_of(name))
            if field == NULL:
                raise MemoryError
            if fixed is not None:
                field.type = fixed
                field.fixed = True

    def __dealloc__(self):
        rs_table_free(&self.table)

    cdef read(self, Scan scan):
        self.go_over(scan, False)
        return new_batch(&self.table)

    cdef Plan survey(self, Scan scan):
        """Return a plan with all the fields of the scan, and their types fixed."""
        cdef const rs_table_field *field
        cdef Plan plan = make_plan((), None)
        cdef size_t i
        self.go_over(scan, True)
        for i in range(rs_table_width(&self.table)):
            field = rs_table_at(&self.table, i)
            plan.types[field.name.text.data[:field.name.text.size]] = <int>field.type
        return plan

    cdef int go_over(self, Scan scan, bint only_survey) except -1:
        cdef rs_status status
        if scan.is_heavy():
            with nogil:
                status = run_table(&self.table, scan, only_survey)
        else:
            status = run_table(&self.table, scan, only_survey)
        if self.table.misfit.field != NULL:
            raise misfit_error(&self.table.misfit)
        return scan.check(status)


cdef rs_status run_table(rs_table *table, Scan scan, bint only_survey) noexcept nogil:
    if only_survey:
        return rs_table_survey(table, &scan.selection, scan.scanner, &scan.err)
    return rs_table_read(table, &scan.selection, scan.scanner, &scan.err)


cdef misfit_error(const rs_misfit *misfit):
    cdef const rs_table_field *field = misfit.field
    name = field.name.text.data[:field.name.text.size].decode("utf-8", "surrogateescape")
    value = repr(misfit.value.data[:min(misfit.value.size, <size_t>LONGEST_SHOWN)])
    if misfit.value.size > LONGEST_SHOWN:
        value += "..."
    type_name = rs_type_name(field.type).decode()
    return DataError(
        f"entry {misfit.id.ms}-{misfit.id.seq}, field {name!r}: {value} is not "
        f"{'an' if type_name == 'int64' else 'a'} {type_name}; "
        f"drop {name!r} from schema= to read it as text")


# ---- Shapes ----

@cython.final
@cython.internal
cdef class BatchShape(RangeShape):
    cdef Plan plan

    cdef object result(self, Scan scan, Renderer renderer):
        return Table(self.plan).read(scan)


@cython.final
@cython.internal
cdef class BatchesShape(RangeShape):
    cdef Plan plan
    cdef uint64_t batch_size

    cdef object result(self, Scan scan, Renderer renderer):
        return self.batches(scan, Table(self.plan).survey(scan))

    def batches(self, Scan scan, Plan plan):
        while scan.selection.entries:
            yield Table(plan).read(take(scan, self.batch_size))


cdef Scan take(Scan scan, uint64_t entries):
    cdef Scan part = Scan()
    if not rs_selection_take(&scan.selection, entries, &part.selection):
        raise MemoryError
    return part


@cython.final
@cython.internal
cdef class DeliveryShape(TokenShape):
    cdef Plan plan

    cdef object make(self, Renderer renderer):
        cdef Scan scan = Scan()
        if renderer.next.kind == RS_TOKEN_STREAMS:
            renderer.next += 2  # there is one, and its name is known
            scan.collect(renderer)
        else:
            renderer.next += 1
        return Table(self.plan).read(scan)
