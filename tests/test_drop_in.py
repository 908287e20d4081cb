"""A store takes the same arguments as redis-py's client, and returns the same shapes."""

import inspect
from datetime import timedelta

import pytest
import redis

import rstream
from support.streams import HOUR, entry, fill, id_of, pending, read_new

STREAM_METHODS = [name for name in dir(redis.Redis) if name.startswith("x")]
OTHER_METHODS = """
    copy dbsize delete execute_command exists expire expireat expiretime flushall flushdb info keys
    memory_usage persist pexpire pexpireat pexpiretime ping pipeline pttl rename renamenx scan
    scan_iter ttl type unlink
""".split()  # noqa: SIM905
PIPELINE_METHODS = ["discard", "execute", "multi", "reset", "unwatch", "watch"]
EXTRAS = {"xrange": ("fields", "where"), "xrevrange": ("fields", "where"), "xread": ("fields",)}


def parameters(method):
    _self, *rest = inspect.signature(method).parameters.values()
    return [(p.name, p.kind, p.default) for p in rest]


@pytest.mark.parametrize("name", STREAM_METHODS + OTHER_METHODS)
def test_store_method_has_the_parameters_of_redis_py_and_a_docstring(name):
    method = getattr(rstream.Store, name)
    extras = [(extra, inspect.Parameter.KEYWORD_ONLY, None) for extra in EXTRAS.get(name, ())]
    assert parameters(method) == parameters(getattr(redis.Redis, name)) + extras
    assert method.__doc__


@pytest.mark.parametrize("name", PIPELINE_METHODS)
def test_pipeline_method_has_the_parameters_of_redis_py(name):
    ours, theirs = getattr(rstream.Pipeline, name), getattr(redis.client.Pipeline, name)
    assert parameters(ours) == parameters(theirs)


FIELDS = {"f": "v"}
REFUSED_BY_THE_CLIENT = [
    ("xadd", ("s", {}), {}),
    ("xadd", ("s", [("f", "v")]), {}),
    ("xadd", ("s", FIELDS), {"maxlen": -1}),
    ("xadd", ("s", FIELDS), {"maxlen": "5"}),
    ("xadd", ("s", FIELDS), {"maxlen": 1, "minid": "1"}),
    ("xadd", ("s", FIELDS), {"ref_policy": "acked"}),
    ("xadd", ("s", FIELDS), {"idmp": ("p", "a"), "idmpauto": "p"}),
    ("xadd", ("s", FIELDS), {"idmp": ["p", "a"]}),
    ("xadd", ("s", FIELDS), {"idmp": ("p",)}),
    ("xadd", ("s", FIELDS), {"idmpauto": "p", "id": "5-*"}),
    ("xtrim", ("s",), {}),
    ("xtrim", ("s",), {"maxlen": 1, "minid": "1"}),
    ("xtrim", ("s",), {"maxlen": 1, "ref_policy": "ALL"}),
    ("xrange", ("s",), {"count": 0}),
    ("xrange", ("s",), {"count": -(2**70)}),
    ("xrevrange", ("s",), {"count": 1.0}),
    ("xread", ({},), {}),
    ("xread", (["s"],), {}),
    ("xread", ({"s": 0},), {"count": 0}),
    ("xread", ({"s": 0},), {"block": -1}),
    ("xread", ({"s": 0},), {"block": 0.5}),
    ("xread", ({"s": 0},), {"max_count": 0}),
    ("xread", ({"s": 0},), {"count": 3, "max_count": 2}),
    ("xread", ({"s": 0},), {"max_size": 0}),
    ("xreadgroup", ("g", "c", {}), {}),
    ("xreadgroup", ("g", "c", {"s": ">"}), {"count": "1"}),
    ("xreadgroup", ("g", "c", {"s": ">"}), {"claim_min_idle_time": -1}),
    ("xdelex", ("s",), {}),
    ("xdelex", ("s", "1"), {"ref_policy": None}),
    ("xackdel", ("s", "g"), {}),
    ("xackdel", ("s", "g", "1"), {"ref_policy": "keepref"}),
    ("xnack", ("s", "g", "FAIL"), {}),
    ("xnack", ("s", "g", "LOUD", "1"), {}),
    ("xnack", ("s", "g", "FAIL", "1"), {"retrycount": -1}),
    ("xclaim", ("s", "g", "c", -1, ["1"]), {}),
    ("xclaim", ("s", "g", "c", 0, []), {}),
    ("xclaim", ("s", "g", "c", 0, "1-0"), {}),
    ("xclaim", ("s", "g", "c", 0, ["1"]), {"idle": "5"}),
    ("xclaim", ("s", "g", "c", 0, ["1"]), {"time": 5.0}),
    ("xclaim", ("s", "g", "c", 0, ["1"]), {"retrycount": "5"}),
    ("xclaim", ("s", "g", "c", 0, ["1"]), {"force": 1}),
    ("xclaim", ("s", "g", "c", 0, ["1"]), {"justid": "yes"}),
    ("xautoclaim", ("s", "g", "c", -1), {}),
    ("xautoclaim", ("s", "g", "c", 0), {"count": -1}),
    ("xpending_range", ("s", "g", "-", "+", None), {}),
    ("xpending_range", ("s", "g", "-", "+", -1), {}),
    ("xpending_range", ("s", "g", "-", "+", 1), {"idle": -1}),
    ("xpending_range", ("s", "g", None, None, None), {"consumername": "c"}),
    ("xcfgset", ("s",), {}),
    ("xcfgset", ("s",), {"idmp_duration": 0}),
    ("xcfgset", ("s",), {"idmp_maxsize": "5"}),
]


@pytest.mark.parametrize(("method", "args", "kwargs"), REFUSED_BY_THE_CLIENT, ids=str)
def test_what_redis_py_refuses_to_send_is_a_data_error(client, method, args, kwargs):
    with pytest.raises(redis.DataError):
        getattr(client, method)(*args, **kwargs)


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (b"\x00\xff", b"\x00\xff"),
        (bytearray(b"ab"), b"ab"),
        (memoryview(b"abcd")[1:3], b"bc"),
        ("", b""),
        ("é\U0001f600", "é\U0001f600".encode()),
        (-(2**63), b"-9223372036854775808"),
        (2**64, b"18446744073709551616"),
        (0.1, b"0.1"),
        (-0.0, b"-0.0"),
        (1e16, b"1e+16"),
        (float("nan"), b"nan"),
        (float("-inf"), b"-inf"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_fields_and_values_are_encoded_as_redis_py_does(client, value, stored):
    fields = {"v": value} if isinstance(value, bytearray) else {"v": value, value: "f"}
    client.xadd("s", fields)
    [(_, read)] = client.xrange("s")
    assert read[b"v"] == stored
    assert list(read) == [b"v", stored][: len(fields)]


def test_integer_past_64_bits_is_refused_by_the_command(client):
    with pytest.raises(redis.ResponseError, match="not an integer or out of range"):
        client.xrange("s", count=2**63)


def test_history_read_returns_only_the_consumers_own_entries_and_counts_them(client):
    fill(client, 3, group="g")
    read_new(client, count=2)
    assert client.xreadgroup("g", "ann", {"s": "0"}) == [[b"s", [entry(1), entry(2)]]]
    assert client.xreadgroup("g", "ann", {"s": "1-0"}) == [[b"s", [entry(2)]]]
    assert client.xreadgroup("g", "bob", {"s": "0"}, block=0) == [[b"s", []]]
    assert pending(client) == {b"1-0": (b"ann", 2), b"2-0": (b"ann", 3)}
    assert read_new(client) == [entry(3)]


def test_deleted_entry_comes_back_from_history_with_no_fields(client):
    fill(client, 1, group="g")
    read_new(client)
    client.xdel("s", "1-0")
    assert client.xreadgroup("g", "ann", {"s": "0"}) == [[b"s", [(b"1-0", {})]]]


def test_xautoclaim_returns_three_parts_or_with_justid_only_the_ids(client):
    fill(client, 2, group="g")
    read_new(client)
    assert client.xautoclaim("s", "g", "bob", 0, count=1) == [b"2-0", [entry(1)], []]
    assert client.xautoclaim("s", "g", "cat", 0, justid=True) == [b"1-0", b"2-0"]
    assert pending(client) == {b"1-0": (b"cat", 2), b"2-0": (b"cat", 1)}


def test_xpending_range_without_a_range_is_the_summary(client):
    fill(client, 1, group="g")
    summary = {"pending": 0, "min": None, "max": None, "consumers": []}
    assert client.xpending_range("s", "g", None, None, None) == summary


def test_full_stream_info_has_entries_by_id_and_a_dict_for_each_group_and_consumer(client):
    if isinstance(client, redis.Redis) and redis.VERSION < (8, 2):
        pytest.skip("this redis-py leaves the consumers' keys undecoded")
    fill(client, 2, group="g")
    read_new(client, count=1)
    client.xclaim("s", "g", "ann", 0, ["1-0"], time=1234, retrycount=7)
    info = client.xinfo_stream("s", full=True)
    assert info["entries"] == dict([entry(1), entry(2)])
    [group] = info["groups"]
    assert (group["name"], group["pending"]) == (b"g", [[b"1-0", b"ann", 1234, 7]])
    [consumer] = group["consumers"]
    assert (consumer["name"], consumer["pending"]) == (b"ann", [[b"1-0", 1234, 7]])


def test_scan_iter_yields_every_matching_key(client):
    names = {b"log:%d" % n for n in range(100)}
    for name in [*names, "other"]:
        client.xadd(name, FIELDS)
    assert set(client.scan_iter(match="log:*", count=7)) == names
    assert set(client.scan_iter(_type="stream")) == {*names, b"other"}
    assert list(client.scan_iter(_type="string")) == []
    assert client.scan(match="other", count=1000) == (0, [b"other"])


@pytest.mark.parametrize("method", ["flushall", "flushdb"])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_flush_deletes_every_stream(client, method, asynchronous):
    fill(client, 1)
    assert getattr(client, method)(asynchronous) is True
    assert client.dbsize() == 0


def test_unlink_counts_the_streams_that_existed(client):
    fill(client, 1)
    assert client.unlink("s", "s", "missing") == 1


def test_store_describes_itself(client):
    fill(client, 1)
    client.expire("s", timedelta(hours=1))
    assert client.ping() is True
    assert client.memory_usage("s", samples=0) > 0
    assert client.memory_usage("missing") is None
    assert client.info()["db0"]["keys"] == 1
    assert client.info("keyspace")["db0"]["expires"] == 1


def test_execute_command_returns_the_plain_reply(store):
    assert store.execute_command("XGROUP CREATE", "s", "g", "$", "MKSTREAM") == b"OK"
    assert store.execute_command(b"xadd", "s", "1-0", "f", 1, "f", 2.5) == b"1-0"
    assert store.execute_command("XRANGE", "s", "-", "+") == [[b"1-0", [b"f", b"1", b"f", b"2.5"]]]
    assert store.execute_command("XREAD", "STREAMS", "s", "$") is None


# The options below are newer than Redis 7.0. The transcripts test what they do; these tests, that
# each keyword reaches its command.


@pytest.fixture
def three_pending(store):
    fill(store, 3, group="g")
    read_new(store)
    return store


def test_read_with_claim_adds_idle_time_and_delivery_count_to_each_entry(three_pending):
    store = three_pending
    store.xclaim("s", "g", "ann", 0, ["2-0"], idle=HOUR, justid=True)
    store.xadd("s", {"n": 4}, id="4-0")
    (*claimed, idle, deliveries), new = read_new(store, "bob", claim_min_idle_time=HOUR)
    assert (tuple(claimed), idle // HOUR, deliveries) == (entry(2), 1, 1)
    assert new == (*entry(4), 0, 0)


@pytest.mark.parametrize("limit", [{"max_count": 1}, {"max_size": 1}])
def test_limits_on_the_whole_reply_span_streams(store, limit):
    fill(store, 2, name="s", group="g")
    fill(store, 2, name="t", group="g")
    assert store.xread({"s": 0, "t": 0}, **limit) == [[b"s", [entry(1)]]]
    assert store.xreadgroup("g", "ann", {"s": ">", "t": ">"}, **limit) == [[b"s", [entry(1)]]]


def test_xdelex_and_xackdel_answer_for_each_id(three_pending):
    store = three_pending
    assert store.xdelex("s", "1-0", ref_policy="ACKED") == [2]
    assert store.xdelex("s", "1-0", "9-0") == [1, -1]
    assert store.xackdel("s", "g", "2-0", "9-0") == [1, -1]
    assert store.xdelex("s", "3-0", ref_policy="DELREF") == [1]
    assert list(pending(store)) == [b"1-0"]


def test_xnack_releases_entries_with_the_count_asked_for(three_pending):
    store = three_pending
    store.xack("s", "g", "3-0")
    assert store.xnack("s", "g", "SILENT", "1-0", "3-0") == 1
    assert store.xnack("s", "g", "FAIL", "2-0", "3-0", retrycount=5, force=True) == 2
    assert pending(store) == {id_of(1): (b"", 0), id_of(2): (b"", 5), id_of(3): (b"", 5)}


def test_xadd_trims_under_its_policy(three_pending):
    three_pending.xadd("s", FIELDS, maxlen=2, ref_policy="DELREF")
    assert list(pending(three_pending)) == [b"3-0"]


def test_entries_read_sets_the_lag(client):
    fill(client, 5)
    client.xgroup_create("s", "g", "2-0", entries_read=2)
    assert client.xinfo_groups("s")[0]["lag"] == 3
    client.xgroup_setid("s", "g", "4-0", entries_read=4)
    assert client.xinfo_groups("s")[0]["lag"] == 1
