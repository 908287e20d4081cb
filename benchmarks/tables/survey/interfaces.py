"""The ways to make a case's calls. Each is used alike on rstream and on Redis."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import redis
import redis.asyncio

import rstream.asyncio
import rstream.redis_py
from benchmarks.tables.survey.case import Arguments, Case, Needs, in_batches
from benchmarks.tables.survey.sides import Side
from rstream._types import SyncMode

PIPELINE_DEPTH = 100

Sink = Callable[[Any], object]


@dataclass(frozen=True, slots=True)
class Run:
    go: Callable[[Sink], object]  # makes the calls and hands over each result. This is timed
    shape: Callable[[Any], Any] = lambda result: result  # gives a result redis-py's form


Prepare = Callable[[Case], Run]


@dataclass(frozen=True, slots=True)
class Interface:
    title: str
    sync: SyncMode | None
    offers: Needs
    attach: Callable[[Side], AbstractContextManager[Prepare]]
    served: bool = False
    target: float | None = None

    def takes(self, case: Case) -> bool:
        return case.needs in self.offers and (case.writes or self.sync != "always")


def _function(case: Case, side: Side, client: Any) -> Callable[..., Any]:
    script = (case.stand_in if side.store is None else None) or case.script
    subject = side if Needs.FILES in case.needs else client
    function = getattr(client, case.method) if script is None else partial(script, subject)
    return partial(function, **case.options) if case.options else function


def _call_each(function: Callable[..., Any], calls: Sequence[Arguments], sink: Sink) -> None:
    for arguments in calls:
        sink(function(*arguments))


def _directly(side: Side, client: Any, case: Case) -> Run:
    return Run(partial(_call_each, _function(case, side, client), case.calls))


@contextmanager
def _methods(side: Side) -> Iterator[Prepare]:
    yield partial(_directly, side, side.client)


@contextmanager
def _connection(side: Side) -> Iterator[Prepare]:
    if side.store is None:
        yield partial(_directly, side, side.client)
        return
    with closing(redis.ConnectionPool(rstream.redis_py.Connection, store=side.store)) as pool:
        yield partial(_directly, side, redis.Redis(connection_pool=pool))


class _Speller(redis.Redis):
    """Returns the words and options of each command, and never connects."""

    def execute_command(self, *words: Any, **options: Any) -> Any:
        return words, options


@contextmanager
def _commands(side: Side) -> Iterator[Prepare]:
    """Plain replies on both sides, so redis-py's own shaping of them is not timed."""
    speller = _Speller(protocol=2)

    def prepare(client: Any, case: Case) -> Run:
        spell = _function(case, side, speller)
        commands = [spell(*arguments) for arguments in case.calls]
        (name, *_), options = commands[0]
        shape = speller.response_callbacks.get(name, lambda reply, **_: reply)
        calls = [words for words, _ in commands]
        return Run(partial(_call_each, client.execute_command, calls), partial(shape, **options))

    if side.store is not None:
        yield partial(prepare, side.store)
        return
    with redis.Redis(unix_socket_path=side.socket_path, protocol=2) as client:
        client.response_callbacks.clear()
        yield partial(prepare, client)


@contextmanager
def _pipelines(side: Side) -> Iterator[Prepare]:
    pipeline = side.client.pipeline(transaction=False)

    def go(queue: Callable[..., Any], batches: list[Sequence[Arguments]], sink: Sink) -> None:
        for batch in batches:
            for arguments in batch:
                queue(*arguments)
            for result in pipeline.execute():
                sink(result)

    yield lambda case: Run(
        partial(go, _function(case, side, pipeline), in_batches(case.calls, PIPELINE_DEPTH))
    )


@contextmanager
def _awaited(side: Side) -> Iterator[Prepare]:
    client: Any
    if side.store is None:
        client = redis.asyncio.Redis(unix_socket_path=side.socket_path)
    else:
        client = rstream.asyncio.Store(side.store)

    async def await_each(case: Case, sink: Sink) -> None:
        function = _function(case, side, client)
        for arguments in case.calls:
            sink(await function(*arguments))

    with closing(asyncio.new_event_loop()) as loop:
        try:
            yield lambda case: Run(lambda sink: loop.run_until_complete(await_each(case, sink)))
        finally:
            loop.run_until_complete(client.aclose())


_CLIENT = Needs.PIPELINE | Needs.RESULTS
_STORE = _CLIENT | Needs.STORE
_ON_DISK = _STORE | Needs.FILES

INTERFACES = {
    "survey-memory": Interface("Store in memory", None, _STORE, _methods, target=5),
    "survey-everysec": Interface("Store, everysec", "everysec", _ON_DISK, _methods, target=5),
    "survey-always": Interface(
        "Store, always", "always", _ON_DISK | Needs.SYNCS, _methods, target=5
    ),
    "survey-commands": Interface(
        "execute_command in memory", None, Needs.NOTHING, _commands, target=5
    ),
    "survey-pipelines": Interface(
        f"Pipelines of {PIPELINE_DEPTH}, everysec", "everysec", Needs.NOTHING, _pipelines
    ),
    "survey-asyncio": Interface(
        "asyncio, everysec", "everysec", Needs.PIPELINE | Needs.STORE, _awaited
    ),
    "survey-connection": Interface(
        "redis-py's connection, everysec", "everysec", _CLIENT, _connection
    ),
    "survey-server": Interface("The server, everysec", "everysec", _CLIENT, _methods, served=True),
}
