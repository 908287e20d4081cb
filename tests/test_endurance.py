"""A few seconds of the endurance run: it accounts for every order, and it notices what leaks."""

import mmap
import os
import threading
import time
from pathlib import Path

import pytest


def leak(post):
    """Takes more of everything with each tick, and more time too."""
    hoard = []
    for tick in post.ticks():
        path = Path(post.directory, f"litter {tick}")
        path.write_bytes(bytes(200_000))
        descriptor = os.open(path, os.O_RDONLY)
        hoard.append((b"x" * 200_000, mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)))
        threading.Thread(target=post.stop.wait).start()
        post.note_latency(time.monotonic() - tick**3 / 1000)
    return len(hoard)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of mappings")
def test_steady_roles_keep_their_descriptors_and_a_leaking_one_fails_every_gauge(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent)
    from benchmarks.endurance.drift import TOLERANCES
    from benchmarks.endurance.roles import CONSUMERS, PRODUCERS
    from benchmarks.endurance.run import endure

    outcome = endure(PRODUCERS | CONSUMERS | {"leaker": leak}, seconds=4)
    growing = {(drift.role, drift.gauge) for drift in outcome.drifts if not drift.is_flat}
    assert outcome.orders > 0
    assert {gauge for role, gauge in growing if role in {"leaker", "store"}} == set(TOLERANCES)
    assert {role for role, gauge in growing if gauge == "descriptors"} == {"leaker"}
