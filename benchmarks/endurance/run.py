"""Starts the roles on one store, samples them, and accounts for every order."""

import multiprocessing
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

import rstream
from benchmarks.endurance.drift import WARM_UP, Drift, drift_of
from benchmarks.endurance.roles import DEAD, INVOICES, ORDERS, PRODUCERS, Post, Role, set_up
from benchmarks.footprint import MB, disk_bytes, private_bytes
from benchmarks.work import expect

SAMPLES = 600  # of each gauge in a run
SHORTEST_WINDOW = 0.2  # seconds
PATIENCE = 60  # seconds for the processes to start, to finish the last orders, or to stop
SPAWN = multiprocessing.get_context("spawn")


@dataclass(frozen=True, slots=True)
class Outcome:
    drifts: list[Drift]
    orders: int
    dead_letters: int
    cores: float  # that the roles kept busy


def play(role: Role, post: Post, ready: Any, count: Any) -> None:
    ready.wait(PATIENCE)
    count.value = role(post)


def gauges(pid: int, directory: str) -> Iterator[tuple[str, float]]:
    process = psutil.Process(pid)
    yield "private memory", private_bytes(pid) / MB
    yield "descriptors", process.num_fds()
    yield "threads", process.num_threads()
    with suppress(FileNotFoundError):  # only Linux lists them
        maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines()]
        ours = [row[0].split(b"-") for row in maps if directory.encode() in b" ".join(row[5:])]
        yield "mappings", len(maps)
        yield "mapped files", sum(int(end, 16) - int(start, 16) for start, end in ours) / MB


class Shop:
    """The running processes. Leaving the `with` block kills any that are left."""

    def __init__(self, roles: Mapping[str, Role], directory: str, window: float) -> None:
        self.directory, self.samples = directory, SPAWN.Queue()
        self.stops = {name: SPAWN.Event() for name in roles}
        self.counts = {name: SPAWN.Value("q") for name in roles}
        self.ready = SPAWN.Barrier(len(roles) + 1)
        self.processes = {}
        for name, role in roles.items():
            post = Post(name, directory, window, self.stops[name], self.samples)
            arguments = role, post, self.ready, self.counts[name]
            self.processes[name] = SPAWN.Process(target=play, args=arguments, daemon=True)

    def __enter__(self) -> "Shop":
        for process in self.processes.values():
            process.start()
        self.ready.wait(PATIENCE)
        return self

    def __exit__(self, *exception: object) -> None:
        for process in self.processes.values():
            process.kill()
            process.join()

    def sample(self) -> Iterator[tuple[str, str, float, float]]:
        now = time.monotonic()
        yield "store", "disk", now, disk_bytes(self.directory) / MB
        for name, process in self.processes.items():
            expect(f"the exit code of {name}", process.exitcode, None)
            for gauge, value in gauges(process.pid, self.directory):
                yield name, gauge, now, value
        while not self.samples.empty():
            yield self.samples.get()

    def cpu_seconds(self) -> float:
        return sum(sum(psutil.Process(p.pid).cpu_times()[:2]) for p in self.processes.values())

    def stop(self, name: str) -> int:
        """Return the role's count."""
        self.stops[name].set()
        self.processes[name].join(PATIENCE)
        expect(f"the exit code of {name}", self.processes[name].exitcode, 0)
        return int(self.counts[name].value)


def await_outcomes(store: rstream.Store, orders: int) -> tuple[int, int]:
    """Return how many invoices and dead letters were ever added, once all orders have one."""
    deadline = time.monotonic() + PATIENCE
    while True:
        invoices, dead = (store.xinfo_stream(name)["entries-added"] for name in (INVOICES, DEAD))
        if invoices + dead >= orders or time.monotonic() > deadline:
            return invoices, dead
        time.sleep(0.05)


def endure(roles: Mapping[str, Role], seconds: float) -> Outcome:
    window = max(seconds / SAMPLES, SHORTEST_WINDOW)
    series: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    with TemporaryDirectory() as directory, rstream.open(directory, sync="everysec") as store:
        set_up(store, horizon=seconds * WARM_UP / 4)
        with Shop(roles, directory, window) as shop:
            start, cpu_before = time.monotonic(), shop.cpu_seconds()
            while time.monotonic() < start + seconds:
                time.sleep(window)
                for role, gauge, at, value in shop.sample():
                    series[role, gauge].append(((at - start) / seconds, value))
            cores = (shop.cpu_seconds() - cpu_before) / seconds

            made = [shop.stop(name) for name in PRODUCERS]
            invoices, dead = await_outcomes(store, sum(made))
            for name in roles.keys() - PRODUCERS.keys():
                shop.stop(name)
        expect("orders stored", store.xinfo_stream(ORDERS)["entries-added"], sum(made))
        expect("dead letters", dead, sum(count // 1000 for count in made))
        expect("invoices", invoices, sum(made) - dead)
    drifts = [drift_of(role, gauge, samples) for (role, gauge), samples in sorted(series.items())]
    return Outcome(drifts, sum(made), dead, cores)
