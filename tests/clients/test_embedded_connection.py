"""What `rstream.redis_py` promises beyond answering as a server does."""

import asyncio
import gc
import random
import socket
import threading
import weakref
from contextlib import aclosing

import pytest
import redis
import redis.asyncio
from faststream.redis import RedisBroker

import rstream
import rstream.asyncio
from rstream._engine import faults
from rstream.redis_py import AsyncConnection, Connection
from support.loops import cancel, on_each_loop, until, waiting
from support.waiting import PATIENCE, blocked, in_thread, wait_until

NEW = "g", "ann", {"s": ">"}
ENTRY = (b"1-0", {b"n": b"1"})


def client_of(store, **options):
    options.setdefault("socket_timeout", None)
    return redis.Redis.from_pool(redis.ConnectionPool(Connection, store=store, **options))


def async_client_of(store, **options):
    pool = redis.asyncio.ConnectionPool(AsyncConnection, store=store, **options)
    return redis.asyncio.Redis.from_pool(pool)


def blocked_clients(store):
    return client_of(store).info("clients")["blocked_clients"]


@pytest.fixture
def grouped(any_store):
    any_store.xgroup_create("s", "g", mkstream=True)
    return any_store


def assert_next_entry_is_not_taken(store):
    store.xadd("s", {"n": 1}, id="1-0")
    assert store.xreadgroup("g", "bob", {"s": ">"}) == [[b"s", [ENTRY]]]


@pytest.mark.parametrize("kind", [Connection, AsyncConnection])
def test_connection_needs_an_open_store(kind):
    with pytest.raises(TypeError, match=r"needs a store: give the pool store=, or use \w+\.to"):
        kind()
    with pytest.raises(TypeError, match=r"must come from rstream\.open .*, not str"):
        kind.to("events")


@on_each_loop
async def test_network_options_are_ignored():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"rediss://127.0.0.1:{listener.getsockname()[1]}?ssl_cert_reqs=none"
        async with rstream.asyncio.open() as store:
            async with RedisBroker(url, connection_class=AsyncConnection.to(store)) as broker:
                await broker.publish("order", stream="s")
            with redis.Redis.from_url(url, connection_class=Connection.to(store)) as client:
                assert client.xlen("s") == await store.xlen("s") == 1
        with pytest.raises(BlockingIOError):
            listener.accept()


@on_each_loop
async def test_connection_may_make_the_first_call_on_an_awaitable_store(store_path):
    async with aclosing(rstream.asyncio.open(store_path)) as store:
        assert client_of(store).xadd("s", {"n": 1}, id="1-0")
    async with aclosing(rstream.asyncio.open(store_path)) as store:
        assert await async_client_of(store).xrange("s") == [ENTRY]


def test_stores_do_not_share_entries_or_clients(open_store):
    one, other = client_of(open_store()), client_of(open_store(), client_name="other")
    one.xadd("s", {"n": 1})
    assert not other.exists("s")
    assert [row["name"] for row in other.client_list()] == ["other"]


def test_store_is_let_go_with_its_last_connection():
    store = rstream.open()
    with client_of(store) as client:
        client.ping()
    reference = weakref.ref(store)
    del store, client
    gc.collect()
    assert reference() is None


def test_config_tells_the_stores_sync_mode(open_store, store_path):
    client = client_of(open_store(store_path, sync="everysec"))
    assert client.config_get("append*") == {"appendfsync": "everysec", "appendonly": "yes"}


def test_request_may_be_larger_than_a_server_takes(store):
    client_of(store).xadd("s", {"v": bytes(65 << 20)})
    assert store.xlen("s") == 1


def test_pool_replaces_a_connection_that_has_quit_or_owes_a_reply(store):
    client = client_of(store, max_connections=1)
    first = client.client_id()
    client.execute_command("QUIT")
    assert client.client_id() == first + 1
    connection = client.connection_pool.get_connection()
    connection.send_command("ECHO", "stale")
    client.connection_pool.release(connection)
    assert client.echo("fresh") == b"fresh"


@on_each_loop
async def test_pipeline_is_answered_after_one_sync(open_store, store_path):
    def fill(pipeline):
        for n in range(100):
            pipeline.xadd("s", {"n": n})
        return pipeline

    store = open_store(store_path)
    async with async_client_of(store) as awaited:
        for last in "PING", "CLIENT ID":  # a command for the store, and one that is not
            with faults.arm("sync", "count") as trap:
                fill(client_of(store).pipeline(False)).execute_command(last).execute()
                assert 1 <= trap.arrivals <= 3  # the journal may have grown too
            with faults.arm("sync", "count") as trap:
                await fill(awaited.pipeline(False)).execute_command(last).execute()
                assert 1 <= trap.arrivals <= 3


@pytest.mark.damages_store
def test_write_whose_sync_fails_is_not_confirmed(store_path):
    store = rstream.open(store_path)
    store.xadd("s", {"n": 1})
    with faults.arm("sync", "fail"), pytest.raises(redis.ConnectionError, match="sync"):
        client_of(store).xadd("s", {"n": 2})
    with pytest.raises(rstream.StorageError):
        store.close()


def test_read_that_passes_the_socket_timeout_takes_nothing(grouped):
    with pytest.raises(redis.TimeoutError):
        client_of(grouped, socket_timeout=0.01).xreadgroup(*NEW, block=0)
    assert_next_entry_is_not_taken(grouped)


def test_polled_read_keeps_its_position_and_its_deadline(store):
    connection = Connection(store=store, protocol=2)
    connection.send_command("XREAD", "BLOCK", 30, "STREAMS", "s", "$")
    wait_until(connection.can_read)
    assert connection.read_response() is None
    connection.send_command("XREAD", "BLOCK", 0, "STREAMS", "s", "$")
    assert not connection.can_read(0.01)
    store.xadd("s", {"n": 1}, id="1-0")
    assert connection.read_response() == [[b"s", [[b"1-0", [b"n", b"1"]]]]]
    assert not connection.can_read()


def test_disconnecting_ends_another_threads_read(grouped):
    client = client_of(grouped)
    read = blocked(client.xreadgroup, *NEW)
    wait_until(lambda: blocked_clients(grouped))
    client.connection_pool.disconnect()
    assert_next_entry_is_not_taken(grouped)
    assert isinstance(read.exception(PATIENCE), redis.ConnectionError)


def test_unblocking_a_read_does_not_wait_for_the_next(store):
    client, other = client_of(store), client_of(store)
    id, pipeline = client.client_id(), client.pipeline(False)
    for _ in range(10):
        pipeline.xread({"s": 0}, block=0)
    reads = in_thread(pipeline.execute)
    wait_until(lambda: not in_thread(other.client_unblock, id).result(PATIENCE) and reads.done())
    assert not any(reads.result())


def test_closing_the_store_ends_a_read(store):
    read = blocked(client_of(store).xread, {"s": 0})
    store.close()
    with pytest.raises(redis.ResponseError, match="the store is closed"):
        read.result(PATIENCE)


def test_ctrl_c_ends_a_read_and_leaves_the_client_usable(grouped, ctrl_c):
    def interrupt():
        wait_until(lambda: blocked_clients(grouped))
        ctrl_c()

    client = client_of(grouped)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        client.xreadgroup(*NEW, block=PATIENCE * 1000)
    assert_next_entry_is_not_taken(client)


@on_each_loop
async def test_awaited_read_that_passes_the_socket_timeout_takes_nothing(grouped):
    async with async_client_of(grouped, socket_timeout=0.05) as client:
        with pytest.raises(redis.TimeoutError):
            await client.xreadgroup(*NEW, block=0)
    assert_next_entry_is_not_taken(grouped)


@on_each_loop
async def test_closing_a_client_ends_another_tasks_read(grouped):
    async with async_client_of(grouped) as client:
        [read] = await waiting(client.xreadgroup(*NEW, block=0))
        await until(lambda: blocked_clients(grouped))
    with pytest.raises(redis.ConnectionError):
        await read
    assert_next_entry_is_not_taken(grouped)


@on_each_loop
async def test_another_thread_unblocks_an_awaited_read(store):
    async with async_client_of(store) as client:
        id = await client.client_id()
        [read] = await waiting(client.xread({"s": 0}, block=0))
        assert await asyncio.to_thread(client_of(store).client_unblock, id, error=True)
        with pytest.raises(redis.ResponseError, match="UNBLOCKED"):
            await read
        assert await client.client_id() == id


@on_each_loop
async def test_unblocking_holds_though_the_read_is_just_being_tried_again(
    open_store, store_path, spawn
):
    store, writer = open_store(store_path), spawn(store_path)
    async with async_client_of(store, socket_timeout=None) as client:
        id = await client.client_id()
        [read] = await waiting(client.xread({"s": 9}, block=0))
        await until(lambda: blocked_clients(store))
        writer.run("store.xadd('s', {'n': 1}, id=1)")  # news, which the loop has yet to see
        writer.stall_at("frame written", "store.xadd('s', {'n': 2}, id=2)")
        assert client_of(store).client_unblock(id)
        await asyncio.sleep(0.05)  # in which the read waits for the writer's lock
        writer.resume()
        assert not await asyncio.wait_for(read, PATIENCE)


def test_a_read_whose_loop_has_closed_cannot_be_unblocked(store):
    client, loop = async_client_of(store, socket_timeout=None), asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)  # or it would log the task that is left pending
    id = loop.run_until_complete(client.client_id())
    read = loop.create_task(client.xread({"s": 0}, block=0))
    loop.run_until_complete(until(lambda: blocked_clients(store)))
    loop.close()
    assert not client_of(store).client_unblock(id)

    async def abandon():  # redis-py cleans up only inside a task
        read.get_coro().close()

    asyncio.run(abandon())
    assert not blocked_clients(store)


@on_each_loop
async def test_reads_cancelled_at_any_moment_lose_no_entry(grouped):
    moments, received = random.Random(1), []
    async with async_client_of(grouped) as client:
        for n in range(1, 151):
            read = asyncio.create_task(client.xreadgroup(*NEW, block=0))
            for _ in range(moments.randrange(1, 4)):
                await asyncio.sleep(0)
            write = asyncio.create_task(client.xadd("s", {"n": n}, id=n))
            for _ in range(moments.randrange(6)):
                await asyncio.sleep(0)
            read.cancel()
            await asyncio.wait([read, write])
            if not read.cancelled():
                received += [id for id, _ in read.result()[0][1]]
    assert [
        row["message_id"] for row in grouped.xpending_range("s", "g", "-", "+", 999)
    ] == received


@on_each_loop
async def test_task_that_never_has_to_wait_lets_others_run(store):
    async def spin():
        while True:
            await client.xlen("s")

    async with async_client_of(store) as client:
        await cancel(*await waiting(spin()))
