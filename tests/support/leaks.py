"""Telling whether a function leaves anything behind. It needs a process that is otherwise idle."""

import ctypes
import gc
import os
import sys
from array import array
from itertools import pairwise

# Chunks in glibc's per-thread caches count as in use, which would hide a small leak.
QUIET_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
MOST_ROUNDS = 12


class _HeapFigures(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = (
        ("_before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("_between", ctypes.c_size_t * 2),
        ("used", ctypes.c_size_t),
        ("_after", ctypes.c_size_t * 2),
    )


_read_heap = getattr(ctypes.CDLL(None), "mallinfo2", None)
SEES_C_HEAP = _read_heap is not None
if SEES_C_HEAP:
    _read_heap.restype = _HeapFigures


def heap_bytes():
    figures = _read_heap()
    return figures.used + figures.mapped


def _with_contents(value):
    yield value
    if type(value) is dict:
        value = [*value, *value.values()]
    if type(value) in (list, tuple):
        for item in value:
            yield from _with_contents(item)


def find_leaks(use, arguments):
    """Return each count that moves the same way with every call of `use`, and its least step."""
    watched = list(_with_contents(arguments))
    gauges = {
        "references to the arguments": lambda: sum(map(sys.getrefcount, watched)),
        "Python blocks": sys.getallocatedblocks,
        "descriptors": lambda: len(os.listdir("/dev/fd")),
    }
    if SEES_C_HEAP:
        gauges["bytes of C heap"] = heap_bytes
    # An array holds no objects, so that one reading does not show in the next.
    readings = [array("q", [0] * MOST_ROUNDS) for _ in gauges]

    def read(round):
        use()
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
        gc.collect()
        for own, gauge in zip(readings, gauges.values(), strict=True):
            own[round] = gauge()

    def steady_changes(round):
        for name, own in zip(gauges, readings, strict=True):
            changes = [after - before for before, after in pairwise(own[: round + 1])]
            if min(changes) > 0 or max(changes) < 0:
                yield name, min(changes, key=abs)

    if sys.version_info >= (3, 14):
        read(0)  # some of a first call's garbage goes only after a second, and would hide a leak
    for round in range(MOST_ROUNDS):
        read(round)
        if round and not any(steady_changes(round)):
            return {}
    return dict(steady_changes(round))
