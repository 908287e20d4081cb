"""`fields=`, `where=` and datetime bounds."""

import random
import time
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rstream
from support.columns import assert_same_entries, fill, ids_as_text
from support.values import MAKERS, ODD, random_rows

NODE = 1024


def stored(value):
    return value if value is None or isinstance(value, bytes) else str(value).encode()


def matching(entries, where):
    wanted = {name.encode(): set(map(stored, values)) for name, values in where.items()}
    return [e for e in entries if all(e[1].get(name) in wanted[name] for name in wanted)]


def only(entries, names):
    return [
        (id, {k: v for k, v in fields.items() if k.decode() in names}) for id, fields in entries
    ]


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("seed", range(2))
def test_filters_agree_with_filtering_by_hand(store, kind, seed):
    rng = random.Random(f"{kind} {seed}")
    rows = random_rows(rng, 2 * NODE + 100, [kind, "flag"])
    fill(store, rows, sealed=True)
    store.xdel("s", *[f"{rng.randrange(len(rows))}-0" for _ in range(40)])
    for size in 0, 1, 1, 3, 10, 200:
        values = [rng.choice(rows).get(kind) for _ in range(size)] + rng.sample(ODD, min(size, 3))
        where = {kind: values, **rng.choice([{}, {}, {"flag": ["true"]}])}
        start, end = rng.choice([("-", "+"), sorted(rng.sample(range(len(rows)), 2))])
        count = rng.choice([None, 1, 30])
        expected = matching(store.xrange("s", start, end), where)
        assert store.xrange("s", start, end, count, where=where) == expected[:count]
        assert store.xrevrange("s", end, start, count, where=where) == expected[::-1][:count]
        assert_same_entries(
            store.xrange_columns("s", start, end, count, where=where), expected[:count]
        )
        batches = store.iter_columns("s", start, end, where=where, batch_size=77)
        assert [id for b in batches for id in ids_as_text(b.ids)] == [id for id, _ in expected]
        assert store.xrevrange("s", end, start, count, where=where, fields=[kind]) == only(
            expected[::-1][:count], [kind]
        )


@pytest.mark.parametrize("sealed", [False, True])
def test_values_are_compared_as_they_are_stored(store, sealed):
    texts = ["5", "5.0", "5.5", "5.50", "05", "true", "-5"]
    fill(store, [{"v": v} for v in texts + [i / 4 for i in range(100, 1200)]], sealed=sealed)

    def found(wanted):
        return [fields[b"v"].decode() for _, fields in store.xrange("s", where={"v": wanted})]

    assert [found(text) for text in texts] == [[text] for text in texts]
    assert found(5) == found(np.int8(5)) == found(b"5") == ["5"]
    assert found({5.0, 5.5}) == found(np.array([5.5, 5.0])) == ["5.0", "5.5"]
    assert found(True) == found(np.True_) == ["true"]
    assert found([30, "30.00", "30.50", None]) == []
    assert len(store.xrange("s", count=3, where={})) == 3


def test_count_counts_matches_however_far_apart_they_are(store):
    values = np.arange(300_000) % 100_000
    ids = ids_as_text(store.xadd_columns("s", {"v": values})[values == 99_000])
    for count in 1, 2, 3, 4:
        for read, expected in ("xrange", ids), ("xrevrange", ids[::-1]):
            entries = getattr(store, read)("s", count=count, where={"v": 99_000})
            assert [id for id, _ in entries] == expected[:count]
            queued = getattr(store.pipeline(), read)("s", count=count, where={"v": 99_000})
            assert queued.execute() == [entries]


def test_a_few_early_matches_cost_no_more_in_a_long_stream(store):
    def least_time(name):
        times = []
        for _ in range(30):
            start = time.perf_counter()
            assert len(store.xrange(name, count=2, where={"v": 3})) == 2
            times.append(time.perf_counter() - start)
        return min(times)

    for name, length in ("short", 20_000), ("long", 5_000_000):
        store.xadd_columns(name, {"v": np.arange(length, dtype="u1") % 8})
    assert least_time("long") < 4 * least_time("short")


@pytest.mark.parametrize("sealed", [False, True])
def test_fields_limit_what_rows_hold(store, sealed):
    rows = random_rows(random.Random(1), NODE + 9, ["small", "text", "price"])
    fill(store, rows, sealed=sealed)
    fill(store, [{"other": 1}], sealed=False, stream="t")
    names = ["price", "small", "unknown"]
    expected = only(store.xrange("s"), names)
    assert store.xrange("s", fields=names) == expected
    assert store.xrange("s", count=2, fields=[]) == [(b"1-0", {}), (b"2-0", {})]
    assert store.xread({"s": "5-0", "none": 0, "t": 0}, fields=names) == [
        [b"s", expected[5:]],
        [b"t", [(b"1-0", {})]],
    ]
    assert store.xread({"s": "$"}, block=1, fields=names) == []


def test_chosen_rows_are_decoded_like_any_others(open_store):
    store = open_store(decode_responses=True)
    fill(store, [{"a": "é", "b": b"\xff"}], sealed=False)
    assert store.xrange("s", fields=["a"], where={"b": b"\xff"}) == [("1-0", {"a": "é"})]
    assert store.xread({"s": 0}, fields=["a"]) == [["s", [("1-0", {"a": "é"})]]]


@pytest.mark.parametrize(
    "options",
    [
        {"fields": "price"},
        {"fields": [1]},
        {"where": "a"},
        {"where": {"a": {"b": 1}}},
        {"where": {"a": [[1]]}},
        {"where": {"a": 1}, "count": 0},
    ],
    ids=str,
)
def test_bad_options_are_refused(store, options):
    for read in store.xrange, store.xrevrange, store.xrange_columns, store.iter_columns:
        with pytest.raises(rstream.DataError):
            read("s", **options)


def test_a_datetime_bound_stands_for_its_whole_millisecond(store):
    moment = datetime(2027, 1, 1, 9, 0, 0, 5999, timezone(timedelta(hours=9)))
    ms = 1_798_761_600_005
    for id in "0-1", f"{ms - 1}-9", f"{ms}-0", f"{ms}-9", f"{ms + 1}-0":
        store.xadd("s", {"v": 1}, id=id)
    entries = store.xrange("s")
    assert store.xrange("s", moment, moment) == entries[2:4]
    assert store.xrevrange("s", moment) == entries[3::-1]
    assert_same_entries(store.xrange_columns("s", moment), entries[2:])

    long_ago = datetime(1969, 12, 31, 23, 59, 59, 999_999, timezone.utc)
    assert store.xrange("s", long_ago) == entries
    assert store.xrange("s", max=long_ago) == []
    with pytest.raises(rstream.DataError, match="no time zone"):
        store.xrange("s", moment.replace(tzinfo=None))


@pytest.mark.parametrize(
    "column",
    [
        [date(2020, 1, 1), date(2020, 1, 2)],
        [Decimal("1.50"), Decimal("2.50")],
        pd.Series([0.1, 0.2], dtype="f4"),
        pd.Series(["a", "b"]),
        pl.Series(["a", "b"]),
        pa.array(["a", "b"]),
        pa.array([1500, 1000], pa.timestamp("ms", "Asia/Tokyo")),
        pd.Series(np.array([1, 2], "M8[ns]")),
        *(np.array([1, 0], f"M8[{unit}]") for unit in ("s", "ms", "us", "ns")),
    ],
)
def test_where_finds_what_a_column_wrote(store, column):
    store.xadd_columns("s", {"v": column, "n": [0, 1]})
    for n in 0, 1:
        assert store.xrange_columns("s", where={"v": column[n : n + 1]})["n"].tolist() == [n]


def test_where_finds_an_instant_in_any_unit_but_text_only_as_it_is(store):
    for unit in "s", "ms", "us", "ns":
        store.xadd_columns("s", {"v": np.array(["2020-01-01T10"], f"M8[{unit}]")})
    assert len(store.xrange("s", where={"v": datetime(2020, 1, 1, 10)})) == 4
    assert len(store.xrange("s", where={"v": ["2020-01-01T10:00:00"]})) == 1
    assert not store.xrange("s", where={"v": datetime(2020, 1, 1, 10, tzinfo=timezone.utc)})
