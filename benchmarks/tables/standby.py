"""How far `rstream migrate --follow` is behind a busy source."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from tempfile import TemporaryDirectory
from typing import Any

import rstream
from benchmarks.datasets import Event
from benchmarks.peers import persistence
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from support.migration import following
from support.redis_server import redis_server

RATE = 50_000  # entries a second
BATCH = 500
KEPT = 100_000  # entries, by trimming
PATIENCE_SECONDS = 60


@contextmanager
def empty(name: str) -> Iterator[str]:
    """Yield the address of a store or a Redis."""
    if name == "rstream":
        with TemporaryDirectory() as directory:
            yield directory
    else:
        with redis_server(*persistence("everysec")) as server:
            yield f"unix://{server.socket_path}"


def worst_lag(source: Any, standby: Any, events: list[Event]) -> float:
    """Return the most ms between a batch's being due and the standby's cursor passing it."""
    batches = [events[at : at + BATCH] for at in range(0, len(events), BATCH)]
    start, worst, arrived = time.perf_counter(), 0.0, 0
    for tick in count():
        time.sleep(max(start + tick * BATCH / RATE - time.perf_counter(), 0))
        if tick < len(batches):
            source.xadd_many("s", batches[tick], maxlen=KEPT)
            source.xack("s", "g", source.xreadgroup_columns("g", "c", "s", count=BATCH).ids)
        read = standby.xinfo_groups("s")[0]["entries-read"] or 0
        if arrived < len(events):
            worst = max(worst, time.perf_counter() - start - arrived / RATE)
        elif not standby.xpending("s", "g")["pending"]:
            break
        arrived = read
        if worst > PATIENCE_SECONDS or tick * BATCH / RATE > len(events) / RATE + PATIENCE_SECONDS:
            raise TimeoutError("the standby does not catch up")
    assert standby.xrange("s") == source.xrange("s")
    return worst * 1000


def one_round(name: str, events: list[Event]) -> float:
    with ExitStack() as stack:
        addresses = [stack.enter_context(empty(each)) for each in ("rstream", name)]
        source, standby = (
            stack.enter_context(closing(rstream.connect(address, sync="everysec")))
            for address in addresses
        )
        source.xgroup_create("s", "g", id="0", mkstream=True)
        stack.enter_context(following(*addresses))
        return worst_lag(source, standby, events)


def measure(plan: Plan) -> Iterator[Comparison]:
    if "rstream" not in plan.peers:
        return
    events = plan.dataset.load(plan.entries)
    for name, label in ("rstream", "store to store"), ("redis", "store to Redis"):
        if name in plan.peers:
            samples = [one_round(name, events) for _ in range(plan.rounds)]
            yield Comparison(label, "ms", {"rstream": samples}, most=1000)


TABLE = Table(
    title=f"A standby's worst lag at {RATE:,} entries/s",
    notes=(
        f"The source adds, reads, acknowledges and trims in batches of {BATCH}. Lag runs from when "
        "a batch is due until the standby's group has moved past it, so a slow producer counts "
        "against the standby. All processes share this machine, with no network between them."
    ),
    rows=("standby",),
    entries=250_000,
    measure=measure,
)
