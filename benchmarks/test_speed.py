"""The timed jobs under pytest-benchmark, which can save runs and compare them across commits:

    pytest benchmarks -k rstream --benchmark-autosave --benchmark-compare

To compare systems, use `python -m benchmarks`, which alternates their runs.
"""

import time
from collections.abc import Iterator

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks import peers
from benchmarks.datasets import Dataset, Event
from benchmarks.peers.base import Peer
from benchmarks.work import JOBS, SETTLE_SECONDS, discard, inputs_frozen


@pytest.fixture(scope="module")
def events() -> list[Event]:
    return Dataset().load(50_000)


@pytest.fixture(params=peers.NAMES)
def peer(request: pytest.FixtureRequest) -> Iterator[Peer]:
    if missing := peers.what_is_missing(request.param):
        pytest.skip(f"needs {missing}")
    with peers.in_memory(request.param) as started:
        yield started


@pytest.mark.parametrize("work", JOBS)
def test_speed(benchmark: BenchmarkFixture, peer: Peer, events: list[Event], work: str) -> None:
    if work != "xadd":
        peer.fill(peer.prepare(events))
        time.sleep(SETTLE_SECONDS)
    job = JOBS[work](peer, events)
    job.verify()
    benchmark.group = work
    benchmark.extra_info.update(entries=len(job.events), version=peer.version)
    with inputs_frozen():
        benchmark.pedantic(lambda: job.run(discard), setup=job.set_up, teardown=job.check, rounds=5)
