"""Time per call of every public method, through every interface, beside Redis.

case        what a case is
data        the kinds of entries
entries, groups, keys, handles      the cases
sides       a running rstream or Redis
interfaces  the ways to call them
timing      checks and times one case
floor       what it would cost with no store
ranking     the printed lines
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from benchmarks.datasets import Dataset
from benchmarks.processes import fresh_processes
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.tables.survey import entries, groups, handles, keys, ranking, sides, timing
from benchmarks.tables.survey.case import Scene
from benchmarks.tables.survey.interfaces import INTERFACES, Interface

NAMES = ("rstream", "redis")


def all_scenes(dataset: Dataset, size: int) -> list[Scene]:
    return [
        *entries.scenes(dataset, size),
        *groups.scenes(dataset, size),
        *keys.scenes(size),
        *handles.scenes(dataset, size),
    ]


def survey(
    interface: Interface, scenes: Sequence[Scene], plan: Plan, processes: ProcessPoolExecutor
) -> Iterator[Comparison]:
    with ExitStack() as stack:
        running = {}
        for name in NAMES:
            side = stack.enter_context(
                sides.start(name, interface.sync, interface.served, processes)
            )
            running[name] = side, stack.enter_context(interface.attach(side))
        for scene in scenes:
            cases = [c for c in scene.cases if interface.takes(c) and plan.calls.search(c.label)]
            if not cases:
                continue
            for side, _ in running.values():
                side.client.flushall()
                scene.fill(side.client)
                side.seal()
            for case in cases:
                yield timing.compare(case, interface, running, plan.rounds)


def measure(plan: Plan) -> Iterator[Comparison]:
    if not set(NAMES) <= set(plan.peers):
        print("LEFT OUT: it needs both rstream and redis")
        return
    scenes = all_scenes(plan.dataset, plan.entries)
    with fresh_processes(sides.PROCESSES) as processes:
        for interface in map(INTERFACES.__getitem__, plan.rows):
            yield Comparison(interface.title, "", {})
            yield from sorted(survey(interface, scenes, plan, processes), key=ranking.ratio)


TABLE = Table(
    title="Microseconds per call of every method, worst first",
    notes=(
        "Redis has the same durability, on a Unix socket, and is called through redis-py in the "
        "same way. Where Redis 7.0 lacks a method, the line names the nearest equivalent. Results "
        "are checked against Redis's. Entries are sealed unless a line says 'fresh', and streams "
        "of larger entries are shorter. 'Among few' is one group and consumer, with a hundredth "
        "of the entries pending; 'among many' is a fiftieth as many groups and consumers as "
        "entries, with half pending; 'many streams' is a quarter as many. Only writes are timed "
        f"with always. Under {timing.FLOOR_BELOW}x, the floor is the time to copy the bytes "
        "written, to sync if that is promised, and to make the result with marshal. Concurrent "
        "writers share each sync in it, and a backup is one synced file in a new directory. "
        "'floor' as a verdict means that this alone misses the target. Runs are short, so caches "
        "are cold."
    ),
    rows=tuple(INTERFACES),
    entries=20_000,
    measure=measure,
    heading=ranking.heading,
    lines=ranking.lines,
)
