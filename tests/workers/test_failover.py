"""A running worker outlives the Redis master that it was using."""

import threading

import pytest

import rstream
from support.redis_cluster import redis_sentinel
from support.waiting import PATIENCE, wait_until
from support.workers import DEAD, OUT, STREAM, Bench, forward, number


@pytest.mark.usefixtures("server")
def test_worker_follows_a_sentinel_failover_and_each_entry_takes_effect_once(spawn):
    half_way, master_is_gone = threading.Event(), threading.Event()

    def handle(message):
        if number(message) == 50:
            half_way.set()
            assert master_is_gone.wait(3 * PATIENCE)
        forward(message)

    with redis_sentinel() as setup, rstream.connect(setup.url) as client:
        bench = Bench(client, setup.url, spawn)
        try:
            bench.fill(100)
            run = bench.start(bench.worker(handle, batch_size=20, claim_after=1.0))
            assert half_way.wait(PATIENCE)
            # Replication is asynchronous, and what it has not carried over is lost to anyone.
            wait_until(lambda: setup.replica.ask("XLEN", STREAM) == 100)
            setup.fail_over()
            master_is_gone.set()

            with setup.replica.server.client() as promoted:
                for n in range(100, 150):
                    promoted.xadd(STREAM, {"n": n})
                wait_until(lambda: promoted.xlen(OUT) >= 150 or run.done())
            assert not run.done(), run.exception()
            wait_until(lambda: not bench.pending())
            assert sorted(bench.numbers(OUT)) == list(range(150))
            assert bench.entries(DEAD) == []
        finally:
            master_is_gone.set()
            bench.close()
