"""Single keys from a terminal, as they are pressed."""

import os
import re
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_KEY = re.compile(r"\x1b[\[O][0-9;]*.|.", re.DOTALL)
_NAMES = {"A": "up", "B": "down", "5~": "page up", "6~": "page down"}
_NAMES |= {"H": "home", "1~": "home", "F": "end", "4~": "end"}


@contextmanager
def keyboard() -> Iterator[Callable[[float], list[str]]]:
    """Give a function that waits up to so many seconds for keys, and returns their names.

    A letter is its own name. If standard input is no terminal, no key ever comes.
    """
    if not sys.stdin.isatty():
        yield _wait
        return
    settings = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        yield _read
    finally:
        with suppress(termios.error):  # the terminal has gone
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)


def _wait(seconds: float) -> list[str]:
    time.sleep(seconds)
    return []


def _read(seconds: float) -> list[str]:
    if not select.select([sys.stdin], [], [], seconds)[0]:
        return []
    if not (typed := os.read(sys.stdin.fileno(), 1024)):
        raise BrokenPipeError("the terminal has gone")
    return [_NAMES.get(key[2:], key) for key in _KEY.findall(typed.decode("latin-1"))]
