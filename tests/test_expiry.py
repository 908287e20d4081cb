"""Keys and idempotency tokens last as long as they were told to."""

import time
from datetime import datetime, timedelta, timezone

import pytest

import rstream
from support.streams import fill
from support.waiting import wait_until

FIELDS = {"f": "v"}


def now_ms():
    return time.time_ns() // 1_000_000


def pass_time_until(ms):
    wait_until(lambda: now_ms() > ms)


@pytest.mark.parametrize(
    ("method", "args", "nothing"),
    [
        ("exists", ["s"], 0),
        ("xlen", ["s"], 0),
        ("xrange", ["s"], []),
        ("xread", [{"s": 0}], []),
        ("type", ["s"], b"none"),
        ("ttl", ["s"], -2),
        ("persist", ["s"], False),
        ("delete", ["s"], 0),
        ("keys", [], []),
        ("scan", [], (0, [])),
    ],
)
def test_first_command_after_the_expiry_finds_nothing(client, method, args, nothing):
    fill(client, 1)
    client.pexpire("s", 5)
    pass_time_until(now_ms() + 5)
    assert getattr(client, method)(*args) == nothing


def test_stream_made_under_an_expired_key_starts_afresh(client):
    fill(client, 5, group="g")
    client.pexpire("s", 5)
    pass_time_until(now_ms() + 5)
    assert client.xadd("s", FIELDS, id="1-0") == b"1-0"
    assert (client.xlen("s"), client.xinfo_groups("s"), client.ttl("s")) == (1, [], -1)


def test_key_expires_without_being_touched(client):
    fill(client, 1)
    client.pexpire("s", 5)
    wait_until(lambda: client.dbsize() == 0)


def test_persist_cancels_the_expiry(client):
    fill(client, 1)
    deadline = now_ms() + 100
    client.pipeline().pexpireat("s", deadline).persist("s").execute()
    pass_time_until(deadline)
    assert client.xlen("s") == 1


def test_key_expires_while_the_store_is_closed(tmp_path):
    with rstream.open(tmp_path) as store:
        fill(store, 1, name="brief")
        fill(store, 1, name="lasting")
        store.expire("lasting", 3600)
        store.pexpire("brief", 50)
    pass_time_until(now_ms() + 50)
    with rstream.open(tmp_path) as store:
        assert store.keys() == [b"lasting"]
        assert 3500 < store.ttl("lasting") <= 3600


def test_reopening_does_not_apply_an_expiry_that_was_cancelled_in_time(tmp_path):
    deadline = now_ms() + 100
    with rstream.open(tmp_path) as store:
        fill(store, 1)
        store.pipeline().pexpireat("s", deadline).xadd("s", FIELDS).persist("s").execute()
    pass_time_until(deadline)
    with rstream.open(tmp_path) as store:
        assert store.xlen("s") == 2


def test_durations_may_be_timedeltas(client):
    fill(client, 1)
    assert client.expire("s", timedelta(hours=1, milliseconds=999)) is True
    assert 3_590_000 < client.pttl("s") <= 3_600_000
    assert client.pexpire("s", timedelta(hours=2)) is True
    assert 7190 < client.ttl("s") <= 7200


@pytest.mark.parametrize("zone", [None, timezone(timedelta(hours=-7))])
def test_instants_may_be_datetimes(client, zone):
    fill(client, 1)
    when = datetime.fromtimestamp(4_000_000_000, zone).replace(microsecond=1_999)
    assert client.expireat("s", when) is True
    assert client.pexpiretime("s") == 4_000_000_000_000
    assert client.pexpireat("s", when) is True
    assert client.pexpiretime("s") == 4_000_000_000_001


def test_repeated_add_is_recognised_after_reopening(tmp_path):
    with rstream.open(tmp_path) as store:
        by_token = store.xadd("s", FIELDS, idmp=("p", "token"))
        by_content = store.xadd("s", {"a": 1, "b": 2}, idmpauto="p")
    with rstream.open(tmp_path) as store:
        assert store.xadd("s", {"other": 1}, idmp=("p", "token")) == by_token
        assert store.xadd("s", {"b": 2, "a": 1}, idmpauto="p") == by_content
        assert store.xlen("s") == 2


def test_token_is_forgotten_after_its_duration_and_not_before(any_store):
    store = any_store
    fill(store, 1)
    assert store.xcfgset("s", idmp_duration=1) == b"OK"
    first = store.xadd("s", FIELDS, idmp=("p", "token"))
    wait_until(lambda: store.xinfo_stream("s")["iids-tracked"] == 0)
    assert now_ms() >= int(first.split(b"-")[0]) + 1000
    assert store.xinfo_stream("s")["pids-tracked"] == 0
    assert store.xadd("s", FIELDS, idmp=("p", "token")) != first


def test_xcfgset_takes_the_range_that_redis_does(store):
    fill(store, 1)
    store.xcfgset("s", idmp_duration=86_400, idmp_maxsize=10_000)
    info = store.xinfo_stream("s")
    assert (info["idmp-duration"], info["idmp-maxsize"]) == (86_400, 10_000)
    for setting in ({"idmp_duration": 86_401}, {"idmp_maxsize": 10_001}):
        with pytest.raises(rstream.ResponseError, match="between 1 and"):
            store.xcfgset("s", **setting)
