"""rstream.asyncio on disk: locks, syncs and other processes never hold up the loop."""

import asyncio
import random
import statistics
import time

import pytest

import rstream
import rstream.asyncio
from rstream._engine import faults
from support.loops import cancel, on_each_loop, waiting
from support.streams import entry, fill, id_of, pending, read_new

HOLD_THE_LOCK = "store locked", "store.xadd('other', {'n': 1})"


@pytest.fixture
def aio(store_path):
    store = rstream.asyncio.open(store_path)
    with store.store:
        fill(store.store, 0, group="g")
        yield store


def add(store, n):
    return store.xadd("s", entry(n)[1], id=id_of(n))


@on_each_loop
async def test_opening_neither_syncs_nor_waits_for_another_opener(spawn, store_path):
    opener = spawn()
    opener.stall_at("sync", f"rstream.open({str(store_path)!r}).close()")
    store = rstream.asyncio.open(store_path)
    [first_call] = await waiting(add(store, 1))
    opener.resume()
    assert await first_call == b"1-0"
    await store.aclose()


@on_each_loop
async def test_writes_wait_for_a_lock_in_order_while_reads_go_on(aio, spawn, store_path):
    owner = spawn(store_path)
    owner.stall_at(*HOLD_THE_LOCK)
    writes = await waiting(*(add(aio, n) for n in range(1, 101)))
    assert await aio.xlen("s") == 0
    await cancel(writes.pop(50), writes.pop(0))
    owner.resume()
    await asyncio.gather(*writes)
    assert await aio.xrange("s") == [entry(n) for n in range(2, 101) if n != 51]


@on_each_loop
async def test_read_that_needs_the_thread_passes_a_write_that_waits(aio, spawn, store_path):
    owner = spawn(store_path)
    owner.stall_at(*HOLD_THE_LOCK)
    [write] = await waiting(add(aio, 1))
    assert await aio.exists(*(f"key {n}" for n in range(100_000))) == 0
    owner.resume()
    assert await write == id_of(1)


@pytest.mark.parametrize("lock_comes_free", [False, True])
@on_each_loop
async def test_read_cancelled_on_the_thread_takes_nothing(aio, spawn, store_path, lock_comes_free):
    fill(aio.store, 2)
    owner = spawn(store_path)
    owner.stall_at(*HOLD_THE_LOCK)
    [task] = await waiting(aio.xreadgroup("g", "gone", {"s": ">"}))
    if lock_comes_free:
        owner.resume()
        owner.result()
        time.sleep(0.05)  # the thread reads, and the loop does not hear of it
    await cancel(task)
    owner.resume()
    assert pending(aio.store) == {}
    assert read_new(aio.store) == [entry(1), entry(2)]


@on_each_loop
async def test_read_cancelled_before_its_sync_is_undone_even_if_closing_follows(aio, store_path):
    fill(aio.store, 2)
    task = asyncio.create_task(aio.xreadgroup("g", "gone", {"s": ">"}))
    await asyncio.sleep(0)
    assert len(pending(aio.store)) == 2
    assert task.cancel()
    await aio.aclose()
    with rstream.open(store_path) as store:
        assert pending(store) == {}
        assert read_new(store) == [entry(1), entry(2)]


@on_each_loop
async def test_reads_cancelled_at_random_lose_nothing_and_repeat_nothing(aio, spawn, store_path):
    rng, seen, count = random.Random(1), [], 2000

    async def consume():
        while True:
            for _, entries in await aio.xreadgroup("g", "ann", {"s": ">"}, count=3, block=0):
                seen.extend(id for id, _ in entries)

    spawn(store_path).start(f"for n in range({count}): store.xadd('s', dict(n=n), id=n + 1)")
    tasks = [asyncio.create_task(consume()) for _ in range(8)]
    while aio.store.xinfo_groups("s")[0]["last-delivered-id"] != id_of(count):
        await asyncio.sleep(rng.choice([0, 0.001]))
        await cancel(tasks.pop(rng.randrange(len(tasks))))
        tasks.append(asyncio.create_task(consume()))
    await cancel(*tasks)

    owners = pending(aio.store)
    assert sorted(seen) == sorted(id for id in owners if owners[id] == (b"ann", 1))
    released = [id for id in owners if owners[id] == (b"", 0)]
    unread = [id for id, _ in read_new(aio.store)]
    assert sorted(seen + released + unread) == sorted(id_of(n + 1) for n in range(count))


@on_each_loop
async def test_each_call_is_synced_and_concurrent_ones_share_syncs(aio):
    with faults.arm("sync", "count") as trap:
        for n in range(1, 11):
            await add(aio, n)
        await add(aio.pipeline(), 11).execute()
        await add(aio.pipeline(transaction=False), 12).xlen("s").execute()
        assert trap.arrivals >= 12
    with faults.arm("sync", "count") as trap:
        await asyncio.gather(*(add(aio, n) for n in range(13, 513)))
        assert 1 <= trap.arrivals <= 20


@pytest.mark.damages_store
@on_each_loop
async def test_failed_sync_fails_all_who_waited_for_it_and_all_who_are_blocked(aio):
    [reader] = await waiting(aio.xread({"t": "$"}, block=0))
    with faults.arm("sync", "fail"):
        outcomes = await asyncio.gather(add(aio, 1), add(aio, 2), reader, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [rstream.StorageError] * 3
    with pytest.raises(rstream.StorageError):
        await aio.aclose()


@on_each_loop
async def test_no_wake_from_another_process_is_left_to_the_next_poll(aio, spawn, store_path):
    spawn(store_path, sync="never").start("""
        for n in range(1, 201):
            store.xread({"ping": f"{n - 1}-0"}, block=0)
            store.xadd("other", {"n": n})
            store.xadd("pong", {"n": n}, id=f"{n}-0")
    """)
    seconds = []
    for n in range(1, 201):
        start = time.monotonic()
        reader = aio.xread({"pong": id_of(n - 1)}, block=0)
        reply, _ = await asyncio.gather(reader, aio.xadd("ping", {"n": n}, id=id_of(n)))
        assert reply == [[b"pong", [entry(n)]]]
        seconds.append(time.monotonic() - start)
    assert statistics.quantiles(seconds, n=10)[-1] < 0.08  # the poll comes after 0.1


@on_each_loop
async def test_writer_that_dies_before_its_wake_is_noticed(aio, spawn, store_path):
    [reader] = await waiting(aio.xread({"s": "$"}, block=0))
    spawn(store_path).die_at("frame published", "store.xadd('s', {'n': 1}, id='1-0')")
    assert await reader == [[b"s", [entry(1)]]]


def test_forked_child_carries_on_with_a_loop_of_its_own(aio, fork):
    asyncio.run(add(aio, 1))
    child = fork(lambda: asyncio.run(aio.xread({"s": "1-0"}, block=0)))
    asyncio.run(add(aio, 2))
    assert child.result() == [[b"s", [entry(2)]]]
