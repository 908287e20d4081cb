"""Workers that die, stall or lose their footing."""

import random
import signal
import threading
import time
from collections import Counter

import pytest
import redis

import rstream
from support.waiting import PATIENCE, in_thread, wait_until
from support.workers import DEAD, GROUP, LOG, OUT, STREAM, Spy, forward, number

LEASE = 0.4


def lease(bench):
    """A claim_after. A Store must not need it to pass."""
    return 3600 if bench.is_store else LEASE


def hold(bench, consumer="other"):
    """Deliver all entries to a consumer that is no Worker."""
    bench.client.xgroup_create(STREAM, GROUP, id="0")
    bench.client.xreadgroup(GROUP, consumer, {STREAM: ">"})


@pytest.mark.parametrize(
    ("options", "deaths"),
    [
        ({"max_attempts": 3}, 3),
        ({"max_attempts": 1, "concurrency": 4, "pause": 0.002}, 2),
        ({"max_attempts": 2, "batch": True}, 2),
    ],
    ids=["plain", "concurrent", "batch"],
)
def test_message_that_kills_its_process_takes_no_other_with_it(shared, options, deaths):
    shared.fill(20)
    assert shared.outlive(kill=[7], claim_after=lease(shared), **options) == deaths
    (letter,) = shared.entries(DEAD)
    assert (letter[b"n"], letter[b"dead:attempts"]) == (b"7", b"%d" % deaths)
    assert b"died" in letter[b"dead:error"]
    assert sorted(shared.numbers(OUT)) == [n for n in range(20) if n != 7]
    starts = Counter(shared.numbers(LOG))
    assert starts.pop(7) == deaths
    assert max(starts.values()) <= 2


def test_last_attempt_is_not_blamed_for_a_death_beside_it(bench):
    bench.fill(2)
    hold(bench, "host:1:abcd")
    ids = [row["message_id"] for row in bench.pending()]
    bench.client.xclaim(STREAM, GROUP, "host:1:abcd", 0, ids[:1], retrycount=3)
    bench.client.xclaim(STREAM, GROUP, "host:2:abcd+alone", 0, ids[1:], retrycount=3)
    bench.drain(forward, max_attempts=3, claim_after=0.1)
    assert (bench.numbers(OUT), bench.numbers(DEAD)) == ([0], [1])


@pytest.mark.parametrize("max_attempts", [1, 2, 3])
def test_death_of_its_worker_costs_an_entry_no_retry(bench, max_attempts):
    bench.fill(3)
    hold(bench)
    failures = Counter()

    def handle(message):
        assert message.attempt > 1
        if number(message) == 0 or failures[number(message)] < max_attempts - 1:
            failures[number(message)] += 1
            raise ValueError
        forward(message)

    bench.drain(handle, max_attempts=max_attempts, claim_after=0.1)
    assert (sorted(bench.numbers(OUT)), bench.numbers(DEAD)) == ([1, 2], [0])
    assert failures[0] == max_attempts


@pytest.mark.parametrize("partitions", [None, 1], ids=["stream", "partitioned"])
def test_entries_that_were_taken_over_and_handed_back_lose_no_retry(bench, partitions):
    source = rstream.Partitioned(bench.client, STREAM, 1) if partitions else STREAM
    stream = source.streams[0] if partitions else STREAM
    for n in range(4):
        bench.client.xadd(stream, {"n": n})
    bench.client.xgroup_create(stream, GROUP, id="0")
    bench.client.xreadgroup(GROUP, "other", {stream: ">"})
    time.sleep(LEASE)
    worker = bench.worker(lambda message: worker.stop(), source, claim_after=LEASE)
    bench.start(worker).result(PATIENCE)
    failures = []
    bench.drain(lambda message: failures.append(number(message)) or 1 / 0, source)
    assert Counter(failures) == {1: 3, 2: 3, 3: 3}


@pytest.mark.parametrize("is_full", [False, True], ids=["acked", "waiting-for-room"])
def test_suspect_that_has_succeeded_is_not_blamed_for_the_next_death(make_bench, is_full):
    bench, owners = make_bench("memory"), []
    bench.fill(2)
    bench.client.xgroup_create(STREAM, GROUP, id="0")
    bench.client.xreadgroup(GROUP, "other", {STREAM: ">"}, count=1)
    bench.client.xgroup_create(OUT, GROUP, id="0", mkstream=True)
    bench.client.set_retention(OUT, maxlen=1 if is_full else 9, unacked="reject")
    bench.client.xadd(OUT, {"n": -1})
    bench.fill(1, 2)

    def handle(message):
        if number(message) == 0:
            forward(message)
        elif number(message) == 1:  # the other's lease ends with an entry still in hand here
            time.sleep(2 * LEASE)
        else:
            owners.extend(row["consumer"] for row in bench.pending())
            worker.stop()

    worker = bench.worker(handle, claim_after=LEASE)
    bench.start(worker).result(PATIENCE)
    assert len(owners) == 1 + is_full
    assert not any(owner.endswith(b"+alone") for owner in owners)


def test_busy_worker_leaves_a_dead_ones_entries_to_one_that_is_free(make_bench):
    bench, is_busy, is_over = make_bench("disk"), threading.Event(), threading.Event()
    bench.fill(3)
    victim = bench.process(hang=[0], claim_after=3600)
    bench.wait_for_length(LOG, 1)
    bench.fill(1, 3)
    bench.start(bench.worker(lambda message: (is_busy.set(), is_over.wait(PATIENCE))))
    try:
        assert is_busy.wait(PATIENCE)
        victim.kill()
        time.sleep(0.5)
        bench.start(bench.worker(forward, claim_after=3600))
        wait_until(lambda: bench.numbers(OUT) == [0, 1, 2])
    finally:
        is_over.set()


def test_worker_that_is_never_idle_still_takes_a_dead_ones_entries(make_bench):
    bench, seen = make_bench("disk"), []
    bench.fill(3)
    victim = bench.process(hang=[0], claim_after=3600)
    bench.wait_for_length(LOG, 1)
    bench.fill(2000, 3)

    def handle(message):
        seen.append(number(message))
        time.sleep(0.02)

    bench.start(bench.worker(handle, concurrency=4, batch_size=2000, claim_after=3600))
    wait_until(lambda: seen)
    victim.kill()
    killed = time.monotonic()
    wait_until(lambda: {0, 1, 2} <= set(seen))
    assert time.monotonic() - killed < 1


def test_suspects_run_with_nothing_beside_them(bench):
    bench.fill(4)
    hold(bench)
    bench.fill(40, 4)
    time.sleep(LEASE)
    running, company = set(), {}

    def handle(message):
        running.add(n := number(message))
        time.sleep(0.003)
        company[n] = running - {n}
        running.remove(n)

    bench.drain(handle, concurrency=4, claim_after=LEASE)
    assert [company[n] for n in range(4)] == [set()] * 4
    assert any(company.values())


def test_on_a_store_a_killed_workers_entries_run_elsewhere_within_a_second(make_bench):
    bench, started = make_bench("disk"), []
    bench.fill(3)
    victim = bench.process(hang=[0], claim_after=3600)
    bench.wait_for_length(LOG, 1)
    bench.start(bench.worker(lambda message: started.append(time.monotonic()), claim_after=3600))
    time.sleep(0.3)
    assert started == []
    victim.kill()
    killed = time.monotonic()
    wait_until(lambda: len(started) == 3)
    assert started[0] - killed < 1


def test_worker_killed_while_reclaiming_leaves_all_of_it_claimable(shared):
    shared.fill(10)
    for hang in 0, 4:
        victim = shared.process(hang=[hang], claim_after=lease(shared))
        wait_until(lambda hang=hang: shared.numbers(LOG)[-1:] == [hang])
        assert len(shared.pending()) == 10 - hang
        victim.kill()
    shared.drain(forward, claim_after=lease(shared))
    assert shared.numbers(OUT) == list(range(10))


@pytest.mark.parametrize("partitions", [None, 4], ids=["stream", "partitioned"])
def test_random_kills_lose_no_entry_and_double_no_emit(make_bench, partitions):
    bench, chance = make_bench("disk"), random.Random(1)
    if partitions:
        orders = rstream.Partitioned(bench.client, STREAM, partitions)
        for n in range(1500):
            orders.xadd({"n": n}, key=n % 8)
    else:
        bench.fill(1500)
    options = {"partitions": partitions, "concurrency": 2, "batch_size": 20, "max_attempts": 99}
    workers = [bench.process(pause=0.002, **options) for _ in range(2)]
    for progress in sorted(chance.sample(range(1200), 8)):
        bench.wait_for_length(OUT, progress)
        workers.pop(chance.randrange(2)).kill()
        workers.append(bench.process(pause=0.002, **options))
    bench.process(until_idle=True, **options).result()
    emitted = bench.numbers(OUT)
    assert sorted(emitted) == list(range(1500))
    if partitions:
        assert sorted(emitted, key=lambda n: n % 8) == sorted(range(1500), key=lambda n: n % 8)


def test_workers_that_reclaim_at_once_never_share_an_entry(bench):
    bench.fill(60)
    hold(bench)
    ids = [row["message_id"] for row in bench.pending()]
    bench.client.xclaim(STREAM, GROUP, "other", 0, ids, idle=7_200_000, justid=True)
    both_have_looked, seen = threading.Event(), []
    together = threading.Barrier(2, action=both_have_looked.set)

    def after_both_have_looked(name, args, call):
        reply = call()
        if name == "xpending_range" and not both_have_looked.is_set():
            together.wait(PATIENCE)
        return reply

    client = Spy(bench.client, after_both_have_looked)
    workers = [bench.worker(seen.append, client=client, claim_after=3600) for _ in range(2)]
    for run in [bench.start(worker, until_idle=True) for worker in workers]:
        run.result(PATIENCE)
    assert sorted(map(number, seen)) == list(range(60))


def test_xautoclaim_from_two_processes_gives_each_entry_to_one(make_bench, spawn):
    bench = make_bench("disk")
    ids = bench.fill(500)
    hold(bench)
    bench.client.xclaim(STREAM, GROUP, "other", 0, ids, idle=7_200_000, justid=True)
    peers = [spawn(bench.url) for _ in range(2)]
    claim = "store.xautoclaim(stream, group, str(os.getpid()), 3_600_000, count=50, justid=True)"
    for peer in peers:
        peer.start(f"[id for _ in range(10) for id in {claim}]", stream=STREAM, group=GROUP)
    assert sorted(id for peer in peers for id in peer.result()) == sorted(ids)


def test_slow_handler_keeps_its_entry_and_those_behind_it(bench):
    bench.fill(3)
    stolen, started = [], threading.Event()

    def slow(message):
        if not started.is_set():
            started.set()
            time.sleep(1.5)

    run = bench.start(bench.worker(slow, claim_after=0.9), until_idle=True)
    assert started.wait(PATIENCE)
    bench.drain(stolen.append, claim_after=0.9)
    run.result(PATIENCE)
    assert stolen == []


def test_stalled_worker_that_wakes_up_neither_emits_nor_starts_what_it_lost(shared):
    shared.fill(5)
    sleeper = shared.process(pause=0.5, claim_after=LEASE, until_idle=True)
    shared.wait_for_length(LOG, 1)
    # Freeze it between calls: in the middle of one it could hold a Store's lock.
    while True:
        sleeper.stop()
        probe = in_thread(shared.client.xadd, "probe", {"n": 0})
        time.sleep(0.05)
        if probe.done():
            break
        sleeper.resume()
    starts = shared.client.xlen(LOG)
    shared.drain(forward, claim_after=LEASE)
    sleeper.send_signal(signal.SIGCONT)
    sleeper.result()
    assert sorted(shared.numbers(OUT)) == list(range(5))
    assert shared.client.xlen(LOG) == starts


@pytest.mark.parametrize("ending", [forward, lambda message: 1 / 0], ids=["emit", "dead-letter"])
def test_worker_that_lost_an_entry_cannot_end_it(bench, ending, caplog):
    (id,) = bench.fill(1)

    def handle(message):
        bench.client.xclaim(STREAM, GROUP, "thief", 0, [id])
        worker.stop()
        ending(message)

    bench.start(worker := bench.worker(handle, max_attempts=1)).result(PATIENCE)
    assert [row["consumer"] for row in bench.pending()] == [b"thief"]
    assert not bench.client.exists(OUT, DEAD)
    assert "no longer this worker's" in caplog.text


def test_pending_entry_that_was_deleted_is_reported_and_cleared(bench, caplog):
    ids = bench.fill(3)
    hold(bench)
    bench.client.xdel(STREAM, ids[1])
    bench.drain(forward, claim_after=0.1)
    assert bench.numbers(OUT) == [0, 2]
    assert f"{ids[1].decode()}: trimmed or deleted" in caplog.text


def test_entry_trimmed_while_it_runs_survives_renewals_and_still_emits(bench):
    bench.fill(1)

    def handle(message):
        bench.client.xtrim(STREAM, 0, approximate=False)
        time.sleep(0.2)
        forward(message)

    bench.drain(handle, claim_after=0.15)
    assert bench.numbers(OUT) == [0]


def test_entry_released_by_xnack_is_taken_at_once(make_bench):
    bench = make_bench("memory")
    ids = bench.fill(2)
    hold(bench)
    bench.client.execute_command("XNACK", STREAM, GROUP, "FATAL", "IDS", 2, *ids)
    bench.drain(forward, claim_after=3600)
    assert bench.numbers(OUT) == [0, 1]


@pytest.mark.parametrize("lost", ["group", "stream"])
def test_deleted_group_is_made_again_and_an_idle_worker_does_not_spin(bench, lost, caplog):
    calls = []
    client = Spy(bench.client, lambda name, args, call: (calls.append(name), call())[1])
    bench.fill(1)
    bench.start(bench.worker(forward, client=client))
    bench.wait_for_length(OUT, 1)
    calls.clear()
    began = time.monotonic()
    if lost == "group":
        bench.client.xgroup_destroy(STREAM, GROUP)
    else:
        bench.client.delete(STREAM)
    bench.fill(1, 1)
    expected = [0, 0, 1] if lost == "group" else [0, 1]
    wait_until(lambda: bench.numbers(OUT) == expected)
    time.sleep(0.2)
    assert len(calls) < 30 + 50 * (time.monotonic() - began)
    assert "the group is gone" in caplog.text


@pytest.mark.parametrize("lose", ["request", "reply"])
def test_dropped_connections_lose_and_double_nothing(bench, lose):
    bench.fill(12)
    calls = Counter()

    def flaky(name, args, call):
        kind = "read" if name == "xreadgroup" else next((a for a in args if a in verbs), None)
        calls[kind] += 1
        if kind is None or calls[kind] != 2:
            return call()
        if lose == "reply":
            call()
        raise redis.ConnectionError("dropped")

    def handle(message):
        forward(message)
        if number(message) % 6 == 0 and message.attempt == 1:
            raise ValueError

    verbs = "ACK", "PASS"
    bench.drain(handle, client=Spy(bench.client, flaky), batch_size=4, claim_after=3600)
    assert sorted(bench.numbers(OUT)) == list(range(12))
    assert calls["read"] > 2
    assert calls["ACK"] > 2


def test_worker_outlasts_killed_connections_and_a_flushed_script_cache(make_bench):
    bench = make_bench("redis")
    bench.start(bench.worker(forward, claim_after=LEASE))
    for n in range(3):
        bench.fill(1, n)
        bench.wait_for_length(OUT, n + 1)
        bench.client.script_flush()
        bench.client.client_kill_filter(_type="normal", skipme=True)
    assert bench.numbers(OUT) == [0, 1, 2]


def test_unreachable_back_end_is_tried_ever_less_often(make_bench):
    bench, tries, is_down = make_bench("memory"), [], threading.Event()

    def outage(name, args, call):
        if is_down.is_set():
            tries.append(time.monotonic())
            raise redis.ConnectionError("refused")
        return call()

    bench.fill(1)
    bench.start(bench.worker(forward, client=Spy(bench.client, outage)))
    bench.wait_for_length(OUT, 1)
    is_down.set()
    wait_until(lambda: len(tries) >= 5)
    is_down.clear()
    assert tries[4] - tries[0] >= 0.5
    bench.fill(1, 1)
    bench.wait_for_length(OUT, 2)


def test_worker_that_cannot_renew_starts_nothing_once_its_lease_is_over(make_bench):
    bench, started, is_down = make_bench("memory"), [], threading.Event()

    def outage(name, args, call):
        if is_down.is_set():
            raise redis.ConnectionError("refused")
        return call()

    def handle(message):
        started.append(number(message))
        if len(started) == 1:
            is_down.set()
            time.sleep(LEASE)

    bench.fill(3)
    worker = bench.worker(handle, client=Spy(bench.client, outage), claim_after=LEASE)
    run = bench.start(worker, until_idle=True)
    assert is_down.wait(PATIENCE)
    time.sleep(LEASE + 0.2)
    assert started == [0]
    is_down.clear()
    run.result(PATIENCE)
    assert started == [0, 1, 2]


def test_closing_the_store_ends_the_run_with_an_error(make_bench):
    bench = make_bench("memory")
    run = bench.start(bench.worker(forward))
    wait_until(lambda: bench.client.exists(STREAM))
    bench.client.close()
    assert isinstance(run.exception(PATIENCE), rstream.StorageError)


def test_idle_consumer_is_removed_only_if_it_holds_nothing(bench):
    bench.fill(1)
    hold(bench, "busy")
    bench.client.xgroup_createconsumer(STREAM, GROUP, "idle")
    bench.start(bench.worker(forward, claim_after=LEASE))
    wait_until(lambda: b"idle" not in bench.consumers())
    wait_until(lambda: b"busy" not in bench.consumers())
    wait_until(lambda: bench.numbers(OUT) == [0])  # its entry did not go with it
