"""A sample as JSON, for scripts."""

from typing import Any

from rstream.monitoring.names import as_text
from rstream.monitoring.rates import Rates
from rstream.monitoring.sample import Group, Sample, Stream


def as_report(sample: Sample, rates: Rates) -> dict[str, Any]:
    """Name things as the sample does. What it cannot tell is None."""
    storage = sample.storage
    return {
        "streams": [_stream(sample.streams[name], rates) for name in sorted(sample.streams)],
        "dead_letters": {as_text(name): count for name, count in sample.dead_letters.items()},
        "storage": storage
        and {"size": storage.size, "syncs": storage.syncs, "sync_seconds": storage.sync_seconds},
    }


def _stream(stream: Stream, rates: Rates) -> dict[str, Any]:
    return {
        **stream._asdict(),
        "name": as_text(stream.name),
        "added_per_second": rates.added(stream),
        "groups": [_group(group, rates.read(stream, group)) for group in stream.groups],
    }


def _group(group: Group, rate: float | None) -> dict[str, Any]:
    return {
        **group._asdict(),
        "name": as_text(group.name),
        "last_delivered_id": group.last_delivered_id.decode(),
        "read_per_second": rate,
        "consumers": [{**each._asdict(), "name": as_text(each.name)} for each in group.consumers],
    }
