"""Checks a case on both sides, and then times it."""

import reprlib
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import median
from typing import Any

from benchmarks.report import Comparison
from benchmarks.tables.survey import floor
from benchmarks.tables.survey.case import GROUP, STREAM, Case
from benchmarks.tables.survey.interfaces import Interface, Prepare, Sink
from benchmarks.tables.survey.sides import Side
from benchmarks.work import WrongResultError, expect, inputs_frozen

FLOOR_BELOW = 5  # times Redis's speed
SYNCED_SHARE = 10  # a sync for each call is slow, so those runs make this fraction of the calls


def compare(
    case: Case, interface: Interface, sides: Mapping[str, tuple[Side, Prepare]], rounds: int
) -> Comparison:
    if interface.sync == "always":
        case = replace(case, calls=case.calls[: -(-len(case.calls) // SYNCED_SHARE)])
    runs = {name: prepare(case) for name, (_, prepare) in sides.items()}
    samples: dict[str, list[float]] = {name: [] for name in sides}
    turns = deque(sides)
    made: list[Any] = []

    for nth in range(1 + rounds):  # the first warms up, and has all its results checked
        results, traces = {}, {}
        for name in turns:
            client, run = sides[name][0].client, runs[name]
            if case.before:
                case.before(client)
            kept: deque[Any] = deque(maxlen=1 if nth else None)
            elapsed = _microseconds(run.go, kept.append) / len(case.calls)
            if nth:
                samples[name].append(elapsed)
            elif name == "rstream":
                made = list(kept)
            results[name] = list(map(run.shape, kept))
            traces[name] = _trace(client) if case.writes and not nth else None
        _check(case, results["rstream"], results["redis"])
        expect(f"what {case.label} left", traces["rstream"], traces["redis"])
        turns.rotate()

    if median(samples["redis"]) < FLOOR_BELOW * median(samples["rstream"]):
        samples["floor"] = []
        for _ in range(rounds):
            with floor.bare(case, sides["rstream"][0], made, interface.sync) as go:
                samples["floor"].append(_microseconds(go, deque(maxlen=1).append) / len(made))
    label = f"{case.label} (Redis: {case.instead})" if case.instead else case.label
    return Comparison(label, "µs", samples, {"redis": interface.target} if interface.target else {})


def _microseconds(go: Callable[[Sink], object], sink: Sink) -> float:
    with inputs_frozen():
        start = time.perf_counter_ns()
        go(sink)
        return (time.perf_counter_ns() - start) / 1000


def _check(case: Case, ours: list[Any], theirs: list[Any]) -> None:
    for our, their in zip(ours, theirs, strict=True):
        if not case.agree(our, their):
            raise WrongResultError(
                f"{case.label}: got {reprlib.repr(our)}, and Redis {reprlib.repr(their)}"
            )


def _trace(client: Any) -> object:
    """Return the length of the stream that cases write to, and its first group's pending count."""
    if not (length := client.xlen(STREAM)):
        return None
    groups = client.xinfo_groups(STREAM)
    return length, len(groups), [g["pending"] for g in groups if g["name"] == GROUP.encode()]
