"""Workers and the command line on each of the survey's kinds of data, beside Redis."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import rstream
from benchmarks.datasets import Event
from benchmarks.peers import on_disk, persistence
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from benchmarks.tables.files import write
from benchmarks.tables.survey import NAMES, ranking
from benchmarks.tables.survey.data import Data, kinds
from benchmarks.tables.workers import RunWorker
from benchmarks.work import Consume, alternate, expect, in_microseconds
from support.cli import run_rstream
from support.redis_server import redis_server

SINGLE_SHARE = 20  # of the entries, for reading one at a time
FEW_ROWS = 10


def drain(label: str, events: list[Event], rounds: int, **options: Any) -> Comparison:
    with on_disk("rstream", "everysec") as ours, on_disk("redis", "everysec") as theirs:
        ours.fill(events)
        theirs.fill(events)
        ours.client._handle.compact()
        jobs = {
            "rstream": RunWorker(ours, events, **options),
            "redis": Consume(theirs, events, options.get("batch_size", 100)),
        }
        samples = alternate(jobs, rounds)
    return Comparison(label, "µs", in_microseconds(samples))


def workers(data: Data, plan: Plan) -> Iterator[Comparison]:
    yield drain(data.name, data.events, plan.rounds)
    if data.name != "events":
        return
    few = data.events[: -(-len(data.events) // SINGLE_SHARE)]
    yield drain("events, async", data.events, plan.rounds, is_async=True)
    yield drain("events, 8 threads", data.events, plan.rounds, concurrency=8)
    yield drain("events, 100 tasks", data.events, plan.rounds, is_async=True, concurrency=100)
    yield drain("events, by 1", few, plan.rounds, batch_size=1)
    yield drain("events, by 10,000", data.events, plan.rounds, batch_size=10_000)


def formats_for(events: list[Event]) -> list[str]:
    if any(isinstance(value, bytes) for value in events[0].values()):
        return ["parquet"]
    is_table = all(event.keys() == events[0].keys() for event in events)
    is_blank = all(value == "" for value in events[0].values())  # which CSV cannot tell from no row
    return ["csv", "jsonl", "parquet"] if is_table and not is_blank else ["jsonl"]


def microseconds_per_row(rows: int, verb: str, store: str, *arguments: object) -> float:
    start = time.perf_counter()
    result = run_rstream(verb, store, "s", *arguments, "--json")
    elapsed = time.perf_counter() - start
    expect(f"the complaints of {verb}", result.stderr if result.returncode else "", "")
    done = result.stdout.count("\n") if verb == "tail" else json.loads(result.stdout)[f"{verb}ed"]
    expect(f"the rows of {verb}", done, rows)
    return elapsed / rows * 1e6


def round_trip(label: str, events: list[Event], suffix: str, rounds: int) -> Iterator[Comparison]:
    samples: defaultdict[str, dict[str, list[float]]] = defaultdict(lambda: {n: [] for n in NAMES})
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory()))
        server = stack.enter_context(redis_server(*persistence("always")))
        stores = {"rstream": f"{directory}/store", "redis": f"unix://{server.socket_path}"}
        given, made = directory / f"given.{suffix}", directory / f"made.{suffix}"
        write(events, given)
        commands: dict[str, tuple[object, ...]] = {"import": (given,), "export": (made,)}
        if suffix == formats_for(events)[0]:
            commands["tail"] = "--after", "0"
        for _ in range(rounds):
            for name, store in stores.items():
                for verb, arguments in commands.items():
                    samples[verb][name].append(
                        microseconds_per_row(len(events), verb, store, *arguments)
                    )
                made.unlink()
                with rstream.connect(store) as client:
                    client.flushall()
    for verb, times in samples.items():
        yield Comparison(f"{verb}{'' if verb == 'tail' else f' {suffix}'}, {label}", "µs", times)


def commands(data: Data, plan: Plan) -> Iterator[Comparison]:
    for suffix in formats_for(data.events):
        yield from round_trip(data.name, data.events, suffix, plan.rounds)
    if data.name == "events":
        yield from round_trip(f"{FEW_ROWS} events", data.events[:FEW_ROWS], "csv", plan.rounds)


ROWS = {
    "survey-workers": ("A Worker, everysec", workers),
    "survey-cli": ("The command line, always", commands),
}


def measure(plan: Plan) -> Iterator[Comparison]:
    if not set(NAMES) <= set(plan.peers):
        print("LEFT OUT: it needs both rstream and redis")
        return
    wanted = [
        data
        for data in kinds(plan.dataset, plan.entries)
        if data.name != "sparse IDs" and plan.calls.search(data.name)  # the IDs are generated here
    ]
    for title, cases in map(ROWS.__getitem__, plan.rows):
        yield Comparison(title, "", {})
        yield from sorted((it for data in wanted for it in cases(data, plan)), key=ranking.ratio)


TABLE = Table(
    title="Microseconds per entry of workers and the command line, worst first",
    notes=(
        "A Worker with an empty handler, started and stopped, stands beside a bare redis-py loop "
        "that reads and acks as many at a time. A command stands beside the same command given the "
        "URL of a Redis with the same durability, and both include the start of Python. Streams of "
        "larger entries are shorter."
    ),
    rows=tuple(ROWS),
    entries=100_000,
    measure=measure,
    heading=ranking.heading,
    lines=ranking.lines,
)
