"""Takes samples from whichever back end it is given."""

import time
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Protocol

from rstream.backends.refusals import knows
from rstream.files import receipts
from rstream.migration import parking
from rstream.monitoring.from_store import StoreSource
from rstream.monitoring.sample import Sample, Storage, Stream
from rstream.workers.backend import Backend
from rstream.workers.dead_letters import DEAD_SUFFIX
from rstream.workers.message import encode

_OWN_KEYS = receipts.PREFIX, parking.PREFIX  # the bookkeeping of imports and migrations


class _Source(Protocol):
    def streams(self, pattern: bytes) -> dict[bytes, Stream]: ...
    def storage(self) -> Storage | None: ...


class Sampler:
    """`store` is a Store, an `rstream.asyncio` store or a synchronous redis-py client.

    `match` is a pattern, as for `scan`, that picks the streams. No call is made before `sample`.
    """

    def __init__(self, store: Any, *, match: str | bytes = "*") -> None:
        self._backend = Backend(store)
        self._pattern = encode(match)

    def sample(self) -> Sample:
        """Look at every stream, in many short calls that only read.

        A stream, group or consumer that comes or goes meanwhile may be left out.
        """
        taken_at = time.monotonic()
        found = self._source.streams(self._pattern)
        streams = {name: found[name] for name in found if not name.startswith(_OWN_KEYS)}
        return Sample(taken_at, streams, _count_dead_letters(streams), self._source.storage())

    @cached_property
    def _source(self) -> _Source:
        client = self._backend.client
        if not self._backend.is_cluster and knows(client, "RS.SURVEY"):
            return StoreSource(client)
        from rstream.monitoring.from_redis import RedisSource  # which imports redis-py

        return RedisSource(client)


def _count_dead_letters(streams: Mapping[bytes, Stream]) -> dict[bytes, int]:
    """Go by the workers' default names: `orders:dead`, and on Redis Cluster `{orders}:dead`."""
    counts: Counter[bytes] = Counter()
    for name, stream in streams.items():
        if name.endswith(DEAD_SUFFIX):
            origin = name.removesuffix(DEAD_SUFFIX)
            untagged = origin.removeprefix(b"{").removesuffix(b"}")
            was_tagged = origin == b"{%b}" % untagged and origin not in streams
            counts[untagged if was_tagged and untagged in streams else origin] += stream.length
    return dict(counts)
