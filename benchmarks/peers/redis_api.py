"""rstream and Redis, which run the very same loops, and Redis with pipelining."""

from collections.abc import Sequence
from typing import Any

import redis

import rstream
from benchmarks.datasets import Event
from benchmarks.peers.base import CONSUMER, GROUP, STREAM, Peer, Sink

PIPELINE_DEPTH = 1000


class RedisApiPeer(Peer):
    def __init__(self, client: Any) -> None:
        self.client = client

    def append(self, events: Sequence[Event]) -> None:
        client = self.client
        for event in events:
            client.xadd(STREAM, event)

    def scan(self, page_size: int, sink: Sink) -> int:
        count, start = 0, b"-"
        while page := self.client.xrange(STREAM, start, "+", count=page_size):
            sink(page)
            count += len(page)
            start = b"(" + page[-1][0]
        return count

    def consume(self, batch_size: int, batches: int, sink: Sink) -> int:
        client, unread, acked = self.client, {STREAM: ">"}, 0
        for _ in range(batches):
            batch = client.xreadgroup(GROUP, CONSUMER, unread, count=batch_size)[0][1]
            sink(batch)
            if batch_size == 1:
                acked += client.xack(STREAM, GROUP, batch[0][0])
            else:
                acked += client.xack(STREAM, GROUP, *[entry[0] for entry in batch])
        return acked

    def deliver(self, batch_size: int, batches: int) -> None:
        for _ in range(batches):
            self.client.xreadgroup(GROUP, CONSUMER, {STREAM: ">"}, count=batch_size)

    def reset_group(self) -> None:
        self.client.xgroup_destroy(STREAM, GROUP)
        self.client.xgroup_create(STREAM, GROUP, id="0")

    def length(self) -> int:
        return int(self.client.xlen(STREAM))

    def pending(self) -> int:
        return int(self.client.xpending(STREAM, GROUP)["pending"])

    def clear(self) -> None:
        self.client.delete(STREAM)


class RstreamPeer(RedisApiPeer):
    version = f"rstream {rstream.__version__}"

    def reported_bytes(self) -> int:
        return int(self.client.memory_usage(STREAM) or 0)


class RedisPeer(RedisApiPeer):
    def __init__(self, client: Any) -> None:
        import hiredis  # redis-py would quietly fall back to its slower parser

        super().__init__(client)
        server = client.info()
        self.version = (
            f"Redis {server['redis_version']} ({server['mem_allocator']}), "
            f"redis-py {redis.__version__}, hiredis {hiredis.__version__}"
        )

    @property
    def pid(self) -> int:
        return int(self.client.info("server")["process_id"])

    def reported_bytes(self) -> int:
        return int(self.client.info("memory")["used_memory"])

    def fill(self, events: Sequence[Event]) -> None:
        pipeline = self.client.pipeline(transaction=False)
        for start in range(0, len(events), PIPELINE_DEPTH):
            for event in events[start : start + PIPELINE_DEPTH]:
                pipeline.xadd(STREAM, event)
            pipeline.execute()


class PipelinedRedisPeer(RedisPeer):
    """As few round trips as the work allows. A scan gains nothing: each page follows the last."""

    def append(self, events: Sequence[Event]) -> None:
        self.fill(events)

    def consume(self, batch_size: int, batches: int, sink: Sink) -> int:
        """Send each acknowledgement together with the next read."""
        pipeline, unread, acked = self.client.pipeline(transaction=False), {STREAM: ">"}, 0
        for _ in range(batches):
            *acks, reply = pipeline.xreadgroup(GROUP, CONSUMER, unread, count=batch_size).execute()
            batch = reply[0][1]
            sink(batch)
            acked += sum(acks)
            pipeline.xack(STREAM, GROUP, *[entry[0] for entry in batch])
        return acked + int(sum(pipeline.execute()))
