"""redis-py on a store in its process, on `rstream serve`, and on a Redis that checks the tests."""

import asyncio

import pytest
import redis

from support.loops import cancel, on_each_loop, until, waiting
from support.waiting import PATIENCE, blocked, in_thread, wait_until

ENTRY = (b"1-0", {b"n": b"1"})


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def protocol(request):
    return request.param


@pytest.fixture
def client(back_end, protocol):
    return back_end.client(protocol=protocol)


def entries_of(reply):
    """Those of stream "s" in the reply to a read, whose shape depends on the protocol."""
    return reply[b"s"][0] if isinstance(reply, dict) else reply[0][1]


def tour(client):
    """Return the results of calls that between them get every kind of reply."""
    return [
        client.xadd("s", {"n": 1, "": "é\r\n"}, id="1-0"),
        client.xadd("s", {"n": 2.5}, id="2-0"),
        client.xadd("missing", {"n": 1}, nomkstream=True),
        client.xrevrange("s"),
        client.xrange("missing"),
        client.xread({"s": 0, "missing": 0}),
        client.xread({"s": "$"}),
        client.xread({"s": "$"}, block=1),
        client.xgroup_create("s", "g", 0),
        client.xpending("s", "g"),
        client.xreadgroup("g", "ann", {"s": ">"}),
        client.xpending("s", "g"),
        client.xinfo_groups("s"),
        [consumer["pending"] for consumer in client.xinfo_consumers("s", "g")],
        client.xinfo_stream("s")["first-entry"],
        client.xinfo_stream("s", full=True)["entries"],
        client.xdel("s", "2-0"),
        client.xreadgroup("g", "ann", {"s": 0}),
        client.xclaim("s", "g", "bob", 0, ["1-0"], justid=True),
        client.xautoclaim("s", "g", "bob", 0),
        client.pipeline().xack("s", "g", "1-0").xread({"s": 0}).ping().execute(),
        client.type("s"),
        client.scan(),
        client.ttl("s"),
        client.echo("text"),
        client.client_getname(),
        client.info("keyspace")["db0"]["keys"],
    ]


@pytest.mark.parametrize("back_end", ["embedded", "served"], indirect=True)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"protocol": 2},
        {"protocol": 3},
        {"protocol": 2, "decode_responses": True, "encoding": "latin-1"},
        {"protocol": 3, "decode_responses": True, "client_name": "shop"},
        {"legacy_responses": False, "health_check_interval": 60},
        {"protocol": 2, "parser_class": redis.connection._RESP2Parser},
        {"protocol": 3, "parser_class": redis.connection._RESP3Parser},
    ],
    ids=lambda options: "-".join([*options, str(options.get("protocol", "default"))]),
)
def test_results_are_those_that_redis_gives(back_end, server, oracle, options):
    pool = redis.ConnectionPool.from_url(f"unix://{server.socket_path}", **options)
    with redis.Redis.from_pool(pool) as reference:
        assert tour(back_end.client(**options)) == tour(reference)


def test_errors_are_redis_pys_own_and_leave_the_connection_usable(client):
    connection_id = client.client_id()
    with pytest.raises(redis.ResponseError, match=r"^NOGROUP No such key 's'"):
        client.xreadgroup("g", "ann", {"s": ">"})
    with pytest.raises(redis.ResponseError, match=r"^wrong number of arguments for 'xlen'"):
        client.execute_command("XLEN")
    with pytest.raises(redis.ResponseError, match=r"^unknown command 'NO  SUCH'"):
        client.execute_command(b"NO\r\nSUCH")
    assert client.client_id() == connection_id


def test_large_binary_value_reads_back_unchanged(client):
    value = bytes(range(256)) * 12_000
    client.xadd("s", {"bytes": value, "view": memoryview(value)}, id="1-0")
    assert client.xrange("s") == [(b"1-0", {b"bytes": value, b"view": value})]


@pytest.mark.parametrize("transaction", [False, True])
def test_pipeline_answers_in_order_and_goes_on_after_an_error(client, transaction):
    pipeline = client.pipeline(transaction)
    for n in [*range(1, 2001), 1]:
        pipeline.xadd("s", {"n": n}, id=n)
    *ids, error, length = pipeline.xlen("s").execute(raise_on_error=False)
    assert ids == [b"%d-0" % n for n in range(1, 2001)]
    assert (type(error), length) == (redis.ResponseError, 2000)


def test_transaction_with_an_unknown_command_does_nothing(client):
    with pytest.raises(redis.ResponseError, match="unknown command"):
        client.pipeline().xadd("s", {"n": 1}).execute_command("NOSUCH").execute()
    assert not client.exists("s")


def test_watch_sees_another_connections_write(client):
    with client.pipeline() as pipeline:
        pipeline.watch("s")
        client.xadd("s", {"n": 1}, id="1-0")
        pipeline.multi()
        with pytest.raises(redis.WatchError):
            pipeline.delete("s").execute()
        pipeline.watch("s")
        assert pipeline.xrange("s") == [ENTRY]
        pipeline.multi()
        assert pipeline.delete("s").execute() == [1]


def test_blocked_read_is_woken_by_another_connection(client):
    read = blocked(client.xread, {"s": 0})
    client.xadd("s", {"n": 1}, id="1-0")
    assert entries_of(read.result(PATIENCE)) == [ENTRY]


def test_blocked_read_holds_up_the_rest_of_its_pipeline(client):
    def read_then_count(block):
        return client.pipeline(False).xread({"s": 0}, block=block).xlen("s").execute()

    results = blocked(read_then_count)
    client.xadd("s", {"n": 1}, id="1-0")
    assert results.result(PATIENCE)[1] == 1


def test_client_unblock_ends_a_read(back_end, client):
    reader = back_end.client(max_connections=1)
    reader_id = reader.client_id()
    read = blocked(reader.xread, {"s": 0})
    wait_until(lambda: client.client_unblock(reader_id))
    assert read.result(PATIENCE) == []


def test_threads_share_a_pool(client):
    def produce():
        return [client.xadd("s", {"n": n}) for n in range(50)]

    producers = [in_thread(produce) for _ in range(4)]
    ids = [id for producer in producers for id in producer.result(PATIENCE)]
    assert sorted(ids) == sorted(id for id, _ in client.xrange("s"))


def test_pool_is_inherited_through_fork(client, fork):
    client.xadd("s", {"n": 1}, id="1-0")
    assert fork(lambda: client.xadd("s", {"n": 2}, id="2-0")).result() == b"2-0"
    assert client.xlen("s") == 2


@on_each_loop
async def test_awaited_pipelines_and_watch(back_end, protocol):
    async with back_end.async_client(protocol=protocol) as client, client.pipeline() as pipeline:
        pipeline.xadd("s", {"n": 1}, id="1-0").xrange("s")
        assert await pipeline.execute() == [b"1-0", [ENTRY]]
        await pipeline.watch("s")
        await asyncio.gather(*(client.xadd("s", {"n": n}) for n in range(20)))
        pipeline.multi()
        with pytest.raises(redis.WatchError):
            await pipeline.delete("s").execute()
        assert await client.pipeline(False).xlen("s").ping().execute() == [21, True]


@on_each_loop
async def test_awaited_read_is_woken_by_a_task_on_its_loop(back_end, protocol):
    async with back_end.async_client(protocol=protocol) as client:
        assert not await client.xread({"s": 0}, block=1)
        [read] = await waiting(client.xread({"s": 0}, block=0))
        await client.xadd("s", {"n": 1}, id="1-0")
        assert entries_of(await read) == [ENTRY]


@on_each_loop
async def test_cancelled_read_takes_nothing(back_end):
    observer = back_end.client()
    observer.xgroup_create("s", "g", mkstream=True)
    async with back_end.async_client() as client:
        [read] = await waiting(client.xreadgroup("g", "ann", {"s": ">"}, block=0))
        await until(lambda: observer.info("clients")["blocked_clients"] == 1)
        await cancel(read)
        await until(lambda: observer.info("clients")["blocked_clients"] == 0)
        await client.xadd("s", {"n": 1}, id="1-0")
        assert entries_of(await client.xreadgroup("g", "bob", {"s": ">"})) == [ENTRY]
