"""Reading entries as typed columns."""

import gc
import math
import random
import signal
import threading
from datetime import date, datetime, timezone

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rstream
from support.columns import assert_same_entries, fill, ids_as_text, plain_values
from support.interpreter import run_python

NODE = 1024
either_form = pytest.mark.parametrize("sealed", [False, True], ids=["rows", "sealed"])


def column_of(store, values, *, sealed, **options):
    """Read values back that are repeated to fill a node, or else are left in an open one."""
    repeats = NODE // len(values) + 2 if sealed else 1
    fill(store, [{"v": value} for value in values * repeats], sealed=sealed)
    return store.xrange_columns("s", count=len(values), **options)


# ---- Types ----


@either_form
@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([0, -(2**63), 2**63 - 1], "int64", [0, -(2**63), 2**63 - 1]),
        (["426", "23.7", "0.00123456789012345"], "float64", [426.0, 23.7, 0.00123456789012345]),
        ([2**53, 0.5], "float64", [2.0**53, 0.5]),
        ([1798790400000123.8, 0.1 + 0.2], "float64", [1798790400000123.8, 0.1 + 0.2]),
        ([math.nan, -math.inf, -0.0, 5e-324], "float64", [math.nan, -math.inf, -0.0, 5e-324]),
        (["true", "false"], "bool", [True, False]),
        (["1969-12-31", "1970-01-03"], "date", [-1, 2]),
        (["1970-01-01T00:01:00"], "timestamp[s]", [60]),
        (["1970-01-01T00:00:01Z", "1970-01-01T00:00:00.002Z"], "timestamp[ms, tz=UTC]", [1000, 2]),
        (["1969-12-31T23:59:59.999999999"], "timestamp[ns]", [-1]),
        ([b"a", b"\xff"], "binary", [b"a", b"\xff"]),
        ([b"\xc3", b"\xa9"], "binary", [b"\xc3", b"\xa9"]),
        ([b"\xed\xa0\x80"], "binary", [b"\xed\xa0\x80"]),
        ([b"\xc0\x80"], "binary", [b"\xc0\x80"]),
    ],
)
def test_a_type_is_inferred_from_the_values(store, sealed, values, kind, expected):
    batch = column_of(store, values, sealed=sealed)
    assert batch.schema == {"v": kind}
    assert repr(plain_values(pa.table(batch)["v"])) == repr(expected)


@either_form
@pytest.mark.parametrize(
    "values",
    [
        *(["1", odd] for odd in ["007", "1.50", "-0", "+1", "1e3", ".5", " 1", "", "NaN", "true"]),
        ["1", "10000000000000000000"],
        ["0.5", str(2**53 + 1)],
        ["0.5", "1798790400000123.7"],
        ["0.5", "0.1234567890123456789"],
        ["2013-01-01", "2013-02-30"],
        ["2013-01-01", "2013-01-01T10:00:00"],
        ["2013-01-01T10:00:00Z", "2013-01-01T10:00:00"],
        ["1500-01-01T10:00:00", "2013-01-01T10:00:00.000000001"],
    ],
    ids=str,
)
def test_what_a_type_would_alter_stays_text(store, sealed, values):
    assert column_of(store, values, sealed=sealed)["v"].tolist() == values


@pytest.mark.parametrize("count", [5, 3 * NODE])
def test_typed_columns_come_back_as_they_were_written(store, count):
    steps = np.random.default_rng(0).integers(-(10**6), 10**9, count).cumsum()
    missing = steps % 5 == 0
    columns = {
        "int": pa.array(steps),
        "float": pa.array(steps / 7, mask=missing),
        "whole float": pa.array(steps.astype(float)),
        "bool": pa.array(steps % 2 == 0, mask=missing),
        "date": pa.array((steps % 40_000 - 9000).astype("M8[D]"), mask=missing),
        "text": pa.array([f"é{step}" for step in steps], pa.large_string(), mask=missing),
        "binary": pa.array([b"\xff%d" % step for step in steps], pa.large_binary()),
    }
    for unit, divisor in ("s", 10**6), ("ms", 1000), ("us", 1), ("ns", 1):
        for zone in None, "UTC":
            columns[f"{unit} {zone}"] = pa.array(steps // divisor, pa.timestamp(unit, zone))
    table = pa.table(columns)
    ids = store.xadd_columns("s", table)
    batch = store.xrange_columns("s", fields=table.column_names)
    assert pa.table(batch.with_id_columns(None, None)) == table
    assert (batch.ids == ids).all()

    store.xadd_columns("copy", batch.with_id_columns(None, None), ids=batch.ids)
    assert store.xrange("copy") == store.xrange("s")


def test_only_the_entries_in_the_batch_decide_its_fields_and_types(store):
    rows = [{"a": i, "b": i} for i in range(3 * NODE)]
    rows[0] = {"b": 0.5, "gone": 1, "a": "NA"}
    rows[2 * NODE + 5]["a"] = "NA"
    fill(store, rows, sealed=True)
    store.xdel("s", f"{2 * NODE + 6}-0")
    assert list(store.xrange_columns("s", "2").schema.items()) == [("a", "int64"), ("b", "int64")]


def test_a_late_value_changes_the_type_of_all_before_it(store):
    values = [*range(NODE + 9), 0.5, *range(NODE), "NA", *range(NODE), b"\xff", *range(NODE)]
    fill(store, [{"v": value, "n": 1} for value in values], sealed=True)
    for count in NODE, 2 * NODE, 3 * NODE, None:
        assert_same_entries(store.xrange_columns("s", count=count), store.xrange("s", count=count))


@either_form
@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("int64", ["007", "+1", "-0"], [7, 1, 0]),
        ("uint64", [2**64 - 1, 3], [2**64 - 1, 3]),
        (float, ["1.50", "1e3", ".5", "-Infinity", 10**20], [1.5, 1e3, 0.5, -math.inf, 1e20]),
        ("float64", ["1.50", "2.25"], [1.5, 2.25]),
        ("float64", [f"{2**53 + 1}.{'0' * 800}1"], [2.0**53 + 2]),
        (str, [1, 2.5], ["1", "2.5"]),
        (bytes, [1, "é"], [b"1", "é".encode()]),
        ("timestamp[s]", ["1970-01-01T00:00:02.000"], [2]),
    ],
)
def test_a_schema_fixes_a_type(store, sealed, kind, values, expected):
    batch = column_of(store, values, sealed=sealed, schema={"v": kind})
    assert repr(plain_values(pa.table(batch)["v"])) == repr(expected)


@either_form
@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("float64", 1.5, "n/a"),
        ("float64", 1.5, "1e999"),
        ("float64", 1.5, ""),
        ("int64", 1, 1.5),
        ("int64", 1, 2**63),
        ("uint64", 1, -1),
        ("bool", "true", 1),
        ("string", "a", b"\xff"),
        ("timestamp[s]", "2013-01-01T10:00:00", "2013-01-01T10:00:00.500"),
        ("timestamp[s]", "2013-01-01T10:00:00", "2013-01-01T10:00:00Z"),
    ],
)
def test_a_value_that_does_not_fit_the_schema_is_named(store, sealed, kind, good, bad):
    with pytest.raises(rstream.DataError) as raised:
        column_of(store, [good, good, bad], sealed=sealed, schema={"v": kind})
    text = store.xrange("s", "3", "3")[0][1][b"v"]
    assert str(raised.value).startswith(f"entry 3-0, field 'v': {text!r} is not a")
    assert str(raised.value).endswith(f" {kind}; drop 'v' from schema= to read it as text")


@pytest.mark.parametrize(
    "options",
    [{"schema": {"v": "int7"}}, {"schema": {"v": []}}, {"schema": ["v"]}, {"schema": {1: int}}],
    ids=str,
)
def test_a_bad_schema_is_refused_before_anything_is_delivered(store, options):
    fill(store, [{"v": 1}], sealed=False)
    store.xgroup_create("s", "g", "0")
    with pytest.raises(rstream.DataError, match="must be"):
        store.xreadgroup_columns("g", "c", "s", **options)
    assert store.xpending("s", "g")["pending"] == 0


# ---- Fields ----

TYPED = {"i": 1, "f": 0.5, "b": "true", "d": "2013-01-02", "t": "2013-01-02T03:04:05Z", "s": "é"}


@either_form
def test_a_missing_value_is_never_a_zero(store, sealed):
    fill(store, [{"x": b"\xff"}, TYPED, {"x": "a"}] * (NODE if sealed else 1), sealed=sealed)
    batch = store.xrange_columns("s", count=3)
    present = [1, 0.5, True, date(2013, 1, 2), datetime(2013, 1, 2, 3, 4, 5), "é"]
    for name, value in zip(TYPED, present, strict=True):
        assert batch[name].tolist() == [None, value, None]
        assert pa.table(batch)[name].is_null().to_pylist() == [True, False, True]
    assert batch["x"].tolist() == [b"\xff", None, b"a"]
    assert np.asarray(batch["i"])[0] == -(2**63)
    assert np.isnan(np.asarray(batch["f"])[0])
    assert np.isnat(np.asarray(batch["d"])[0])


def test_fields_give_the_columns_and_their_order(store):
    fill(store, [TYPED], sealed=False)
    batch = store.xrange_columns("s", fields=["s", b"i", "no", "nor", "s"], schema={"nor": int})
    assert list(batch.schema.values()) == ["string", "int64", "null", "int64"]
    assert pa.table(batch).drop(["_time", "_seq"]).to_pylist() == [
        {"s": "é", "i": 1, "no": None, "nor": None}
    ]
    assert batch["no"].tolist() == batch["nor"].tolist() == [None]
    assert b"i" in batch
    assert "f" not in batch
    with pytest.raises(KeyError, match="no field 'f'"):
        batch["f"]


def test_an_empty_batch_keeps_the_schema(store):
    schema = {"a": "string", "b": "bool", "c": "date", "d": "float64"}
    batch = store.xrange_columns("none", schema=schema)
    assert (len(batch), len(batch.ids), batch.schema) == (0, 0, schema)
    assert [batch[name].dtype.kind for name in schema] == ["O", "b", "M", "f"]
    pa.table(batch).validate(full=True)
    assert pl.DataFrame(batch).shape == (0, 6)


@either_form
def test_the_last_of_a_repeated_name_counts(store, sealed):
    for i in range(NODE + 1 if sealed else 3):
        store.execute_command("XADD", "s", "*", *(["a", "NA", "b", 1] * (i % 3)), "a", i)
    fill(store, [], sealed=sealed)
    assert_same_entries(store.xrange_columns("s"), store.xrange("s"))
    assert store.xrange("s", where={"a": "NA"}) == []


def test_any_bytes_can_name_a_field(store):
    fill(store, [{b"\xff": 1, b"a\0b": 2, b"": 3}], sealed=False)
    batch = store.xrange_columns("s")
    assert batch[b"\xff"].tolist() == [1]
    assert store.xrange_columns("s", fields=batch.schema).schema == batch.schema
    assert pa.table(batch).column_names[2:] == [r"\xff", r"a\x00b", ""]


@pytest.mark.parametrize(("start", "count"), [(0, NODE), (70, 100)])
def test_rare_fields_keep_their_rows(store, start, count):
    rng = random.Random(0)
    rows = [{"all": n, **{f"f{i}": n + i for i in rng.sample(range(90), 2)}} for n in range(NODE)]
    ids = store.xadd_many("s", rows)
    found = pa.table(store.xrange_columns("s", ids[start], count=count)).drop(["_time", "_seq"])
    present = [{k: v for k, v in row.items() if v is not None} for row in found.to_pylist()]
    assert present == rows[start : start + count]


def test_endless_names_are_refused_and_not_made_into_columns(store):
    fill(store, [{f"f{i}": 1} for i in range(10_001)], sealed=False)
    with pytest.raises(rstream.DataError, match="fields="):
        store.xrange_columns("s")
    assert store.xrange_columns("s", fields=["f7"])["f7"].count() == 1


# ---- Handing over ----


def test_arrow_consumers_take_a_batch(store):
    store.xadd("s", TYPED, id="1000-7")
    store.xadd("s", {"i": 2}, id="2000-0")
    batch = store.xrange_columns("s")
    first = {
        "_time": datetime(1970, 1, 1, 0, 0, 1, tzinfo=timezone.utc),
        "_seq": 7,
        **TYPED,
        "b": True,
        "d": date(2013, 1, 2),
        "t": datetime(2013, 1, 2, 3, 4, 5, tzinfo=timezone.utc),
    }
    assert pa.table(batch).to_pylist()[0] == first
    assert pa.record_batch(batch).to_pylist()[0] == first
    assert pa.schema(batch).names == list(first)
    assert pl.DataFrame(batch).row(0, named=True) == first
    assert pa.table(batch).to_pandas().iloc[0].to_dict() == first
    if hasattr(pd.DataFrame, "from_arrow"):  # since pandas 3, which Python 3.10 cannot have
        assert pd.DataFrame.from_arrow(batch).iloc[0].to_dict() == first
    with duckdb.connect() as sql:
        query = "select sum(i), count(f), max(s), max(epoch_ms(_time)) from batch"
        assert sql.sql(query).fetchall() == sql.sql(query).fetchall() == [(3, 1, "é", 2000)]


def test_a_field_does_not_silently_clash_with_the_ids(store):
    fill(store, [{"_time": "mine"}], sealed=False)
    batch = store.xrange_columns("s")
    with pytest.raises(rstream.DataError, match="with_id_columns"):
        pa.table(batch)
    assert pa.table(batch.with_id_columns("at", None)).column_names == ["at", "_time"]


def test_an_id_beyond_timestamps_is_not_wrapped(store):
    store.xadd("s", {"v": 1}, id=f"{2**64 - 1}-{2**64 - 1}")
    batch = store.xrange_columns("s")
    assert batch.ids.tolist() == [(2**64 - 1, 2**64 - 1)]
    with pytest.raises(rstream.DataError, match="too large"):
        pa.table(batch)
    assert pa.table(batch.with_id_columns(time=None))["_seq"].to_pylist() == [2**64 - 1]


def test_arrays_outlast_the_entries_the_store_and_the_batch(any_store):
    count = 3 * NODE + 7
    fill(any_store, [{"n": i, "s": f"text {i}"} for i in range(count)], sealed=True)
    batch = any_store.xrange_columns("s")
    numbers, ids, texts = batch["n"], batch.ids, pa.table(batch)["s"]
    batches = any_store.iter_columns("s", batch_size=1000)
    del batch
    any_store.xtrim("s", maxlen=5)
    any_store.delete("s")
    fill(any_store, [{"n": -1, "s": "other"}] * count, sealed=True)
    any_store.xrange_columns("s")
    any_store.close()
    gc.collect()
    assert numbers.tolist() == (ids["ms"] - 1).tolist() == list(range(count))
    assert texts.to_pylist() == [f"text {i}" for i in range(count)]
    assert np.concatenate([batch["n"] for batch in batches]).tolist() == list(range(count))


def test_what_arrow_shares_cannot_be_written_through_numpy(store):
    with pytest.raises(ValueError, match="read-only"):
        column_of(store, [1], sealed=False)["v"][0] = 2


def test_arrow_needs_neither_numpy_nor_pyarrow():
    run_python("""
        import sys, rstream
        store = rstream.open()
        store.xadd("s", {"v": 1})
        store.xrange_columns("s", where={"v": 1}).__arrow_c_stream__()
        assert not {"numpy", "pyarrow"} & set(sys.modules)
    """)


# ---- In batches ----


def test_batches_share_one_schema(store):
    rows = [{"v": i} for i in range(2 * NODE + 50)] + [{"v": 0.5, "late": "x"}]
    fill(store, rows, sealed=True)
    store.xdel("s", "700-0")
    batches = list(store.iter_columns("s", batch_size=700))
    assert [len(batch) for batch in batches] == [700, 700, 698]
    assert [batch.schema for batch in batches] == [{"v": "float64", "late": "string"}] * 3
    assert pa.concat_tables(map(pa.table, batches)) == pa.table(store.xrange_columns("s"))
    assert list(store.iter_columns("none")) == []


def test_iteration_fails_before_its_first_batch_or_not_at_all(store):
    fill(store, [{"v": 1}] * 9 + [{"v": "NA"}], sealed=False)
    with pytest.raises(rstream.DataError, match="entry 10-0"):
        store.iter_columns("s", batch_size=2, schema={"v": int})
    with pytest.raises(rstream.DataError, match="batch_size"):
        store.iter_columns("s", batch_size=0)
    batches = store.iter_columns("s", max="9", batch_size=5)
    store.xtrim("s", maxlen=0)
    assert [batch["v"].sum() for batch in batches] == [5, 4]


def test_a_signal_ends_a_long_read(store):
    store.xadd_columns("s", {"v": np.arange(3_000_000) / 7})

    def interrupt(*_):
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
        with pytest.raises(KeyboardInterrupt) as raised:
            store.xrange_columns("s", schema={"v": str})
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert any("go_over" in frame.name for frame in raised.traceback)


# ---- Groups ----


def test_a_group_is_consumed_and_acknowledged_by_columns(any_store):
    store = any_store
    ids = [store.xadd("s", {"n": i}) for i in range(2 * NODE + 5)]
    fill(store, [], sealed=True)
    store.xgroup_create("s", "g", "0")
    seen = []
    while batch := store.xreadgroup_columns("g", "c", "s", count=900):
        seen += zip(ids_as_text(batch.ids), batch["n"].tolist(), strict=True)
        assert store.xpending("s", "g")["pending"] == len(batch)
        assert store.xack("s", "g", batch.ids[::-2]) == (len(batch) + 1) // 2
        assert store.xack("s", "g", batch.ids) == len(batch) // 2
    assert seen == [(id, i) for i, id in enumerate(ids)]
    assert store.xack("s", "g", batch.ids) == 0


def test_other_commands_take_an_id_array(store):
    fill(store, [{"v": 1}] * 4, sealed=False)
    store.xgroup_create("s", "g", "0")
    ids = store.xreadgroup_columns("g", "c", "s").ids
    assert store.xnack("s", "g", "FAIL", ids[:3]) == 3
    assert store.xackdel("s", "g", ids[:2]) == [1, 1]
    assert store.xdel("s", ids[1:3]) == 1
    assert store.xdelex("s", ids[2:]) == [-1, 1]
    with pytest.raises(rstream.DataError):
        store.xack("s", "g", np.arange(4))


def test_entries_that_fail_to_convert_stay_pending(store):
    fill(store, [{"v": 1}, {"v": "NA"}, {"v": 3}], sealed=False)
    store.xgroup_create("s", "g", "0")
    with pytest.raises(rstream.DataError, match="entry 2-0"):
        store.xreadgroup_columns("g", "c", "s", schema={"v": int})
    assert store.xreadgroup_columns("g", "c", "s", id="0")["v"].tolist() == ["1", "NA", "3"]
    store.xdel("s", "2-0")
    batch = store.xreadgroup_columns("g", "c", "s", id="0", schema={"v": int})
    assert batch["v"].tolist() == [1, None, 3]
    assert store.xack("s", "g", batch.ids) == 3


def test_a_blocked_read_ends_with_entries_or_with_an_empty_batch(store):
    store.xgroup_create("s", "g", mkstream=True)
    assert len(store.xreadgroup_columns("g", "c", "s", block=1)) == 0
    writer = threading.Timer(0.02, store.xadd, ("s", {"v": 4}))
    writer.start()
    assert store.xreadgroup_columns("g", "c", "s", block=0)["v"].tolist() == [4]
    writer.join()


@pytest.mark.parametrize("transaction", [True, False])
def test_a_pipeline_reads_columns_as_of_their_place_in_it(store, transaction):
    store.xgroup_create("s", "g", mkstream=True)
    pipeline = store.pipeline(transaction)
    pipeline.xreadgroup_columns("g", "c", "s").xadd("s", {"v": 1}).xrange_columns("s")
    pipeline.xreadgroup_columns("g", "c", "s").iter_columns("s").delete("s").xrange_columns("s")
    before, _, whole, delivered, batches, deleted, after = pipeline.execute()
    assert (len(before), deleted, len(after)) == (0, 1, 0)
    assert [batch["v"].tolist() for batch in (whole, delivered, *batches)] == [[1]] * 3


def test_long_decimals_round_as_python_does(store):
    rng = random.Random(0)
    texts = []
    for _ in range(20_000):
        digits = str(rng.getrandbits(rng.randrange(50, 64)) | 1).zfill(rng.choice([1, 25]))
        point = 1 if digits[0] == "0" else rng.randint(1, len(digits))
        texts.append(f"{rng.choice(['', '-'])}{digits[:point]}.{digits[point:]}".rstrip("."))
    fill(store, [{"v": text} for text in texts], sealed=True)
    assert store.xrange_columns("s", schema={"v": float})["v"].tolist() == list(map(float, texts))
