"""The cases about keys and the store as a whole, among few and many streams."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.tables.survey.case import (
    Case,
    Needs,
    Scene,
    alike,
    both_true,
    call_count,
    run_all,
    shuffled,
)

FAR_OFF = 4_000_000_000  # in Unix seconds
ROW = {"v": 1}


def scenes(size: int) -> Iterator[Scene]:
    for name, count in ("few", 10), ("many", max(10, size // 4)):
        keys = [f"key:{i}" for i in range(count)]
        cases = [
            replace(case, detail=", ".join(filter(None, (case.detail, f"{name} streams"))))
            for case in (*_reads(keys, size), *_writes(keys, size))
        ]
        yield Scene(partial(_create, keys), cases)
    keys = [f"key:{i}" for i in range(call_count(size))]
    flush = partial(Case, detail="", calls=[()], before=partial(_create, keys), writes=True)
    yield Scene(lambda client: None, [flush("flushall"), flush("flushdb")])


def _create(keys: list[str], client: Any) -> None:
    """Make each key a stream of one entry that expires some day, and remove any copy of it."""
    client.delete(*keys, *(f"{key}'" for key in keys))
    run_all(client, "xadd", ((key, ROW, "1-0") for key in keys))
    run_all(client, "expireat", ((key, FAR_OFF) for key in keys))


def _reads(keys: list[str], size: int) -> Iterator[Case]:
    count, sweeps = call_count(size), call_count(size, len(keys))
    some = [(key,) for key in (shuffled(keys) * count)[:count]]
    for method in "exists", "type", "expiretime", "pexpiretime":
        yield Case(method, "", some)
    for method in "ttl", "pttl":
        yield Case(method, "", some, agree=lambda ours, theirs: abs(ours / theirs - 1) < 1e-6)
    yield Case("ping", "", [()] * count)
    yield Case("dbsize", "", [()] * count)
    yield Case("info", "", [("keyspace",)] * count, agree=alike(lambda info: info["db0"]["keys"]))
    yield Case("keys", "all", [()] * sweeps, agree=alike(sorted))
    yield Case("keys", "few match", [("*:7?",)] * sweeps, agree=alike(sorted))
    yield Case("scan", "", [(0,)] * count, agree=alike(lambda page: bool(page[1])))
    yield Case(
        "scan_iter",
        "",
        [(None, 1000)] * sweeps,
        needs=Needs.RESULTS,
        script=lambda client, *options: list(client.scan_iter(*options)),
        agree=alike(set),
    )
    for detail, id in ("100 with news", "0"), ("100 without", "1-0"):
        streams = dict.fromkeys(keys[:100], id)
        yield Case("xread", detail, [(streams,)] * call_count(size, 5 * len(streams)))


def _writes(keys: list[str], size: int) -> Iterator[Case]:
    some = shuffled(keys)[: call_count(size)]
    write = partial(Case, before=partial(_create, some), writes=True)
    yield write("xadd", "to each", [(key, ROW) for key in some], agree=both_true)
    yield write("xadd", "to a new one", [(f"{key}'", ROW, "1-0") for key in some])
    for method in "delete", "unlink", "persist":
        yield write(method, "", [(key,) for key in some])
    for method in "rename", "renamenx", "copy":
        yield write(method, "", [(key, f"{key}'") for key in some])
    times = {"expire": 10**6, "pexpire": 10**9, "expireat": FAR_OFF, "pexpireat": FAR_OFF * 1000}
    for method, time in times.items():
        yield write(method, "", [(key, time + i + 1) for i, key in enumerate(some)])
