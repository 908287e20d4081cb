"""xadd_columns: every kind of column reads back, through xrange, as the text that is promised."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rstream import DataError
from support.interpreter import run_python

NOON = datetime(2013, 1, 1, 12)
UNITS = ["s", "ms", "us", "ns"]


def stored(store, table):
    """Write a table, and return each entry's fields."""
    store.delete("s")
    ids = store.xadd_columns("s", table)
    entries = store.xrange("s")
    assert [id for id, _ in entries] == [b"%d-%d" % id for id in ids.tolist()]
    return [fields for _, fields in entries]


def texts(store, column):
    """Write a column, and return its values as text, or None where the field is absent."""
    rows = stored(store, {"v": column, "n": np.arange(len(column))})
    assert [int(row[b"n"]) for row in rows] == [*range(len(column))]
    return [row[b"v"].decode("utf-8", "surrogateescape") if b"v" in row else None for row in rows]


def as_xadd_stores(array):
    return [repr(int(v) if array.dtype.kind in "iu" else float(str(v))) for v in array]


@pytest.fixture(params=[1, 400], ids=["rows", "nodes"])
def copies(request):
    """How often to repeat a short column, so that it takes each of the two ways in."""
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(4)


# ---- NumPy ----


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
def test_any_bits_of_a_number_in_any_byte_order(store, rng, kind, order):
    array = np.frombuffer(rng.bytes(1 + 1500 * int(kind[1])), order + kind, offset=1)
    assert texts(store, array) == as_xadd_stores(array)
    assert texts(store, array[::-7]) == as_xadd_stores(array[::-7])


def test_every_float16(store):
    array = np.arange(2**16, dtype="u2").view("f2")
    assert texts(store, array) == as_xadd_stores(array)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("decimals", [0, 2, 5, 9, 17])
@pytest.mark.parametrize("magnitude", [1e-3, 1, 1e4, 1e13, 1e16])
def test_floats_among_odd_ones(store, rng, dtype, decimals, magnitude):
    array = (rng.normal(size=2048) * magnitude).round(decimals).astype(dtype)
    array[1024::40] = rng.choice([np.nan, np.inf, -np.inf, -0.0, 0, 1e-4, 9e-5, 1e16, 1 / 3], 26)
    assert texts(store, array) == as_xadd_stores(array)


def test_numbers_take_no_more_room_than_their_text_would(store, rng):
    columns = {
        "rising": rng.integers(0, 9, 4096).cumsum() + 10**15,
        "price": rng.integers(100, 900, 4096) / 100,
        "gaps": np.where(rng.random(4096) < 0.05, np.nan, rng.integers(0, 99, 4096) / 10),
        "few": rng.choice(rng.random(20), 4096),
        "time": rng.integers(0, 900, 4096).cumsum().astype("M8[ms]"),
    }
    for name, column in columns.items():
        store.xadd_many(name, stored(store, {"v": column}))
        assert store.memory_usage("s") < min(1.1 * store.memory_usage(name), 3 * len(column)), name


@pytest.mark.parametrize("unit", ["D", *UNITS])
@pytest.mark.parametrize("spread", [0, 10**3, 10**6, 10**11, 10**18])
def test_times_before_and_after_1970(store, rng, unit, spread):
    spread = min(spread, 700_000 * int(np.timedelta64(1, "D") / np.timedelta64(1, unit)))
    array = rng.integers(-spread, spread + 1, 1100).astype(f"M8[{unit}]")
    array[5] = np.datetime64("NaT", unit)
    expected = [None if text == "NaT" else text for text in np.datetime_as_string(array)]
    assert texts(store, array) == expected
    assert texts(store, array[:50].astype(f">M8[{unit}]")) == expected[:50]


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([True, False]), ["true", "false"]),
        (np.array([b"a\0b", b"", b"abcd"]), ["a\0b", "", "abcd"]),
        (np.array(["aé€😀", "", "a\0b"]), ["aé€😀", "", "a\0b"]),
        (np.array(["aé€😀", ""], ">U5"), ["aé€😀", ""]),
        (np.array([b"a\0"], "V2"), ["a\0"]),
        (np.array(["é", None], np.dtypes.StringDType(na_object=None)), ["é", None]),
        (np.array([1, "a", None, 0.5], object), ["1", "a", None, "0.5"]),
        (np.array([0.5], np.longdouble), ["0.5"]),
        (np.array(["2013-02", "NaT"], "M8[M]"), ["2013-02-01", None]),
        (np.array(["2013-02-03T04"], "M8[h]"), ["2013-02-03T04:00:00"]),
        (np.array([3], "M8[10ms]"), ["1970-01-01T00:00:00.030"]),
        (np.array(["0001-01-01", "9999-12-31"], "M8[D]"), ["0001-01-01", "9999-12-31"]),
        (np.array([-(2**63), 2**63 - 1]), [str(-(2**63)), str(2**63 - 1)]),
        (np.ma.array([1.5, 2.5, np.nan], mask=[0, 1, 0]), ["1.5", None, "nan"]),
        (np.ma.array(["a", 1], object, mask=[1, 0]), [None, "1"]),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_numpy_type(store, copies, array, expected):
    assert texts(store, array[np.tile(np.arange(len(array)), copies)]) == expected * copies


def test_broadcast_and_structured_arrays(store):
    assert texts(store, np.broadcast_to(7, 300)) == ["7"] * 300
    records = np.array([(1, 0.5, "x")] * 300, [("a", "i1"), ("b", "f8"), ("c", "U1")])
    assert stored(store, records) == [{b"a": b"1", b"b": b"0.5", b"c": b"x"}] * 300


def test_python_values(store, copies):
    cases = [
        (2**70, str(2**70)),
        (float("nan"), "nan"),
        (np.float32(0.1), "0.1"),
        (bytearray(b"ab"), "ab"),
        (True, "true"),
        (Decimal("1.5E+3"), "1500"),
        (date(2013, 1, 2), "2013-01-02"),
        (NOON, "2013-01-01T12:00:00.000000"),
        (NOON.replace(tzinfo=timezone(timedelta(hours=2))), "2013-01-01T10:00:00.000000Z"),
        (pd.Timestamp("2013-01-01 00:00:00.000000001"), "2013-01-01T00:00:00.000000001"),
        (np.datetime64("2013-01-01T12:00"), "2013-01-01T12:00:00"),
        *((null, None) for null in (None, pd.NA, pd.NaT, np.ma.masked, np.datetime64("NaT", "s"))),
    ] * copies
    assert texts(store, [value for value, _ in cases]) == [text for _, text in cases]


# ---- Arrow ----

WORDS = ["", "short", "é" * 7, "long enough to be outside a view"]
ARROW_CASES = [
    (pa.null(), [], []),
    (pa.bool_(), [True, False], ["true", "false"]),
    *((kind, [-128, 127], ["-128", "127"]) for kind in ("int8", "int16", "int32", "int64")),
    *((kind, [0, 255], ["0", "255"]) for kind in ("uint8", "uint16", "uint32", "uint64")),
    (pa.uint64(), [2**64 - 1, 1], [str(2**64 - 1), "1"]),
    *((kind, [0.1, np.nan, -0.0], ["0.1", "nan", "-0.0"]) for kind in ("f2", "f4", "f8")),
    *((kind, WORDS, WORDS) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *(
        (kind, [b"\xff\0" * 9], ["\udcff\0" * 9])
        for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(18))
    ),
    (pa.string(), [""], [""]),
    (pa.date32(), [date(1969, 12, 31)], ["1969-12-31"]),
    (pa.date64(), [date(1969, 12, 31)], ["1969-12-31"]),
    *(
        (pa.timestamp(unit), [NOON], ["2013-01-01T12:00:00" + ("." + "000" * n if n else "")])
        for n, unit in enumerate(UNITS)
    ),
    (pa.timestamp("ms", "Asia/Tokyo"), [-1], ["1969-12-31T23:59:59.999Z"]),
    *(
        (kind(9, 2), [Decimal("1.5"), Decimal("-0.07"), 0], ["1.50", "-0.07", "0.00"])
        for kind in (pa.decimal32, pa.decimal64, pa.decimal128)
    ),
    (pa.decimal128(38, 0), [1 - 10**38], ["-" + "9" * 38]),
    (pa.decimal128(38, 38), [Decimal("1e-38")], ["0." + "0" * 37 + "1"]),
    (pa.decimal128(5, -2), [Decimal("12e2"), Decimal("0e2")], ["1200", "0"]),
    (pa.dictionary(pa.int8(), pa.string()), WORDS, WORDS),
    (pa.dictionary(pa.uint32(), pa.float64()), [0.5, 2], ["0.5", "2.0"]),
]


@pytest.mark.parametrize(
    ("kind", "values", "expected"), ARROW_CASES, ids=[str(case[0]) for case in ARROW_CASES]
)
def test_arrow_type_with_nulls_sliced_and_chunked(store, copies, kind, values, expected):
    array = pa.array([*values, None] * (copies + 3), kind)
    expected = [*expected, None] * (copies + 3)
    assert texts(store, array[3:]) == expected[3:]
    chunked = pa.chunked_array([array[1:], array[:0], array[:2], array])
    assert texts(store, chunked) == expected[1:] + expected[:2] + expected


def test_dictionary_may_be_sliced_and_hold_nulls(store, copies):
    words = pa.array(["unused", "a", None, "b"])[1:]
    array = pa.DictionaryArray.from_arrays(pa.array([2, None, 1, 0] * copies), words)
    assert texts(store, array) == ["b", None, None, "a"] * copies


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.to_batches()[0],
        lambda table: table.to_reader(max_chunksize=7),
        lambda table: table.to_reader(max_chunksize=300),
        lambda table: pa.concat_tables([table, table]).combine_chunks().to_struct_array()[3000:],
        lambda table: table.to_pydict(),
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: pl.DataFrame(table),
        lambda table: pl.DataFrame(table).to_dict(),
        lambda table: {
            name: pa.chunked_array([table[name][:cut], table[name][cut:]])
            for name, cut in zip(table.column_names, range(5, 3000, 450), strict=False)
        },
    ],
)
def test_table_with_scattered_nulls_from_any_source(store, rng, convert):
    columns = {name: rng.integers(0, 99, 3000) for name in "fedcba"}
    table = pa.table(
        {
            name: pa.array(values, mask=values < 15 * n).cast("string" if n % 2 else "int64")
            for n, (name, values) in enumerate(columns.items())
        }
    )
    expected = [
        [(name.encode(), str(value).encode()) for name, value in row.items() if value is not None]
        for row in table.to_pylist()
    ]
    assert [list(row.items()) for row in stored(store, convert(table))] == expected
    assert store.xinfo_stream("s")["radix-tree-keys"] <= 10


def test_stream_is_held_one_batch_at_a_time(store):
    held = []

    def batches():
        for _ in range(20):
            held.append(pa.total_allocated_bytes())
            yield pa.record_batch({"v": pa.repeat(7, 100_000)})

    store.xadd_columns("s", pa.RecordBatchReader.from_batches(pa.schema({"v": "int64"}), batches()))
    assert store.xlen("s") == 2_000_000
    assert max(*held, pa.total_allocated_bytes()) - held[0] < 800_000


# ---- pandas and polars ----


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([1.5, np.nan], "float64", ["1.5", "nan"]),
        ([2**62 + 1, None], "Int64", [str(2**62 + 1), None]),
        ([0.1, None], "Float32", ["0.1", None]),
        ([True, None], "boolean", ["true", None]),
        (["é", np.nan, None, 3], object, ["é", None, None, "3"]),
        *((["é", None], dtype, ["é", None]) for dtype in ("string[python]", "string[pyarrow]")),
        (["b", None, "a"], "category", ["b", None, "a"]),
        ([20, None, 10], "category", ["20", None, "10"]),
        ([None], "category", [None]),
        ([NOON, None], "datetime64[s]", ["2013-01-01T12:00:00", None]),
        ([NOON, None], "datetime64[ms, Asia/Tokyo]", ["2013-01-01T03:00:00.000Z", None]),
    ],
)
def test_pandas_type(store, copies, values, dtype, expected):
    assert texts(store, pd.Series(values * copies, dtype=dtype)) == expected * copies


def test_pandas_index_is_written_only_if_it_has_a_name(store):
    frame = pd.DataFrame({"k": ["x", "y"], 7: [1, 2]})
    assert stored(store, frame[frame[7] > 1]) == [{b"k": b"y", b"7": b"2"}]
    assert stored(store, frame.set_index("k")) == stored(store, frame)
    assert stored(store, frame.set_index("k", drop=False)) == stored(store, frame)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        (WORDS, pl.String, WORDS),
        (WORDS, pl.Categorical, WORDS),
        (WORDS, pl.Enum(WORDS), WORDS),
        ([], pl.Null, []),
        ([Decimal("1.5")], pl.Decimal(10, 3), ["1.500"]),
        ([NOON], pl.Datetime("ms", "UTC"), ["2013-01-01T12:00:00.000Z"]),
    ],
)
def test_polars_type(store, copies, values, dtype, expected):
    series = pl.Series([*values, None] * copies, dtype=dtype)
    assert texts(store, series[1:]) == ([*expected, None] * copies)[1:]


def test_only_what_is_used_gets_imported():
    program = """
        import sys, rstream
        store = rstream.open()
        store.xadd_many("s", [{"a": 1}], ids=["1-1"])
        assert "numpy" not in sys.modules
        store.xadd_columns("s", {"a": [1]})
        assert not {"pandas", "polars", "pyarrow"} & set(sys.modules)
        sys.modules["pyarrow"] = None
        import pandas
        frame = pandas.DataFrame({"a": ["x"], "b": pandas.Categorical(["y"])})
        store.xadd_columns("s", frame)
        assert store.xrange("s")[-1][1] == {b"a": b"x", b"b": b"y"}
    """
    run_python(program)


# ---- Sizes ----


def test_wide_table_is_split(store):
    table = {f"c{n}": np.arange(n, n + 1024) for n in range(4200)}  # too many values for one node
    last = store.xadd_columns("s", table)[-1]
    assert store.xrevrange("s", count=1) == [
        (b"%d-%d" % last.item(), {b"c%d" % n: b"%d" % (n + 1023) for n in range(4200)})
    ]


@pytest.mark.parametrize("convert", [list, pa.array, pl.Series, pd.Categorical])
def test_fat_values_are_split(store, convert):
    values = [str(n) * (500_000 if n == 700 else 1000 if n > 1000 else 1) for n in range(1400)]
    assert texts(store, convert(values)) == values
    assert 7 <= store.xinfo_stream("s")["radix-tree-keys"] <= 25


# ---- Errors ----


def ending_in(last, dtype):
    return np.array([0] * 1500 + [last]).astype(dtype)


def failing_stream():
    yield pa.record_batch({"v": range(1500)})
    raise ValueError("the source broke")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": range(1501), "b": np.arange(1500)}, "column 'b', row 1500: .* 'a' is longer"),
        ({"a": pa.array([], "int8"), "b": [1]}, "column 'a', row 0: .* 'b' is longer"),
        ({"a": [1] * 1500 + [{}]}, "column 'a', row 1500: Invalid input of type: 'dict'"),
        ({"a": ending_in(2932897, "M8[D]")}, "column 'a', row 1500: the year"),
        ({"a": pa.array([None, -(2**62)], pa.timestamp("s"))}, "column 'a', row 1: the year"),
        ({"a": ending_in(0xD800, "u4").view("U1")}, r"column 'a', row 1500: U\+D800"),
        (
            {"a": pa.DictionaryArray.from_arrays(ending_in(1, "i1"), ["x"], safe=False)},
            "column 'a', row 1500: index 1",
        ),
        ({"a": [1] * 1500 + [None], "b": pa.nulls(1501)}, "row 1500: every column is null"),
        ({"a": [1, None]}, "row 1: every column is null"),
        ({"a": pa.nulls(500)}, "row 0: every column is null"),
        (pa.array([{"a": 1}, None]), "row 1: it is null"),
        (pa.table({"a": [1], "b": [[1]]}), "column 'b': Arrow's list type"),
        ({"a": pa.array([1], pa.duration("s"))}, "column 'a': Arrow's duration type"),
        ({"a": pa.array([1], pa.decimal256(50))}, "column 'a': Arrow's wide decimal type"),
        ({"a": np.zeros(1, complex)}, "column 'a': NumPy's complex128"),
        ({"a": np.zeros(1, "m8[s]")}, "column 'a': NumPy's timedelta64"),
        ({"a": np.zeros((1, 1))}, "column 'a' must have one dimension"),
        ({"a": pd.cut([1, 2], 2)}, "column 'a', category 0: Invalid input"),
        (pl.Series("a", [object()], pl.Object).to_frame(), "column 'a', row 0: Invalid input"),
        ({"a": "text"}, "column 'a' must be an array"),
        ({"a": [1], b"a": [2]}, "two of that name"),
        ({None: [1]}, "the name of column None"),
        ({}, "must have 1 to"),
        ([{"a": 1}], "use xadd_many"),
        (pa.array([1]), "one column and not a table"),
        (
            pa.RecordBatchReader.from_batches(pa.schema({"v": "int64"}), failing_stream()),
            "row 1500: .* the source broke",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_says_where_and_nothing_is_written(store, table, message):
    with pytest.raises(DataError, match=message):
        store.xadd_columns("s", table)
    assert not store.exists("s")


def test_pandas_index_is_not_lost_behind_a_column_of_its_name(store):
    frame = pd.DataFrame({"k": [1, 2]}, index=pd.Index([7, 8], name="k"))
    with pytest.raises(DataError, match="column 'k': the index has that name too"):
        store.xadd_columns("s", frame)


@pytest.mark.parametrize("unit", ["Y", "M", "W", "h", "m", "10s", "1000ns"])
def test_time_that_overflows_its_stored_unit_is_refused(store, unit):
    times = np.array([0, -(2**63), 2**62], "i8").view(f"M8[{unit}]")
    with pytest.raises(DataError, match="column 'v', row 2: "):
        texts(store, times)
    assert texts(store, np.ma.array(times, mask=[0, 0, 1]))[1:] == [None, None]


def test_arrow_extension_is_stored_by_its_meaning_or_refused(store, copies):
    truths = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2, 0, None] * copies, pa.int8()))
    assert texts(store, truths) == ["true", "false", None] * copies
    assert texts(store, pa.array(["[1]"] * copies, pa.json_())) == ["[1]"] * copies
    periods = pa.table(pd.DataFrame({"v": pd.period_range("2020", periods=2)}))
    with pytest.raises(DataError, match=r"column 'v': Arrow's extension type 'pandas\.period'"):
        store.xadd_columns("s", periods)
