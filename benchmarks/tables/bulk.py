"""Time per entry to write in bulk, on disk: rows against Redis, and columns against Parquet."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import rstream
from benchmarks.datasets import Dataset, Event
from benchmarks.peers import on_disk
from benchmarks.peers.base import STREAM, Sink
from benchmarks.peers.redis_api import PIPELINE_DEPTH, RedisApiPeer
from benchmarks.report import Comparison
from benchmarks.tables.base import OWN_LENGTH, Plan, Table, repeats_for
from benchmarks.work import Append, Job, alternate, expect

if TYPE_CHECKING:
    import pyarrow as pa

MOST_ROWS = 100_000  # Redis would take minutes over all the entries


class AppendMany(Append):
    def __init__(self, peer: RedisApiPeer, events: Sequence[Event]) -> None:
        super().__init__(peer, events)
        self.store = peer.client

    def run(self, sink: Sink) -> None:
        for start in range(0, len(self.events), PIPELINE_DEPTH):
            self.store.xadd_many(STREAM, self.events[start : start + PIPELINE_DEPTH])


def means(times: Sequence[float], repeats: int) -> list[float]:
    return [fmean(times[start : start + repeats]) for start in range(0, len(times), repeats)]


def rows(plan: Plan) -> Comparison:
    events = plan.dataset.load(min(plan.entries, MOST_ROWS))
    repeats = repeats_for(len(events))
    kinds = {"rstream": AppendMany, "redis-pipelined": Append}
    with ExitStack() as stack:
        jobs: dict[str, Job] = {
            name: kind(stack.enter_context(on_disk(name, "everysec")), events)
            for name, kind in kinds.items()
            if name in plan.peers
        }
        runs = alternate(jobs, plan.rounds * repeats)
    samples = {name: means(times, repeats) for name, times in runs.items()}
    return Comparison("xadd_many, by 1,000", "ns", samples, {"redis-pipelined": 60})


def typed_table(dataset: Dataset, count: int) -> "pa.Table":
    """Return the ticks, or a file with the types that pyarrow infers."""
    import pyarrow as pa
    from pyarrow import csv

    from benchmarks.ticks import ticks

    if dataset.path is None:
        return ticks(count)
    if ".csv" in dataset.path.suffixes:
        table = csv.read_csv(dataset.path)
    else:
        events = dataset.load(count)
        names = dict.fromkeys(name for event in events for name in event)
        table = pa.table({name: _column([event.get(name) for event in events]) for name in names})
    return table[:count].combine_chunks()


def _column(values: list[str | None]) -> "pa.Array":
    import pyarrow as pa

    texts = pa.array(values, pa.string())
    for kind in pa.int64(), pa.float64():
        with suppress(pa.ArrowInvalid):
            return texts.cast(kind)
    return texts


def write_columns(table: "pa.Table", directory: Path) -> int:
    with rstream.open(directory / "store", sync="everysec") as store:
        start = time.perf_counter_ns()
        store.xadd_columns(STREAM, table)
        elapsed = time.perf_counter_ns() - start
        expect("entries stored", store.xlen(STREAM), len(table))
    return elapsed


def write_parquet(table: "pa.Table", directory: Path) -> int:
    from pyarrow import parquet

    path = directory / "table.parquet"
    start = time.perf_counter_ns()
    parquet.write_table(table, path, compression="zstd")  # this uses one thread
    elapsed = time.perf_counter_ns() - start
    expect("rows stored", parquet.read_metadata(path).num_rows, len(table))
    return elapsed


def columns(plan: Plan) -> Comparison:
    table = typed_table(plan.dataset, plan.entries)
    writers: dict[str, Callable[[pa.Table, Path], int]]
    writers = {"rstream": write_columns, "parquet": write_parquet}
    samples: dict[str, list[float]] = {name: [] for name in writers}
    turns = deque(writers)
    repeats = repeats_for(len(table))
    for _ in range(1 + plan.rounds * repeats):
        for name in turns:
            with TemporaryDirectory() as directory:
                samples[name].append(writers[name](table, Path(directory)) / len(table))
        turns.rotate()
    warm = {name: means(times[1:], repeats) for name, times in samples.items()}
    return Comparison("xadd_columns, one call", "ns", warm, {"parquet": 1})


def measure(plan: Plan) -> Iterator[Comparison]:
    if "xadd-many" in plan.rows:
        yield rows(plan)
    if "xadd-columns" in plan.rows:
        yield columns(plan)


TABLE = Table(
    title="Time per entry to write in bulk, on disk with everysec",
    notes=(
        f"xadd_many and Redis's pipeline take equal batches, up to {MOST_ROWS:,} entries in all. "
        "Generated columns are trades: two integers, a price and a symbol. Parquet is pyarrow's "
        "write_table with zstd, on one thread; neither it nor rstream waits for a sync. rstream's "
        "time includes making the IDs, but not the checkpoint that later copies its sealed nodes "
        f"from the journal. {OWN_LENGTH}"
    ),
    rows=("xadd-many", "xadd-columns"),
    entries=2_000_000,
    measure=measure,
    repeats_files=False,
)
