"""A delayed entry is durable at once, and joins its stream once, when it is due."""

import time
from datetime import datetime, timedelta, timezone

import pytest

import rstream
from support.waiting import PATIENCE, blocked, wait_until

FIELDS = {"f": "v"}


def values(store, name="s"):
    return [int(fields[b"n"]) for _, fields in store.xrange(name)]


def test_entry_wakes_a_blocked_reader_when_due_and_not_before(any_store):
    reader = blocked(any_store.xread, {"s": 0})
    start = time.time()
    assert any_store.xadd_delayed("s", FIELDS, delay=0.15) is True
    [[_, [(id, fields)]]] = reader.result(PATIENCE)
    assert int(id.split(b"-")[0]) / 1000 >= start + 0.15
    assert (fields, any_store.xlen_delayed("s")) == ({b"f": b"v"}, 0)


def test_entries_come_in_the_order_due_and_then_in_the_order_given(store):
    soon = datetime.now(timezone.utc) + timedelta(seconds=0.2)
    with store.pipeline() as transaction:
        transaction.xadd_delayed("s", {"n": 9}, delay=timedelta(days=1))
        transaction.xadd_delayed("s", {"n": 4}, at=soon + timedelta(milliseconds=1))
        for n in (1, 2, 3):
            transaction.xadd_delayed("s", {"n": n}, at=soon)
        transaction.xadd_delayed("s", {"n": 0}, at=soon - timedelta(days=30_000))
        transaction.execute()
    wait_until(lambda: store.xlen_delayed("s") == 1)
    assert values(store) == [0, 1, 2, 3, 4]


def test_crowd_that_is_due_at_once_comes_whole_and_in_order_but_not_in_one_step(store):
    with store.pipeline() as transaction:
        for n in range(50_000):
            transaction.xadd_delayed("s", {"n": n}, delay=0)
        transaction.execute()
    wait_until(lambda: not store.xlen_delayed("s"))
    assert values(store) == list(range(50_000))
    assert len({id.split(b"-")[0] for id, _ in store.xrange("s")}) > 1


def test_entry_gets_an_id_above_one_that_is_ahead_of_the_clock(store):
    store.xadd("s", FIELDS, id="99999999999999-5")
    store.xadd_delayed("s", FIELDS, delay=0)
    assert store.xrange("s")[-1][0] == b"99999999999999-6"


def test_entry_waits_while_the_stream_has_no_id_left(store):
    top = f"{2**64 - 1}-{2**64 - 1}"
    store.xadd("s", FIELDS, id=top)
    store.xadd_delayed("s", {"n": 1}, delay=0)
    assert (store.xlen("s"), store.xlen_delayed("s")) == (1, 1)
    store.xtrim("s", 0)
    store.execute_command("XSETID", "s", "5-0")
    assert values(store) == [1]


@pytest.mark.parametrize("checkpoint", [False, True])
def test_entries_survive_closing_and_come_due_meanwhile(open_store, tmp_path, checkpoint):
    store, due = open_store(tmp_path), time.time() + 0.3
    store.xadd_delayed("s", {"n": 1}, at=datetime.fromtimestamp(due, timezone.utc))
    store.xadd_delayed("s", {"n": 2}, delay=3600)
    if checkpoint:
        store._handle.compact()
    store.close()
    wait_until(lambda: time.time() > due + 0.002)
    store = open_store(tmp_path)
    assert (values(store), store.xlen_delayed("s")) == ([1], 1)


def test_each_entry_appears_once_however_many_handles_are_open(open_store, tmp_path):
    stores = [open_store(tmp_path, sync="never") for _ in range(5)]
    for n in range(2000):
        stores[n % 5].xadd_delayed("s", {"n": n}, delay=n % 97 / 500)
    wait_until(lambda: not any(store.xlen_delayed("s") for store in stores))
    assert sorted(values(stores[0])) == list(range(2000))


def test_reader_is_woken_although_the_handle_that_delayed_the_entry_has_closed(
    open_store, tmp_path
):
    reader = blocked(open_store(tmp_path).xread, {"s": 0})
    with rstream.open(tmp_path) as adder:
        adder.xadd_delayed("s", FIELDS, delay=0.1)
    assert reader.result(PATIENCE)[0][1][0][1] == {b"f": b"v"}


def test_waiting_entries_go_with_their_stream(store):
    store.xadd_delayed("s", FIELDS, delay=3600)
    store.copy("s", "t")
    store.rename("s", "u")
    assert [store.xlen_delayed(name) for name in "stu"] == [0, 1, 1]
    store.delete("t")
    assert store.xlen_delayed("t") == 0


@pytest.mark.parametrize(
    "when",
    [
        {},
        {"delay": 1, "at": datetime.now(timezone.utc)},
        {"delay": -1},
        {"delay": float("inf")},
        {"delay": "1"},
        {"at": datetime(2030, 1, 1)},
        {"at": 1_900_000_000},
    ],
    ids=lambda when: ",".join(f"{key}={type(value).__name__}" for key, value in when.items()),
)
def test_unclear_time_is_refused_and_creates_nothing(store, when):
    with pytest.raises(rstream.DataError, match=r"delay|at"):
        store.xadd_delayed("s", FIELDS, **when)
    assert not store.exists("s")
