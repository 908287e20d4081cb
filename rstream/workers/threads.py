"""Calling a plain handler, in one thread or several."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable
from typing import Any

from rstream.workers.consumer import Consumer


def run_in_threads(consumer: Consumer, handler: Callable[[Any], object], concurrency: int) -> None:
    """Run until the consumer stops, then close it. The calling thread is one of the runners."""
    others = []
    try:
        for _ in range(concurrency - 1):
            thread = threading.Thread(
                target=_run, args=(consumer, handler), name="rstream-runner", daemon=True
            )
            thread.start()
            others.append(thread)
        if _run(consumer, handler):
            for thread in others:
                thread.join()
    finally:
        consumer.close()


def _run(consumer: Consumer, handler: Callable[[Any], object]) -> bool:
    """Return False if the user wants no more waiting."""
    take, finish = consumer.schedule.take, consumer.schedule.finish
    try:
        while (job := take() or consumer.wait_for_job()) is not None:
            try:
                result = handler(job.copy() if isinstance(job, list) else job)
            except Exception as error:
                finish(job, error)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                consumer.stop(error)
                finish(job, error)  # it counts, or this message would end every worker in turn
            else:
                if result is not None:
                    _require_finished(result)
                finish(job)
    except BaseException as error:
        consumer.stop(error)
        return not isinstance(error, KeyboardInterrupt)
    return True


def _require_finished(result: object) -> None:
    """Refuse to ack a message whose handler has only described the work."""
    if inspect.iscoroutine(result):
        result.close()
    if inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError(
            f"the handler returned {result!r} without running it; "
            "define the handler itself with `def` or `async def`, and without `yield`"
        )
