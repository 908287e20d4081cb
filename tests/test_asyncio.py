"""rstream.asyncio as a drop-in for redis.asyncio, on a store in memory."""

import asyncio
import gc
import inspect
import time
import weakref
from datetime import timedelta

import pytest
import redis.asyncio

import rstream
import rstream.asyncio
from support.interpreter import run_python
from support.loops import RUNNERS, cancel, on_each_loop, store_threads, until, waiting
from support.streams import NODE_ENTRIES, entry, fill, id_of, pending, read_new
from support.waiting import PATIENCE, in_thread


@pytest.fixture
def aio():
    store = rstream.asyncio.open()
    with store.store:
        yield store
        store.store._handle.verify()


@pytest.fixture(params=["rstream", "redis"])
def connect(request):
    """Makes a client: ours, then redis.asyncio's, which checks the test itself."""
    if request.param == "rstream":
        return rstream.asyncio.open
    request.getfixturevalue("oracle")
    path = request.getfixturevalue("server").socket_path
    return lambda **options: redis.asyncio.Redis(unix_socket_path=path, **options)


def add(store, n, name="s"):
    return store.xadd(name, entry(n)[1], id=id_of(n))


def read(store, consumer="ann", **options):
    return store.xreadgroup("g", consumer, {"s": ">"}, **options)


def delivered(*numbers):
    return [[b"s", [entry(n) for n in numbers]]]


# ---- Like redis.asyncio ----


@on_each_loop
async def test_commands_return_what_redis_py_does(connect):
    async with connect(decode_responses=True) as client:
        assert await client.xgroup_create("s", "g", mkstream=True) is True
        assert await add(client, 1) == "1-0"
        assert await read(client) == [["s", [("1-0", {"n": "1"})]]]
        assert await read(client, block=10) == []
        assert (await client.xpending("s", "g"))["pending"] == 1
        assert await client.xack("s", "g", "1-0") == 1
        with pytest.raises(redis.ResponseError, match="equal or smaller"):
            await add(client, 1)
        for n in range(30):
            await add(client, 1, f"t{n}")
        keys = {key async for key in client.scan_iter("t*", count=4)}
        assert keys == {f"t{n}" for n in range(30)}


@pytest.mark.parametrize("transaction", [True, False])
@on_each_loop
async def test_pipeline_queues_with_or_without_await(connect, transaction):
    async with connect() as client, client.pipeline(transaction) as pipeline:
        assert await add(pipeline, 1) is pipeline
        assert await add(pipeline, 2).xlen("s").execute() == [b"1-0", b"2-0", 2]
        assert await pipeline.execute() == []
        refusal, length = await add(pipeline, 1).xlen("s").execute(raise_on_error=False)
        assert isinstance(refusal, redis.ResponseError)
        assert length == 2
        await add(pipeline, 3).reset()
        assert await pipeline.xlen("s").execute() == [2]


@on_each_loop
async def test_watch_fails_a_transaction_only_if_the_key_changed(connect):
    async with connect() as client, client.pipeline() as pipeline:
        await pipeline.watch("s")
        await add(client, 1)
        assert await pipeline.xlen("s") == 1
        pipeline.multi()
        with pytest.raises(redis.WatchError):
            await add(pipeline, 2).execute()

        await pipeline.watch("s")
        await add(client, 3)
        await pipeline.unwatch()
        await pipeline.watch("t")
        pipeline.multi()
        assert await add(pipeline, 4).execute() == [b"4-0"]


@on_each_loop
async def test_transaction_repeats_until_it_is_not_overtaken(connect):
    async def append_length(pipeline):
        length = await pipeline.xlen("s")
        await asyncio.sleep(0)
        pipeline.multi()
        add(pipeline, length + 1)

    async with connect() as client:
        await asyncio.gather(*(client.transaction(append_length, "s") for _ in range(5)))
        assert await client.xrange("s") == [entry(n) for n in range(1, 6)]


def test_every_method_of_the_blocking_store_is_there():
    public = {name for name in dir(rstream.Store) if not name.startswith("_")}
    assert public - set(dir(rstream.asyncio.Store)) == {"close"}


@on_each_loop
async def test_retention_and_delay_are_awaited(aio):
    await aio.set_retention("s", maxlen=5)
    assert await aio.get_retention("s") == aio.store.get_retention("s")
    await aio.xadd_delayed("s", {"n": 1}, delay=timedelta(milliseconds=30))
    [[_, [(_, fields)]]] = await aio.xread({"s": 0}, block=0)
    assert fields == {b"n": b"1"}


@pytest.mark.parametrize("count", [10, 40 * NODE_ENTRIES])
@on_each_loop
async def test_bulk_writes_and_columns_are_awaited(aio, count):
    numbers = list(range(2 * count))
    await aio.xgroup_create("s", "g", mkstream=True)
    assert len(await aio.xadd_many("s", [{"n": n} for n in numbers[:count]])) == count
    ids = await aio.xadd_columns("s", {"n": numbers[count:]})
    assert (await aio.xrange_columns("s"))["n"].tolist() == numbers
    [(_, fields)] = await aio.xrange("s", count=1, where={"n": numbers[-1]})
    assert fields == {b"n": b"%d" % numbers[-1]}
    batches = [batch["n"].tolist() async for batch in aio.iter_columns("s", batch_size=count)]
    assert batches == [numbers[:count], numbers[count:]]
    assert len(await aio.xreadgroup_columns("g", "ann", "s")) == 2 * count
    assert await aio.xack("s", "g", ids) == count


@on_each_loop
async def test_worker_takes_the_store(aio):
    async def forward(message):
        await aio.xadd("t", message.fields, id=message.id)

    await add(aio, 1)
    await rstream.Worker(aio, "s", "g", forward).run_async(until_idle=True)
    assert await aio.xrange("t") == [entry(1)]


def test_importing_rstream_imports_neither_asyncio_nor_redis():
    assert run_python("import rstream; print({'asyncio', 'redis'} & set(sys.modules))") == "set()"


# ---- Calls as coroutines ----


@on_each_loop
async def test_call_goes_wherever_a_coroutine_does(aio):
    assert await asyncio.create_task(add(aio, 1)) == b"1-0"
    assert await asyncio.wait_for(add(aio, 2), PATIENCE) == b"2-0"
    loop = asyncio.get_running_loop()
    future = await asyncio.to_thread(asyncio.run_coroutine_threadsafe, add(aio, 3), loop)
    assert await asyncio.wrap_future(future) == b"3-0"
    numbers = range(4, 5000)
    assert await asyncio.gather(*(add(aio, n) for n in numbers)) == [id_of(n) for n in numbers]


@on_each_loop
async def test_call_that_is_not_awaited_does_not_run(aio):
    with pytest.warns(RuntimeWarning, match="never awaited"):
        assert inspect.isawaitable(add(aio, 1))
    await cancel(asyncio.create_task(add(aio, 2)))
    assert await aio.xlen("s") == 0


@on_each_loop
async def test_calls_that_need_not_wait_start_no_thread_and_let_other_tasks_run(aio):
    before = store_threads()
    timer = asyncio.create_task(asyncio.sleep(0.01))
    deadline = time.monotonic() + PATIENCE
    while not timer.done():
        await aio.xadd("s", {"n": 1}, maxlen=10)
        assert time.monotonic() < deadline
    assert store_threads() <= before


@on_each_loop
async def test_large_call_keeps_its_place_among_small_ones(aio):
    large = aio.xadd("s", {"n": bytes(1 << 20)}, id="2-0")
    assert await asyncio.gather(add(aio, 1), large, add(aio, 3)) == [b"1-0", b"2-0", b"3-0"]


def test_store_serves_one_loop_after_another_and_several_at_once(aio):
    async def hand_over(name):
        [reader] = await waiting(aio.xread({name: "$"}, block=0))
        id = await asyncio.to_thread(aio.store.xadd, name, {"n": 1})
        return await reader == [[name, [(id, {b"n": b"1"})]]]

    assert all(run(hand_over(b"s")) for run in [*RUNNERS.values()] * 2)
    threads = [in_thread(run, hand_over(name.encode())) for name, run in RUNNERS.items()]
    assert all(thread.result(PATIENCE) for thread in threads)


@on_each_loop
async def test_threads_end_and_let_go_of_a_store_that_is_dropped():
    before, store = store_threads(), rstream.asyncio.open()
    await store.xread({"s": "$"}, block=1)
    started, reference = store_threads() - before, weakref.ref(store.store)
    assert started
    del store
    await until(lambda: not started & store_threads())
    gc.collect()
    assert reference() is None


def test_program_ends_quietly_with_a_read_still_blocked():
    output = run_python("""
        import asyncio, rstream.asyncio
        async def main():
            task = asyncio.create_task(rstream.asyncio.open().xread({"s": "$"}, block=0))
            print(await asyncio.wait([task], timeout=0.05) == (set(), {task}))
        asyncio.run(main())
    """)
    assert output == "True"


# ---- Blocked reads ----


@on_each_loop
async def test_thousand_readers_share_a_thread_and_are_served_in_order_of_arrival(aio):
    fill(aio.store, 0, group="g")
    before, numbers = store_threads(), range(1, 1001)
    readers = await waiting(*(read(aio, f"c{n}", count=1, block=0) for n in numbers))
    assert len(store_threads() - before) == 1
    for n in numbers[:500]:
        await add(aio, n)
    await asyncio.to_thread(lambda: [add(aio.store, n) for n in numbers[500:]])
    replies = await asyncio.gather(*readers)
    assert replies[:500] == [delivered(n) for n in numbers[:500]]
    # Another thread's entry can come while the loop is going through its readers.
    assert sorted(replies, key=str) == sorted(map(delivered, numbers), key=str)


@on_each_loop
async def test_reader_of_several_streams_keeps_its_place_and_a_newcomer_comes_last(aio):
    fill(aio.store, 0, group="g")
    fill(aio.store, 0, name="t", group="g")
    both = aio.xreadgroup("g", "bob", {"t": ">", "s": ">"}, count=1, block=0)
    readers = await waiting(read(aio, count=1, block=0), both, read(aio, count=1, block=0))
    fill(aio.store, 4)
    assert await read(aio, "newcomer") == delivered(4)
    assert await asyncio.gather(*readers) == [delivered(1), delivered(2), delivered(3)]


@on_each_loop
async def test_reader_sees_an_entry_that_the_next_call_deletes(aio):
    [reader] = await waiting(aio.xread({"s": "$"}, block=0))
    await add(aio, 1)
    aio.store.delete("s")
    assert await reader == delivered(1)


@on_each_loop
async def test_timeout_holds_while_writes_keep_waking_the_reader(aio):
    start = time.monotonic()
    reader = asyncio.create_task(aio.xread({"s": "$", "t": "$"}, block=100))
    while not reader.done():
        await aio.xadd("other", {"n": 1}, maxlen=1)
    assert await reader == []
    assert time.monotonic() - start >= 0.1


@on_each_loop
async def test_blocked_read_claims_an_entry_once_it_is_idle_enough(aio):
    fill(aio.store, 1, group="g")
    read_new(aio.store)
    await read(aio, "bob", block=0, claim_min_idle_time=50)
    assert pending(aio.store) == {b"1-0": (b"bob", 2)}


@on_each_loop
async def test_pipeline_without_a_transaction_may_block(aio):
    [task] = await waiting(aio.pipeline(False).xread({"s": "$"}, block=0).xlen("s").execute())
    await add(aio, 1)
    assert await task == [delivered(1), 1]


@on_each_loop
async def test_closing_ends_blocked_reads():
    store = await rstream.asyncio.open()
    [reader] = await waiting(store.xread({"s": "$"}, block=0))
    await store.aclose()
    for call in reader, store.ping():
        with pytest.raises(rstream.StorageError, match="closed"):
            await call
    await store.aclose()


# ---- Cancellation ----


@on_each_loop
async def test_cancelled_read_leaves_later_entries_to_the_living(aio):
    fill(aio.store, 0, group="g")
    gone, living = await waiting(read(aio, "gone", block=0), read(aio, count=1, block=0))
    gone.cancel()
    fill(aio.store, 2)  # before the cancelled task has run
    assert await read(aio) == delivered(2)
    assert await living == delivered(1)
    assert gone.cancelled()
    assert pending(aio.store) == {b"1-0": (b"ann", 1), b"2-0": (b"ann", 1)}


@on_each_loop
async def test_client_works_at_once_after_a_read_that_timed_out(aio):
    client = aio.client()
    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(client.execute_command("XREAD", "BLOCK", 0, "STREAMS", "s", 0), 0.01)
    assert await client.execute_command("XLEN", "s") == 0


async def served_but_not_resumed(store, entries, *reads):
    """Return the tasks of reads that have taken entries, but have not run since."""
    tasks = await waiting(*reads)
    fill(store.store, entries)
    await store.ping()
    assert store.store.xinfo_groups("s")[0]["entries-read"] > 0
    assert not any(task.done() for task in tasks)
    return tasks


@pytest.mark.parametrize("noack", [False, True])
@on_each_loop
async def test_reads_cancelled_after_they_were_served_are_undone(aio, noack):
    fill(aio.store, 0, group="g")
    before = aio.store.xinfo_groups("s")[0]
    reads = [read(aio, count=NODE_ENTRIES + 1, block=0, noack=noack) for _ in range(3)]
    await cancel(*await served_but_not_resumed(aio, 3 * NODE_ENTRIES, *reads))
    assert aio.store.xinfo_groups("s") == [{**before, "consumers": 1, "lag": 3 * NODE_ENTRIES}]
    assert await read(aio, "bob") == delivered(*range(1, 3 * NODE_ENTRIES + 1))


@on_each_loop
async def test_entry_that_is_handed_back_wakes_the_next_reader(aio):
    fill(aio.store, 0, group="g")
    reads = read(aio, block=0), read(aio, "bob", block=0)
    first, second = await served_but_not_resumed(aio, 1, *reads)
    await cancel(first)
    assert await second == delivered(1)
    assert pending(aio.store) == {b"1-0": (b"bob", 1)}


@pytest.mark.parametrize("noack", [False, True])
@on_each_loop
async def test_entries_that_the_group_has_read_past_are_released(aio, noack):
    fill(aio.store, 0, group="g")
    [task] = await served_but_not_resumed(aio, 3, read(aio, count=2, block=0, noack=noack))
    assert read_new(aio.store, "bob") == [entry(3)]
    await cancel(task)
    assert pending(aio.store) == {b"1-0": (b"", 0), b"2-0": (b"", 0), b"3-0": (b"bob", 1)}
    claimed = await aio.xautoclaim("s", "g", "bob", min_idle_time=3_600_000)
    assert claimed[1] == [entry(1), entry(2)]


@on_each_loop
async def test_handing_back_leaves_alone_what_others_have_claimed_or_acknowledged(aio):
    fill(aio.store, 0, group="g")
    [task] = await served_but_not_resumed(aio, 3, read(aio, block=0))
    aio.store.xclaim("s", "g", "bob", 0, ["1-0"])
    aio.store.xack("s", "g", "2-0")
    await cancel(task)
    assert pending(aio.store) == {b"1-0": (b"bob", 2), b"3-0": (b"", 0)}
    assert await read(aio) == []
