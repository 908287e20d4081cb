"""Listing and flushing keys, among enough streams to pass every batch and threshold."""

import random

import pytest

import rstream
from support.leaks import SEES_C_HEAP, heap_bytes
from support.streams import entry, fill
from support.waiting import PATIENCE, blocked, wait_until

FIELDS = {"f": "v"}
LARGE = 20 << 20


def create(client, names):
    pipeline = client.pipeline(transaction=False)
    for name in names:
        pipeline.xadd(name, FIELDS)
    pipeline.execute()


def test_patterns_match_what_they_match_in_redis(store, oracle):
    rng = random.Random(1)
    names = {"".join(rng.choices("aab*]", k=rng.randrange(7))) for _ in range(800)}
    create(store, names)
    create(oracle, names)
    pieces = ["a", "a", "b", "*", "*", "*", "?", "[ab]", "[^a]", "[*]", "\\*", "[\\]]", "]"]
    for _ in range(1000):
        pattern = "".join(rng.choices(pieces, k=rng.randrange(7))) + rng.choice(["", "", "[a*"])
        expected = sorted(oracle.keys(pattern))
        assert sorted(store.keys(pattern)) == expected, pattern
        assert sorted(store.scan(match=pattern, count=1000)[1]) == expected, pattern


def test_keys_of_any_length_are_listed_through_every_change(store):
    rng = random.Random(2)

    def new_name():
        return rng.randbytes(rng.choice([8, 23, 24, 25, 54, 55, 56, 255, 256, 300]))

    names = [new_name() for _ in range(1024)]
    create(store, names)
    while names:
        assert sorted(store.keys()) == sorted(store.scan_iter(count=300)) == sorted(names)
        rng.shuffle(names)
        store.delete(*names[-100:])
        del names[-100:]
        for index, name in enumerate(names[:50]):
            names[index] = new_name()
            store.rename(name, names[index])
    assert store.keys() == []


def test_flush_of_many_leaves_nothing_behind_for_the_next_streams(any_store):
    empty = any_store.info()["used_memory"]
    for _ in range(3):
        fill(any_store, 3000, group="g")  # with nodes that wait to be sealed
        any_store.xreadgroup("g", "c", {"s": ">"})
        create(any_store, range(100))
        any_store.expire(7, 1000)
        any_store.flushall()
        assert (any_store.keys(), any_store.info()["used_memory"]) == ([], empty)
    create(any_store, [7])
    fill(any_store, 1)
    assert (any_store.ttl(7), any_store.xrange("s")) == (-1, [entry(1)])
    assert any_store.info()["db0"]["expires"] == 0


def test_flush_of_many_breaks_watches_and_ends_group_reads(any_store):
    fill(any_store, 0, group="g")
    read = blocked(any_store.xreadgroup, "g", "c", {"s": ">"})
    with any_store.pipeline() as came_and_went, any_store.pipeline() as never_was:
        came_and_went.watch(7)
        never_was.watch("missing")
        create(any_store, range(3000))
        any_store.flushall()
        never_was.multi()
        assert never_was.dbsize().execute() == [0]
        came_and_went.multi()
        with pytest.raises(rstream.WatchError):
            came_and_went.dbsize().execute()
    assert isinstance(read.exception(PATIENCE), rstream.ResponseError)


@pytest.mark.skipif(not SEES_C_HEAP, reason="needs glibc")
def test_idle_store_gives_back_the_memory_of_flushed_streams(store):
    for name in range(2000):
        store.xadd(name, {"f": bytes(LARGE // 2000)})
    full = heap_bytes()
    store.flushall()
    wait_until(lambda: heap_bytes() < full - LARGE)
