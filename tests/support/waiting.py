"""Waiting for what another thread or the clock brings about."""

import threading
import time
from concurrent.futures import Future

PATIENCE = 20  # seconds; only a failing test waits this long


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {PATIENCE} s"
        time.sleep(0.002)


def in_thread(function, *args, **kwargs):
    """Start a call in a thread that cannot keep the tests from exiting, and return its future."""
    future = Future()

    def run():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def blocked(read, *args, **kwargs):
    """Start a read that waits for ever, check that it does not return, and give its future."""
    started = threading.Event()

    def run():
        started.set()
        return read(*args, block=0, **kwargs)

    future = in_thread(run)
    assert started.wait(PATIENCE)
    assert_still_waiting(future)
    return future


def assert_still_waiting(future):
    time.sleep(0.05)  # no event announces that nothing has happened
    assert not future.done(), f"returned {future.result()!r}"
