"""The rates of `rstream import`, `export` and `tail`, each timed as a whole command."""

import csv
import json
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import rstream
from benchmarks.datasets import Event
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from support.cli import run_rstream

TIME_FORMAT = "%d/%m/%Y %H:%M:%S"
TARGET_RATE = 500_000  # four-field rows a second
LEAST_FOR_TARGET = 1_000_000  # rows; with fewer, it is mostly Python's start that is timed


@dataclass(frozen=True, slots=True)
class File:
    label: str
    suffix: str
    reshape: Callable[[int, Event], dict[str, Any]] | None = None  # given each row's number too
    options: tuple[str, ...] = ()


def with_gaps(number: int, event: Event) -> dict[str, Any]:
    """Leave out one key in turn, and make the next null."""
    names = list(event)
    absent, null = (names[(number + step) % len(names)] for step in (0, 1))
    return {name: event[name] for name in names if name != absent} | {null: None}


def nested(number: int, event: Event) -> dict[str, Any]:
    return {"number": number, "event": event, "tags": ["a", number % 7]}


def with_time(number: int, event: Event) -> dict[str, Any]:
    """In place of the first field."""
    moment = datetime(2024, 1, 1) + timedelta(seconds=number)
    return {"time": moment.strftime(TIME_FORMAT), **dict(list(event.items())[1:])}


FILES = (
    File("CSV", "csv"),
    File("JSON Lines", "jsonl"),
    File("Parquet", "parquet"),
    File("JSON, gaps", "jsonl", with_gaps),
    File("JSON, nested", "jsonl", nested),
    File(
        "--time-format",
        "csv",
        with_time,
        ("--time-column", "time", "--time-format", TIME_FORMAT, "--timezone", "UTC"),
    ),
)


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


def time_per_row(rows: int, verb: str, store: Path, *arguments: object) -> float:
    """Return nanoseconds."""
    start = time.perf_counter()
    result = run_rstream(verb, store, "s", *arguments)
    elapsed = time.perf_counter() - start
    assert result.returncode == 0, result.stderr
    done = result.stdout.count("\n") if verb == "tail" else json.loads(result.stdout)[f"{verb}ed"]
    with rstream.open(store) as opened:
        assert opened.xlen("s") == done == rows
    return elapsed / rows * 1e9


def measure(plan: Plan) -> Iterator[Comparison]:
    if "rstream" not in plan.peers:
        return
    events = plan.dataset.load(plan.entries)
    has_target = plan.dataset.path is None and len(events) >= LEAST_FOR_TARGET
    for file in FILES if "import-file" in plan.rows else FILES[:3]:
        with TemporaryDirectory() as directory:
            store, given, made = (Path(directory, f"{name}.{file.suffix}") for name in "sab")
            reshape = file.reshape
            write([reshape(*each) for each in enumerate(events)] if reshape else events, given)
            commands = {f"import {file.label}": ("import", given, "--json", *file.options)}
            if "export-file" in plan.rows and not reshape:
                commands[f"export {file.label}"] = "export", made, "--json"
            if "tail" in plan.rows and file is FILES[0]:
                commands["tail"] = "tail", "--after", "0"
                commands["tail --json"] = "tail", "--after", "0", "--json"
            samples: dict[str, list[float]] = {label: [] for label in commands}
            for _ in range(plan.rounds):
                for label, (verb, *arguments) in commands.items():
                    samples[label].append(time_per_row(len(events), verb, store, *arguments))
                shutil.rmtree(store)
        for label, (verb, *_) in commands.items():
            most = 1e9 / TARGET_RATE if has_target and verb == "import" else None
            if verb != "import" or "import-file" in plan.rows:
                yield Comparison(label, "ns", {"rstream": samples[label]}, most=most)


TABLE = Table(
    title="Importing, exporting and printing, per row",
    notes=(
        "Each is the whole command with its defaults, from the start of Python to its exit, on a "
        "store that syncs every write. The files are in the page cache. Text is not compressed. "
        "With gaps, each object lacks one key and has one null. Nested, the event is an object "
        "beside a number and an array. The times of --time-format are a second apart."
    ),
    rows=("import-file", "export-file", "tail"),
    entries=LEAST_FOR_TARGET,
    measure=measure,
)
