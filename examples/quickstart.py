"""Append events to a store on disk, reopen it, and consume them through a group.

The events are generated, or come from a CSV or JSON Lines file. The store is a temporary one.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import rstream
from rstream.files import read_events

Event = Mapping[str, str | int]

STREAM, GROUP, CONSUMER = "events", "billing", "worker-1"


def generate_events(count: int) -> Iterator[Event]:
    rng = random.Random(0)
    for number in range(count):
        yield {
            "user": rng.randrange(1_000_000),
            "voucher": rng.randrange(100),
            "order": 7_000_000_000 + number,
            "action": rng.choice(("claim", "pay", "cancel", "refund")),
        }


def append(store: rstream.Store, events: Iterator[Event]) -> tuple[int, float]:
    """Return how many events were appended, and the seconds spent on that alone."""
    count, seconds = 0, 0.0
    while chunk := list(islice(events, 10_000)):  # making events takes longer than storing them
        start = time.perf_counter()
        for event in chunk:
            store.xadd(STREAM, event)
        seconds += time.perf_counter() - start
        count += len(chunk)
    return count, seconds


def consume(store: rstream.Store) -> tuple[int, float]:
    """Return how many entries were read and acknowledged, and the seconds that took."""
    store.xgroup_create(STREAM, GROUP, id="0")
    count, start = 0, time.perf_counter()
    while reply := store.xreadgroup(GROUP, CONSUMER, {STREAM: ">"}, count=100):
        [(_, entries)] = reply
        count += store.xack(STREAM, GROUP, *[entry_id for entry_id, _ in entries])
    return count, time.perf_counter() - start


def report(step: str, count: int, seconds: float) -> None:
    print(f"{step:<10}{count:>12,} events in {seconds:6.3f} s {count / seconds:>14,.0f} a second")


def run(events: Iterator[Event], directory: Path) -> None:
    # With "everysec" a killed process loses nothing, and a power cut about the last second.
    # The default, "always", loses nothing either way, but each call waits for the disk.
    with rstream.open(directory, sync="everysec") as store:
        appended, seconds = append(store, events)
    if not appended:
        sys.exit("error: there are no events to append")
    report("appended", appended, seconds)

    start = time.perf_counter()
    with rstream.open(directory, sync="everysec") as store:
        seconds = time.perf_counter() - start
        print(f"{'reopened':<10}{store.xlen(STREAM):>12,} events in {seconds:6.3f} s")
        report("consumed", *consume(store))
        print(f"{'pending':<10}{store.xpending(STREAM, GROUP)['pending']:>12,}")
        [(entry_id, fields)] = store.xrange(STREAM, count=1)
        print(f"first entry: {entry_id.decode()} {fields}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a .csv, .tsv, .jsonl or .ndjson file, or its .gz")
    parser.add_argument("--events", type=int, default=1_000_000, help="how many to generate")
    options = parser.parse_args()
    events = read_events(options.file) if options.file else generate_events(options.events)
    try:
        with tempfile.TemporaryDirectory(prefix="rstream-") as directory:
            run(events, Path(directory))
    except (rstream.Error, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
