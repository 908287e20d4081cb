"""Order per key, and the sharing of partitions."""

import asyncio
import itertools
import threading
import time
import zlib
from collections import defaultdict

import pytest
import redis

import rstream
import rstream.asyncio
from rstream.monitoring import Sampler
from support.waiting import PATIENCE, wait_until
from support.workers import DEAD, GROUP, LOG, OUT, STREAM, Spy, forward, number

KEYS = 8


def fill(orders, count, start=0):
    for n in range(start, start + count):
        orders.xadd({"n": n}, key=n % KEYS)


def by_key(numbers):
    lists = defaultdict(list)
    for n in numbers:
        lists[n % KEYS].append(n)
    return lists


def without_repeats(numbers):
    """Each key's numbers, with a message that ran twice in a row counted once."""
    return {key: [n for n, _ in itertools.groupby(run)] for key, run in by_key(numbers).items()}


def test_key_goes_to_the_crc32_of_its_encoding(bench):
    orders = rstream.Partitioned(bench.client, "orders", partitions=5)
    id = orders.xadd({"n": 1}, key=101)
    stream = f"orders:{zlib.crc32(b'101') % 5}"
    assert orders.stream_for(101) == orders.stream_for("101") == stream
    assert bench.client.xrange(stream) == [(id, {b"n": b"1"})]


def test_number_of_partitions_is_stored_and_cannot_change(bench):
    with pytest.raises(rstream.DataError, match="no number of partitions"):
        rstream.Partitioned(bench.client, "orders")
    rstream.Partitioned(bench.client, "orders", partitions=4)
    assert rstream.Partitioned(bench.client, "orders").partitions == 4
    with pytest.raises(rstream.DataError, match="has 4 partitions, not 8"):
        rstream.Partitioned(bench.client, "orders", partitions=8)


@pytest.mark.parametrize("batch", [False, True], ids=["single", "batch"])
def test_order_holds_across_retries_and_workers_that_come_and_go(bench, batch):
    orders = rstream.Partitioned(bench.client, STREAM, partitions=4)
    fill(orders, 240)
    handled, busy, overlaps = [], set(), []

    def handle(job):
        messages = job if batch else [job]
        if (stream := messages[0].stream) in busy:
            overlaps.append(stream)
        busy.add(stream)
        time.sleep(0.002 * len(messages))
        busy.discard(stream)
        assert all(number(m) % 11 or m.attempt > 1 for m in messages)
        handled.extend(map(number, messages))

    options = {"concurrency": 3, "batch_size": 10, "batch": batch, "retry_backoff": 0.01}
    first, second, third = (bench.worker(handle, orders, **options) for _ in range(3))
    bench.start(first)
    wait_until(lambda: len(handled) >= 20)
    runs = [bench.start(worker, until_idle=True) for worker in (second, third)]
    wait_until(lambda: len(handled) >= 120)
    first.stop()
    for run in runs:
        run.result(PATIENCE)
    assert by_key(handled) == by_key(range(240))
    assert overlaps == []


def test_waiting_retry_holds_up_its_own_partition_only(bench):
    orders = rstream.Partitioned(bench.client, STREAM, partitions=4)
    fill(orders, 40)
    worker = bench.worker(lambda m: (1 / number(m), forward(m)), orders, retry_backoff=3600)
    run = bench.start(worker)
    free = [n for n in range(40) if orders.stream_for(n % KEYS) != orders.stream_for(0)]
    bench.wait_for_length(OUT, len(free))
    worker.stop()
    run.result(PATIENCE)
    assert sorted(bench.numbers(OUT)) == free


def test_order_holds_across_kills_and_only_the_interrupted_message_repeats(shared):
    orders = rstream.Partitioned(shared.client, STREAM, partitions=3)
    fill(orders, 48)
    claim_after = 3600 if shared.is_store else 0.4
    assert shared.outlive(kill=[20], partitions=3, max_attempts=2, claim_after=claim_after) == 2
    assert shared.numbers(DEAD) == [20]
    assert without_repeats(shared.numbers(LOG)) == by_key(range(48))
    assert by_key(shared.numbers(OUT)) == by_key(n for n in range(48) if n != 20)
    assert sum(entry[b"attempt"] != b"1" for entry in shared.entries(LOG)) <= 3


def test_nothing_overtakes_an_entry_that_another_consumer_holds(bench):
    orders = rstream.Partitioned(bench.client, STREAM, partitions=1)
    bench.start(bench.worker(forward, orders, claim_after=3600))
    fill(orders, 1)
    bench.wait_for_length(OUT, 1)
    (stream,) = orders.streams
    with bench.client.pipeline(transaction=True) as pipeline:
        pipeline.xadd(stream, {"n": 1}).xreadgroup(GROUP, "other", {stream: ">"})
        held, _ = pipeline.execute()
    fill(orders, 2, 2)
    time.sleep(0.3)
    assert bench.numbers(OUT) == [0]
    bench.client.xack(stream, GROUP, held)
    wait_until(lambda: bench.numbers(OUT) == [0, 2, 3])


def test_partitions_spread_over_the_workers_and_return_when_one_leaves(bench):
    orders = rstream.Partitioned(bench.client, "orders", partitions=4)
    served_by, rounds = {}, threading.Semaphore(0)

    def serving(name):
        return lambda message: (served_by.update({message.stream: name}), rounds.release())

    def shares():
        for stream in orders.streams:
            bench.client.xadd(stream, {"n": 0})
        assert all(rounds.acquire(timeout=PATIENCE) for _ in orders.streams)
        return sorted(served_by.values())

    bench.start(bench.worker(serving("a"), orders, claim_after=3600))
    assert shares() == list("aaaa")
    bench.start(second := bench.worker(serving("b"), orders, claim_after=3600))
    wait_until(lambda: shares() == list("aabb"))
    second.stop()
    wait_until(lambda: shares() == list("aaaa"))


def test_asyncio_store_serves_both_the_producer_and_the_worker():
    seen = []

    async def handle(message):
        seen.append(number(message))

    async def main():
        async with rstream.asyncio.open() as store:
            orders = rstream.Partitioned(store, "orders", partitions=4)
            for n in range(24):
                await orders.xadd({"n": n}, key=n % KEYS)
            worker = rstream.Worker(store, orders, GROUP, handle, concurrency=4)
            await worker.run_async(until_idle=True)

    asyncio.run(main())
    assert by_key(seen) == by_key(range(24))


def test_dead_letters_of_all_partitions_are_sent_back(bench):
    orders, seen = rstream.Partitioned(bench.client, "orders", partitions=4), []
    fill(orders, 16)
    bench.drain(lambda message: 1 / 0, orders, max_attempts=1)
    assert rstream.retry_dead_letters(bench.client, orders) == 16
    bench.drain(seen.append, orders)
    assert by_key(map(number, seen)) == by_key(range(16))


def test_partitions_share_the_sync_of_their_acks(open_store, store_path):
    store = open_store(store_path)
    orders = rstream.Partitioned(store, STREAM, partitions=8)
    for stream in orders.streams:
        store.xadd_many(stream, [{"n": 1}] * 50)
    syncs_seen = []

    def handle(message):
        syncs_seen.append(Sampler(store).sample().storage.syncs)

    rstream.Worker(store, orders, GROUP, handle).run(until_idle=True)
    assert len(syncs_seen) == 400
    assert 50 <= len(set(syncs_seen)) <= 200


def test_output_refused_in_one_partition_spares_those_acked_with_it(bench):
    orders = rstream.Partitioned(bench.client, "{s}", partitions=4)
    bench.client.xadd("{s}:spent", {"n": 0}, id=f"{2**64 - 1}-{2**64 - 1}")
    fill(orders, 40)

    def handle(message):
        message.emit("{s}:spent" if number(message) == 17 else "{s}:out", message.fields)

    bench.worker(handle, orders, max_attempts=1, dead_letter="{s}:dead").run(until_idle=True)
    emitted = [int(fields[b"n"]) for _, fields in bench.client.xrange("{s}:out")]
    assert by_key(emitted) == by_key(n for n in range(40) if n != 17)
    assert bench.client.xlen("{s}:dead") == 1


def test_output_past_the_limits_spares_those_acked_with_it(make_bench):
    bench = make_bench("memory")
    orders = rstream.Partitioned(bench.client, "{s}", partitions=4)
    fill(orders, 40)
    too_wide = dict.fromkeys(range(1_000_001), "")

    def handle(message):
        message.emit("{s}:out", too_wide if number(message) == 17 else message.fields)

    bench.worker(handle, orders, max_attempts=1, dead_letter="{s}:dead").run(until_idle=True)
    assert by_key(bench.numbers("{s}:out")) == by_key(n for n in range(40) if n != 17)
    assert bench.numbers("{s}:dead") == [17]


@pytest.mark.parametrize("is_run", [False, True], ids=["request", "reply"])
def test_acks_sent_together_take_effect_once_though_some_are_lost(make_bench, is_run):
    bench = make_bench("redis")
    orders = rstream.Partitioned(bench.client, STREAM, partitions=4)
    fill(orders, 40)
    tries = itertools.count(1)

    def flaky(name, args, call):
        def execute(**options):
            if next(tries) % 3:
                return send(**options)
            if is_run:
                send(**options)
            raise redis.ConnectionError("lost")

        result = call()
        if name == "pipeline":
            send, result.execute = result.execute, execute
        return result

    bench.worker(forward, orders, client=Spy(bench.client, flaky)).run(until_idle=True)
    assert by_key(bench.numbers(OUT)) == by_key(range(40))
    assert next(tries) > 3
