"""The rates of `rstream import` and `rstream export`, each timed as a whole command."""

import csv
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

import rstream
from benchmarks.datasets import Event
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from support.cli import run_rstream

FORMATS = {"csv": "CSV", "jsonl": "JSON Lines", "parquet": "Parquet"}
TARGET_RATE = 500_000  # four-field rows a second
LEAST_FOR_TARGET = 1_000_000  # rows; with fewer, it is mostly Python's start that is timed


def write(events: list[Event], path: Path) -> None:
    """Write the file with other libraries than ours."""
    names = list({name: None for event in events for name in event})
    if path.suffix == ".parquet":
        pq.write_table(pa.table({name: [e.get(name) for e in events] for name in names}), path)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(event) + "\n" for event in events)
        else:
            writer = csv.DictWriter(file, names)
            writer.writeheader()
            writer.writerows(events)


def time_per_row(verb: str, store: Path, file: Path, rows: int) -> float:
    """Return nanoseconds."""
    start = time.perf_counter()
    result = run_rstream(verb, store, "s", file, "--json")
    elapsed = time.perf_counter() - start
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)[f"{verb}ed"] == rows
    with rstream.open(store) as opened:
        assert opened.xlen("s") == rows
    return elapsed / rows * 1e9


def measure(plan: Plan) -> Iterator[Comparison]:
    if "rstream" not in plan.peers:
        return
    events = plan.dataset.load(plan.entries)
    has_target = plan.dataset.path is None and len(events) >= LEAST_FOR_TARGET
    for suffix, label in FORMATS.items():
        samples: dict[str, list[float]] = {verb: [] for verb in ("import", "export")}
        with TemporaryDirectory() as directory:
            store, given, made = (Path(directory, n) for n in ("s", f"a.{suffix}", f"b.{suffix}"))
            write(events, given)
            for _ in range(plan.rounds):
                samples["import"].append(time_per_row("import", store, given, len(events)))
                if "export-file" in plan.rows:
                    samples["export"].append(time_per_row("export", store, made, len(events)))
                shutil.rmtree(store)
        for verb in (row.removesuffix("-file") for row in plan.rows):
            most = 1e9 / TARGET_RATE if has_target and verb == "import" else None
            yield Comparison(f"{verb} {label}", "ns", {"rstream": samples[verb]}, most=most)


TABLE = Table(
    title="Importing and exporting a file, per row",
    notes=(
        "Each is the whole command with its defaults, from the start of Python to its exit, on a "
        "store that syncs every write. The files are in the page cache. Text is not compressed."
    ),
    rows=("import-file", "export-file"),
    entries=LEAST_FOR_TARGET,
    measure=measure,
)
