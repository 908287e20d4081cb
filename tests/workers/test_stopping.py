"""Ending a run: by `stop`, a signal or cancellation."""

import asyncio
import signal
import threading
import time

import pytest

from support.waiting import PATIENCE, wait_until
from support.workers import DEAD, LOG, OUT, STREAM, Spy, as_async, forward, number


@pytest.mark.parametrize("style", [lambda handler: handler, as_async], ids=["plain", "async"])
def test_stop_in_mid_batch_acks_what_ran_and_hands_back_the_rest_unspent(bench, style):
    bench.fill(10)
    seen = []

    def handle(message):
        forward(message)
        if number(message) == 3:
            worker.stop()

    bench.start(worker := bench.worker(style(handle))).result(PATIENCE)
    assert bench.numbers(OUT) == [0, 1, 2, 3]
    assert len(bench.pending()) == 6
    bench.drain(seen.append, claim_after=3600)
    assert [(number(m), m.attempt) for m in seen] == [(n, 1) for n in range(4, 10)]
    assert bench.consumers() == []


def test_unstarted_entries_are_handed_back_while_a_slow_handler_finishes(bench):
    bench.fill(4)
    started, release = threading.Event(), threading.Event()
    slow = bench.worker(lambda message: (started.set(), release.wait(PATIENCE), forward(message)))
    run = bench.start(slow)
    assert started.wait(PATIENCE)
    slow.stop()
    bench.start(bench.worker(forward, claim_after=3600))
    bench.wait_for_length(OUT, 3)
    release.set()
    run.result(PATIENCE)
    assert bench.numbers(OUT) == [1, 2, 3, 0]


def test_backoff_and_attempts_outlast_a_restart(bench):
    bench.fill(1)
    seen = []

    def handle(message):
        seen.append((message.attempt, time.monotonic()))
        if message.attempt == 1:
            worker.stop()
            raise ValueError

    worker = bench.worker(handle, retry_backoff=0.3, claim_after=3600)
    bench.start(worker).result(PATIENCE)
    bench.start(worker, until_idle=True).result(PATIENCE)
    assert [attempt for attempt, _ in seen] == [1, 2]
    assert seen[1][1] - seen[0][1] >= 0.29  # the back end counts whole milliseconds


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["term", "int"])
def test_signal_lets_the_running_handler_finish(shared, number):
    shared.fill(100)
    worker = shared.process(pause=0.2)
    shared.wait_for_length(LOG, 1)
    worker.send_signal(number)
    worker.result()
    assert shared.numbers(OUT) == shared.numbers(LOG)
    assert len(shared.pending()) == 100 - shared.client.xlen(OUT) > 0
    restored = "import signal; signal.getsignal(signal.SIGTERM) == signal.SIG_DFL"
    assert worker.run(restored)


def test_second_ctrl_c_interrupts_the_handler_and_still_hands_back(make_bench):
    bench = make_bench("disk")
    bench.fill(2)
    worker = bench.process(hang=[0])
    bench.wait_for_length(LOG, 1)
    worker.send_signal(signal.SIGINT)
    wait_until(lambda: bench.pending()[1]["times_delivered"] == 0)
    worker.send_signal(signal.SIGINT)
    with pytest.raises(InterruptedError):
        worker.result()
    assert [(row["consumer"], row["times_delivered"]) for row in bench.pending()] == [
        (b"rstream:interrupted", 1),
        (b"rstream:released", 0),
    ]


class Abort(BaseException):
    pass


@pytest.mark.parametrize("style", [lambda handler: handler, as_async], ids=["plain", "async"])
@pytest.mark.parametrize("ending", [SystemExit, Abort])
def test_handler_that_exits_ends_the_run_and_spends_an_attempt(make_bench, ending, style):
    bench = make_bench("memory")
    bench.fill(1)

    def handle(message):
        raise ending

    for _ in range(2):
        with pytest.raises(ending):
            bench.drain(style(handle), max_attempts=2)
    assert bench.numbers(DEAD) == [0]


def test_cancelled_handler_loses_no_retry_however_often(bench):
    bench.fill(1)
    attempts = []

    async def cancel_a_run():
        async def handle(message):
            run.cancel()
            await asyncio.Event().wait()

        run = asyncio.create_task(bench.worker(handle).run_async())
        await asyncio.wait([run])

    for _ in range(3):
        asyncio.run(cancel_a_run())
    bench.drain(lambda message: attempts.append(message.attempt) or 1 / 0, max_attempts=3)
    assert attempts == [2, 2, 3]


def test_stop_before_a_run_ends_that_run_only(make_bench):
    bench = make_bench("memory")
    bench.fill(1)
    worker = bench.worker(forward)
    worker.stop()
    worker.run()
    assert bench.numbers(OUT) == []
    worker.run(until_idle=True)
    assert bench.numbers(OUT) == [0]


def test_worker_cannot_run_twice_at_once(make_bench):
    bench = make_bench("memory")
    bench.start(worker := bench.worker(forward))
    wait_until(lambda: bench.client.exists(STREAM))
    with pytest.raises(RuntimeError, match="running already"):
        worker.run()


def test_cancelling_cancels_the_handlers_and_hands_everything_back(bench):
    bench.fill(80)
    cancelled = []

    async def main():
        started, all_started = [], asyncio.Event()

        async def handle(message):
            started.append(message)
            if len(started) == 50:
                all_started.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.append(message)

        threads = threading.active_count()
        run = asyncio.create_task(bench.worker(handle, concurrency=50).run_async())
        await asyncio.wait_for(all_started.wait(), PATIENCE)
        assert threading.active_count() - threads <= 3
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run

    asyncio.run(main())
    assert len(cancelled) == 50
    assert [row["times_delivered"] for row in bench.pending()] == [1] * 50 + [0] * 30
    assert bench.consumers() == [b"rstream:interrupted", b"rstream:released"]


def test_run_that_is_cancelled_twice_while_it_starts_still_ends(make_bench):
    bench = make_bench("memory")
    bench.fill(1)
    runners, may_start = [], threading.Event()

    def hold_up(name, arguments, call):
        if name == "xgroup_create":
            runners.append(threading.current_thread())
            may_start.wait(PATIENCE)
        return call()

    async def main():
        run = asyncio.create_task(worker.run_async())
        while not run.done():
            await asyncio.sleep(0)
            run.cancel()

    worker = bench.worker(forward, client=Spy(bench.client, hold_up))
    asyncio.run(main())
    may_start.set()
    try:
        wait_until(lambda: runners and not runners[0].is_alive())
    finally:
        worker.stop()
    assert bench.numbers(OUT) == []


def test_handler_that_raises_cancelled_error_by_itself_has_merely_failed(make_bench):
    async def handle(message):
        raise asyncio.CancelledError

    bench = make_bench("memory")
    bench.fill(1)
    bench.drain(handle)
    assert bench.numbers(DEAD) == [0]


@pytest.mark.parametrize("is_async", [False, True], ids=["plain", "async"])
def test_run_async_makes_no_blocking_call_on_the_event_loop(bench, is_async):
    bench.fill(3)
    threads = set()

    def handle(message):
        if not is_async:
            threads.add(threading.get_ident())
        forward(message)
        assert number(message) != 1

    async def main():
        client = Spy(bench.client, lambda _, __, call: threads.add(threading.get_ident()) or call())
        worker = bench.worker(as_async(handle) if is_async else handle, client=client)
        run = asyncio.create_task(worker.run_async())
        await asyncio.to_thread(bench.wait_for_length, DEAD, 1)
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(main())
    assert bench.numbers(OUT) == [0, 2]
    assert threads
    assert threading.get_ident() not in threads
    assert bench.consumers() == []
