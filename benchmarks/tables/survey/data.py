"""The kinds of entries that the survey writes and reads."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from benchmarks.datasets import Dataset, Event

VALUES_PER_ENTRY, BYTES_PER_ENTRY = 5, 400  # a stream of larger entries is so much the shorter
FEWEST = 3


@dataclass(frozen=True, slots=True)
class Data:
    name: str
    events: list[Event]
    ids: list[str]

    @property
    def microseconds(self) -> float:
        """Roughly what an entry costs redis-py and Redis."""
        return 2 + len(self.events[0]) / 2 + _bytes_in(self.events[0]) / 1000


def dense_ids(count: int) -> list[str]:
    return [f"{1_798_790_400_000 + i // 10}-{i % 10}" for i in range(count)]


def kinds(dataset: Dataset, size: int) -> Iterator[Data]:
    rng = random.Random(0)
    words = [rng.randbytes(rng.randint(1, 5)).hex() for _ in range(2000)]

    def prose(length: int) -> str:
        return " ".join(rng.choices(words, k=length // 4))[:length]

    def mixed(fields: int) -> Event:
        makers: tuple[Callable[[], object], ...] = (
            lambda: rng.randrange(10**6),
            lambda: rng.choice(words[:20]),
            lambda: round(rng.uniform(0, 100), 2),
            lambda: rng.randbytes(8).hex(),
        )
        return {f"field{i}": makers[i % len(makers)]() for i in range(fields)}

    def generated(name: str, make: Callable[[], Event]) -> Data:
        sample = make()
        share = min(1, VALUES_PER_ENTRY / len(sample), BYTES_PER_ENTRY / _bytes_in(sample))
        count = max(FEWEST, int(size * share))
        return Data(name, [make() for _ in range(count)], dense_ids(count))

    events = dataset.load(max(size, FEWEST))
    yield Data("events", events, dense_ids(len(events)))
    times = accumulate(rng.randrange(1, 1 << 40) for _ in events)
    yield Data("sparse IDs", events, [f"{ms}-{rng.getrandbits(60)}" for ms in times])
    yield generated("1 empty field", lambda: {"v": ""})
    yield generated("20 fields", lambda: mixed(20))
    yield generated("200 fields", lambda: mixed(200))
    yield generated("new names", lambda: {rng.randbytes(6).hex(): i for i in range(5)})
    yield generated("not ASCII", lambda: {name: f"Grüße, {prose(20)} 你好" for name in "abcd"})
    yield generated("300 B of text", lambda: {"v": prose(300)})
    yield generated("4 KB of binary", lambda: {"v": rng.randbytes(4000)})
    yield generated("64 KB, repetitive", lambda: {"v": prose(1000) * 64})
    yield generated("1 MB of binary", lambda: {"v": rng.randbytes(10**6)})


def _bytes_in(event: Event) -> int:
    return sum(
        len(name) + len(value if isinstance(value, bytes) else str(value))
        for name, value in event.items()
    )
