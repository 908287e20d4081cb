"""Takes one axis through its operations at two sizes."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

import psutil

import rstream
from benchmarks.footprint import disk_bytes
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan
from benchmarks.tables.growth.axis import FIELDS, Axis, Need, Operation, Scene, linear
from benchmarks.work import expect

SAMPLE_NS = 5_000_000  # after which a sample takes no more runs
ENTRIES_PER_RUN = 2000  # of the table's, for each run that a sample may take


def compact(s: Scene) -> bool:
    """Seal the nodes or make a checkpoint, after any that the background has begun."""
    while not s.store._handle.compact():
        time.sleep(0.01)
    return True


def reopen(s: Scene) -> object:
    with rstream.open(s.directory, sync="never") as store:
        return store.dbsize()


UPKEEP = (
    linear("open, close", reopen, all_threads=True),
    linear("checkpoint", compact, before_each=lambda s: s.store.xadd("mark", FIELDS, maxlen=0)),
)


def heap_bytes() -> int:
    """Unlike the resident size, this is not blurred by what earlier axes have freed."""
    gc.collect()
    heap = psutil.heap_info()
    return int(heap.heap_used + heap.mmap_used)


@contextmanager
def empty_scene(n: int, on_disk: bool) -> Iterator[Scene]:
    with ExitStack() as ending:
        directory = ending.enter_context(TemporaryDirectory()) if on_disk else None
        store = ending.enter_context(rstream.open(directory or ":memory:", sync="never"))
        yield Scene(n, directory, store, ending)


def build(axis: Axis, scene: Scene) -> dict[tuple[str, str], float]:
    """Return what it cost, by label and unit."""
    heap, start = heap_bytes(), time.process_time_ns()
    axis.build(scene)
    if not axis.stored:
        return {}
    compact(scene)
    costs = {("filling it", "µs"): (time.process_time_ns() - start) / 1000}
    costs["heap", "kB"] = max(heap_bytes() - heap, 1) / 1000
    if scene.directory:
        costs["files", "kB"] = disk_bytes(scene.directory) / 1000
    return costs


def microseconds(operation: Operation, scene: Scene, most_runs: int) -> float:
    """Return the mean CPU time of a run. They are timed in bursts, as the clock is slow to read."""
    clock = time.process_time_ns if operation.all_threads else time.thread_time_ns
    run, spent, runs = operation.run, 0, 0
    if operation.before_each:
        operation.before_each(scene)
        most_runs = 1
    while runs < most_runs and spent < SAMPLE_NS:
        burst = [scene] * min(runs + 1, most_runs - runs)
        start = clock()
        done = all(map(run, burst))
        spent += clock() - start
        runs += len(burst)
        expect(f"{operation.label} did its work", done, True)
    return spent / runs / 1000


def compare(operation: Operation, scenes: Sequence[Scene], plan: Plan) -> Comparison:
    most_runs = max(plan.entries // ENTRIES_PER_RUN, 1)
    for scene in scenes:
        if operation.first:
            operation.first(scene)
        microseconds(operation, scene, 1)  # warms up
    rounds = [[microseconds(operation, s, most_runs) for s in scenes] for _ in range(plan.rounds)]
    small, large = zip(*rounds, strict=True)
    samples = {"small": small, "large": large}
    return Comparison(operation.label, "µs", samples, most=operation.need.value)


def walk(axis: Axis, plan: Plan, *, on_disk: bool) -> Iterator[Comparison]:
    """The first comparison has no samples, and serves as a heading."""
    n = max(plan.entries // axis.share, 1)
    yield Comparison(f"{n:,} and {10 * n:,} {axis.name}", "", {})
    with empty_scene(n, on_disk) as small, empty_scene(10 * n, on_disk) as large:
        small_costs, large_costs = build(axis, small), build(axis, large)
        for key in small_costs:
            samples = {"small": [small_costs[key]], "large": [large_costs[key]]}
            yield Comparison(*key, samples, most=Need.LINEAR.value)
        for operation in *(UPKEEP if axis.stored and on_disk else ()), *axis.operations:
            yield compare(operation, (small, large), plan)
