"""What one line of the survey is: a method, the calls made of it, and the data that they meet."""

import operator
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any

STREAM, GROUP, CONSUMER = "s", "g", "c"
ORIGINAL = "original"  # of which a case that changes a stream takes a copy

Arguments = tuple[Any, ...]
Script = Callable[..., Any]  # takes a client, then a call's arguments


class Needs(Flag):
    """What a case asks of an interface, beyond one command of redis-py's for each call."""

    NOTHING = 0
    PIPELINE = auto()  # a call may run a pipeline of its own
    RESULTS = auto()  # a call may go on from the result of a command, with no `await`
    STORE = auto()  # methods that redis-py lacks
    FILES = auto()  # a store on disk. Such scripts take the whole `Side` in place of a client
    SYNCS = auto()  # every write is synced


@dataclass(frozen=True, slots=True)
class Case:
    method: str
    detail: str
    calls: Sequence[Arguments]
    options: Mapping[str, Any] = field(default_factory=dict)
    before: Callable[[Any], object] | None = None  # untimed, ahead of each run of the calls
    writes: bool = False
    turns: int = 1  # writes within a call of which each waits for the one before
    bare: Script | None = None  # takes rstream's `Side`: the floor, if it is more than floor.py's
    needs: Needs = Needs.NOTHING
    script: Script | None = None  # if a call is more than the method
    stand_in: Script | None = None  # what Redis does for want of the method
    instead: str = ""  # the same in words
    agree: Callable[[Any, Any], bool] = operator.eq  # of rstream's result and Redis's

    @property
    def label(self) -> str:
        return ", ".join(filter(None, (self.method, self.detail)))


@dataclass(frozen=True, slots=True)
class Scene:
    """What an empty store is filled with, and sealed, for some cases."""

    fill: Callable[[Any], object]
    cases: Sequence[Case]


def call_count(size: int, microseconds: float = 0) -> int:
    """Return how many calls make a run, if each costs Redis about that long beyond a round trip."""
    return max(2, int(size / 2 / (50 + microseconds)))


def shuffled(items: Iterable[Any]) -> list[Any]:
    result = list(items)
    random.Random(0).shuffle(result)
    return result


def in_batches(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def run_all(client: Any, method: str, calls: Iterable[Arguments]) -> Any:
    """Make the calls in one pipeline."""
    pipeline = client.pipeline(transaction=False)
    for arguments in calls:
        getattr(pipeline, method)(*arguments)
    return pipeline.execute()


def restore(client: Any) -> None:
    client.copy(ORIGINAL, STREAM, replace=True)


def alike(view: Callable[[Any], object]) -> Callable[[Any, Any], bool]:
    """Compare only the part of two results that does not depend on the clock or the system."""
    return lambda ours, theirs: view(ours) == view(theirs)


def in_columns(*names: str) -> Callable[[Any, Any], bool]:
    """Compare two lists of dicts by these keys."""
    return alike(lambda rows: sorted([row[name] for name in names] for row in rows))


def both_true(ours: object, theirs: object) -> bool:
    return bool(ours and theirs)
