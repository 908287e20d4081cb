"""Running a test that is a coroutine, and waiting inside it."""

import asyncio
import functools
import inspect
import threading
import time

import pytest
import uvloop

from support.waiting import PATIENCE

RUNNERS = {"asyncio": asyncio.run, "uvloop": uvloop.run}


def on_each_loop(test):
    """Run an async test on asyncio's loop and on uvloop. An error in a callback fails it too."""

    async def guarded(arguments):
        errors = []
        asyncio.get_running_loop().set_exception_handler(lambda _, error: errors.append(error))
        await asyncio.wait_for(test(**arguments), 2 * PATIENCE)
        assert errors == []

    @functools.wraps(test)
    def run(loop_name, **arguments):
        RUNNERS[loop_name](guarded(arguments))

    signature = inspect.signature(test)
    extra = inspect.Parameter("loop_name", inspect.Parameter.KEYWORD_ONLY)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), extra])
    return pytest.mark.parametrize("loop_name", RUNNERS)(run)


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {PATIENCE} s"
        await asyncio.sleep(0.002)


async def waiting(*calls):
    """Start the calls in this order, check that none returns, and give their tasks."""
    tasks = [asyncio.create_task(call) for call in calls]
    done, _ = await asyncio.wait(tasks, timeout=0.05)  # no event announces that nothing happened
    assert not done, f"returned {done.pop().result()!r}"
    return tasks


async def cancel(*tasks):
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert all(task.cancelled() for task in tasks)


def store_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("rstream-")}
