"""The timed jobs. A time counts only once the job's result has been checked."""

import gc
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from benchmarks.datasets import Event
from benchmarks.peers.base import Entry, Peer, Sink

# rstream packs entries in the background. Reads and sizes are measured after that, as they are
# for all but the newest entries of a stream.
SETTLE_SECONDS = 1.5


class WrongResultError(Exception):
    """A peer did not do the work that it was timed on."""


class Job(ABC):
    """One kind of work on one peer: `set_up`, `run` and `check`, of which `run` is timed."""

    def __init__(self, peer: Peer, events: Sequence[Event]) -> None:
        self.peer = peer
        self.events = peer.prepare(events)

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def run(self, sink: Sink) -> None: ...

    @abstractmethod
    def check(self) -> None:
        """Check the counts that the last run left."""

    def verify(self) -> None:
        """Run once, untimed, and compare every entry with its event. This also warms up."""
        entries: list[Entry] = []
        self.set_up()
        self.run(entries.extend)
        self.check()
        self.compare(entries)

    def compare(self, entries: Sequence[Entry]) -> None:
        expect("entries read", len(entries), len(self.events))
        for (entry_id, fields), event in zip(entries, self.events, strict=True):
            expect(f"entry {entry_id!r}", _as_bytes(fields), _as_bytes(event))

    def nanoseconds_per_entry(self) -> float:
        self.set_up()
        with inputs_frozen():
            start = time.perf_counter_ns()
            self.run(discard)
            elapsed = time.perf_counter_ns() - start
        self.check()
        return elapsed / len(self.events)


class Append(Job):
    def set_up(self) -> None:
        self.peer.clear()

    def run(self, sink: Sink) -> None:
        self.peer.append(self.events)

    def check(self) -> None:
        expect("entries stored", self.peer.length(), len(self.events))

    def compare(self, entries: Sequence[Entry]) -> None:
        stored: list[Entry] = []
        self.peer.scan(1000, stored.extend)
        super().compare(stored)


class Scan(Job):
    """Needs a stream that holds the events."""

    def set_up(self) -> None:
        self.count = 0

    def run(self, sink: Sink) -> None:
        self.count = self.peer.scan(1000, sink)

    def check(self) -> None:
        expect("entries read", self.count, len(self.events))


class Consume(Job):
    """Needs a stream that starts with the events."""

    def __init__(self, peer: Peer, events: Sequence[Event], batch_size: int) -> None:
        super().__init__(peer, events)
        self.batch_size = batch_size

    def set_up(self) -> None:
        self.peer.reset_group()
        self.acked = 0

    def run(self, sink: Sink) -> None:
        batches = -(-len(self.events) // self.batch_size)
        self.acked = self.peer.consume(self.batch_size, batches, sink)

    def check(self) -> None:
        expect("entries acknowledged", self.acked, len(self.events))
        expect("entries pending", self.peer.pending(), 0)


JOBS: dict[str, Callable[[Peer, Sequence[Event]], Job]] = {
    "xadd": Append,
    "xrange": Scan,
    "ack-100": lambda peer, events: Consume(peer, events, 100),
    "ack-1": lambda peer, events: Consume(peer, events[: -(-len(events) // 5)], 1),
}

# Drops each batch, as a consumer does, at no more than the cost of a C call.
discard: Sink = deque[list[Entry]](maxlen=0).append


def alternate(jobs: Mapping[str, Job], rounds: int) -> dict[str, list[float]]:
    """Time each job `rounds` times, taking turns, so that a slow spell touches all of them."""
    for job in jobs.values():
        job.verify()
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    turns = deque(jobs)
    for _ in range(rounds):
        for name in turns:
            samples[name].append(jobs[name].nanoseconds_per_entry())
        turns.rotate()
    return samples


def in_microseconds(samples: Mapping[str, Sequence[float]]) -> dict[str, list[float]]:
    return {name: [each / 1000 for each in times] for name, times in samples.items()}


@contextmanager
def inputs_frozen() -> Iterator[None]:
    """Leave the garbage collector on, but keep it from walking the benchmark's own objects."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise WrongResultError(f"{what}: got {actual!r}, expected {expected!r}")


def _as_bytes(fields: Mapping[Any, Any]) -> dict[bytes, bytes]:
    def encode(value: object) -> bytes:
        return value if isinstance(value, bytes) else str(value).encode()

    return {encode(name): encode(value) for name, value in fields.items()}
