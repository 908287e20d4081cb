"""Time per command through `rstream serve` and through Redis, as redis-benchmark sees it."""

import shutil
import subprocess
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from tempfile import TemporaryDirectory

import psutil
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


@dataclass(frozen=True, slots=True)
class Running:
    path: str  # of its socket
    process: psutil.Process

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:4])  # its own and its children's, user and system


@contextmanager
def start(name: str, sync: str) -> Iterator[Running]:
    """Start an empty server with its files in the temporary directory."""
    if name == "redis":
        with redis_server(*persistence(sync)) as server:
            yield Running(server.socket_path, psutil.Process(server.pid))
    else:
        with TemporaryDirectory() as directory:
            path = f"{directory}/socket"
            with serving(f"{directory}/store", "--unixsocket", path, "--sync", sync) as ours:
                yield Running(path, psutil.Process(ours.process.pid))


def run(server: Running, load: Load, plan: Plan) -> tuple[float, float]:
    """Return the nanoseconds per command: elapsed, and of the server's processor time."""
    count = plan.entries * (PIPELINED_SHARE if load.pipeline > 1 else 1)
    events = plan.dataset.load(RANGE_COUNT)
    if load.command == "xadd":
        words = ["XADD", "s", "*", *(str(word) for pair in events[0].items() for word in pair)]
    else:
        words = ["XRANGE", "s", "-", "+", "COUNT", str(RANGE_COUNT)]
    options = ["-n", str(count), "-c", str(load.clients), "-P", str(load.pipeline)]
    with redis.Redis(unix_socket_path=server.path) as client:
        client.delete("s")
        for event in events:
            client.xadd("s", event)
        before = server.cpu_seconds()
        output = subprocess.check_output(  # which fails if any reply is an error
            ["redis-benchmark", "--csv", "-s", server.path, *options, *words]
        )
        cpu_seconds = server.cpu_seconds() - before
        assert client.xlen("s") >= RANGE_COUNT + (count if load.command == "xadd" else 0)
    rate = float(output.split(b'","')[-7])  # from the end, since the command comes first, unescaped
    return 1e9 / rate, 1e9 * cpu_seconds / count


def compare(servers: Mapping[str, Running], load: Load, plan: Plan) -> Iterator[Comparison]:
    elapsed: dict[str, list[float]] = {name: [] for name in servers}
    cpu: dict[str, list[float]] = {name: [] for name in servers}
    turns = deque(servers)
    for _ in range(plan.rounds):
        for name in turns:
            its_elapsed, its_cpu = run(servers[name], load, plan)
            elapsed[name].append(its_elapsed)
            cpu[name].append(its_cpu)
        turns.rotate()
    yield Comparison(load.label, "ns", elapsed, {"redis": load.target})
    yield Comparison("  the server's CPU", "ns", cpu)


def measure(plan: Plan) -> Iterator[Comparison]:
    if not shutil.which("redis-benchmark"):
        print("LEFT OUT: install redis-benchmark")
        return
    names = [name for name in ("rstream", "redis") if name in plan.peers]
    for sync, loads in groupby((LOADS[row] for row in plan.rows), lambda load: load.sync):
        with ExitStack() as stack:
            servers = {name: stack.enter_context(start(name, sync)) for name in names}
            for load in loads:
                yield from compare(servers, load, plan)


TABLE = Table(
    title="Time per command, served",
    notes=(
        "redis-benchmark over a Unix socket, with 50 clients unless the row says otherwise. Redis "
        "has an append-only file with the same appendfsync. Every XADD has the same fields, and "
        f"every XRANGE returns the same {RANGE_COUNT} entries. Pipelined rows send "
        f"{PIPELINED_SHARE} times as many commands. redis-benchmark has one thread and parses each "
        "reply, so where it is the bottleneck the ratio tends to 1. The server's CPU time, "
        "which is counted in clock ticks, does not have that ceiling."
    ),
    rows=tuple(LOADS),
    entries=50_000,
    measure=measure,
)
