"""Bytes per entry and per pending entry, by the growth of a fresh process."""

import ctypes
import gc
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import psutil

from benchmarks.peers import in_memory
from benchmarks.peers.base import Peer
from benchmarks.processes import in_fresh_process
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.work import SETTLE_SECONDS, expect

BATCH_SIZE = 100


class Growth(NamedTuple):
    resident: float
    reported: float | None


def measure(plan: Plan) -> Iterator[Comparison]:
    results = {}
    for name in plan.peers:
        if name == "redis-pipelined" and "redis" in plan.peers:
            continue  # the same server holding the same data
        results[name] = in_fresh_process(_probe, name, plan)

    for row in plan.rows:
        growths = {name: result[row] for name, result in results.items()}
        resident = {name: [growth.resident] for name, growth in growths.items()}
        reported = {name: [g.reported] for name, g in growths.items() if g.reported is not None}
        if row == "memory":
            yield Comparison("entry, process growth", "B", resident, {"redis": 4})
            yield Comparison("entry, as reported", "B", reported, {"redis": 4})
        else:
            yield Comparison("pending, process growth", "B", resident, most=10)
            yield Comparison("pending, as reported", "B", reported, most=10)


def _probe(name: str, plan: Plan) -> dict[str, Growth]:
    """Return the growth per entry for each row. Runs in a process of its own."""
    count = plan.entries
    with in_memory(name) as peer:
        events = peer.prepare(plan.dataset.load(count))
        growths = {"memory": _growth(peer, lambda: peer.fill(events), count)}
        expect("entries stored", peer.length(), count)
        if "pending" in plan.rows:
            peer.reset_group()
            batches = -(-count // BATCH_SIZE)
            growths["pending"] = _growth(peer, lambda: peer.deliver(BATCH_SIZE, batches), count)
            expect("entries pending", peer.pending(), count)
    return growths


def _growth(peer: Peer, action: Callable[[], None], count: int) -> Growth:
    process = psutil.Process(peer.pid)
    _release_free_memory()
    reported_before, resident_before = peer.reported_bytes(), process.memory_info().rss
    action()
    time.sleep(SETTLE_SECONDS)
    resident = (process.memory_info().rss - resident_before) / count
    reported_after = peer.reported_bytes()
    if reported_before is None or reported_after is None:
        return Growth(resident, None)
    return Growth(resident, (reported_after - reported_before) / count)


def _release_free_memory() -> None:
    """Shrink this process, or an embedded peer could grow unseen into what was freed earlier."""
    gc.collect()
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc has it
        malloc_trim(0)


TABLE = Table(
    title="Memory per entry",
    notes=(
        "One run each. Growth is in the resident size of the process that holds the data, shortly "
        "after the last write, so it is not the peak. Reported is rstream's memory_usage, Redis's "
        "used_memory and SQLite's pages. Pending entries were delivered in batches of 100. "
        "A faster writer puts more entries in each millisecond, and such IDs pack better."
    ),
    rows=("memory", "pending"),
    entries=1_000_000,
    measure=measure,
)
