"""What reading by columns must give, worked out from rows in plain Python."""

import re
from datetime import date, datetime
from itertools import product

import pyarrow as pa

DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def as_int(text):
    if str(number := int(text)) == text and -(2**63) <= number < 2**63:
        return number
    raise ValueError(text)


def as_float(text):
    number = float(text)
    plain = re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.(\d|\d{0,23}[1-9]))?", text)
    short = plain and text != "-0" and -(2**63) <= int(text.replace(".", "")) < 2**63
    if repr(number) == text or (short and f"{number:.{len(plain[1] or '')}f}" == text):
        return number
    raise ValueError(text)


def as_bool(text):
    return bool(("false", "true").index(text))


def as_days(text):
    if (day := date.fromisoformat(text)).isoformat() == text:
        return (day - date(1970, 1, 1)).days
    raise ValueError(text)


def as_ticks(decimals, zone):
    def convert(text):
        found = re.fullmatch(rf"(.{{10}}T\d\d:\d\d:\d\d)(?:\.((?:\d{{3}})+))?{zone}", text)
        if not found or len(fraction := found[2] or "") > decimals:
            raise ValueError(text)
        since = datetime.fromisoformat(found[1]) - datetime(1970, 1, 1)
        ticks = int(since.total_seconds()) * 10**decimals + int(fraction.ljust(decimals, "0") or 0)
        return as_int(str(ticks))

    return convert


CONVERTERS = {
    "int64": as_int,
    "float64": as_float,
    "bool": as_bool,
    "date": as_days,
    **{
        f"timestamp[{unit}{', tz=UTC' * bool(zone)}]": as_ticks(DECIMALS[unit], zone)
        for zone, unit in product(("", "Z"), DECIMALS)
    },
    "string": str,
}


def infer(values):
    """Return the type of a list of bytes and None, and its values. Times are their numbers."""
    if all(value is None for value in values):
        return "null", values
    for name, convert in CONVERTERS.items():
        try:
            return name, [None if value is None else convert(value.decode()) for value in values]
        except ValueError:
            pass
    return "binary", values


def plain_values(column):
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if pa.types.is_date(column.type) else pa.int64())
    return column.to_pylist()


def ids_as_text(ids):
    return [b"%d-%d" % id for id in ids.tolist()]


def assert_same_entries(batch, entries):
    """Check a batch that has all its fields, of inferred types, against a list of rows."""
    assert ids_as_text(batch.ids) == [id for id, _ in entries]
    names = list(dict.fromkeys(name for _, fields in entries for name in fields))
    assert list(batch.schema) == [name.decode() for name in names]
    table = pa.table(batch)
    table.validate(full=True)
    for name in map(bytes.decode, names):
        kind, values = infer([fields.get(name.encode()) for _, fields in entries])
        assert batch.schema[name] == kind, name
        # By their text, which tells -0.0 from 0.0 and takes NaN for itself.
        assert list(map(repr, plain_values(table[name]))) == list(map(repr, values)), name


def fill(store, rows, *, sealed, stream="s"):
    """Add rows with the IDs 1-0, 2-0 and so on. With `sealed`, every full node ends up sealed."""
    for ms, row in enumerate(rows, store.xlen(stream) + 1):
        store.xadd(stream, row, id=f"{ms}-0")
    while sealed and not store._handle.compact():
        pass
