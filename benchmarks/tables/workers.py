"""Time per message of a Worker with an empty handler, against a bare loop and FastStream."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from importlib.util import find_spec
from itertools import cycle
from typing import Any

import rstream
from benchmarks.datasets import Event
from benchmarks.peers import on_disk
from benchmarks.peers.base import CONSUMER, GROUP, STREAM, Entry, Sink
from benchmarks.peers.redis_api import RedisApiPeer
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.work import JOBS, SETTLE_SECONDS, Job, alternate, discard, expect

FASTSTREAM_SHARE = 20  # it is slow, so it gets this fraction of the entries
PARTITIONS = 64
PARTITIONED_SHARE = 10  # each entry is acked before the next of its partition starts
TARGETS = {"redis": 1.5, "FastStream": 20}


class Drain(Job):
    """Needs a stream that holds just the events. A run includes starting and stopping."""

    peer: RedisApiPeer

    def set_up(self) -> None:
        self.peer.reset_group()

    def check(self) -> None:
        (group,) = self.peer.client.xinfo_groups(STREAM)
        expect("entries read", group["entries-read"], len(self.events))
        expect("entries pending", group["pending"], 0)


class RunWorker(Drain):
    def __init__(
        self, peer: RedisApiPeer, events: Sequence[Event], *, is_async: bool = False, **options: Any
    ) -> None:
        super().__init__(peer, events)
        self.is_async = is_async
        self.options = options

    def run(self, sink: Sink) -> None:
        def plain(message: rstream.Message) -> None:
            if sink is not discard:
                sink([(message.id, message.fields)])

        async def awaited(message: rstream.Message) -> None:
            if sink is not discard:
                sink([(message.id, message.fields)])

        handler = awaited if self.is_async else plain
        rstream.Worker(self.peer.client, STREAM, GROUP, handler, **self.options).run(
            until_idle=True
        )

    def compare(self, entries: Sequence[Entry]) -> None:
        """Concurrent handlers finish in any order."""
        super().compare(sorted(entries, key=lambda entry: [*map(int, entry[0].split(b"-"))]))


class RunPartitioned(Job):
    """Spreads the events over `keys` of the partitions."""

    peer: RedisApiPeer

    def __init__(self, peer: RedisApiPeer, events: Sequence[Event], keys: int) -> None:
        super().__init__(peer, events)
        self.partitioned = rstream.Partitioned(peer.client, f"of {keys}", PARTITIONS)
        self.streams = self.partitioned.streams[:keys]

    def set_up(self) -> None:
        pipeline = self.peer.client.pipeline(transaction=False)
        pipeline.delete(*self.streams)
        for number, (event, stream) in enumerate(zip(self.events, cycle(self.streams)), 1):
            pipeline.xadd(stream, event, id=number)
        pipeline.execute()

    def run(self, sink: Sink) -> None:
        def handle(message: rstream.Message) -> None:
            if sink is not discard:
                sink([(message.id, message.fields)])

        rstream.Worker(self.peer.client, self.partitioned, GROUP, handle).run(until_idle=True)

    def check(self) -> None:
        groups = [self.peer.client.xinfo_groups(stream)[0] for stream in self.streams]
        expect("entries read", sum(g["entries-read"] or 0 for g in groups), len(self.events))
        expect("entries pending", sum(g["pending"] for g in groups), 0)

    def compare(self, entries: Sequence[Entry]) -> None:
        super().compare(sorted(entries, key=lambda entry: int(entry[0].partition(b"-")[0])))


class RunFastStream(Drain):
    """A handler for each message, which is acked after it, as a Worker's is."""

    def run(self, sink: Sink) -> None:
        asyncio.run(self.serve(sink))

    async def serve(self, sink: Sink) -> None:
        from faststream.redis import RedisBroker, StreamSub

        path = self.peer.client.get_connection_kwargs()["path"]
        broker = RedisBroker(f"unix://{path}", logger=None, apply_types=False)
        stream = StreamSub(STREAM, group=GROUP, consumer=CONSUMER, max_records=100)
        left, handled = len(self.events), asyncio.Event()

        @broker.subscriber(stream=stream)
        async def handle(body: Any) -> None:
            nonlocal left
            if sink is not discard:
                sink([(None, body)])
            if not (left := left - 1):
                handled.set()

        await broker.start()
        await handled.wait()
        await broker.stop()

    def compare(self, entries: Sequence[Entry]) -> None:
        """It parses values as JSON, so only their count is checked."""
        expect("entries handled", len(entries), len(self.events))


def measure(plan: Plan) -> Iterator[Comparison]:
    events = plan.dataset.load(plan.entries)
    with ExitStack() as stack:

        def filled(name: str, events: Sequence[Event]) -> RedisApiPeer:
            peer = stack.enter_context(on_disk(name, "everysec"))
            peer.fill(events)
            return peer

        peers = {
            name: filled(name, events)
            for name in plan.peers
            if name.startswith(("rstream", "redis"))
        }
        rivals = {name: JOBS["ack-100"](peer, events) for name, peer in peers.items()}
        rivals.pop("rstream", None)
        if "redis" in peers and find_spec("faststream"):
            print(f"FastStream {version('faststream')}")
            few = events[: -(-len(events) // FASTSTREAM_SHARE)]
            rivals["FastStream"] = RunFastStream(filled("redis", few), few)
        elif "redis" in peers:
            print("FastStream is LEFT OUT: install faststream")
        time.sleep(SETTLE_SECONDS)

        columns = {"rstream": "rstream", "redis": "Worker on Redis"}
        hosts = {column: peers[name] for name, column in columns.items() if name in peers}
        for row, label in ("worker", "Worker, plain handler"), ("worker-async", "async handler"):
            if row not in plan.rows:
                continue
            jobs: dict[str, Job] = {
                column: RunWorker(peer, events, is_async=row == "worker-async")
                for column, peer in hosts.items()
            }
            samples = alternate(jobs | rivals, plan.rounds)
            yield Comparison(label, "ns", samples, TARGETS)

        for keys in (PARTITIONS, 1) if "worker-partitioned" in plan.rows else ():
            few = events[: -(-len(events) // PARTITIONED_SHARE)]
            jobs = {column: RunPartitioned(peer, few, keys) for column, peer in hosts.items()}
            label = f"{keys} of {PARTITIONS} partitions busy"
            yield Comparison(label, "ns", alternate(jobs, plan.rounds))


TABLE = Table(
    title="Time per message through a worker, everysec",
    notes=(
        "The handler is empty, and all read 100 entries at a time. 'redis' is a bare redis-py loop "
        "that reads and acks, with no handler, ownership check or recovery. FastStream runs on "
        "Redis with its logging and argument validation off, on a twentieth of the entries; it "
        "acks each message by a call of its own. Its times and a Worker's include starting and "
        "stopping. Partitions get a tenth of the entries."
    ),
    rows=("worker", "worker-async", "worker-partitioned"),
    entries=100_000,
    measure=measure,
)
