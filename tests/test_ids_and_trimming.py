"""IDs only ever rise, and an approximate trim is exact within its limit."""

import random
import time

import pytest
import redis

import rstream
from support.streams import entry, fill

MAX = 2**64 - 1
FIELDS = {"f": "v"}


def test_automatic_id_is_the_time_in_milliseconds(client):
    before = time.time_ns() // 1_000_000
    ms, seq = map(int, client.xadd("s", FIELDS).split(b"-"))
    assert before <= ms <= time.time_ns() // 1_000_000
    assert seq == 0


def test_ids_do_not_wrap_after_the_last_possible_one(client):
    client.xadd("s", FIELDS, id=f"{MAX}-{MAX}")
    with pytest.raises(redis.ResponseError, match="exhausted the last possible ID"):
        client.xadd("s", FIELDS)
    assert client.xlen("s") == 1


def test_full_sequence_carries_into_the_next_millisecond_unless_that_was_fixed(store):
    store.xadd("s", FIELDS, id=f"99999999999999-{MAX}")
    with pytest.raises(rstream.ResponseError, match="equal or smaller"):
        store.xadd("s", FIELDS, id="99999999999999-*")
    assert store.xadd("s", FIELDS) == b"100000000000000-0"


def test_ids_keep_rising_when_the_clock_is_behind_even_after_reopening(tmp_path):
    with rstream.open(tmp_path) as store:
        store.xadd("s", FIELDS, id="99999999999999-5")
        assert store.xadd("s", FIELDS) == b"99999999999999-6"
        store.xtrim("s", maxlen=0)
    with rstream.open(tmp_path) as store:
        assert store.xadd("s", FIELDS) == b"99999999999999-7"


def test_approximate_trim_is_exact(store):
    fill(store, 250)
    assert store.xtrim("s", maxlen=60) == 190
    assert store.xtrim("s", minid=200) == 9
    store.xadd("s", FIELDS, minid=250)
    assert store.xlen("s") == 2


def test_approximate_trim_stops_at_its_limit(store):
    fill(store, 25_000)
    assert store.xtrim("s", maxlen=0, limit=7) == 7
    store.xadd("s", FIELDS, maxlen=0, limit=3)
    assert store.xrange("s", count=1) == [entry(11)]
    assert store.xtrim("s", maxlen=0) == 10_000
    assert store.xtrim("s", maxlen=0, limit=0) == 14_991


def test_acked_trims_among_scattered_acks_remove_the_oldest_that_are_not_pending(store):
    rng, live, unacked, last = random.Random(7), [], set(), 0
    store.xgroup_create("s", "g", mkstream=True)
    for step in range(600):
        for last in range(last + 1, last + 1 + rng.randrange(9)):  # noqa: B020
            store.xadd("s", {"n": last}, id=last)
            live.append(last)
            unacked.add(last)
        store.xreadgroup("g", "c", {"s": ">"})
        if acks := [n for n in unacked if rng.random() < 0.02]:
            store.xack("s", "g", *acks)
            unacked -= set(acks)
        limit, below = rng.randint(1, 6), rng.randint(0, last + 1)
        gone = [n for n in live if n < below and n not in unacked][:limit]
        assert store.xtrim("s", minid=below, limit=limit, ref_policy="ACKED") == len(gone), step
        live = [n for n in live if n not in gone]
    assert [int(fields[b"n"]) for _, fields in store.xrange("s")] == live
