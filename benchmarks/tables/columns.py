"""Reading by columns, against pyarrow reading Parquet and against redis-py."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import rstream
from benchmarks.footprint import MB, private_bytes
from benchmarks.peers import on_disk
from benchmarks.peers.base import CONSUMER, GROUP, STREAM
from benchmarks.peers.redis_api import RedisApiPeer
from benchmarks.processes import in_fresh_process
from benchmarks.report import Comparison
from benchmarks.tables.base import OWN_LENGTH, Plan, Table, repeats_for
from benchmarks.ticks import ticks
from benchmarks.work import SETTLE_SECONDS, discard, expect, inputs_frozen

REDIS_SAMPLE = 100_000  # entries
BATCH_SIZE = 1000
TICKS_IN_A_WIDE_ROW = 5
LONG_STREAM_REPEATS = 25

# Does any untimed work, and returns what is timed. That returns the count of entries it has read.
Job = Callable[[], Callable[[], int]]


def alternate(jobs: Mapping[str, tuple[Job, int]], rounds: int) -> dict[str, list[float]]:
    """Return nanoseconds per entry for jobs that take turns, after a round that only warms up."""
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    turns = deque(jobs)
    for _ in range(rounds + 1):
        for name in turns:
            job, entries = jobs[name]
            repeats, elapsed = repeats_for(entries), 0
            with inputs_frozen():
                for _ in range(repeats):
                    run = job()
                    start = time.perf_counter_ns()
                    done = run()
                    elapsed += time.perf_counter_ns() - start
                    expect(f"entries read by {name}", done, entries)
            samples[name].append(elapsed / (repeats * entries))
        turns.rotate()
    return {name: times[1:] for name, times in samples.items()}


def fields_of(batch: rstream.ColumnBatch) -> pa.Table:
    return pa.table(batch.with_id_columns(None, None))


def load_table(plan: Plan) -> pa.Table:
    if plan.dataset.path is None:
        return ticks(plan.entries)
    with rstream.open() as store:
        store.xadd_many(STREAM, plan.dataset.load(plan.entries))
        return fields_of(store.xrange_columns(STREAM))


def fill(stack: ExitStack, plan: Plan, table: pa.Table) -> dict[str, RedisApiPeer]:
    """Start rstream with the whole table, and Redis, if it is wanted, with the first rows."""
    peers = {"rstream": stack.enter_context(on_disk("rstream", "everysec"))}
    store = peers["rstream"].client
    store.xadd_columns(STREAM, table)
    if "redis" in plan.peers:
        peers["redis"] = stack.enter_context(on_disk("redis", "everysec"))
        peers["redis"].fill([fields for _, fields in store.xrange(STREAM, count=REDIS_SAMPLE)])
    time.sleep(SETTLE_SECONDS)
    return peers


def whole_stream(plan: Plan, store: rstream.Store, table: pa.Table) -> Comparison:
    with TemporaryDirectory() as directory:
        path = Path(directory, "table.parquet")
        pq.write_table(table, path, compression="zstd")
        expect(
            "the table", fields_of(store.xrange_columns(STREAM)).cast(table.schema) == table, True
        )

        def from_store() -> int:
            return len(pa.table(store.xrange_columns(STREAM)))

        def from_file() -> int:
            return len(pq.ParquetFile(path).read(use_threads=False))

        jobs = {
            "rstream": (lambda: from_store, len(table)),
            "parquet": (lambda: from_file, len(table)),
        }
        return Comparison("stream to Arrow", "ns", alternate(jobs, plan.rounds), {"parquet": 1})


def consume(plan: Plan, peers: Mapping[str, RedisApiPeer]) -> Comparison:
    def by_columns() -> int:
        store, acked = peers["rstream"].client, 0
        while batch := store.xreadgroup_columns(GROUP, CONSUMER, STREAM, count=BATCH_SIZE):
            acked += store.xack(STREAM, GROUP, batch.ids)
        return acked

    def by_rows() -> int:
        peer = peers["redis"]
        return peer.consume(BATCH_SIZE, -(-peer.length() // BATCH_SIZE), discard)

    def job(name: str) -> Job:
        def set_up() -> Callable[[], int]:
            peers[name].reset_group()
            return by_columns if name == "rstream" else by_rows

        return set_up

    samples = alternate({name: (job(name), peers[name].length()) for name in peers}, plan.rounds)
    return Comparison("read, ack by 1,000", "ns", samples, {"redis": 50})


def widen(table: pa.Table) -> pa.Table:
    copies = range(TICKS_IN_A_WIDE_ROW)
    return pa.table({f"{name}{i}": table[name] for i in copies for name in table.column_names})


def one_column(plan: Plan, peers: Mapping[str, RedisApiPeer], table: pa.Table) -> Comparison | None:
    numeric = [field.name for field in table.schema if field.type in (pa.int64(), pa.float64())]
    if not numeric:
        return None
    name = max(numeric, key=lambda name: pc.count_distinct(table[name][:REDIS_SAMPLE]).as_py())
    key = name.encode()

    def by_columns() -> Any:
        return peers["rstream"].client.xrange_columns(STREAM, fields=[name])[name]

    def by_rows() -> Any:
        values: list[float] = []
        peers["redis"].scan(
            BATCH_SIZE, lambda page: values.extend([float(row.get(key, "nan")) for _, row in page])
        )
        return np.array(values)

    def job(peer: str) -> Job:
        read = by_columns if peer == "rstream" else by_rows
        values = np.ma.filled(read().astype(float), np.nan)
        expected = table[name][: len(values)].to_numpy().astype(float)
        expect(f"{peer}'s column", np.array_equal(values, expected, equal_nan=True), True)
        return lambda: lambda: len(read())

    samples = alternate({peer: (job(peer), peers[peer].length()) for peer in peers}, plan.rounds)
    return Comparison(f"one column of {table.num_columns}", "ns", samples, {"redis": 200})


def iterate(directory: str) -> tuple[int, int]:
    """Return the entries read and the peak of private memory. Runs in a process of its own."""
    sizes, finished = [], Event()

    def watch() -> None:
        while not finished.wait(0.005):
            sizes.append(private_bytes())

    watcher = Thread(target=watch)
    watcher.start()
    try:
        with rstream.open(directory, sync="everysec") as store:
            entries = sum(len(pa.table(batch)) for batch in store.iter_columns(STREAM))
    finally:
        finished.set()
        watcher.join()
    return entries, max([*sizes, private_bytes()])


def long_stream(table: pa.Table) -> Comparison:
    with TemporaryDirectory() as directory:
        with rstream.open(directory, sync="everysec") as store:
            for _ in range(LONG_STREAM_REPEATS):
                store.xadd_columns(STREAM, table)
        entries, peak = in_fresh_process(iterate, directory)
    expect("entries read", entries, LONG_STREAM_REPEATS * len(table))
    return Comparison(f"iterating {entries:,}", "MB", {"rstream": [peak / MB]}, most=200)


def measure(plan: Plan) -> Iterator[Comparison]:
    if "rstream" not in plan.peers:
        return
    table = load_table(plan)
    if {"to-arrow", "ack-columns"} & set(plan.rows):
        with ExitStack() as stack:
            peers = fill(stack, plan, table)
            if "to-arrow" in plan.rows:
                yield whole_stream(plan, peers["rstream"].client, table)
            if "ack-columns" in plan.rows:
                yield consume(plan, peers)
    if "one-column" in plan.rows:
        wide = table if plan.dataset.path else widen(table)
        with ExitStack() as stack:
            if comparison := one_column(plan, fill(stack, plan, wide), wide):
                yield comparison
    if "iter-columns" in plan.rows:
        yield long_stream(table)


TABLE = Table(
    title="Reading by columns, per entry",
    notes=(
        "Generated events are a tick table here, five times as wide for one column; that column is "
        "the numeric one with the most distinct values. A file's fields have the types that "
        "rstream infers. Stores are on disk with everysec, and files are in the page cache. "
        "Parquet is compressed with zstd, read by one thread, and has no IDs to decode. "
        f"Redis is timed on the first {REDIS_SAMPLE:,} entries, and "
        "converts nothing when it consumes. Memory is the peak private memory of a whole process, "
        f"over {LONG_STREAM_REPEATS} copies of the table. {OWN_LENGTH}"
    ),
    rows=("to-arrow", "ack-columns", "one-column", "iter-columns"),
    entries=2_000_000,
    measure=measure,
    repeats_files=False,
)
