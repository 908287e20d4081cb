"""rstream against Redis, burner-redis and SQLite: `python -m benchmarks --help`.

    datasets    the events
    peers/      each system's best way to do the same few operations
    work        the timed jobs, and the checks without which a time does not count
    processes   work in other processes, and stores that they share
    tables/     one module for each printed table
    endurance/  a steady load for ten minutes, under which nothing may creep up
    footprint   what a process and a store take up
    report      medians, ratios and targets as text

To add a table, write a module with a `TABLE`, and list it in `tables/__init__.py`.
"""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

sys.path.append(str(ROOT / "tests"))  # for support.redis_server
