"""What `xadd_columns` is given, sorted into the three kinds of column that the engine reads.

Those are NumPy memory (`Strided`), Python objects (`Objects`), and anything with the Arrow
PyCapsule interface. It imports no DataFrame library: whoever has their objects has done that.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

from rstream._engine.cells import STORED_UNITS, as_cell
from rstream._engine.id_arrays import import_numpy
from rstream._engine.loaded import loaded_module
from rstream._errors import DataError

np = import_numpy()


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
    pandas, polars = loaded_module("pandas"), loaded_module("polars")
    columns: Iterable[tuple[Any, Any]]
    if pandas is not None and isinstance(table, pandas.DataFrame):
        columns = [*_named_levels(table, pandas), *table.items()]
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


def _named_levels(frame: Any, pandas: Any) -> Iterator[tuple[Any, Any]]:
    """Leaves out a level that only repeats the column of its name, as after `drop=False`."""
    for number, name in enumerate(frame.index.names):
        if name is None:
            continue
        level = frame.index.get_level_values(number)
        if name not in frame:
            yield name, level
        elif frame[name].ndim == 1 and not level.equals(pandas.Index(frame[name])):
            raise DataError(
                f"column {name!r}: the index has that name too, and other values; rename it, or "
                "drop it with reset_index(drop=True)"
            )


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def _describe(name: object, column: Any) -> object:
    if isinstance(column, np.ndarray):
        return _from_numpy(name, column)
    pandas, polars = loaded_module("pandas"), loaded_module("polars")
    if polars is not None and isinstance(column, polars.Series) and column.dtype == polars.Object:
        return Objects(column.to_list(), as_cell)  # its Arrow form holds their addresses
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
        return Objects(column, as_cell)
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
            array = _in_unit(name, array, mask, unit)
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
    return Objects(array.tolist(), as_cell)


def _in_unit(name: object, times: Any, mask: Any, unit: str) -> Any:
    if mask is not None:
        times = times.copy()
        times[mask] = "NaT"
    if (converted := _converted(times, unit)) is not None:
        return converted
    row = 0
    while half := len(times) // 2:
        if _converted(times[:half], unit) is None:
            times = times[:half]
        else:
            row, times = row + half, times[half:]
    raise DataError(
        f"column {name!r}, row {row}: the time is beyond the range of datetime64[{unit}]"
    )


def _converted(times: Any, unit: str) -> Any:
    """Return None if a time overflows, at which some NumPys raise and others wrap around."""
    try:
        converted = times.astype(f"M8[{unit}]")
        intact = (converted.astype(times.dtype) == times) | np.isnat(times)
    except OverflowError:
        return None
    return converted if intact.all() else None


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
