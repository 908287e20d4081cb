"""Compare rstream with Redis, burner-redis and SQLite on the same work, and print tables."""

import argparse
import re
import sys
import textwrap
from pathlib import Path

import rstream
from benchmarks import peers, report
from benchmarks.datasets import Dataset, datasets_at
from benchmarks.tables import TABLES
from benchmarks.tables.base import Plan, Table

ROWS = [row for table in TABLES for row in table.rows]


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    for option, metavar, choices in ("--rows", "ROW", ROWS), ("--peers", "PEER", peers.NAMES):
        any_of = f"any of {', '.join(choices)} (default: all)"
        parser.add_argument(
            option, nargs="+", choices=choices, default=choices, metavar=metavar, help=any_of
        )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="PATH",
        help="a CSV or JSON Lines file, or a folder of them, in place of generated events",
    )
    parser.add_argument(
        "--entries",
        type=positive,
        metavar="N",
        help="the stream's length (default: each table's own); a shorter file is repeated, "
        "except for bulk and columns",
    )
    parser.add_argument(
        "--rounds", type=positive, default=5, metavar="N", help="timed runs of each (default: 5)"
    )
    parser.add_argument(
        "--calls",
        type=pattern,
        default="",
        metavar="REGEX",
        help="only the survey's calls, or the axes of growth, whose label has a match, "
        "as in '^xrange.*MB'",
    )
    return parser.parse_args()


def available(names: list[str]) -> list[str]:
    """Print the versions of the peers that can run, and why any other cannot."""
    found, lines = [], []
    for name in dict.fromkeys(names):
        if missing := peers.what_is_missing(name):
            lines.append(f"{name} is LEFT OUT: install {missing}")
        else:
            found.append(name)
            with peers.in_memory(name) as peer:
                lines.append(peer.version)
    print(*dict.fromkeys(lines), sep="\n")
    return found


def print_table(table: Table, plan: Plan) -> None:
    print(f"\n{table.title}: {plan.dataset.name}, {plan.entries:,} entries")
    print(table.heading(), flush=True)
    for comparison in table.measure(plan):
        for line in table.lines(comparison):
            print(line, flush=True)


def run(options: argparse.Namespace) -> None:
    datasets = datasets_at(options.data) if options.data else [Dataset()]
    print(report.machine())
    names = available(options.peers)
    print(report.LEGEND)
    for table in TABLES:
        rows = [row for row in table.rows if row in options.rows]
        if not rows:
            continue
        most = options.entries or table.entries
        for dataset in datasets:
            entries = most if table.repeats_files else dataset.length(most)
            plan = Plan(
                dataset=dataset,
                rows=rows,
                peers=names,
                entries=entries,
                rounds=options.rounds,
                calls=options.calls,
            )
            print_table(table, plan)
        print(f"\n{textwrap.fill(table.notes, 100)}")


if __name__ == "__main__":
    try:
        run(parse_options())
    except (OSError, ValueError, rstream.DataError) as error:
        sys.exit(f"error: {error}")
