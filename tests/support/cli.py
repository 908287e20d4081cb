"""The `rstream` command as a real process: behind pipes, or on a terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager
from pathlib import Path

import rstream
from support.waiting import PATIENCE

_ROOT = str(Path(rstream.__file__).parents[1])
_MAIN = f"import sys; sys.path.insert(0, {_ROOT!r}); from rstream.cli import main; main()"
RSTREAM = (sys.executable, "-I", "-c", _MAIN)
_PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def _command(arguments):
    return [*RSTREAM, *(each if isinstance(each, bytes) else str(each) for each in arguments)]


def run_rstream(*arguments, **options):
    """Run it to its end, and capture its text. `options` go to `subprocess.run`."""
    return subprocess.run(_command(arguments), timeout=3 * PATIENCE, **{**_PIPES, **options})


def output_of(*arguments, **options):
    """Return what it prints, having checked that it ends well and complains of nothing."""
    result = run_rstream(*arguments, **options)
    assert result.returncode == 0, result.stderr
    assert not result.stderr
    return result.stdout


@contextmanager
def running_rstream(*arguments, **options):
    """Give its `Popen`, and kill it when the block ends."""
    with subprocess.Popen(_command(arguments), **{**_PIPES, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


class Terminal:
    """The user's side of a pseudo-terminal. `shown` is all that has been read from it."""

    def __init__(self, descriptor, process):
        self._descriptor = descriptor
        self.process = process
        self.shown = b""

    def type(self, keys):
        os.write(self._descriptor, keys)

    def read_until(self, text):
        while text not in self.shown:
            assert self._read(), f"it ended without showing {text!r}: {self.shown!r}"
        return self.shown

    def read_to_end(self):
        while self._read():
            pass
        self.process.wait(PATIENCE)
        return self.shown

    def _read(self):
        ready, _, _ = select.select([self._descriptor], [], [], PATIENCE)
        assert ready, f"it has fallen silent after {self.shown!r}"
        try:
            data = os.read(self._descriptor, 65536)
        except OSError:  # how Linux says that the other side is closed
            data = b""
        self.shown += data
        return bool(data)


@contextmanager
def terminal(*arguments, rows=40, columns=120, **options):
    """Run it on a `Terminal`, except for any of stdin, stdout and stderr that `options` give."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm-256color"}
    for name in "LINES", "COLUMNS":  # which override its size, and which xdist's workers inherit
        environment.pop(name, None)
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "env": environment, **options}
    with (
        open(ours, "rb"),
        open(theirs, "rb") as copy,
        running_rstream(*arguments, **options) as run,
    ):
        copy.close()
        yield Terminal(ours, run)


def on_a_terminal(*arguments, **options):
    """Run it to its end, and return the bytes that the terminal got."""
    with terminal(*arguments, **options) as screen:
        return screen.read_to_end()
