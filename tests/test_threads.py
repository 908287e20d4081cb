"""Threads that meet at one object get right results or exceptions, and never a crash.

These tests run in every build. They have most to find in a free-threaded one.
"""

import asyncio
import sys
import sysconfig
import threading
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import redis
import redis.asyncio

import rstream
import rstream.asyncio
import rstream.redis_py
from support.interpreter import run_python
from support.waiting import PATIENCE, in_thread

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
SECONDS = 1.0 if FREE_THREADED else 0.15  # of each race


@pytest.fixture(autouse=True)
def _frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def at_once(*functions):
    """Start each function in a thread, all at the same moment, and return their results."""
    start = threading.Barrier(len(functions))

    def run(function):
        start.wait(PATIENCE)
        return function()

    futures = [in_thread(run, function) for function in functions]
    for future in futures:
        future.exception(PATIENCE)  # all have ended before a failure closes the store
    return [future.result() for future in futures]


def rounds():
    """Count from 1 for as long as a race lasts."""
    end, number = time.monotonic() + SECONDS, 1
    while number == 1 or time.monotonic() < end:
        yield number
        number += 1


def race(*steps):
    """Repeat each step in a thread of its own, and return how often each was taken."""
    return at_once(*[lambda step=step: len([step() for _ in rounds()]) for step in steps])


def finish(coroutine):
    """Run a coroutine that has nothing to wait for."""
    with pytest.raises(StopIteration):
        coroutine.send(None)


@pytest.mark.skipif(not FREE_THREADED, reason="this build always has the GIL")
def test_importing_any_part_of_the_engine_leaves_the_gil_off(monkeypatch):
    monkeypatch.delenv("PYTHON_GIL", raising=False)
    program = """
        import rstream, rstream.asyncio, rstream.server, rstream.workers
        import rstream._engine.faults, rstream._engine.loopback
        print(sys._is_gil_enabled())
    """
    assert run_python(program).strip() == "False"


# ---- What may be shared ----


def test_each_thread_reads_back_its_own_entries(open_store):
    store = open_store(decode_responses=True)

    def work(name):
        for n in rounds():
            fields = {f"{name}:{i}": f"{name}:{n % (i + 1)}" for i in range(8)}
            id = store.xadd(name, fields, maxlen=3000)
            assert store.xrevrange(name, count=1) == [(id, fields)]

    at_once(*[lambda name=f"s{n}": work(name) for n in range(20)])  # more than get a spare request


def test_consumers_in_threads_get_each_entry_once(any_store):
    any_store.xgroup_create("s", "g", mkstream=True)
    added, taken = [], []

    def produce():
        added.extend(any_store.xadd_many("s", [{"f": "v"}] * 5))

    def consume():
        for _, entries in any_store.xreadgroup("g", "c", {"s": ">"}, count=3, block=5):
            ids = [id for id, _ in entries]
            assert any_store.xack("s", "g", *ids) == len(ids)
            taken.extend(ids)

    race(produce, produce, consume, consume)
    for _, entries in any_store.xreadgroup("g", "c", {"s": ">"}):
        taken.extend(id for id, _ in entries)
    assert Counter(taken) == Counter(set(added))
    assert len(taken) == len(added)


def test_threads_get_the_same_ids_from_a_batch(store):
    store.xadd_many("s", [{"n": n} for n in range(500)])
    for _ in rounds():
        batches = [store.xrange_columns("s") for _ in range(300)]
        mine, yours = at_once(*[lambda batches=batches: [batch.ids for batch in batches]] * 2)
        assert all(one is other for one, other in zip(mine, yours, strict=True))


def test_loops_in_several_threads_share_an_async_store(store):
    shared = rstream.asyncio.Store(store)

    async def add():
        for _ in range(2000):
            await shared.xadd("s", {"f": "v"})

    times = race(*[lambda: asyncio.run(add())] * 3)
    assert store.xlen("s") == 2000 * sum(times)


def test_async_connection_may_be_watched_and_unblocked_from_other_threads(store):
    pool = redis.ConnectionPool(rstream.redis_py.Connection, store=store)
    watcher = redis.Redis(connection_pool=pool)

    async def read():
        pool = redis.asyncio.ConnectionPool(rstream.redis_py.AsyncConnection, store=store)
        async with redis.asyncio.Redis.from_pool(pool) as reader:
            for _ in range(5):
                assert not await reader.xread({"s": "$"}, block=1)

    def unblock_all():
        for client in watcher.client_list():
            watcher.client_unblock(client["id"])

    race(lambda: asyncio.run(read()), unblock_all, unblock_all)
    assert watcher.info("clients")["blocked_clients"] == 0
    pool.disconnect()


def test_connections_made_at_once_get_different_ids():
    for _ in rounds():
        with rstream.open() as store:
            pool = redis.ConnectionPool(rstream.redis_py.Connection, store=store)

            def connect(pool=pool):
                return redis.Redis(connection_pool=pool, single_connection_client=True)

            clients = at_once(connect, connect, connect)
            assert len({client.client_id() for client in clients}) == 3
            pool.disconnect()


# ---- Arguments that another thread changes ----


def test_dict_that_is_being_changed_is_stored_whole_or_refused(store):
    fields = {"first": "first"}

    def change():
        for n in range(30):
            fields[f"f{n}"] = f"f{n}"
        for n in range(30):
            del fields[f"f{n}"]

    def add():
        with suppress(rstream.DataError):
            store.xadd("s", fields, maxlen=5000)
        with suppress(rstream.DataError):
            store.xadd_many("s", [fields, fields], maxlen=5000)
        with suppress(rstream.DataError):
            store.xadd("s", fields | {"é": "é"}, maxlen=5000)

    race(change, add, add)
    assert store.xlen("s")
    assert all(list(each) == list(each.values()) for _, each in store.xrange("s"))


def test_list_that_is_being_changed_gives_only_its_own_rows(store):
    rows = []

    def change():
        rows.extend({"n": str(n), "twice": str(2 * n)} for n in range(50))
        rows.clear()

    def add():
        store.xadd_many("s", [{"n": 0, "twice": 0}], maxlen=5000)
        with suppress(IndexError):
            store.xadd_many("s", rows, maxlen=5000)

    race(change, add, add)
    assert all(int(each[b"twice"]) == 2 * int(each[b"n"]) for _, each in store.xrange("s"))


def test_bytearray_that_is_being_resized_is_stored_as_it_once_was(store):
    value = bytearray(b"x")

    def change():
        with suppress(BufferError):
            value.extend(b"x" * 5000)
        with suppress(BufferError):
            del value[1:]

    race(change, *[lambda: store.xadd("s", {"v": value}, maxlen=500)] * 2)
    assert all(set(each[b"v"]) == set(b"x") for _, each in store.xrange("s"))


def test_memoryview_that_threads_have_written_can_be_released(store):
    value = bytearray(b"shared")
    with memoryview(value) as view:
        fields = dict.fromkeys(range(50), view)
        race(*[lambda: store.xadd("s", fields, maxlen=10)] * 2)
        assert set(store.xrange("s")[0][1].values()) == {b"shared"}
    value.clear()  # refused if a view is thought to be left


@pytest.mark.parametrize("dtype", ["i8", "f8", "S12", "U12"])
def test_array_that_is_being_changed_leaves_a_sound_store(store, dtype):
    numbers = np.random.default_rng(1).integers(1, 10**9, 4096)
    states = [each.astype(dtype) for each in (numbers, numbers % 3, numbers % 3 * 10**9, -numbers)]
    column = np.ma.MaskedArray(states[0].copy(), numbers % 5 == 0)

    def change():
        for n, state in enumerate(states):
            column.data[:] = state
            column.mask[:] = numbers % 5 == n

    def add():
        store.xadd_columns("s", {"n": numbers, "changing": column})
        assert [int(each[b"n"]) for _, each in store.xrange("s")] == numbers.tolist()
        store._handle.verify()
        store.delete("s")

    race(change, add)


# ---- What is meant for one thread at a time ----


def test_commands_that_threads_queue_on_one_pipeline_all_run(store):
    pipeline = store.pipeline()

    def queue(name):
        for n in range(5000):
            pipeline.xadd(name, {"n": n})

    at_once(lambda: queue("a"), lambda: queue("b"))
    assert len(pipeline.execute()) == 10_000
    for name in "ab":
        assert [int(each[b"n"]) for _, each in store.xrange(name)] == list(range(5000))


@pytest.mark.parametrize("transaction", [True, False])
def test_pipeline_that_threads_fight_over_runs_only_whole_commands(store, transaction):
    pipeline = store.pipeline(transaction)
    store.xadd("s", {"a": 1, "b": 2})

    def use():
        with suppress(RuntimeError):
            pipeline.xadd("s", {"a": 1, "b": 2}, maxlen=1000).xlen("s").execute()

    def drop():
        with suppress(RuntimeError):
            if len(pipeline):
                pipeline.reset()

    race(use, use, drop)
    assert all(each == {b"a": b"1", b"b": b"2"} for _, each in store.xrange("s"))


def test_async_pipeline_that_loops_fight_over_runs_only_whole_commands(store):
    pipeline = rstream.asyncio.Store(store).pipeline()
    store.xadd("s", {"a": 1, "b": 2})

    async def use():
        for _ in range(200):
            with suppress(RuntimeError):
                await pipeline.xadd("s", {"a": 1, "b": 2}, maxlen=1000).execute()

    race(*[lambda: asyncio.run(use())] * 2, lambda: finish(pipeline.reset()))
    assert all(each == {b"a": b"1", b"b": b"2"} for _, each in store.xrange("s"))


def test_client_that_threads_fight_over_runs_only_whole_commands(store):
    client = store.client()
    store.xadd("s", {"a": 1})

    def use():
        for command in "WATCH t", "MULTI", "XADD s MAXLEN 1000 * a 1", "EXEC":
            with suppress(RuntimeError, rstream.ResponseError):
                client.execute_command(command)

    race(use, use, use)
    assert all(each == {b"a": b"1"} for _, each in store.xrange("s"))


def test_second_reader_of_a_connection_is_refused_and_the_first_gets_its_reply(store):
    connection = rstream.redis_py.Connection(store=store, protocol=2)
    connection.send_command("XREAD", "BLOCK", 0, "STREAMS", "s", "0")
    loopback = connection._sock.loopback
    first = in_thread(connection.read_response)
    while not loopback.is_blocked:
        assert not first.done()
    with pytest.raises(RuntimeError, match="another thread"):
        connection.can_read()
    store.xadd("s", {"f": "v"}, id="1-0")
    assert first.result(PATIENCE) == [[b"s", [[b"1-0", [b"f", b"v"]]]]]
    connection.disconnect()


def test_threads_that_share_an_iterator_get_each_batch_once(store):
    store.xadd_columns("s", {"n": np.arange(20_000)})
    batches = store.iter_columns("s", batch_size=10)

    def drain():
        seen = []
        while True:
            with suppress(ValueError):  # the other thread is in it
                if (batch := next(batches, None)) is None:
                    return seen
                seen += batch["n"].tolist()

    mine, yours = at_once(drain, drain)
    assert sorted(mine + yours) == list(range(20_000))


# ---- Imports and forks ----


def test_calls_work_while_another_thread_imports_a_library_that_they_look_for():
    program = """
        import threading
        import rstream

        class Count(int):
            pass

        store = rstream.open()
        store.xadd_many("s", [{"n": 1}], ids=["1-0"])
        sys.setswitchinterval(1e-5)
        importing = threading.Thread(target=exec, args=["import datetime, numpy"])
        importing.start()
        while importing.is_alive():
            store.xadd_many("s", [{"n": Count(1)}], ids=["*"], maxlen=1)
            store.xrange("s", 0)
        print(store.xlen("s"))
    """
    assert run_python(program).strip() == "1"


def test_errors_that_threads_raise_at_once_are_all_redis_pys():
    program = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import redis, rstream

        store, start = rstream.open(), threading.Barrier(4)

        def fail(_):
            start.wait()
            try:
                store.xadd("s", {"f": "v"}, id="0-0")
            except redis.ResponseError:
                return "caught"

        print(*ThreadPoolExecutor(4).map(fail, range(4)))
    """
    assert run_python(program).split() == ["caught"] * 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_child_that_is_forked_among_busy_threads_can_use_the_store(any_store, fork):
    def work():
        any_store.pipeline().xadd("s", {"f": "v"}, maxlen=3000).xrange("s", count=50).execute()

    def in_child():
        work()
        return any_store.xlen("s")

    busy = in_thread(race, work, work)
    for _ in rounds():
        assert fork(in_child).result() >= 1
    busy.result(PATIENCE)
