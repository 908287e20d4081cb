"""The events that every peer is given."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from rstream.files import is_event_file, read_events

Event = dict[str, Any]  # the values are text or integers


@dataclass(frozen=True, slots=True)
class Dataset:
    path: Path | None = None  # None stands for generated events

    @property
    def name(self) -> str:
        return self.path.name if self.path else "four-field events"

    def length(self, most: int) -> int:
        """Return how many events there are without starting over, up to `most`."""
        if self.path is None:
            return most
        if not (length := sum(1 for _ in islice(read_events(self.path), most))):
            raise ValueError(f"{self.path} holds no events")
        return length

    def load(self, count: int) -> list[Event]:
        """Return exactly `count` events. A file that has fewer starts over."""
        events: list[Event] = list(
            islice(read_events(self.path) if self.path else _orders(), count)
        )
        if not events:
            raise ValueError(f"{self.path} holds no events")
        return [events[i % len(events)] for i in range(count)]


def datasets_at(path: Path) -> list[Dataset]:
    """Return the dataset of a file, or one for each CSV and JSON Lines file in a folder."""
    if path.is_file():
        return [Dataset(path.resolve())]
    files = sorted(filter(is_event_file, path.iterdir()))
    if not files:
        raise ValueError(f"{path} holds no CSV or JSON Lines file")
    return [Dataset(file.resolve()) for file in files]


def _orders() -> Iterator[Event]:
    """A voucher sale: any of a million users, any of 100 vouchers, and rising order numbers."""
    rng = random.Random(0)
    order = 7_000_000_000
    while True:
        order += rng.randint(1, 4)
        yield {
            "user": rng.randrange(1_000_000),
            "voucher": rng.randrange(100),
            "order": order,
            "action": rng.choice(("claim", "pay", "cancel", "refund")),
        }
