"""IDs only ever rise, and an approximate trim is exact within its limit."""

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
