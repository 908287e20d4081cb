"""Time per awaited call, against redis.asyncio with the same durability."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import redis.asyncio
import uvloop

import rstream.asyncio
from benchmarks.datasets import Event
from benchmarks.peers import persistence
from benchmarks.peers.base import STREAM, Entry, Peer, Sink
from benchmarks.peers.redis_api import RedisPeer, RstreamPeer
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.work import Append, alternate
from rstream._types import SyncMode
from support.redis_server import redis_server


class Row(NamedTuple):
    label: str
    sync: SyncMode
    tasks: int
    share: int  # this fraction of the entries is used
    targets: dict[str, float]


ROWS = {
    "await-everysec": Row("await xadd, everysec", "everysec", 1, 1, {"redis": 50}),
    "await-always": Row("await xadd, always", "always", 1, 10, {}),
    "tasks-always": Row("the same, 50 tasks", "always", 50, 2, {}),
}


class AwaitedAppend(Append):
    """Appends through `client`. The blocking `peer` on the same data sets up and checks."""

    def __init__(
        self,
        peer: Peer,
        events: Sequence[Event],
        client: Any,
        loop: asyncio.AbstractEventLoop,
        tasks: int,
    ) -> None:
        super().__init__(peer, events)
        self.client, self.loop = client, loop
        self.shares = [self.events[i::tasks] for i in range(tasks)]

    def run(self, sink: Sink) -> None:
        tasks = [self.loop.create_task(self.append(share)) for share in self.shares]
        self.loop.run_until_complete(asyncio.gather(*tasks))

    async def append(self, events: Sequence[Event]) -> None:
        client = self.client
        for event in events:
            await client.xadd(STREAM, event)

    def compare(self, entries: Sequence[Entry]) -> None:
        if len(self.shares) == 1:  # or else they interleave, and only their count is checked
            super().compare(entries)


def start(stack: ExitStack, name: str, sync: SyncMode) -> tuple[Peer, Any]:
    if name == "rstream":
        store = rstream.asyncio.open(stack.enter_context(TemporaryDirectory()), sync=sync)
        return RstreamPeer(store.store), store
    server = stack.enter_context(redis_server(*persistence(sync)))
    peer = RedisPeer(stack.enter_context(server.client()))
    return peer, redis.asyncio.Redis(unix_socket_path=server.socket_path)


def measure(plan: Plan) -> Iterator[Comparison]:
    events = plan.dataset.load(plan.entries)
    for row in (ROWS[key] for key in plan.rows):
        with closing(uvloop.new_event_loop()) as loop, ExitStack() as stack:
            jobs = {}
            for name in (name for name in plan.peers if name in ("rstream", "redis")):
                peer, client = start(stack, name, row.sync)
                stack.callback(loop.run_until_complete, client.aclose())
                share = events[: -(-len(events) // row.share)]
                jobs[name] = AwaitedAppend(peer, share, client, loop, row.tasks)
            yield Comparison(row.label, "ns", alternate(jobs, plan.rounds), row.targets)


TABLE = Table(
    title="Time per awaited entry, on disk",
    notes=(
        "Both run on uvloop. Redis is on a Unix socket, with a connection for each task and the "
        "same appendfsync. With always, a lone task in rstream waits for two thread switches a "
        "call, much as it would for a server."
    ),
    rows=tuple(ROWS),
    entries=30_000,
    measure=measure,
)
