"""How fast things went between two samples, in entries or syncs a second."""

from rstream.monitoring.sample import Group, Sample, Storage, Stream


class Rates:
    """A rate is None for what is new, has started afresh, or cannot be told."""

    def __init__(self, earlier: Sample | None, later: Sample) -> None:
        self._streams = earlier.streams if earlier else {}
        self._storages = earlier.storage if earlier else None, later.storage
        self.seconds = later.taken_at - earlier.taken_at if earlier else 0.0
        self._groups: dict[bytes, dict[bytes, Group]] = {}

    def added(self, stream: Stream) -> float | None:
        before = self._streams.get(stream.name)
        return self._rate(before.entries_added, stream.entries_added) if before else None

    def read(self, stream: Stream, group: Group) -> float | None:
        """Return how fast the group moved on, which includes passing entries that were removed."""
        if (before := self._streams.get(stream.name)) is None:
            return None
        if stream.name not in self._groups:
            self._groups[stream.name] = {each.name: each for each in before.groups}
        if (was := self._groups[stream.name].get(group.name)) is None:
            return None
        if was.last_delivered_id == group.last_delivered_id:
            return 0.0  # though trimming may have cut its lag
        return self._rate(_passed(before, was), _passed(stream, group))

    def syncs(self) -> Storage | None:
        """Return the storage with only the syncs that came between the samples."""
        before, now = self._storages
        if before is None or now is None:
            return None
        pairs = zip(before.sync_buckets, now.sync_buckets, strict=True)
        buckets = [(bound, count - earlier) for (_, earlier), (bound, count) in pairs]
        if any(count < 0 for _, count in buckets):
            return None
        return Storage(now.size, now.sync_seconds - before.sync_seconds, buckets)

    def _rate(self, before: int | None, now: int | None) -> float | None:
        if before is None or now is None or now < before:
            return None
        return (now - before) / self.seconds


def _passed(stream: Stream, group: Group) -> int | None:
    lag = group.lag_estimate if group.lag is None else group.lag
    return None if lag is None or stream.entries_added is None else stream.entries_added - lag
