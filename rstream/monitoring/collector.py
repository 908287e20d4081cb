"""Samples as Prometheus metrics."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from prometheus_client import generate_latest, registry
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

    def empty(self, labels: list[str]) -> GaugeMetricFamily | CounterMetricFamily:
        return self.family(f"rstream_{self.name}", self.help, labels=labels)


class _Table(NamedTuple):
    figures: Iterable[_Figure]
    labels: list[str]
    subjects: list[tuple[list[str], Any]]  # each after the values of its labels


class _DeadLetters(NamedTuple):
    length: int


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
_OF_DEAD_LETTERS = (_Figure("dead_letters", "length", "Entries in the stream's dead letters."),)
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
        sample = try_to_sample(self._sampler)
        for figures, labels, subjects in _tables(sample):
            for figure in figures:
                family, read = figure.empty(labels), attrgetter(figure.attribute)
                for names, subject in subjects:
                    if (value := read(subject)) is not None:
                        family.add_metric(names, value)
                if family.samples:
                    yield family
        yield from _of_the_whole(sample)


def try_to_sample(sampler: Sampler) -> Sample | None:
    try:
        return sampler.sample()
    except Exception as error:
        _log.error("cannot take a sample: %s: %s", type(error).__name__, error)
        return None


def exposition(sample: Sample | None) -> Iterator[bytes]:
    """Yield the series that a Collector gives, in Prometheus's text format, a family at a time.

    The library's writer takes microseconds for each, so it gets only the few without labels.
    """
    for figures, labels, subjects in _tables(sample):
        template = "{" + ",".join(f'{label}="%s"' for label in labels) + "} "
        heads = [template % tuple(map(_escaped, names)) for names, _ in subjects]
        for figure in figures:
            heading = generate_latest(_Fixed([figure.empty(labels)]))
            name = heading.split()[2].decode()  # with the suffix of its type
            values = map(attrgetter(figure.attribute), map(itemgetter(1), subjects))
            series = zip(heads, values, strict=True)
            if lines := [f"{name}{head}{value}\n" for head, value in series if value is not None]:
                yield heading + "".join(lines).encode()
    yield generate_latest(_Fixed(_of_the_whole(sample)))


class _Fixed(registry.Collector):
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics


def _escaped(name: str) -> str:
    """A name from `as_text` has no line end."""
    return name.replace("\\", "\\\\").replace('"', '\\"')


def _tables(sample: Sample | None) -> Iterator[_Table]:
    """A figure that the sample cannot tell is None, and has no series."""
    if sample is None:
        return
    streams = [([as_text(name)], sample.streams[name]) for name in sorted(sample.streams)]
    groups = [([*at, as_text(one.name)], one) for at, its in streams for one in its.groups]
    consumers = [([*at, as_text(one.name)], one) for at, its in groups for one in its.consumers]
    dead = [([as_text(name)], _DeadLetters(n)) for name, n in sorted(sample.dead_letters.items())]
    yield _Table(_OF_STREAMS, ["stream"], streams)
    yield _Table(_OF_GROUPS, ["stream", "group"], groups)
    yield _Table(_OF_CONSUMERS, ["stream", "group", "consumer"], consumers)
    yield _Table(_OF_DEAD_LETTERS, ["stream"], dead)


def _of_the_whole(sample: Sample | None) -> Iterator[Metric]:
    yield _up(sample is not None)
    if sample and sample.storage:
        yield from _storage_families(sample.storage)


def _up(is_up: bool) -> Metric:
    return GaugeMetricFamily("rstream_up", "Whether the sample succeeded.", value=int(is_up))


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
