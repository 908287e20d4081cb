"""Time per entry in memory, against Redis without persistence."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from benchmarks.peers import in_memory
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.work import JOBS, SETTLE_SECONDS, alternate


class Row(NamedTuple):
    label: str
    over_redis: float  # the target on generated events
    over_redis_on_files: float


ROWS = {
    "xadd": Row("xadd, one call each", 150, 60),
    "xrange": Row("xrange, pages of 1,000", 6, 4),
    "ack-100": Row("read and ack, by 100", 8, 5),
    "ack-1": Row("read and ack, one at a time", 75, 40),
}
OVER_EMBEDDED = {"burner": 2, "sqlite": 2}


def measure(plan: Plan) -> Iterator[Comparison]:
    events = plan.dataset.load(plan.entries)
    with ExitStack() as stack:
        peers = {name: stack.enter_context(in_memory(name)) for name in plan.peers}
        for key in plan.rows:
            if key != "xadd":
                for peer in peers.values():
                    if not peer.length():
                        peer.fill(peer.prepare(events))
                time.sleep(SETTLE_SECONDS)
            jobs = {name: JOBS[key](peer, events) for name, peer in peers.items()}
            row = ROWS[key]
            over_redis = row.over_redis_on_files if plan.dataset.path else row.over_redis
            targets = {"redis": over_redis, **OVER_EMBEDDED}
            yield Comparison(row.label, "ns", alternate(jobs, plan.rounds), targets)


TABLE = Table(
    title="Time per entry, in memory",
    notes=(
        "One client thread; Redis is on a Unix socket, and most of its time is redis-py's and the "
        "round trip's. Pipelined, it gets 1,000 appends at once, and each ack with the next read. "
        "One at a time covers the first fifth of the stream. Times are wall-clock, so the packing "
        "that rstream does on another core is not in them."
    ),
    rows=tuple(ROWS),
    entries=100_000,
    measure=measure,
)
