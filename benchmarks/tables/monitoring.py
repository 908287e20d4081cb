"""What it costs to watch a large store."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import rstream
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from rstream.monitoring import Sampler
from rstream.monitoring.collector import exposition

BATCH = 1_000_000
ENTRIES_PER_PENDING = 10
ENTRIES_PER_STREAM = 500


def long_stream(store: Any, entries: int) -> int:
    """Each of these fills a store, and returns the lag that a sample must find."""
    for start in range(0, entries, BATCH):
        store.xadd_columns("s", {"n": np.arange(start, min(start + BATCH, entries))})
    store.xgroup_create("s", "g", id="0")
    store.xreadgroup("g", "c", {"s": ">"}, count=1)
    return entries - 1


def long_pending_list(store: Any, entries: int) -> int:
    for turn in range(long_stream(store, entries)):
        store.xreadgroup("g", turn % 2, {"s": ">"}, count=1)
    return 0


def many_streams(store: Any, streams: int) -> int:
    for name in range(streams):
        store.xadd_many(name, [{"n": 1}, {"n": 2}])
        store.xgroup_create(name, "g", id="0")
        store.xreadgroup("g", "c", {name: ">"}, count=1)
    return streams


def milliseconds(call: Callable[[], object]) -> float:
    start = time.thread_time()
    call()
    return (time.thread_time() - start) * 1000


def costs(store: Any, lag: int, label: str, rounds: int) -> Iterator[Comparison]:
    sample = Sampler(store).sample
    assert sum(stream.groups[0].least_lag for stream in sample().streams.values()) == lag
    for name, call, most in (
        ("sample", sample, 1000),
        ("scrape", lambda: b"".join(exposition(sample())), None),
        ("one call", lambda: store.execute_command("RS.SURVEY", 0), 5),
        ("INFO", store.info, 5),
    ):
        samples = [milliseconds(call) for _ in range(rounds)]
        yield Comparison(f"{label}: {name}", "ms", {"rstream": samples}, most=most)


def measure(plan: Plan) -> Iterator[Comparison]:
    if "rstream" not in plan.peers:
        return
    for what, fill, share in (
        ("entries", long_stream, 1),
        ("pending", long_pending_list, ENTRIES_PER_PENDING),
        ("streams", many_streams, ENTRIES_PER_STREAM),
    ):
        size = max(plan.entries // share, 1)
        with rstream.open() as store:
            yield from costs(store, fill(store, size), f"{size:,} {what}", plan.rounds)


TABLE = Table(
    title="Watching a large store",
    notes=(
        "CPU time of the calling thread, on a store in memory that has no other user. A sample is "
        "many calls, and other threads run between them. The long stream's group is behind by all "
        "of it. Pending entries were delivered one at a time to two consumers in turn, their most "
        "costly form. Each of the many streams has a group and a consumer. A scrape is a sample "
        "and its metrics as text."
    ),
    rows=("monitoring",),
    entries=50_000_000,
    measure=measure,
)
