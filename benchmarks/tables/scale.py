"""Stores that are new, very long or very wide."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import rstream
from benchmarks.datasets import Dataset
from benchmarks.footprint import MB, disk_bytes, private_bytes
from benchmarks.peers import in_memory, on_disk
from benchmarks.peers.base import GROUP, STREAM
from benchmarks.peers.redis_api import RedisApiPeer
from benchmarks.processes import fresh_processes, in_fresh_process
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.work import SETTLE_SECONDS, expect
from support.interpreter import run_python

SAMPLE = 1_000_000  # distinct events, and as many as Redis is measured on
KEPT = 1000
SHRINK_SECONDS = 5
TIMED_IMPORT = """
    import time
    start = time.perf_counter()
    import rstream
    print((time.perf_counter() - start) * 1000)
"""


def ours(label: str, unit: str, value: float, most: float) -> Comparison:
    return Comparison(label, unit, {"rstream": [value]}, most=most)


def open_and_read(directory: str) -> tuple[float, int]:
    """Return the milliseconds until both ends of the stream are read, and the memory it took."""
    before, start = private_bytes(), time.perf_counter()
    with rstream.open(directory) as store:
        store.xrange(STREAM, count=1)
        store.xrevrange(STREAM, count=1)
        return (time.perf_counter() - start) * 1000, private_bytes() - before


def importing(plan: Plan) -> Comparison:
    run_python(TIMED_IMPORT)  # caches the bytecode, as installing does
    samples = [float(run_python(TIMED_IMPORT)) for _ in range(plan.rounds)]
    return Comparison("import rstream", "ms", {"rstream": samples}, most=20)


def new_store() -> Iterator[Comparison]:
    with TemporaryDirectory() as directory:
        milliseconds, _ = in_fresh_process(open_and_read, directory)
        with rstream.open(directory) as store:
            store.xadd(STREAM, {"first": 1})
        yield ours("a new store: opening", "ms", milliseconds, 10)
        yield ours("  on disk, with one entry", "MB", disk_bytes(directory) / MB, 1)


def sit_idle(directory: str) -> int:
    """Hold the store open until it has shrunk. Return how many deleted files are still mapped."""
    with rstream.open(directory) as store:
        store.xadd("idler", {"ready": 1})
        store.xread({"trimmer": 0}, block=0)
        maps = [mapping.path for mapping in psutil.Process().memory_maps()]
    return sum(path.startswith(directory) and not Path(path).exists() for path in maps)


def size_after_trim(directory: str) -> int:
    with rstream.open(directory) as store, fresh_processes(1) as pool:
        pinned = pool.submit(sit_idle, directory)
        store.xread({"idler": 0}, block=0)
        kept = store.xlen(STREAM) - store.xtrim(STREAM, KEPT, approximate=False)
        time.sleep(SHRINK_SECONDS)
        size = disk_bytes(directory)
        store.xadd("trimmer", {"done": 1})
        expect("deleted files that the idle process maps", pinned.result(), 0)
        expect("entries kept", store.xlen(STREAM), min(kept, KEPT))
    return size


def long_store(plan: Plan) -> Iterator[Comparison]:
    events = plan.dataset.load(min(SAMPLE, plan.entries))
    with TemporaryDirectory() as directory:
        with rstream.open(directory, sync="everysec") as store:
            for done in range(0, plan.entries, len(events)):
                RedisApiPeer(store).append(events[: plan.entries - done])
            expect("entries stored", store.xlen(STREAM), plan.entries)
        milliseconds, memory = in_fresh_process(open_and_read, directory)
        yield ours("a long store: opening", "ms", milliseconds, 200)
        yield ours("  private memory", "MB", memory / MB, 100)

        sizes = {"rstream": [disk_bytes(directory) / MB]}
        if "redis" in plan.peers:
            with in_memory("redis") as peer:
                before = peer.reported_bytes() or 0
                peer.fill(events)
                each = ((peer.reported_bytes() or 0) - before) / len(events)
            sizes["redis"] = [each * plan.entries / MB]
        yield Comparison("  on disk (Redis: in memory)", "MB", sizes, {"redis": 4})
        yield ours(f"  on disk, trimmed to {KEPT:,}", "MB", size_after_trim(directory) / MB, 16)


def many_streams(peer: RedisApiPeer, dataset: Dataset, entries: int) -> int:
    events, streams = dataset.load(5000), entries // 500
    before = private_bytes(peer.pid)
    pipeline = peer.client.pipeline(transaction=False)
    for number in range(5 * streams):
        pipeline.xadd(f"user:{number % streams}", events[number % len(events)])
        if len(pipeline) == 1000:
            pipeline.execute()
    pipeline.execute()
    expect("streams", peer.client.dbsize(), streams)
    return before


def many_pending(peer: RedisApiPeer, dataset: Dataset, entries: int) -> int:
    events = dataset.load(min(entries, 10_000))
    count = -(-entries // (10 * len(events))) * len(events)
    before = private_bytes(peer.pid)
    for _ in range(count // len(events)):
        peer.fill(events)
    peer.reset_group()
    peer.deliver(100, -(-count // 100))
    expect("entries pending", peer.client.xpending(STREAM, GROUP)["pending"], count)
    return before


Populate = Callable[[RedisApiPeer, Dataset, int], int]  # returns the memory before it began


def growth(name: str, populate: Populate, dataset: Dataset, entries: int) -> float:
    with on_disk(name, "everysec") as peer:
        before = populate(peer, dataset, entries)
        time.sleep(2 * SETTLE_SECONDS)
        return (private_bytes(peer.pid) - before) / MB


def compare_growth(label: str, populate: Populate, plan: Plan) -> Comparison:
    names = filter(plan.peers.__contains__, ("rstream", "redis"))
    sizes = {n: [in_fresh_process(growth, n, populate, plan.dataset, plan.entries)] for n in names}
    return Comparison(label, "MB", sizes, {"redis": 1})


def measure(plan: Plan) -> Iterator[Comparison]:
    if "rstream" not in plan.peers:
        return
    if "import" in plan.rows:
        yield importing(plan)
    if "new" in plan.rows:
        yield from new_store()
    if "long" in plan.rows:
        yield from long_store(plan)
    if "streams" in plan.rows:
        yield compare_growth(f"{plan.entries // 500:,} streams of 5", many_streams, plan)
    if "pending-many" in plan.rows:
        yield compare_growth(f"{plan.entries // 10:,} pending", many_pending, plan)


TABLE = Table(
    title="Small and large stores, on disk",
    notes=(
        "One run each, but for the import. That and opening are in a fresh process with the files "
        "cached, and opening includes reading both ends. "
        "Redis's size is its used_memory for a million entries, multiplied up. "
        "The trimmed size is taken 5 s after the trim, while another process sits idle. The last "
        "two rows are growth in private memory, entries included."
    ),
    rows=("import", "new", "long", "streams", "pending-many"),
    entries=50_000_000,
    measure=measure,
)
