"""Other processes for a test to command, stall and kill."""

import os
import pickle
import select
import signal
import subprocess
import sys
import textwrap
import traceback
from pathlib import Path

import psutil

import rstream
from support.waiting import PATIENCE, wait_until

_IMPORT_PATH = [str(Path(rstream.__file__).parents[1]), str(Path(__file__).parents[1])]


def python_command(module, *arguments):
    """The command that calls `main(*arguments)` of a module here, with the rstream under test."""
    program = f"import sys; sys.path[:0] = {_IMPORT_PATH}; from {module} import main"
    return [sys.executable, "-I", "-S", "-c", f"{program}; main(*{arguments!r})"]


def files_held(directory, pid=None):
    """The names of the files in `directory` that a process has open or mapped. Linux only.

    A file that has been removed, and whose space is thus pinned, has " (deleted)" after its name.
    """
    process = Path("/proc", str(pid or "self"))
    paths = [line.split(maxsplit=5)[-1] for line in (process / "maps").read_text().splitlines()]
    paths += [os.path.realpath(descriptor) for descriptor in (process / "fd").iterdir()]
    return {Path(path).name for path in paths if Path(path).parent == directory.resolve()}


def files_pinned(directory, pid=None):
    return {name for name in files_held(directory, pid) if name.endswith(" (deleted)")}


def disk_usage(directory):
    total = 0
    for file in directory.iterdir():
        try:
            total += file.stat().st_size
        except FileNotFoundError:  # a checkpointer has just removed it
            continue
    return total


class _Process:
    """A child of this process, which sends pickled outcomes down a pipe."""

    def __init__(self, pid, outcomes):
        self.pid = pid
        self._outcomes = outcomes

    def result(self):
        """Wait for the next outcome, and return or raise it."""
        assert self._has_outcome(PATIENCE), f"process {self.pid} is stuck"
        size = int.from_bytes(self._read(8), "little")
        succeeded, outcome = pickle.loads(self._read(size))
        if not succeeded:
            raise outcome
        return outcome

    def assert_still_waiting(self, seconds=0.05):
        assert not self._has_outcome(seconds), f"returned {self.result()!r}"

    def wait_for_output(self):
        """Wait for a byte on the pipe, which descendants of the process may also write to."""
        assert self._has_outcome(PATIENCE), f"nothing came from process {self.pid}"
        self._read(1)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def stop(self):
        self.send_signal(signal.SIGSTOP)
        self.wait_until_stopped()

    def resume(self):
        self.send_signal(signal.SIGCONT)

    def wait_until_stopped(self):
        wait_until(lambda: psutil.Process(self.pid).status() == psutil.STATUS_STOPPED)

    def _has_outcome(self, seconds):
        return bool(select.select([self._outcomes], [], [], seconds)[0])

    def _read(self, size):
        data = b""
        while len(data) < size:
            piece = self._outcomes.read(size - len(data))
            assert piece, f"process {self.pid} has died"
            data += piece
        return data


class Peer(_Process):
    """A fresh interpreter that runs the code it is sent, with `rstream` and `faults` imported.

    `wrapper` is a command to run the interpreter under.
    """

    def __init__(self, *, wrapper=(), environment=None):
        self._child = subprocess.Popen(
            [*wrapper, *python_command("support.peer")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, **(environment or {})},
        )
        super().__init__(self._child.pid, self._child.stdout)

    def start(self, code, **variables):
        """Begin to run `code`. Its `result` is the value of its last line."""
        pickle.dump((textwrap.dedent(code), variables), self._child.stdin)

    def run(self, code, **variables):
        self.start(code, **variables)
        return self.result()

    def start_waiting(self, code, **variables):
        """Begin to run `code`, and check that it does not return."""
        self.run("None")  # it has started up, and has nothing else to do
        self.start(code, **variables)
        self.assert_still_waiting()

    def stall_at(self, point, code):
        """Begin to run `code`, and return once SIGSTOP has frozen it at the named point."""
        self.start(f"faults.arm({point!r}, 'stop'); {code}")
        self.wait_until_stopped()

    def die_at(self, point, code):
        self.start(f"faults.arm({point!r}, 'kill'); {code}")
        assert self._child.wait(PATIENCE) == -signal.SIGKILL

    def kill(self):
        with self._child:
            self._child.kill()


class Fork(_Process):
    """A forked copy of this process. Its `result` is that of `function`; it then idles."""

    def __init__(self, function):
        reading, writing = os.pipe()
        if (pid := os.fork()) == 0:
            self._live(function, writing)
        os.close(writing)
        super().__init__(pid, open(reading, "rb", buffering=0))  # noqa: SIM115 (closed by kill)

    @staticmethod
    def _live(function, pipe):
        try:
            try:
                outcome = True, function()
            except BaseException as error:
                traceback.print_exc()
                outcome = False, error if isinstance(error, Exception) else AssertionError(error)
            data = pickle.dumps(outcome)
            with open(pipe, "wb") as outcomes:
                outcomes.write(len(data).to_bytes(8, "little") + data)
            select.select([], [], [], 3 * PATIENCE)
        finally:
            os._exit(0)  # never back into pytest

    def kill(self):
        if not self._outcomes.closed:
            self.send_signal(signal.SIGKILL)
            os.waitpid(self.pid, 0)
            self._outcomes.close()
