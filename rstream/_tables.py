"""What `xadd_columns` is given, sorted into the three kinds of column that the engine reads.

Those are NumPy memory (`Strided`), Python objects (`Objects`), and anything with the Arrow
PyCapsule interface. It imports no DataFrame library: whoever has their objects has done that.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Set
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any, NamedTuple

from rstream._errors import DataError
from rstream._ids import import_numpy

np = import_numpy()

# The units of datetime64 that are stored, and for each coarser one the next that is.
STORED_UNITS = {"Y": "D", "M": "D", "W": "D", "D": "D", "h": "s", "m": "s", "generic": "s"}
STORED_UNITS |= {unit: unit for unit in ("s", "ms", "us", "ns")}


class Strided(NamedTuple):
    values: Any  # an ndarray of one dimension
    mask: Any = None  # another, True where the value is null
    unit: str | None = None  # of a datetime64
    utc: bool = False
    categories: "Strided | Objects | None" = None  # into which the values are indices


class Objects(NamedTuple):
    values: Iterable[object]  # None is null
    convert: Callable[[Any], object]  # for any that is not a str, bytes, int, float or None
    item: str = "row"  # what an error calls a position


def columns_of(table: Any) -> list[tuple[Any, object]] | None:
    """Return the name and content of each column, or None for a table to be read through Arrow."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    columns: Iterable[tuple[Any, Any]]
    if pandas is not None and isinstance(table, pandas.DataFrame):
        levels = [name for name in table.index.names if name is not None and name not in table]
        columns = [*((name, table.index.get_level_values(name)) for name in levels), *table.items()]
    elif (
        polars is not None and isinstance(table, polars.DataFrame) and polars.Object in table.dtypes
    ):
        columns = table.to_dict().items()
    elif isinstance(table, Mapping):
        columns = table.items()
    elif isinstance(table, np.ndarray) and table.dtype.names:
        columns = [(name, table[name]) for name in table.dtype.names]
    elif _is_arrow(table):
        return None
    else:
        raise DataError(
            "table must be a mapping of columns, a DataFrame, a structured array or an Arrow "
            f"table, not a {type(table).__name__}; for rows, use xadd_many"
        )
    return [(name, _describe(name, column)) for name, column in columns]


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def _describe(name: object, column: Any) -> object:
    if isinstance(column, np.ndarray):
        return _from_numpy(name, column)
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if polars is not None and isinstance(column, polars.Series) and column.dtype == polars.Object:
        return Objects(column.to_list(), _convert)  # its Arrow form holds their addresses
    if pandas is not None and isinstance(
        column, (pandas.Series, pandas.Index, pandas.api.extensions.ExtensionArray)
    ):
        series = pandas.Series(column, dtype=column.dtype, copy=False)
        if getattr(series.dtype, "storage", None) == "pyarrow":
            return series.array.__arrow_array__()
        return _from_pandas(name, series, pandas)
    if _is_arrow(column):
        return column
    if hasattr(column, "__array__"):
        return _from_numpy(name, np.asarray(column))
    if isinstance(column, Iterable) and not isinstance(column, (str, bytes, Mapping, Set)):
        return Objects(column, _convert)
    raise DataError(
        f"column {name!r} must be an array or a sequence, not a {type(column).__name__}"
    )


def _from_numpy(name: object, array: Any, mask: Any = None) -> Strided | Objects:
    if array.ndim != 1:
        raise DataError(f"column {name!r} must have one dimension, not the shape {array.shape}")
    if hasattr(array, "mask"):
        array, mask = np.ma.getdata(array), np.ma.getmaskarray(array)
    dtype = array.dtype
    if dtype.kind == "M" and (unit := STORED_UNITS.get(np.datetime_data(dtype)[0])):
        if np.datetime_data(dtype) != (unit, 1):
            array = array.astype(f"M8[{unit}]")
        return Strided(array, mask, unit)
    is_plain_bytes = dtype.kind == "V" and dtype.type is np.void and dtype.names is None
    if dtype.kind in "biuSU" or dtype.char in "efd" or is_plain_bytes:
        return Strided(array, mask)
    if dtype.kind not in "OTf":  # objects, strings of any length, long doubles
        raise DataError(
            f"column {name!r}: NumPy's {dtype} cannot be stored; convert it to numbers or text"
        )
    if mask is None and hasattr(dtype, "na_object"):
        mask = np.array([not isinstance(value, str) for value in array.tolist()], bool)
    if mask is not None:
        array = np.where(mask, None, array.astype(object))
    return Objects(array.tolist(), _convert)


def _from_pandas(name: object, series: Any, pandas: Any) -> Strided | Objects:
    """Needs no pyarrow, unlike pandas's own export, which would also turn NaN into null."""
    dtype = series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        codes = series.array.codes
        categories = _from_pandas(name, pandas.Series(dtype.categories), pandas)
        if isinstance(categories, Objects):
            categories = categories._replace(item="category")
        return Strided(codes, codes < 0, categories=categories)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Strided(series.dt.tz_convert(None).to_numpy(), unit=dtype.unit, utc=True)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(name, series.to_numpy())
    missing = series.isna().to_numpy()
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # the nullable types
        filler = dtype.numpy_dtype.type(0)
        return _from_numpy(name, series.to_numpy(dtype.numpy_dtype, na_value=filler), missing)
    return _from_numpy(name, series.to_numpy(object), missing)


def _convert(value: Any) -> object:
    """Return None for a null, and text for what a column may hold but `xadd` does not take."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return _spell_datetime(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, np.datetime64):
        return _spell_datetime64(value)
    if isinstance(value, Decimal):
        return format(value, "f")
    return None if "numpy.ma" in sys.modules and value is np.ma.masked else value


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


def _spell_datetime64(value: Any) -> str | None:
    if np.isnat(value):
        return None
    if (unit := STORED_UNITS.get(np.datetime_data(value.dtype)[0])) is None:
        raise DataError(f"NumPy's {value.dtype} cannot be stored; convert it to nanoseconds")
    text = str(np.datetime_as_string(value, unit))
    if text.index("-") != 4 or text.startswith("0000"):
        raise DataError("the year is not between 1 and 9999")
    return text
