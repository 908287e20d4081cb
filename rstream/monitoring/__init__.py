"""Figures about a store or a Redis, for `rstream top`, `rstream metrics` and applications.

A `Sampler` takes samples. A `Collector` gives them to prometheus-client, which only it needs.
"""

from typing import TYPE_CHECKING

from rstream.monitoring.sample import Consumer, Group, Sample, Storage, Stream
from rstream.monitoring.sampler import Sampler

if TYPE_CHECKING:
    from rstream.monitoring.collector import Collector

__all__ = ["Collector", "Consumer", "Group", "Sample", "Sampler", "Storage", "Stream"]


def __getattr__(name: str) -> object:
    if name != "Collector":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rstream.monitoring.collector import Collector

    return Collector
