"""xadd_many, and what xadd_columns shares with it: IDs, trimming, atomicity and pipelines."""

import random
import threading
from types import MappingProxyType

import numpy as np
import pytest

import rstream
from rstream import DataError, ResponseError

ID_DTYPE = np.dtype([("ms", "u8"), ("seq", "u8")])
LARGEST = 2**64 - 1
SIZES = [1, 255, 256, 1024, 1025, 2500]  # around the sizes at which rows become nodes


def by_rows(client, count, **options):
    return client.xadd_many("s", ({"n": n} for n in range(count)), **options)


def by_columns(client, count, **options):
    ids = client.xadd_columns("s", {"n": np.arange(count)}, **options)
    return ids if ids is client else [b"%d-%d" % id for id in ids.tolist()]


@pytest.fixture(params=[by_rows, by_columns])
def add(request):
    """Adds the entries n=0, n=1... to the stream "s", and returns their IDs as text."""
    return request.param


def numbered(ids):
    return [(id, {b"n": b"%d" % n}) for n, id in enumerate(ids)]


@pytest.mark.parametrize("count", SIZES)
def test_rows_read_back_as_if_added_one_by_one(any_store, count):
    rng = random.Random(count)
    values = [7, -1, 2**70, 0.1, -0.0, "é", "", "007", b"\0\xff", np.float32(0.1), "x" * 300]
    rows = [
        {name: rng.choice(values) for name in rng.sample(["a", "b", 3, b""], rng.randint(1, 4))}
        for _ in range(count)
    ]
    for id, row in zip(any_store.xadd_many("bulk", rows), rows, strict=True):
        any_store.xadd("single", row, id=id)
    for command in ("XRANGE", "-", "+"), ("XLEN",):
        bulk, single = (
            any_store.execute_command(command[0], key, *command[1:]) for key in ("bulk", "single")
        )
        assert bulk == single


@pytest.mark.parametrize("count", SIZES)
def test_entries_mix_with_single_ones_and_outlast_the_handle(open_store, tmp_path, add, count):
    with rstream.open(tmp_path / "store") as store:
        expected = numbered([store.xadd("s", {"n": 0})])
        expected += numbered(add(store, count)) + numbered(add(store, count))
        expected += numbered([store.xadd("s", {"n": 0})])
        assert open_store(tmp_path / "store").xrange("s") == expected
    reopened = open_store(tmp_path / "store")
    assert reopened.xrange("s") == expected
    assert reopened.xinfo_stream("s")["entries-added"] == len(expected)


def test_any_mapping_is_a_row_and_ids_are_decoded_on_request(open_store):
    store = open_store(decode_responses=True)
    assert store.xadd_many("s", [MappingProxyType({"a": 1})], ids=["5-1"]) == ["5-1"]
    assert store.xrange("s") == [("5-1", {"a": "1"})]


def test_large_rows_read_back(store):
    rows = [{b"v": random.Random(n).randbytes(n * 70_000)} for n in range(6)]
    store.xadd_many("s", rows)
    assert [fields for _, fields in store.xrange("s")] == rows


@pytest.mark.parametrize("form", ["rows", "columns"])
@pytest.mark.parametrize(
    "runs",
    [
        [(1500, 600)],
        [(20, 2**20)],
        [(1100, 33_000)],
        [(100, 8000), (3000, 3)],
        [(1, 20 * 2**20), (3000, 3)],
        [(900, 3), (100, 8000)],
        [(1100, 3), (3, 2**20), (2, 3)],
        [(1, 40_000), (2, 3)] * 50,
    ],
    ids=str,
)
def test_long_values_read_back_in_their_order(any_store, form, runs):
    rng = random.Random(0)
    values = [rng.randbytes(size) for count, size in runs for _ in range(count)]
    if form == "rows":
        any_store.xadd_many("s", ({"v": value} for value in values))
    else:
        any_store.xadd_columns("s", {"v": values})
    assert [fields[b"v"] for _, fields in any_store.xrange("s")] == values


@pytest.mark.parametrize("size", [4000, 100_000])
@pytest.mark.parametrize("form", ["rows", "columns", "pipeline"])
def test_long_values_that_shrink_are_compressed_before_they_are_journalled(
    open_store, store_path, form, size
):
    store = open_store(store_path)
    values = [b"%d" % n * (size // 4) for n in range(1000, 1000 + 4_000_000 // size)]
    rows = [{b"v": value} for value in values]
    if form == "rows":
        store.xadd_many("s", rows)
    elif form == "columns":
        store.xadd_columns("s", {"v": values})
    else:
        store.pipeline().xadd_many("s", rows).execute()
    assert store.memory_usage("s") < 2**20
    assert [fields for _, fields in store.xrange("s")] == rows


def test_no_rows_make_no_stream(store, add):
    assert add(store, 0) == add(store, 0, ids=[]) == []
    assert not store.exists("s")


def test_small_batches_share_nodes(store, add):
    for _ in range(200):
        add(store, 10)
    assert store.xinfo_stream("s")["radix-tree-keys"] == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"a": 1, "b": None}, "row 1500, field 'b': Invalid input of type: 'NoneType'"),
        ({"a": "\ud800"}, "row 1500, field 'a': 'utf-8' codec"),
        ({}, "row 1500 must be a non-empty mapping"),
        ([("a", 1)], "row 1500 must be a non-empty mapping"),
    ],
)
def test_bad_row_is_named_and_nothing_is_written(store, row, message):
    with pytest.raises(DataError, match=message):
        store.xadd_many("s", [{"a": 1}] * 1500 + [row])
    assert not store.exists("s")


def test_iterable_may_use_the_store_and_may_fail(store):
    def rows():
        for _ in range(1500):
            yield {"copy": store.xadd("other", {"a": 1})}
        raise KeyError("source")

    with pytest.raises(KeyError, match="source"):
        store.xadd_many("s", rows())
    assert (store.xlen("s"), store.xlen("other")) == (0, 1500)


def test_given_ids_take_every_form_that_xadd_takes(store, add):
    given = ["5-1", b"5-*", 7, "7-*", "9-*", "99999999999999-3", "*"]
    ids = add(store, len(given), ids=given)
    assert ids == [store.xadd("single", {"a": 1}, id=id) for id in given]
    assert store.xrange("s") == numbered(ids)


@pytest.mark.parametrize("dtype", [ID_DTYPE, [("ms", ">i8"), ("seq", "i4")]])
def test_id_array_gives_the_ids(any_store, add, dtype):
    given = np.array([(1 + n // 7, 3 * n) for n in range(4400)], dtype)[::2]
    ids = add(any_store, len(given), ids=given)
    assert ids == [b"%d-%d" % id for id in given.tolist()]
    assert any_store.xrange("s") == numbered(ids)


@pytest.mark.parametrize(
    ("last", "error", "message"),
    [
        (["x"], DataError, "ids, row 1500: an ID must be"),
        ([None], DataError, "ids, row 1500: Invalid input"),
        ([], DataError, "ids, row 1500: there are 1500 IDs for 1501 rows"),
        (["1500-0"], ResponseError, r"equal or smaller .* \(ids, row 1500\)"),
        (["3-*"], ResponseError, r"equal or smaller .* \(ids, row 1500\)"),
    ],
)
def test_bad_id_is_named_and_nothing_is_written(store, add, last, error, message):
    with pytest.raises(error, match=message):
        add(store, 1501, ids=[*range(1, 1501), *last])
    assert not store.exists("s")


def test_first_id_must_follow_the_stream(store, add):
    store.xadd("s", {"a": 1}, id="5-5")
    with pytest.raises(ResponseError, match=r"\(ids, row 0\)"):
        add(store, 2, ids=["5-5", "6-0"])
    with pytest.raises(DataError, match="ids must be"):
        add(store, 1, ids="7")
    assert store.xlen("s") == 1


def test_generated_ids_carry_into_the_next_millisecond_and_run_out(store, add):
    store.xadd("s", {"a": 1}, id=f"{LARGEST - 1}-{LARGEST - 100}")
    ids = add(store, 300)
    assert ids[99:101] == [b"%d-%d" % (LARGEST - 1, LARGEST), b"%d-0" % LARGEST]
    assert store.xrange("s")[1:] == numbered(ids)

    store.xadd("s", {"a": 1}, id=f"{LARGEST}-{LARGEST - 300}")
    with pytest.raises(ResponseError, match="exhausted"):
        add(store, 301)
    assert add(store, 300)[-1] == b"%d-%d" % (LARGEST, LARGEST)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"maxlen": 100}, 100),
        ({"maxlen": 0, "approximate": False}, 0),
        ({"minid": 14_001}, 1000),
        ({"maxlen": 100, "limit": 50}, 14_950),
    ],
)
def test_trimming_keeps_up_with_a_large_batch(store, add, options, kept):
    ids = add(store, 15_000, ids=range(1, 15_001), **options)
    assert store.xrange("s") == numbered(ids)[15_000 - kept :]


def test_trimming_follows_its_policy(store, add):
    store.xgroup_create("s", "g", mkstream=True)
    add(store, 300, maxlen=1, ref_policy="ACKED")
    assert store.xlen("s") == 300


def test_retention_applies_to_a_batch(store, add):
    store.set_retention("s", maxlen=1500, unacked="drop")
    ids = add(store, 2000)
    assert store.xrange("s") == numbered(ids)[500:]

    store.delete("s")
    store.xgroup_create("s", "g", mkstream=True)
    store.set_retention("s", maxlen=1500, unacked="reject")
    add(store, 1000)
    with pytest.raises(rstream.StreamFullError):
        add(store, 501)
    assert store.xlen("s") == 1000


@pytest.mark.parametrize("options", [{"limit": 5}, {"minid": "x"}, {"maxlen": 1, "minid": 1}])
def test_bad_trimming_writes_nothing(store, add, options):
    with pytest.raises((DataError, ResponseError)):
        add(store, 3, **options)
    assert not store.exists("s")


@pytest.mark.parametrize("transaction", [True, False])
def test_pipeline_takes_the_data_when_it_is_queued(any_store, transaction):
    column = np.arange(2000)
    pipeline = any_store.pipeline(transaction)
    pipeline.xadd_columns("s", {"n": column}).xadd_many("s", [{"n": 2000}]).xlen("s")
    column[:] = -1
    array, (last,), length = pipeline.execute()
    assert length == 2001
    assert any_store.xrange("s") == numbered([b"%d-%d" % id for id in array.tolist()] + [last])


def test_pipeline_names_a_refused_batch_legibly(store):
    with pytest.raises(ResponseError, match=r"Command # 1 \(XADD_MANY s\) of pipeline"):
        store.pipeline().xadd_many("s", [{"a": 1}], ids=["0-0"]).execute()


@pytest.mark.parametrize("name", ["XADD_MANY", "XADD_COLUMNS"])
def test_no_client_can_name_the_commands(store, name):
    with pytest.raises(ResponseError, match="unknown command"):
        store.execute_command(name, "s", bytes(24))


def test_readers_see_whole_batches(any_store, add):
    writers = [
        threading.Thread(target=lambda: [add(any_store, 3100) for _ in range(10)]) for _ in range(2)
    ]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        assert any_store.xlen("s") % 3100 == 0
    assert [int(fields[b"n"]) for _, fields in any_store.xrange("s")] == [*range(3100)] * 20


def test_batch_wakes_a_blocked_reader(any_store, add):
    writer = threading.Timer(0.05, add, (any_store, 1024))
    writer.start()
    ((_, entries),) = any_store.xread({"s": 0}, block=30_000)
    writer.join()
    assert len(entries) == 1024


def test_item_of_an_id_array_is_an_id(store):
    ids = store.xadd_columns("s", {"n": np.arange(4)})
    texts = [id for id, _ in store.xrange("s")]
    assert store.xrange_columns("s", min=ids[1], max=ids[2])["n"].tolist() == [1, 2]
    assert store.xadd_many("copy", [{"n": 0}] * 4, ids=list(ids)) == texts
    store.xgroup_create("s", "g", id=ids[0])
    assert len(store.xreadgroup_columns("g", "c", "s")) == 3
    assert store.xreadgroup_columns("g", "c", "s", id=ids[2])["n"].tolist() == [3]
    assert store.xclaim("s", "g", "d", 0, ids, justid=True) == texts[1:]
    assert store.xclaim("s", "g", "d", 0, ids[:0]) == []
    assert store.xack("s", "g", ids[1]) == 1
    assert store.xack("s", "g", *ids) == 2


def test_masked_id_is_refused(store):
    ids = np.ma.array([(1, 0), (2, 0)], dtype=ID_DTYPE, mask=[(0, 0), (1, 1)])
    with pytest.raises(DataError, match="ids, row 1: 'ms' is masked"):
        by_columns(store, 2, ids=ids)
