"""Running a worker from an event loop. Every call that may wait is made in one helper thread."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from rstream.workers.consumer import Consumer
from rstream.workers.schedule import Job


async def run_in_tasks(
    start: Callable[[], Consumer], handler: Callable[[Any], Awaitable[object]], concurrency: int
) -> None:
    """Run until the consumer stops. Cancelling this cancels the handlers too."""
    helper = ThreadPoolExecutor(1, "rstream-helper")
    starting = helper.submit(start)
    try:
        consumer = await asyncio.shield(asyncio.wrap_future(starting))
        try:
            await _Tasks(consumer, handler, concurrency, helper).run()
        finally:
            consumer.stop()
    finally:
        closing = helper.submit(_close, starting)
        helper.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closing))


def _close(starting: Future[Consumer]) -> None:
    if starting.exception() is None:
        starting.result().close()


async def run_aside(start: Callable[[], Consumer], run: Callable[[Consumer], None]) -> None:
    """Await a run in a thread of its own. If cancelled, stop it and wait until it has stopped."""
    helper = ThreadPoolExecutor(1, "rstream-runner")
    starting = helper.submit(start)
    running = asyncio.wrap_future(helper.submit(lambda: run(starting.result())))
    helper.shutdown(wait=False)
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        starting.add_done_callback(_stop)  # which holds even if the wait below is cancelled too
        await asyncio.shield(running)
        raise


def _stop(starting: Future[Consumer]) -> None:
    if starting.exception() is None:
        starting.result().stop()


class _Tasks:
    def __init__(
        self,
        consumer: Consumer,
        handler: Callable[[Any], Awaitable[object]],
        concurrency: int,
        helper: ThreadPoolExecutor,
    ) -> None:
        self._consumer = consumer
        self._handler = handler
        self._concurrency = concurrency
        self._helper = helper
        self._seeking = asyncio.Lock()
        self._is_cancelled = False

    async def run(self) -> None:
        runners = [asyncio.create_task(self._run_one()) for _ in range(self._concurrency)]
        try:
            await asyncio.wait(runners)
        except BaseException:
            self._is_cancelled = True
            self._consumer.stop()
            for runner in runners:
                runner.cancel()
            await asyncio.wait(runners)
            raise

    async def _run_one(self) -> None:
        consumer, handler = self._consumer, self._handler
        take, finish = consumer.schedule.take, consumer.schedule.finish
        try:
            while (job := take() or await self._wait_for_job()) is not None:
                try:
                    await handler(job.copy() if isinstance(job, list) else job)
                except (Exception, asyncio.CancelledError) as error:
                    if self._is_cancelled:
                        raise
                    finish(job, error)  # also if the handler awaited something that was cancelled
                except (KeyboardInterrupt, GeneratorExit):
                    raise
                except BaseException as error:
                    consumer.stop(error)
                    finish(job, error)
                else:
                    finish(job)
        except asyncio.CancelledError:
            consumer.stop()
            raise
        except BaseException as error:
            consumer.stop(error)

    async def _wait_for_job(self) -> Job | None:
        async with self._seeking:
            if (job := self._consumer.schedule.take()) is not None:
                return job
            loop = asyncio.get_running_loop()
            found: asyncio.Future[Job | None] = loop.create_future()
            self._helper.submit(self._seek, loop, found)
            return await found

    def _seek(self, loop: asyncio.AbstractEventLoop, found: asyncio.Future[Job | None]) -> None:
        """Runs once for each batch, so the chained futures of `run_in_executor` would show."""
        try:
            job = self._consumer.wait_for_job()
        except BaseException as error:
            self._consumer.stop(error)
            job = None
        loop.call_soon_threadsafe(lambda: None if found.cancelled() else found.set_result(job))
