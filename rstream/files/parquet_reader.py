"""Reads Parquet. Values become the text that `xadd_columns` stores, and a null an absent field."""

import json
from collections.abc import Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from typing import IO, Any, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import rstream
from rstream.files.batches import Batch, RowError, Table, first_repeated, gather
from rstream.files.formats import NO_ZERO_FRACTION

_MOST_CELLS = 128 << 10
_MOST_BYTES = 4 << 20
_BUFFERING = {"buffer_size": 1 << 20, "pre_buffer": False}
_LARGEST_DICTIONARY = 16 << 20
_VARIABLE_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read_parquet(file: IO[bytes]) -> Iterator[Batch]:
    """`file` must be seekable."""
    first = 1
    try:
        for records in _record_batches(file):
            yield from _batches(records, range(first, first + len(records)))
            first += len(records)
    except (pa.ArrowException, OSError) as error:
        raise RowError(first, f"bad Parquet data here or further on: {error}") from None


def _record_batches(file: IO[bytes]) -> Iterator[Any]:
    whole = pq.ParquetFile(file, **_BUFFERING)
    names = whole.schema_arrow.names
    variable = {field.name for field in whole.schema_arrow if field.type in _VARIABLE_TYPES}
    if (repeated := first_repeated(names)) is not None:
        raise RowError(1, f"two columns are named {repeated!r}; rename one")
    for index in range(whole.num_row_groups):
        group = whole.metadata.row_group(index)
        fitting = _MOST_BYTES * group.num_rows // max(group.total_byte_size, 1)
        size = max(min(fitting, _MOST_CELLS // max(len(names), 1)), 1)
        # A dictionary makes a column look smaller than it is, so it is expanded piece by piece.
        encoded = [
            column.path_in_schema
            for column in map(group.column, range(group.num_columns))
            if column.path_in_schema in variable
            and column.has_dictionary_page
            and column.total_uncompressed_size <= _LARGEST_DICTIONARY
        ]
        part = pq.ParquetFile(file, metadata=whole.metadata, read_dictionary=encoded, **_BUFFERING)
        for records in part.iter_batches(size, [index], use_threads=False):
            yield from _pieces(records)


def _pieces(records: Any) -> Iterator[Any]:
    expanded = sum(
        pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()
        for array in records.columns
        if pa.types.is_dictionary(array.type) and array.type.value_type in _VARIABLE_TYPES
    )
    if expanded > _MOST_BYTES and (half := len(records) // 2):
        yield from _pieces(records[:half])
        yield from _pieces(records[half:])
    elif len(records):
        yield records


def _batches(records: Any, numbers: range) -> Iterator[Batch]:
    columns = {}
    for field, array in zip(records.schema, records.columns, strict=True):
        try:
            columns[field.name] = _texts(field, array)
        except (rstream.DataError, TypeError, ValueError) as error:
            problem = f"the column {field.name!r} cannot be stored from here on ({error})"
            raise RowError(numbers[0], f"{problem}; convert it to numbers or text") from None
    nulls = [each.null_count for each in records.columns]
    if 0 in nulls:
        yield Table(numbers, columns, is_sparse=any(nulls))
        return
    rows = (
        {name: value for name, value in zip(columns, values, strict=True) if value is not None}
        for values in zip(*columns.values(), strict=True)
    )
    yield from gather((number, row) for number, row in zip(numbers, rows, strict=False) if row)


def _texts(field: Any, array: Any) -> Sequence[Any]:
    """Return a `str` for each value, or `bytes` for a binary one, and None for a null."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_nested(array.type):
        return [None if each is None else _encode(each) for each in array.to_pylist()]
    if pa.types.is_time(array.type) or pa.types.is_integer(array.type):
        array = array.cast(pa.string())
    has_no_zero_fraction = NO_ZERO_FRACTION in (field.metadata or ())
    if has_no_zero_fraction and pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("s", array.type.tz))
    if array.type in _VARIABLE_TYPES:
        return cast("list[Any]", array.to_pylist())
    with rstream.open() as speller:  # the engine is the one place that spells values
        speller.xadd_columns("s", {"value": array, "present": array.is_valid()})
        schema = {"value": bytes if _is_binary(array.type) else str}
        texts = speller.xrange_columns("s", fields=["value"], schema=schema)["value"].tolist()
    if has_no_zero_fraction and pa.types.is_floating(array.type):
        return [text and text.removesuffix(".0") for text in texts]
    return list(texts)


def _is_binary(kind: Any) -> bool:
    kind = getattr(kind, "storage_type", kind)
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return "binary" in str(kind) and not pa.types.is_nested(kind)


def _nested_text(value: object) -> str:
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    raise TypeError(f"JSON has no form for the {type(value).__name__} in it")


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_nested_text).encode
