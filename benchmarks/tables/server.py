"""Time per command through `rstream serve` and through Redis, as redis-benchmark sees it."""

import csv
import shutil
import subprocess
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import redis

from benchmarks.peers import persistence
from benchmarks.report import Comparison
from benchmarks.tables.base import Plan, Table
from support.redis_server import redis_server
from support.serving import serving

RANGE_COUNT = 10
PIPELINED_SHARE = 20  # times as many commands, since redis-benchmark counts in milliseconds


@dataclass(frozen=True, slots=True)
class Load:
    label: str
    command: str
    sync: str
    clients: int
    pipeline: int
    target: float


LOADS = {
    "serve-xadd": Load("xadd, everysec", "xadd", "everysec", 50, 1, 1),
    "serve-xrange": Load("xrange", "xrange", "everysec", 50, 1, 1),
    "serve-xadd-alone": Load("xadd, everysec, 1 client", "xadd", "everysec", 1, 1, 1),
    "serve-xadd-pipelined": Load("xadd, everysec, -P 100", "xadd", "everysec", 50, 100, 2),
    "serve-xrange-pipelined": Load("xrange, -P 100", "xrange", "everysec", 50, 100, 2),
    "serve-xadd-always": Load("xadd, always, 20 clients", "xadd", "always", 20, 1, 1.5),
}


@contextmanager
def start(name: str, sync: str) -> Iterator[str]:
    """Start an empty server with its files in the temporary directory, and give its socket."""
    if name == "redis":
        with redis_server(*persistence(sync)) as server:
            yield server.socket_path
    else:
        with TemporaryDirectory() as directory:
            path = f"{directory}/socket"
            with serving(f"{directory}/store", "--unixsocket", path, "--sync", sync):
                yield path


def nanoseconds_per_command(path: str, load: Load, count: int, plan: Plan) -> float:
    events = plan.dataset.load(RANGE_COUNT)
    with redis.Redis(unix_socket_path=path) as client:
        client.delete("s")
        for event in events:
            client.xadd("s", event)
        if load.command == "xadd":
            words = ["XADD", "s", "*", *(str(word) for pair in events[0].items() for word in pair)]
        else:
            words = ["XRANGE", "s", "-", "+", "COUNT", str(RANGE_COUNT)]
        options = ["-s", path, "-n", str(count), "-c", str(load.clients), "-P", str(load.pipeline)]
        output = subprocess.run(  # which fails if any reply is an error
            ["redis-benchmark", "--csv", *options, *words], capture_output=True, check=True
        ).stdout.decode(errors="replace")
        if load.command == "xadd":
            assert client.xlen("s") >= RANGE_COUNT + count
    # The first column is the command, in which quotes are not escaped.
    rate = next(csv.reader([output.splitlines()[-1]]))[-7]
    return 1e9 / float(rate)


def measure(plan: Plan) -> Iterator[Comparison]:
    if not shutil.which("redis-benchmark"):
        print("LEFT OUT: install redis-benchmark")
        return
    turns = deque(name for name in ("rstream", "redis") if name in plan.peers)
    for sync in "everysec", "always":
        loads = [LOADS[row] for row in plan.rows if LOADS[row].sync == sync]
        with ExitStack() as stack:
            paths = {name: stack.enter_context(start(name, sync)) for name in turns if loads}
            for load in loads:
                count = plan.entries * (PIPELINED_SHARE if load.pipeline > 1 else 1)
                samples: dict[str, list[float]] = {name: [] for name in sorted(turns, reverse=True)}
                for _ in range(plan.rounds):
                    for name in turns:
                        samples[name].append(
                            nanoseconds_per_command(paths[name], load, count, plan)
                        )
                    turns.rotate()
                yield Comparison(load.label, "ns", samples, {"redis": load.target})


TABLE = Table(
    title="Time per command, served",
    notes=(
        "redis-benchmark over a Unix socket, with 50 clients unless the row says otherwise. Redis "
        "has an append-only file with the same appendfsync. Every XADD has the same fields, and "
        f"every XRANGE returns the same {RANGE_COUNT} entries. Pipelined rows send "
        f"{PIPELINED_SHARE} times as many commands. redis-benchmark has one thread and parses each "
        "reply, so where it is the bottleneck the ratio tends to 1."
    ),
    rows=tuple(LOADS),
    entries=50_000,
    measure=measure,
)
