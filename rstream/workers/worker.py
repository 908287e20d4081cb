"""The Worker: its options, how it is stopped, and which runner its handler needs."""

from __future__ import annotations

import inspect
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

from rstream.workers.backend import Backend
from rstream.workers.consumer import Consumer
from rstream.workers.dead_letters import dead_letter_streams
from rstream.workers.message import encode
from rstream.workers.options import Options, seconds
from rstream.workers.partitioned import Partitioned
from rstream.workers.threads import run_in_threads


class Worker:
    """Calls `handler` for each entry of `stream`, as one consumer of `group`.

    A handler that returns has succeeded. One that raises is tried again after `retry_backoff`
    seconds, doubled each time, and after `max_attempts` the entry goes to `dead_letter`. A missing
    stream or group is created, and read from its start.

    `concurrency` handlers run at once: in threads, or in tasks for an `async def`. `batch_size`
    entries are read at a time. With `batch`, the handler is given a list of up to so many messages.

    Others take over the entries of a worker that has been silent for `claim_after` seconds; a slow
    handler does not make it silent. On a Store they do so at once if its process has died.
    """

    def __init__(
        self,
        store: Any,
        stream: str | bytes | Partitioned,
        group: str | bytes,
        handler: Callable[[Any], object],
        *,
        concurrency: int = 1,
        batch_size: int = 100,
        batch: bool = False,
        max_attempts: int = 3,
        retry_backoff: float | timedelta = 1.0,
        claim_after: float | timedelta = 30.0,
        dead_letter: str | bytes | None = None,
    ) -> None:
        require_handler(handler)
        self._options = Options(
            concurrency=concurrency,
            batch_size=batch_size,
            batch=batch,
            max_attempts=max_attempts,
            retry_backoff=seconds("retry_backoff", retry_backoff),
            claim_after=seconds("claim_after", claim_after),
        )
        self._backend = Backend(store)
        self._dead_letters = dead_letter_streams(self._backend, stream, dead_letter)
        self._directory = stream._directory if isinstance(stream, Partitioned) else None
        self._group = encode(group)
        self._handler: Callable[[Any], Any] = handler
        self._is_async = is_async(handler)
        self._running = threading.Lock()
        self._consumer: Consumer | None = None
        self._stop_requested = False

    def run(self, *, until_idle: bool = False) -> None:
        """Work until `stop()`, or with `until_idle` until the group has nothing unread or pending.

        In the main thread, SIGTERM and Ctrl-C call `stop()`. A second signal has its usual effect.
        """
        with self._one_run(), _stopping_on_signals(self.stop):
            if self._is_async:
                import asyncio

                asyncio.run(self._run_async_handler(until_idle))
            else:
                self._run_plain_handler(self._start(until_idle))

    async def run_async(self, *, until_idle: bool = False) -> None:
        """The same from an event loop, which it never blocks. It leaves signals alone.

        Cancelling it cancels running `async` handlers, waits for plain ones, and then hands back
        all that is unfinished.
        """
        from rstream.workers.tasks import run_aside

        with self._one_run():
            if self._is_async:
                await self._run_async_handler(until_idle)
            else:
                await run_aside(partial(self._start, until_idle), self._run_plain_handler)

    def stop(self) -> None:
        """Let running handlers finish, hand back the other entries, and end the run.

        It returns at once, and may be called from any thread, handler or signal handler. Between
        runs, it ends the next one.
        """
        self._stop_requested = True
        if (consumer := self._consumer) is not None:
            consumer.stop()

    def _run_plain_handler(self, consumer: Consumer) -> None:
        run_in_threads(consumer, self._handler, self._options.concurrency)

    async def _run_async_handler(self, until_idle: bool) -> None:
        from rstream.workers.tasks import run_in_tasks

        start = partial(self._start, until_idle)
        await run_in_tasks(start, self._handler, self._options.concurrency)

    def _start(self, until_idle: bool) -> Consumer:
        self._consumer = consumer = Consumer(
            self._backend,
            self._group,
            self._dead_letters,
            self._directory,
            self._options,
            until_idle=until_idle,
        )
        if self._stop_requested:
            consumer.stop()
        return consumer

    @contextmanager
    def _one_run(self) -> Iterator[None]:
        if not self._running.acquire(blocking=False):
            raise RuntimeError("this Worker is running already; raise concurrency, or make another")
        try:
            yield
        finally:
            self._consumer, self._stop_requested = None, False
            self._running.release()


def require_handler(handler: Callable[[Any], object]) -> None:
    """Refuse what cannot be called with a message, or every entry would end as a dead letter."""
    if not callable(handler):
        raise TypeError(f"handler must be callable, not {handler!r}")
    try:
        # A decorator may supply arguments, so what it wraps tells nothing.
        inspect.signature(handler, follow_wrapped=False).bind(None)
    except TypeError as error:
        raise TypeError(f"handler must take a message as its one argument: {error}") from None
    except ValueError:
        pass  # a compiled function need not have a signature


def is_async(handler: Callable[[Any], object]) -> bool:
    return any(map(inspect.iscoroutinefunction, (handler, type(handler).__call__)))


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    previous: dict[int, Any] = {}

    def restore() -> None:
        for number, action in previous.items():
            signal.signal(number, action)

    def on_signal(number: int, frame: object) -> None:
        restore()
        stop()

    if threading.current_thread() is threading.main_thread():
        for number in signal.SIGINT, signal.SIGTERM:
            action = signal.getsignal(number)
            if action not in (None, signal.SIG_IGN):  # None was not set from Python
                previous[number] = action
                signal.signal(number, on_signal)
    try:
        yield
    finally:
        restore()
