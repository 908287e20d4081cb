"""A thread that does an event loop's waiting for it.

The loop's own executor would not do: the application may have filled it, and a sync must not queue
behind that.
"""

import logging
import threading
from asyncio import AbstractEventLoop
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

_IDLE_SECONDS = 1.0
_RETRY_SECONDS = 0.1

_Step = Callable[[], object]


class Errands:
    """Runs functions one after another, on a thread that exists only while it is in demand."""

    def __init__(self, loop: AbstractEventLoop, name: str) -> None:
        self._loop = loop
        self._name = name
        self._queue: SimpleQueue[tuple[_Step, _Step]] = SimpleQueue()
        self._lock = threading.Lock()  # makes "the queue is empty, so I end" one step
        self._has_thread = False

    def send(self, work: _Step, then: _Step) -> None:
        """Call `work` on the thread, and after it `then` on the loop, unless that has closed."""
        self._queue.put((work, then))
        self._ensure_thread()

    def _ensure_thread(self) -> None:
        with self._lock:
            if self._has_thread:
                return
            try:
                threading.Thread(target=self._serve, name=self._name, daemon=True).start()
            except RuntimeError:  # the process is at its limit of threads
                logging.getLogger("rstream").warning("cannot start a thread; trying again")
                self._loop.call_later(_RETRY_SECONDS, self._ensure_thread)
            else:
                self._has_thread = True

    def _serve(self) -> None:
        while True:
            try:
                self._run(*self._queue.get(timeout=_IDLE_SECONDS))
            except Empty:
                with self._lock:
                    if self._queue.empty():
                        self._has_thread = False
                        return

    def _run(self, work: _Step, then: _Step) -> None:
        try:
            work()
        except Exception:  # from a logging handler, say; the loop must hear back all the same
            logging.getLogger("rstream").exception("unexpected error in thread %s", self._name)
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(then)
