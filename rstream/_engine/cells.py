"""How a column spells the Python values that `xadd` does not take. Needs no NumPy."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any

from rstream._engine.loaded import loaded_module
from rstream._errors import DataError

# The units of datetime64 that are stored, and for each coarser one the next that is.
STORED_UNITS = {"Y": "D", "M": "D", "W": "D", "D": "D", "h": "s", "m": "s", "generic": "s"}
STORED_UNITS |= {unit: unit for unit in ("s", "ms", "us", "ns")}

TIMESTAMP = re.compile(r"(.{10}T.{8})(?:\.(\d+))?(Z?)")


def as_cell(value: Any) -> object:
    """Return None for a null, and text for what a column may hold but `xadd` does not take."""
    np, pandas = loaded_module("numpy"), loaded_module("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, bool) or (np is not None and isinstance(value, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return _spell_datetime(value)
    if isinstance(value, date):
        return value.isoformat()
    if np is not None and isinstance(value, np.datetime64):
        return _spell_datetime64(value, np)
    if isinstance(value, Decimal):
        return format(value, "f")
    masked_arrays = loaded_module("numpy.ma")
    return None if masked_arrays is not None and value is masked_arrays.masked else value


def cells_matching(wanted: Any) -> Iterator[object]:
    """Yield the cells that a value of `where=`, or a collection of them, stands for."""
    if hasattr(wanted, "to_pylist"):
        wanted = wanted.to_pylist()
    elif isinstance(wanted, (str, bytes, bytearray, memoryview, Mapping)) or not _has_items(wanted):
        wanted = [wanted]
    for value in getattr(wanted, "array", wanted):  # a pandas Series would widen its float32
        cell = as_cell(value)
        if cell is not value and isinstance(cell, str) and (time := TIMESTAMP.fullmatch(cell)):
            yield from _in_every_unit(*time.groups(""))
        else:
            yield cell


def _has_items(value: object) -> bool:
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0


def _in_every_unit(seconds: str, fraction: str, zone: str) -> Iterator[str]:
    """An instant is stored with as many decimals as its column's unit has."""
    fraction = fraction.rstrip("0")
    if not fraction:
        yield seconds + zone
    for decimals in 3, 6, 9:
        if len(fraction) <= decimals:
            yield f"{seconds}.{fraction.ljust(decimals, '0')}{zone}"


def _spell_datetime(value: datetime) -> str:
    zone = ""
    if value.utcoffset() is not None:
        try:
            value, zone = value.astimezone(timezone.utc).replace(tzinfo=None), "Z"
        except OverflowError:
            raise DataError("the year is not between 1 and 9999") from None
    nanosecond = getattr(value, "nanosecond", 0)  # of a pandas Timestamp
    text = value.isoformat(timespec="microseconds")
    return f"{text}{nanosecond:03}{zone}" if nanosecond else text + zone


def _spell_datetime64(value: Any, np: Any) -> str | None:
    if np.isnat(value):
        return None
    if (unit := STORED_UNITS.get(np.datetime_data(value.dtype)[0])) is None:
        raise DataError(f"NumPy's {value.dtype} cannot be stored; convert it to nanoseconds")
    text = str(np.datetime_as_string(value, unit))
    if text.index("-") != 4 or text.startswith("0000"):
        raise DataError("the year is not between 1 and 9999")
    return text
