"""What a sample holds. Times are seconds, and None is a figure that the back end cannot tell."""

import math
from typing import NamedTuple


class Consumer(NamedTuple):
    name: bytes
    pending: int
    idle: float  # since it last read or claimed
    oldest_pending_idle: float  # since its lowest pending ID was last delivered; 0 if it has none


class Group(NamedTuple):
    name: bytes
    last_delivered_id: bytes
    lag: int | None  # the entries that are still to be delivered, exactly
    pending: int
    oldest_pending_age: float  # by the time in the lowest pending ID; 0 if there is none
    consumers: list[Consumer]
    # Where a Redis has too many to count, and `lag` is None:
    lag_counted: int | None = None  # how many there are at least
    lag_estimate: int | None = None  # what Redis says

    @property
    def least_lag(self) -> int:
        return self.lag or self.lag_counted or 0


class Stream(NamedTuple):
    name: bytes
    length: int
    size: int | None  # bytes, with its groups
    entries_added: int | None
    delayed: int | None
    groups: list[Group]


class Storage(NamedTuple):
    """A store's files, and the syncs of all processes since the first of them opened it."""

    size: int  # bytes
    sync_seconds: float  # in all
    sync_buckets: list[tuple[float, int]]  # how many took at most so long, up to infinity

    @property
    def syncs(self) -> int:
        return self.sync_buckets[-1][1]

    def sync_bound(self, share: float) -> float:
        """Return the lowest bucket's bound within which this share of the syncs ended."""
        wanted = math.ceil(share * self.syncs)
        return next(bound for bound, count in self.sync_buckets if count >= wanted)


class Sample(NamedTuple):
    taken_at: float  # by time.monotonic()
    streams: dict[bytes, Stream]  # in no order
    dead_letters: dict[bytes, int]  # by the name that the workers were given
    storage: Storage | None
