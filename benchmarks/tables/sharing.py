"""Several processes on one store, and the pauses that a writer sees."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import quantiles

from benchmarks.datasets import Dataset
from benchmarks.peers import persistence
from benchmarks.peers.base import STREAM
from benchmarks.processes import Connect, fresh_processes, in_fresh_process, shared
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.work import expect, inputs_frozen
from support.redis_server import redis_server

DISTINCT_EVENTS = 50_000
WAKE_UPS = 1000
IDLE_SECONDS = 3
PAUSE_FACTOR = 5  # the row for pauses appends so many times the table's entries
PIPELINES = ((1, 1000), (8, 100), (50, 100))  # clients and depth, for redis-benchmark


def append_from(connect: Connect, dataset: Dataset, count: int, start: float) -> float:
    """Append from the moment `start` on, and return when that ended."""
    events = dataset.load(DISTINCT_EVENTS)
    with connect() as client, inputs_frozen():
        time.sleep(max(0, start - time.time()))
        for done in range(0, count, len(events)):
            for event in events[: count - done]:
                client.xadd(STREAM, event)
        return time.time()


def two_writers(plan: Plan) -> float:
    with shared("rstream") as connect, fresh_processes(2) as pool:
        start, half = time.time() + 2, plan.entries // 2
        ends = [pool.submit(append_from, connect, plan.dataset, half, start) for _ in range(2)]
        seconds = max(end.result() for end in ends) - start
        with connect() as store:
            expect("entries stored", store.xlen(STREAM), 2 * half)
    return seconds / (2 * half) * 1e9


def redis_benchmark(plan: Plan, clients: int, depth: int) -> float:
    words = [str(word) for pair in plan.dataset.load(1)[0].items() for word in pair]
    with redis_server(*persistence("everysec")) as server, server.client() as client:
        options = f"-s {server.socket_path} -n {plan.entries // 4} -c {clients} -P {depth} -q"
        command = ["redis-benchmark", *options.split(), "XADD", STREAM, "*", *words]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return (time.perf_counter() - start) / client.xlen(STREAM) * 1e9


def compare_writers(plan: Plan) -> Comparison:
    samples = defaultdict(list)
    for _ in range(plan.rounds):
        samples["rstream"].append(two_writers(plan))
        if "redis" in plan.peers:
            best = min(redis_benchmark(plan, *pipeline) for pipeline in PIPELINES)
            samples["redis-benchmark"].append(best)
    return Comparison("two processes appending", "ns", samples, {"redis-benchmark": 2})


def follow(connect: Connect) -> list[float]:
    """Return the microseconds from before each xadd until a blocked xread had its entry."""
    delays: list[float] = []
    with connect() as client:
        last = client.xadd(STREAM, {"ready": 1})
        while len(delays) < WAKE_UPS:
            [[_, entries]] = client.xread({STREAM: last}, block=4000)
            now, last = time.monotonic_ns(), entries[-1][0]
            delays += [(now - int(fields[b"sent"])) / 1000 for _, fields in entries]
    return delays


def wake_up_delays(name: str) -> list[float]:
    with shared(name) as connect, connect() as client, fresh_processes(1) as pool:
        delays = pool.submit(follow, connect)
        client.xread({STREAM: 0}, block=4000)
        for _ in range(WAKE_UPS):
            time.sleep(0.001)  # long enough for the reader to be asleep again
            client.xadd(STREAM, {"sent": time.monotonic_ns()})
        return delays.result()


def idle_cpu(connect: Connect) -> float:
    with connect() as client:
        start = time.process_time()
        expect("entries read", client.xread({STREAM: "$"}, block=IDLE_SECONDS * 1000), [])
        return (time.process_time() - start) / IDLE_SECONDS * 1e6


def compare_wake_ups(plan: Plan) -> Iterator[Comparison]:
    medians, tails = defaultdict(list), defaultdict(list)
    for _ in range(plan.rounds):
        for name in filter(plan.peers.__contains__, ("rstream", "redis")):
            percentiles = quantiles(wake_up_delays(name), n=100)
            medians[name].append(percentiles[49])
            tails[name].append(percentiles[98])
    yield Comparison("to a blocked reader, p50", "us", medians, {"redis": 2})
    yield Comparison("to a blocked reader, p99", "us", tails, {"redis": 2})
    with shared("rstream") as connect:
        cpu = in_fresh_process(idle_cpu, connect)
    yield Comparison("its CPU in an idle second", "us", {"rstream": [cpu]}, most=1000)


def longest_pause(connect: Connect, dataset: Dataset, count: int) -> float:
    events, clock = dataset.load(DISTINCT_EVENTS), time.perf_counter
    with connect() as client, inputs_frozen():
        longest, before = 0.0, clock()
        for done in range(count):
            client.xadd(STREAM, events[done % DISTINCT_EVENTS])
            if (now := clock()) - before > longest:
                longest = now - before
            before = now
        expect("entries stored", client.xlen(STREAM), count)
    return longest * 1000


def compare_pauses(plan: Plan) -> Comparison:
    count, pauses = plan.entries * PAUSE_FACTOR, []
    for _ in range(plan.rounds):
        with shared("rstream") as connect:
            pauses.append(in_fresh_process(longest_pause, connect, plan.dataset, count))
    return Comparison(f"longest pause in {count:,}", "ms", {"rstream": pauses}, most=20)


def measure(plan: Plan) -> Iterator[Comparison]:
    if "rstream" not in plan.peers:
        return
    if "two-writers" in plan.rows:
        yield compare_writers(plan)
    if "wake-up" in plan.rows:
        yield from compare_wake_ups(plan)
    if "pause" in plan.rows:
        yield compare_pauses(plan)


TABLE = Table(
    title="Between processes, with everysec",
    notes=(
        "Two Python processes append to one stream, one call each. redis-benchmark is a C client "
        "that sends one fixed event; each of its figures is the best of three ways to pipeline. "
        "The blocked reader is in another process, and gets an entry each millisecond."
    ),
    rows=("two-writers", "wake-up", "pause"),
    entries=2_000_000,
    measure=measure,
)
