"""Retries and dead letters that share a command, and so a sync."""

import time
from collections import Counter

import pytest

import rstream
from rstream.monitoring import Sampler
from support.waiting import PATIENCE, wait_until
from support.workers import DEAD, GROUP, OUT, STREAM, Spy, forward, number

LEASE = 0.4


def fail(message):
    raise ValueError("out of stock")


def due_for_a_retry(bench, count):
    """Add entries that have failed once, long ago."""
    ids = bench.fill(count)
    bench.client.xgroup_create(STREAM, GROUP, id="0")
    bench.client.xreadgroup(GROUP, "rstream:released", {STREAM: ">"})
    bench.client.xclaim(STREAM, GROUP, "rstream:released", 0, ids, idle=9000, justid=True)
    return ids


def counts(bench):
    return [row["times_delivered"] for row in bench.pending()]


@pytest.mark.parametrize("max_attempts", [1, 3])
def test_entries_that_fail_together_share_their_syncs(open_store, tmp_path, max_attempts):
    store = open_store(tmp_path / "store")
    with store.pipeline() as pipeline:
        for n in range(300):
            pipeline.xadd(STREAM, {"n": n})
        pipeline.execute()
    worker = rstream.Worker(store, STREAM, GROUP, fail, max_attempts=max_attempts, retry_backoff=0)
    worker.run(until_idle=True)
    letters = [fields for _, fields in store.xrange(DEAD)]
    assert sorted(int(letter[b"n"]) for letter in letters) == list(range(300))
    assert {int(letter[b"dead:attempts"]) for letter in letters} == {max_attempts}
    assert Sampler(store).sample().storage.syncs < 150


def test_retries_that_were_counted_and_not_started_are_handed_back_uncounted(bench):
    due_for_a_retry(bench, 5)
    seen = []
    worker = bench.worker(lambda message: (seen.append(counts(bench)), worker.stop()))
    bench.start(worker).result(PATIENCE)
    assert seen == [[2] * 5]
    assert counts(bench) == [1] * 4


def test_death_among_retries_costs_the_others_none(shared):
    due_for_a_retry(shared, 5)
    options = {"max_attempts": 3, "claim_after": LEASE}
    with pytest.raises(AssertionError, match="has died"):
        shared.process(kill=range(5), **options).result()
    failures = []
    shared.drain(lambda message: failures.append(number(message)) or fail(message), **options)
    assert Counter(failures) == dict.fromkeys(range(5), 2)


def test_with_a_batch_size_of_one_each_retry_is_acked_before_the_next(bench):
    bench.fill(5)
    finished = []

    def handle(message):
        if message.attempt == 1:
            fail(message)
        finished.append(bench.client.xlen(OUT))
        time.sleep(0.005)  # so that the next falls due
        forward(message)

    bench.drain(handle, batch_size=1, retry_backoff=0.02)
    assert finished == list(range(5))


def test_with_a_batch_size_of_one_a_retry_is_acked_before_an_entry_read_beside_it(bench):
    bench.fill(1)
    was_acked = []

    def handle(message):
        if message.attempt == 1 and number(message) == 0:
            fail(message)  # the worker starts a blocking read, which the retry outlasts
        if number(message) == 0:
            bench.fill(1, start=1)
            time.sleep(0.05)
            forward(message)
        else:
            was_acked.append(bench.client.xlen(OUT) == 1)

    bench.start(bench.worker(handle, batch_size=1, retry_backoff=0.05))
    wait_until(lambda: was_acked)
    assert was_acked == [True]


def test_with_a_batch_size_of_one_no_retry_starts_while_an_ack_waits_for_room(make_bench, caplog):
    bench, started = make_bench("memory"), []
    due_for_a_retry(bench, 3)
    bench.client.xadd(OUT, {"n": -1})
    bench.client.xgroup_create(OUT, GROUP, id="0")
    bench.client.set_retention(OUT, maxlen=1, unacked="reject")
    worker = bench.worker(lambda message: (started.append(message), forward(message)), batch_size=1)
    run = bench.start(worker, until_idle=True)
    wait_until(lambda: "waiting for room" in caplog.text)
    time.sleep(0.1)
    assert len(started) == 1
    bench.client.xgroup_destroy(OUT, GROUP)
    bench.client.set_retention(OUT, maxlen=10)
    run.result(PATIENCE)
    assert len(started) == 3


def test_retry_that_was_deleted_after_it_was_counted_is_cleared(bench, caplog):
    ids, seen = due_for_a_retry(bench, 5), []
    bench.drain(lambda message: (seen.append(message), bench.client.xdel(STREAM, *ids)))
    assert (len(seen), bench.pending()) == (1, [])
    assert [id for id in ids if id.decode() not in caplog.text] == [seen[0].id]


def test_counted_retries_that_were_lost_with_the_lease_do_not_start(make_bench):
    bench, started = make_bench("memory"), []
    ids = due_for_a_retry(bench, 3)

    def stall(name, args, call):
        if started and args[:1] == ("XRANGE",) and args[2] in ids and bench.pending():
            time.sleep(LEASE)  # as the next retry is read, and so with no renewal
            bench.client.xack(STREAM, GROUP, *ids)  # as by a worker that took them over
        return call()

    bench.drain(started.append, client=Spy(bench.client, stall), claim_after=LEASE)
    assert len(started) == 1


def test_letter_that_is_too_large_costs_no_other_its_fields(make_bench):
    bench = make_bench("memory")
    for n in range(3):
        bench.client.xadd(STREAM, {"text": "x" * (5000 if n == 1 else 1)})
    bench.client.xgroup_create(DEAD, GROUP, id="0", mkstream=True)
    bench.client.set_retention(DEAD, max_bytes=2000, unacked="reject")
    bench.drain(fail, max_attempts=1)
    assert [letter.get(b"text") for letter in bench.entries(DEAD)] == [b"x", None, b"x"]


def test_dead_letters_fill_what_room_there_is_and_the_rest_wait(make_bench, caplog):
    bench, read = make_bench("memory"), []
    bench.fill(20)
    bench.client.xgroup_create(DEAD, GROUP, id="0", mkstream=True)
    bench.client.set_retention(DEAD, maxlen=8, unacked="reject")
    run = bench.start(bench.worker(fail, max_attempts=1), until_idle=True)
    wait_until(lambda: "waiting for room" in caplog.text)
    assert bench.client.xlen(DEAD) == 8
    bench.start(bench.worker(read.append, DEAD))
    run.result(PATIENCE)
    wait_until(lambda: len(read) == 20)
    assert [number(message) for message in read] == list(range(20))


def test_large_dead_letters_do_not_make_one_huge_command(make_bench):
    bench, sizes = make_bench("memory"), []
    for n in range(10):
        bench.client.xadd(STREAM, {"n": n, "text": "x" * 400_000})

    def measure(name, args, call):
        sizes.append(sum(len(argument) for argument in args if isinstance(argument, bytes)))
        return call()

    bench.drain(fail, client=Spy(bench.client, measure), max_attempts=1)
    assert bench.numbers(DEAD) == list(range(10))
    assert 400_000 < max(sizes) < 1 << 20
