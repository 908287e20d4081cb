"""What an axis of growth is, and the operations that are timed along it."""

import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import rstream

STREAM, GROUP, CONSUMER = "s", "g", "c"
FIELDS = {"user": 101, "action": "pay"}
FOREVER = 10**9  # milliseconds or seconds


class Need(Enum):
    """The growth that a job needs, and the factor allowed for it at ten times the size.

    The factors leave room for caches: a hidden scan shows as 5 to 10, and a square as 100.
    """

    CONSTANT = 2
    LOGARITHMIC = 3
    LINEAR = 25


@dataclass(slots=True)
class Scene:
    """A store at one size of one axis."""

    n: int
    directory: str | None  # None in memory
    store: rstream.Store
    ending: ExitStack
    kept: Any = None  # whatever the axis wants at hand
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    def pick(self) -> int:
        """Return any number from 1 to `n`."""
        return int(self.rng.random() * self.n) + 1

    def fill(self, count: int, name: str = STREAM) -> None:
        """Add entries with the IDs 1-0 to `count`-0."""
        for first in range(1, count + 1, 10_000):
            ids = range(first, min(first + 10_000, count + 1))
            self.store.xadd_many(name, [FIELDS] * len(ids), ids=ids)

    def deliver(self, count: int, group: str = GROUP) -> None:
        """Make the next entries pending, for two consumers in turn and ten at a time."""
        for first in range(0, count, 10):
            consumer = CONSUMER if first % 20 else "other"
            self.store.xreadgroup(group, consumer, {STREAM: ">"}, count=min(10, count - first))

    def pass_one(self, group: str = GROUP) -> bool:
        """Add an entry, and have a group that has read all others read and acknowledge it."""
        added = self.store.xadd(STREAM, FIELDS)
        self.store.xreadgroup(group, CONSUMER, {STREAM: ">"})
        return self.store.xack(STREAM, group, added) == 1


Step = Callable[[Scene], object]


@dataclass(frozen=True, slots=True)
class Operation:
    label: str
    need: Need
    run: Step  # returns something true only if it did its work
    first: Step | None = None  # untimed, once
    before_each: Step | None = None  # untimed, for a run that uses something up
    all_threads: bool = False  # whose time counts, and not only the caller's


@dataclass(frozen=True, slots=True)
class Axis:
    name: str
    share: int  # its smaller size is the table's entries over this
    build: Step
    operations: Sequence[Operation]  # each finds the store as the one before left it
    stored: bool = True  # the size is that of the store's content
    needs_disk: bool = False


def constant(label: str, run: Step, **options: Any) -> Operation:
    return Operation(label, Need.CONSTANT, run, **options)


def logarithmic(label: str, run: Step, **options: Any) -> Operation:
    return Operation(label, Need.LOGARITHMIC, run, **options)


def linear(label: str, run: Step, **options: Any) -> Operation:
    return Operation(label, Need.LINEAR, run, **options)


def retained(**limits: Any) -> Step:
    return lambda s: s.store.set_retention(STREAM, **limits)


def add(s: Scene) -> object:
    return s.store.xadd(STREAM, FIELDS)


XADD = constant("xadd", add)
INSPECTION = (
    constant("xinfo_stream", lambda s: s.store.xinfo_stream(STREAM)),
    constant("memory_usage", lambda s: s.store.memory_usage(STREAM)),
    constant("info", lambda s: s.store.info()["used_memory"]),
)
COPY_AND_DELETE = (
    linear(
        "copy", lambda s: s.store.copy(STREAM, "copy"), before_each=lambda s: s.store.delete("copy")
    ),
    linear(
        "delete",
        lambda s: s.store.delete("copy"),
        before_each=lambda s: s.store.copy(STREAM, "copy"),
    ),
)
