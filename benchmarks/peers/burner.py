"""burner-redis: an embedded Redis in Rust, whose methods are all awaited."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Sequence
from importlib.metadata import version
from typing import Any, Concatenate, ParamSpec, TypeVar

from benchmarks.datasets import Event
from benchmarks.peers.base import CONSUMER, GROUP, STREAM, Peer, Sink

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate["BurnerPeer", P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["BurnerPeer", P], T]:
    """Enter the event loop once for a whole method, not once for each command."""

    @functools.wraps(method)
    def run(self: "BurnerPeer", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.loop.run_until_complete(method(self, *args, **kwargs))

    return run


class BurnerPeer(Peer):
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        from burner_redis import BurnerRedis

        self.loop = loop
        self.client = BurnerRedis()
        self.version = f"burner-redis {version('burner-redis')}"

    def prepare(self, events: Sequence[Event]) -> Sequence[Event]:
        """It takes no numbers, and is spared the time that others spend on converting them."""
        return [{name: str(value) for name, value in event.items()} for event in events]

    @_blocking
    async def append(self, events: Sequence[Event]) -> None:
        client = self.client
        for event in events:
            await client.xadd(STREAM, event)

    @_blocking
    async def scan(self, page_size: int, sink: Sink) -> int:
        count, start = 0, "-"
        while page := await self.client.xrange(STREAM, start, "+", count=page_size):
            sink(page)
            count += len(page)
            ms, seq = map(int, page[-1][0].split(b"-"))
            start = f"{ms}-{seq + 1}"  # it has no exclusive ranges
        return count

    @_blocking
    async def consume(self, batch_size: int, batches: int, sink: Sink) -> int:
        client, unread, acked = self.client, {STREAM: ">"}, 0
        for _ in range(batches):
            batch = (await client.xreadgroup(GROUP, CONSUMER, unread, count=batch_size))[0][1]
            sink(batch)
            if batch_size == 1:
                acked += await client.xack(STREAM, GROUP, batch[0][0])
            else:
                acked += await client.xack(STREAM, GROUP, *[entry[0] for entry in batch])
        return acked

    @_blocking
    async def deliver(self, batch_size: int, batches: int) -> None:
        for _ in range(batches):
            await self.client.xreadgroup(GROUP, CONSUMER, {STREAM: ">"}, count=batch_size)

    @_blocking
    async def reset_group(self) -> None:
        await self.client.xgroup_destroy(STREAM, GROUP)
        await self.client.xgroup_create(STREAM, GROUP, id="0")

    @_blocking
    async def length(self) -> int:
        return int(await self.client.xlen(STREAM))

    @_blocking
    async def pending(self) -> int:
        return int((await self.client.xpending(STREAM, GROUP))["pending"])

    @_blocking
    async def clear(self) -> None:
        await self.client.delete(STREAM)
