"""Time per entry on disk, against Redis with the same durability."""

import os
import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from tempfile import TemporaryFile

from benchmarks.datasets import Event
from benchmarks.peers import on_disk
from benchmarks.peers.base import Peer, Sink
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.work import JOBS, SETTLE_SECONDS, Append, Job, alternate, in_microseconds
from rstream._types import SyncMode

THREADS = 16
MEAN_PAUSE_SECONDS = 0.001
ALWAYS_SHARE = 10  # a sync for each entry is slow, so those rows use this fraction of the entries
LONG_VALUES = {"4 KB": 4000, "64 KB": 64_000, "1 MB": 10**6}
BYTES_PER_ENTRY = 3000  # of long values, for each entry of other rows: enough for many checkpoints


class AppendInThreads(Append):
    def run(self, sink: Sink) -> None:
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(self.peer.append, (self.events[i::THREADS] for i in range(THREADS))))

    def compare(self, entries: Sequence[object]) -> None:
        """The threads' entries interleave, so only their count is checked."""


class AppendWithPauses(AppendInThreads):
    """Threads that make two calls and then rest, as a web server's do. Only the calls count."""

    def __init__(self, peer: Peer, events: Sequence[Event], threads: int) -> None:
        super().__init__(peer, events)
        self.threads = threads
        self.busy_ns = 0

    def run(self, sink: Sink) -> None:
        with ThreadPoolExecutor(self.threads) as pool:
            self.busy_ns = sum(pool.map(self._append_share, range(self.threads)))

    def _append_share(self, nth: int) -> int:
        rng, events, busy_ns = random.Random(nth), self.events[nth :: self.threads], 0
        for first in range(0, len(events), 2):
            time.sleep(rng.expovariate(1 / MEAN_PAUSE_SECONDS))
            start = time.perf_counter_ns()
            self.peer.append(events[first : first + 2])
            busy_ns += time.perf_counter_ns() - start
        return busy_ns

    def nanoseconds_per_entry(self) -> float:
        super().nanoseconds_per_entry()
        return self.busy_ns / len(self.events)


def start(stack: ExitStack, plan: Plan, sync: SyncMode) -> dict[str, Peer]:
    names = [name for name in plan.peers if name.startswith(("rstream", "redis"))]
    return {name: stack.enter_context(on_disk(name, sync)) for name in names}


def everysec(plan: Plan, events: list[Event]) -> Iterator[Comparison]:
    with ExitStack() as stack:
        peers = start(stack, plan, "everysec")
        if "xadd-everysec" in plan.rows:
            jobs = {name: JOBS["xadd"](peer, events) for name, peer in peers.items()}
            yield Comparison("xadd, everysec", "ns", alternate(jobs, plan.rounds), {"redis": 100})
        if "ack-everysec" in plan.rows:
            for peer in peers.values():
                peer.clear()
                peer.fill(events)
            time.sleep(SETTLE_SECONDS)
            jobs = {name: JOBS["ack-100"](peer, events) for name, peer in peers.items()}
            samples = alternate(jobs, plan.rounds)
            yield Comparison("read, ack by 100, everysec", "ns", samples, {"redis": 8})


def always(plan: Plan, events: list[Event]) -> Iterator[Comparison]:
    with ExitStack() as stack:
        peers = start(stack, plan, "always")
        peers.pop("redis-pipelined", None)  # it would answer no call until a thousand are synced
        if "xadd-always" in plan.rows:
            jobs: dict[str, Job] = {name: Append(peer, events) for name, peer in peers.items()}
            yield Comparison("xadd, always", "ns", alternate(jobs, plan.rounds), {"redis": 2})
        if "threads-always" in plan.rows and "rstream" in peers:
            jobs = {name: AppendInThreads(peer, events * 3) for name, peer in peers.items()}
            jobs["one thread"] = Append(peers["rstream"], events)
            samples = alternate(jobs, plan.rounds)
            yield Comparison(f"the same, {THREADS} threads", "ns", samples, {"one thread": 5})
        for threads in (1, 4) if "pauses-always" in plan.rows else ():
            share = events[: -(-len(events) * threads // ALWAYS_SHARE)]
            jobs = {name: AppendWithPauses(peer, share, threads) for name, peer in peers.items()}
            samples = in_microseconds(alternate(jobs, plan.rounds))
            yield Comparison(f"with pauses, threads: {threads}", "µs", samples)


def nanoseconds_to_drive(values: Sequence[bytes]) -> float:
    """Return the time per value to write them to a new file, with one sync at the end."""
    with TemporaryFile(buffering=0) as file:
        start = time.perf_counter_ns()
        for value in values:
            file.write(value)
        os.fsync(file)
        return (time.perf_counter_ns() - start) / len(values)


def long_values(plan: Plan) -> Iterator[Comparison]:
    rng = random.Random(0)
    for label, size in LONG_VALUES.items():
        count = -(-plan.entries * BYTES_PER_ENTRY // size)
        values = [rng.randbytes(size) for _ in range(count)]
        events: list[Event] = [{"v": value} for value in values]
        with ExitStack() as stack:
            peers = start(stack, plan, "everysec")
            peers.pop("redis-pipelined", None)  # a thousand at a time would be a gigabyte
            jobs: dict[str, Job] = {name: Append(peer, events) for name, peer in peers.items()}
            samples = alternate(jobs, plan.rounds)
        samples["plain file"] = [nanoseconds_to_drive(values) for _ in range(plan.rounds)]
        yield Comparison(f"xadd of {label}, everysec", "µs", in_microseconds(samples))


def measure(plan: Plan) -> Iterator[Comparison]:
    events = plan.dataset.load(plan.entries)
    yield from everysec(plan, events)
    yield from always(plan, events[: -(-len(events) // ALWAYS_SHARE)])
    if "long-values" in plan.rows:
        yield from long_values(plan)


TABLE = Table(
    title="Time per entry, on disk",
    notes=(
        "Redis has an append-only file with the same appendfsync, on the same file system. With "
        "everysec a killed Redis can lose what it had buffered, and a killed rstream nothing. "
        "'One thread' is rstream's own rate. With pauses, each thread makes two calls and "
        "rests for about a millisecond, and only the calls are timed. Long values are random "
        "bytes, written for long enough that checkpoints set the pace. 'Plain file' only "
        "writes them, and syncs once."
    ),
    rows=(
        "xadd-everysec",
        "ack-everysec",
        "xadd-always",
        "threads-always",
        "pauses-always",
        "long-values",
    ),
    entries=100_000,
    measure=measure,
)
