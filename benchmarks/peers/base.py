"""What the benchmarks ask of each system."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from benchmarks.datasets import Event

Entry = tuple[Any, Mapping[Any, Any]]  # an ID and its fields, in the peer's own types
Sink = Callable[[list[Entry]], object]  # is handed each page or batch

STREAM, GROUP, CONSUMER = "events", "billing", "worker-1"


class Peer(ABC):
    """One stream with one group. Each method holds its whole loop, as an application would, so
    that no adapter stands between the loop and the system's own calls."""

    version: str

    @property
    def pid(self) -> int:
        """The process that holds the data."""
        return os.getpid()

    def prepare(self, events: Sequence[Event]) -> Sequence[Event]:
        """Convert events to types that `append` takes. This is not timed."""
        return events

    def reported_bytes(self) -> int | None:
        """Return the memory in use by the system's own account, if it gives one."""
        return None

    def fill(self, events: Sequence[Event]) -> None:
        """Append in order to set the scene, by a quicker way if there is one."""
        self.append(events)

    @abstractmethod
    def append(self, events: Sequence[Event]) -> None:
        """Append each event by a call of its own."""

    @abstractmethod
    def scan(self, page_size: int, sink: Sink) -> int:
        """Read the whole stream, and return the number of entries."""

    @abstractmethod
    def consume(self, batch_size: int, batches: int, sink: Sink) -> int:
        """Read and acknowledge through the group, and return the number acknowledged."""

    @abstractmethod
    def deliver(self, batch_size: int, batches: int) -> None:
        """Read through the group without acknowledging."""

    @abstractmethod
    def reset_group(self) -> None:
        """Start a new group at the beginning of the stream."""

    @abstractmethod
    def length(self) -> int: ...

    @abstractmethod
    def pending(self) -> int: ...

    @abstractmethod
    def clear(self) -> None:
        """Remove the stream and its group."""
