"""The cases about a handle itself: transactions, threads, processes, syncs and backups."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from tempfile import mkdtemp
from typing import Any

from benchmarks.datasets import Dataset, Event
from benchmarks.processes import Connect
from benchmarks.tables.survey.case import (
    ORIGINAL,
    STREAM,
    Case,
    Needs,
    Scene,
    alike,
    both_true,
    call_count,
    run_all,
)
from benchmarks.tables.survey.floor import durable_copy
from benchmarks.tables.survey.sides import PROCESSES, Side

THREADS = 8


def scenes(dataset: Dataset, size: int) -> Iterator[Scene]:
    events = dataset.load(size)

    def fill(client: Any) -> None:
        run_all(client, "xadd", ((ORIGINAL, event) for event in events))

    yield Scene(fill, list(_cases(events[0], size)))
    # Apart from the writes above, whose journal an open would replay: more, the more rounds.
    visits = [()] * call_count(size, 1000)
    needs = Needs.RESULTS | Needs.FILES
    yield Scene(fill, [Case("close", "after open and xlen", visits, needs=needs, script=_visit)])


def _cases(event: Event, size: int) -> Iterator[Case]:
    count = call_count(size)
    yield Case("execute_command", "XLEN", [("XLEN", ORIGINAL)] * count, needs=Needs.RESULTS)
    write = partial(
        Case, writes=True, needs=Needs.RESULTS, before=lambda client: client.delete(STREAM)
    )
    few = [(event,)] * call_count(size, 150)
    yield write("pipeline", "MULTI of 2", few, script=_add_atomically, agree=alike(len))
    yield write("transaction", "watch, read, add", few, script=_add_if_unchanged, agree=alike(len))
    yield Case(
        "client",
        "and a PING",
        [()] * count,
        needs=Needs.RESULTS | Needs.STORE,
        script=_ping_on_own_client,
        agree=both_true,
    )
    yield write("xadd", f"{THREADS} threads", [(event, count)], turns=count, script=_add_in_threads)
    files = Needs.RESULTS | Needs.FILES
    crowd = f"{PROCESSES} processes that each open"
    each = 5 * count
    yield write("xadd", crowd, [(event, each)], turns=each, needs=files, script=_add_in_processes)
    yield write(
        "sync",
        "after an xadd",
        few,
        needs=files | Needs.SYNCS,
        script=_add_and_sync,
        stand_in=lambda side, event: side.client.xadd(STREAM, event),
        instead="XADD alone",
        agree=both_true,
    )
    yield Case(
        "backup",
        "",
        [()],
        writes=True,
        needs=files,
        script=_back_up,
        bare=_copy_bytes,
        stand_in=lambda side: side.client.save(),
        instead="SAVE",
    )


def _add_atomically(client: Any, event: Event) -> Any:
    return client.pipeline().xadd(STREAM, event).xlen(STREAM).execute()


def _add_if_unchanged(client: Any, event: Event) -> Any:
    def add(pipeline: Any) -> None:
        pipeline.xlen(STREAM)
        pipeline.multi()
        pipeline.xadd(STREAM, event)

    return client.transaction(add, STREAM)


def _ping_on_own_client(client: Any) -> Any:
    return client.client().execute_command("PING")


def _add(client: Any, event: Event, count: int) -> int:
    for _ in range(count):
        client.xadd(STREAM, event)
    return count


def _add_in_threads(client: Any, event: Event, count: int) -> int:
    with ThreadPoolExecutor(THREADS) as pool:
        return sum(pool.map(partial(_add, client, event), [count] * THREADS))


def _open_and_add(connect: Connect, event: Event, count: int) -> int:
    with connect() as client:
        return _add(client, event, count)


def _add_in_processes(side: Side, event: Event, count: int) -> int:
    work = partial(_open_and_add, side.connect, event)
    return sum(side.processes.map(work, [count] * PROCESSES))


def _add_and_sync(side: Side, event: Event) -> Any:
    id = side.client.xadd(STREAM, event)
    side.client.sync()
    return id


def _back_up(side: Side) -> bool:
    side.client.backup(mkdtemp(dir=side.directory))
    return True


def _copy_bytes(side: Side) -> None:
    durable_copy(side.client.memory_usage(ORIGINAL), mkdtemp(dir=side.directory))


def _visit(side: Side) -> Any:
    with side.connect() as client:
        return client.xlen(ORIGINAL)
