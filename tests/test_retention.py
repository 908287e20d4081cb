"""The engine keeps a stream within its stored limits, and drops nothing that is still needed."""

import random
import time
from datetime import timedelta

import pytest

import rstream
from support.waiting import PATIENCE, wait_until

FIELDS = {"f": "v"}


def add(store, first, last, fields=FIELDS):
    for n in range(first, last + 1):
        store.xadd("s", fields, id=n)


def kept(store):
    return [int(id.split(b"-")[0]) for id, _ in store.xrange("s")]


def read(store, count=None, group="g"):
    return store.xreadgroup(group, "c", {"s": ">"}, count=count)


def test_limits_read_back_as_they_were_set_and_end_when_none_is_given(store):
    assert store.get_retention("s") is None
    limits = {"maxlen": 5, "max_age": 1.5, "max_bytes": 99, "unacked": "reject"}
    assert store.set_retention("s", **limits) is True
    assert store.get_retention("s") == limits
    store.set_retention("s", max_age=timedelta(hours=1))
    assert store.get_retention("s") == dict.fromkeys(limits) | {"max_age": 3600, "unacked": "keep"}
    store.set_retention("s")
    add(store, 1, 9)
    assert (store.get_retention("s"), store.xlen("s")) == (None, 9)


@pytest.mark.parametrize(
    "limits",
    [
        {"maxlen": -1},
        {"maxlen": 1.5},
        {"max_age": -1},
        {"max_age": float("nan")},
        {"max_age": "1"},
        {"max_bytes": True},
        {"maxlen": 1, "unacked": "discard"},
    ],
    ids=str,
)
def test_bad_limit_is_refused_by_name_and_creates_nothing(store, limits):
    with pytest.raises(rstream.DataError, match=list(limits)[-1]):
        store.set_retention("s", **limits)
    assert not store.exists("s")


def test_limit_applies_to_what_is_there_and_to_what_comes(any_store):
    add(any_store, 1, 5)
    any_store.set_retention("s", maxlen=3)
    assert kept(any_store) == [3, 4, 5]
    add(any_store, 6, 6)
    assert kept(any_store) == [4, 5, 6]


def test_entry_is_kept_until_every_group_has_read_and_acknowledged_it(store):
    for group in "gh":
        store.xgroup_create("s", group, mkstream=True)
    store.set_retention("s", maxlen=1)
    add(store, 1, 4)
    read(store)
    store.xack("s", "g", 1, 2, 3, 4)
    read(store, 3, "h")
    assert kept(store) == [1, 2, 3, 4]
    store.xack("s", "h", 2)
    assert kept(store) == [1, 3, 4]
    store.xgroup_destroy("s", "h")
    assert kept(store) == [4]


def test_drop_spares_nothing(store):
    store.xgroup_create("s", "g", mkstream=True)
    store.set_retention("s", maxlen=2, unacked="drop")
    add(store, 1, 2)
    read(store, 1)
    add(store, 3, 5)
    assert kept(store) == [4, 5]


@pytest.mark.parametrize("limit", [{"maxlen": 2}, {"max_bytes": 5}], ids=str)
def test_reject_holds_producers_back_until_there_is_room(store, limit):
    store.xgroup_create("s", "g", mkstream=True)
    store.set_retention("s", unacked="reject", **limit)
    add(store, 1, 2)
    read(store)
    for attempt in (lambda: add(store, 3, 3), lambda: store.xadd_delayed("s", FIELDS, delay=9)):
        with pytest.raises(rstream.StreamFullError, match=next(iter(limit))):
            attempt()
    assert store.xinfo_stream("s")["last-generated-id"] == b"2-0"
    store.xack("s", "g", 1)
    add(store, 3, 3)
    assert kept(store) == [2, 3]


def test_write_that_could_never_fit_says_so(store):
    store.xgroup_create("s", "g", mkstream=True)
    store.set_retention("s", maxlen=2, unacked="reject")
    with pytest.raises(rstream.StreamFullError, match="alone is larger than the stream's maxlen"):
        store.xadd_many("s", [FIELDS] * 3)


def test_reject_by_age_holds_producers_back_while_an_old_entry_is_unacknowledged(store):
    store.xgroup_create("s", "g", mkstream=True)
    store.set_retention("s", max_age=60, unacked="reject")
    add(store, 1, 1)
    with pytest.raises(rstream.StreamFullError, match="max_age"):
        store.xadd("s", FIELDS)
    read(store)
    store.xack("s", "g", 1)
    assert store.xrange("s") == []
    assert store.xadd("s", FIELDS)


def test_entries_age_out_by_themselves_and_not_early(any_store):
    any_store.set_retention("s", max_age=0.2)
    added = int(any_store.xadd("s", FIELDS).split(b"-")[0]) / 1000
    ahead = any_store.xadd("s", FIELDS, id=int((time.time() + 10 * PATIENCE) * 1000))
    wait_until(lambda: any_store.xlen("s") == 1)
    assert time.time() >= added + 0.2
    assert any_store.xrange("s")[0][0] == ahead


def test_limits_go_with_a_renamed_or_copied_stream_and_end_with_a_deleted_one(store):
    store.set_retention("t", max_bytes=4)
    store.xadd("t", FIELDS, id=1)
    store.copy("t", "u")
    store.rename("u", "s")
    add(store, 2, 4)
    assert kept(store) == [3, 4]
    store.delete("s")
    add(store, 1, 3)
    assert kept(store) == [1, 2, 3]


class Model:
    """Retention as its definition reads, for one group."""

    def __init__(self, maxlen, max_bytes, unacked):
        self.maxlen, self.max_bytes, self.unacked = maxlen, max_bytes, unacked
        self.sizes, self.pending, self.cursor = {}, set(), 0

    def past_limits(self, sizes):
        total = 0
        for newer, n in enumerate(reversed(sizes)):
            total += sizes[n]
            if newer >= self.maxlen or total > self.max_bytes:
                yield n

    def is_held(self, n):
        return self.unacked != "drop" and (n > self.cursor or n in self.pending)

    def admits(self, n, size):
        past = self.past_limits(self.sizes | {n: size})
        return self.unacked != "reject" or not any(map(self.is_held, past))

    def enforce(self):
        for n in [n for n in self.past_limits(self.sizes) if not self.is_held(n)]:
            del self.sizes[n]


@pytest.mark.parametrize("unacked", ["keep", "drop", "reject"])
@pytest.mark.parametrize(("maxlen", "max_bytes"), [(7, 10**9), (10**9, 300), (1500, 33_000)])
def test_random_work_leaves_what_the_definition_says(
    open_store, tmp_path, maxlen, max_bytes, unacked
):
    rng, model, last = random.Random(maxlen), Model(maxlen, max_bytes, unacked), 0
    store = open_store(tmp_path, sync="never")
    store.xgroup_create("s", "g", mkstream=True)
    store.set_retention("s", maxlen=maxlen, max_bytes=max_bytes, unacked=unacked)
    burst = 150 if maxlen == 1500 else 4
    for step in range(120):
        for _ in range(rng.randrange(burst)):
            value = "x" * rng.randrange(40)
            if model.admits(last + 1, 1 + len(value)):
                last += 1
                store.xadd("s", {"f": value}, id=last)
                model.sizes[last] = 1 + len(value)
            else:
                with pytest.raises(rstream.StreamFullError):
                    store.xadd("s", {"f": value}, id=last + 1)
                break
        model.enforce()
        for _, entries in read(store, rng.randint(1, burst + 2)):
            model.pending |= {int(id.split(b"-")[0]) for id, _ in entries}
            model.cursor = max(model.pending)
        if acks := [n for n in sorted(model.pending) if rng.random() < 0.6]:
            store.xack("s", "g", *acks)
            model.pending -= set(acks)
            model.enforce()
        if unheld := [n for n in model.sizes if n not in model.pending and rng.random() < 0.01]:
            store.xdel("s", *unheld)
            model.sizes = {n: size for n, size in model.sizes.items() if n not in unheld}
        assert kept(store) == list(model.sizes), step
        if step % 25 == 24:
            store._handle.compact()
            store.close()
            store = open_store(tmp_path, sync="never")
