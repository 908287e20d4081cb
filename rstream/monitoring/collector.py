"""Samples as Prometheus metrics."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from prometheus_client import registry
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from rstream.monitoring.names import as_text
from rstream.monitoring.sample import Sample, Storage
from rstream.monitoring.sampler import Sampler

_log = logging.getLogger("rstream.monitoring")


class _Figure(NamedTuple):
    name: str
    attribute: str
    help: str
    family: Callable[..., GaugeMetricFamily | CounterMetricFamily] = GaugeMetricFamily


_OF_STREAMS = (
    _Figure("stream_length", "length", "Entries in the stream."),
    _Figure("stream_bytes", "size", "Size of the stream and its groups."),
    _Figure("stream_entries_added", "entries_added", "Entries ever added.", CounterMetricFamily),
    _Figure("stream_delayed_entries", "delayed", "Entries that wait until they are due."),
)
_OF_GROUPS = (
    _Figure("group_lag", "lag", "Entries not yet delivered to the group."),
    _Figure("group_lag_at_least", "lag_counted", "Entries counted of a lag too long to count."),
    _Figure("group_lag_estimate", "lag_estimate", "Redis's estimate of a lag too long to count."),
    _Figure("group_pending", "pending", "Entries delivered and not yet acknowledged."),
    _Figure(
        "group_oldest_pending_age_seconds",
        "oldest_pending_age",
        "Time since the oldest pending entry was added, by its ID.",
    ),
)
_OF_CONSUMERS = (
    _Figure("consumer_pending", "pending", "Pending entries that the consumer holds."),
    _Figure("consumer_idle_seconds", "idle", "Time since the consumer last read or claimed."),
    _Figure(
        "consumer_oldest_pending_idle_seconds",
        "oldest_pending_idle",
        "Time since the consumer's oldest pending entry was last delivered.",
    ),
)


class Collector(registry.Collector):
    """Takes a sample at each scrape. The arguments are a `Sampler`'s.

    If a sample fails it logs why and gives only `rstream_up 0`, so that the registry's other
    metrics still get through.
    """

    def __init__(self, store: Any, *, match: str | bytes = "*") -> None:
        self._sampler = Sampler(store, match=match)

    def describe(self) -> Iterable[Metric]:
        """Spare the registry a sample. Two collectors in one would clash, which this tells it."""
        return [_up(False)]

    def collect(self) -> Iterable[Metric]:
        try:
            sample = self._sampler.sample()
        except Exception as error:
            _log.error("cannot take a sample: %s: %s", type(error).__name__, error)
            return [_up(False)]
        return as_metrics(sample)


def as_metrics(sample: Sample) -> Iterator[Metric]:
    """Yield a family at a time. What the sample cannot tell has no series."""
    yield _up(True)
    streams = [([as_text(name)], sample.streams[name]) for name in sorted(sample.streams)]
    groups = [([*at, as_text(one.name)], one) for at, its in streams for one in its.groups]
    consumers = [([*at, as_text(one.name)], one) for at, its in groups for one in its.consumers]
    yield from _families(_OF_STREAMS, ["stream"], streams)
    yield from _families(_OF_GROUPS, ["stream", "group"], groups)
    yield from _families(_OF_CONSUMERS, ["stream", "group", "consumer"], consumers)
    if sample.dead_letters:
        dead = GaugeMetricFamily(
            "rstream_dead_letters", "Entries in the stream's dead letters.", labels=["stream"]
        )
        for name, count in sorted(sample.dead_letters.items()):
            dead.add_metric([as_text(name)], count)
        yield dead
    if sample.storage:
        yield from _storage_families(sample.storage)


def _up(is_up: bool) -> Metric:
    return GaugeMetricFamily("rstream_up", "Whether the sample succeeded.", value=int(is_up))


def _families(
    figures: Iterable[_Figure], labels: list[str], subjects: list[tuple[list[str], Any]]
) -> Iterator[Metric]:
    for figure in figures:
        family = figure.family(f"rstream_{figure.name}", figure.help, labels=labels)
        read = attrgetter(figure.attribute)
        for names, subject in subjects:
            if (value := read(subject)) is not None:
                family.add_metric(names, value)
        if family.samples:
            yield family


def _storage_families(storage: Storage) -> Iterator[Metric]:
    yield GaugeMetricFamily("rstream_disk_bytes", "Size of the store's files.", value=storage.size)
    yield HistogramMetricFamily(
        "rstream_sync_duration_seconds",
        "Time taken to sync the journal, by any process.",
        buckets=[
            (str(bound) if bound < math.inf else "+Inf", count)
            for bound, count in storage.sync_buckets
        ],
        sum_value=storage.sync_seconds,
    )
