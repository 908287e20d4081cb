"""Follows a page as its reader would, with one Python and one shell in an empty directory."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

import rstream
from support import sample_python
from support.pages import ROOT, Sample, samples
from support.sample_addresses import Addresses
from support.waiting import PATIENCE

# All that a shell sample can call, beside rstream and python.
PROGRAMS = "cat cp curl cut diff grep gunzip gzip head ls mkdir mv openssl redis-cli rm sort wc"
ENDLESS = re.compile(
    r"\brstream (serve|worker|top|tail .*(-f|--follow)|migrate .*--follow|metrics .*--port)\b"
    r"(?!.*--(help|until-idle|once))",
    re.DOTALL,
)
_BASH = shutil.which("bash") or "bash"


def follow(page: Path, directory: Path) -> None:
    """Run the samples of `page`, and raise AssertionError at the first that is wrong."""
    found = [sample for sample in samples(page) if not sample.skip]
    with ExitStack() as running:
        reader = _Reader(page, directory, running)
        for index, sample in enumerate(found):
            try:
                if sample.file:
                    later = "".join(other.text for other in found[index + 1 :])
                    assert Path(sample.file).stem in later, "no later sample uses this file"
                reader.run(sample)
            except AssertionError as error:
                raise AssertionError(f"{page.name}:{sample.line}: {error}") from None
        reader.finish()


class _Reader:
    def __init__(self, page: Path, directory: Path, running: ExitStack) -> None:
        self._page, self._running = page, running
        self._work, programs, ports = (directory / name for name in ("work", "bin", "ports"))
        for path in self._work, programs, ports:
            path.mkdir()
        _install(programs)
        self._addresses = Addresses(ports, running)
        search_path = [ROOT / "tests" / "manual" / "site", Path(rstream.__file__).parents[1]]
        self._environment = {
            "HOME": str(self._work),
            "LANG": "C.UTF-8",
            "PATH": str(programs),
            "PYTHONPATH": os.pathsep.join(map(str, search_path)),
            "SAMPLE_PORTS": str(ports),
        }
        self._background: list[_Command] = []
        answers, answering = os.pipe()
        self._answers = running.enter_context(os.fdopen(answers))
        self._python = subprocess.Popen(
            [sys.executable, sample_python.__file__, str(answering)],
            stdin=subprocess.PIPE,
            text=True,
            cwd=self._work,
            env=self._environment,
            pass_fds=[answering],
            start_new_session=True,
        )
        os.close(answering)
        running.enter_context(self._python)
        running.callback(_kill, self._python)

    def run(self, sample: Sample) -> None:
        if sample.file:
            text = self._addresses.redirect(sample.text) if sample.language == "python" else None
            (self._work / sample.file).write_text(text or sample.text, encoding="utf-8")
            return
        output = self._run_python(sample) if sample.language == "python" else self._run_sh(sample)
        if sample.output is not None:
            output = self._addresses.as_written(output)
            assert sample_python.matches(sample.output, output), f"the output is\n{output}"

    def finish(self) -> None:
        for command in reversed(self._background):
            command.stop()
        self._python.communicate(timeout=PATIENCE)
        assert self._python.returncode == 0

    def _run_python(self, sample: Sample) -> str:
        request = [str(self._page), sample.line, self._addresses.redirect(sample.text)]
        print(json.dumps(request), file=self._python.stdin, flush=True)
        output, error = json.loads(self._answers.readline() or '["", "Python died"]')
        assert error is None, error
        return output

    def _run_sh(self, sample: Sample) -> str:
        commands, output = list(_commands(sample.text)), ""
        for number, text in enumerate(commands, 1):
            if text.startswith("make "):  # CI runs these itself, and they take minutes
                dry_run = ["make", "--dry-run", *shlex.split(text)[1:]]
                done = subprocess.run(dry_run, cwd=ROOT, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
                continue
            text = self._addresses.redirect(text)
            if text.startswith("export "):
                self._environment.update(word.split("=", 1) for word in shlex.split(text)[1:])
                continue
            command = _Command(text.removesuffix("&"), self._work, self._environment, self._running)
            if text.endswith("&"):
                command.see_waiting()
                self._background.append(command)
            elif ENDLESS.search(text):
                command.see_waiting()
                command.stop()
            else:
                command.wait(sample.exit if number == len(commands) else 0)
            output += command.output()
        return output


class _Command:
    def __init__(self, text: str, work: Path, environment: dict[str, str], running: ExitStack):
        self._text = text
        self._log = Path(running.enter_context(tempfile.TemporaryDirectory()), "log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [_BASH, "--norc", "-o", "pipefail", "-c", text],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=work,
                env=environment,
                start_new_session=True,
            )
        running.callback(_kill, self._process)

    def output(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")

    def wait(self, *codes: int) -> None:
        if re.search(r"\| *head\b", self._text):
            codes = (*codes, 128 + signal.SIGPIPE)
        code, output = self._process.wait(PATIENCE), self.output()
        assert code in codes, f"`{self._text}` ended with {code}:\n{output}"

    def see_waiting(self) -> None:
        """Return once it has started up and done what there was to do, and is still running."""
        shell, deadline, calm = psutil.Process(self._process.pid), time.monotonic() + PATIENCE, 0
        while calm < 10:
            time.sleep(0.02)
            assert self._process.poll() is None, f"`{self._text}` ended:\n{self.output()}"
            assert time.monotonic() < deadline, f"`{self._text}` never came to rest"
            with suppress(psutil.NoSuchProcess):
                family = [shell, *shell.children(recursive=True)]
                calm = calm + 1 if self._is_waiting(family) else max(calm - 3, 0)

    def _is_waiting(self, family: list[psutil.Process]) -> bool:
        sockets = (socket for member in family for socket in member.net_connections("tcp"))
        return all(member.status() == psutil.STATUS_SLEEPING for member in family) and (
            "--port" not in self._text or any(s.status == psutil.CONN_LISTEN for s in sockets)
        )

    def stop(self) -> None:
        assert self._process.poll() is None, f"`{self._text}` ended:\n{self.output()}"
        os.killpg(self._process.pid, signal.SIGTERM)
        self.wait(0, -signal.SIGTERM, 128 + signal.SIGTERM)


def _commands(script: str) -> Iterator[str]:
    """Give each command of `script`, which may span lines, without its comment."""
    text = ""
    for line in script.splitlines(keepends=True):
        text += line if text else re.sub(r"(^|\s+)#[^'\"\n]*$|\s\s+#.*", "", line)
        parsed = subprocess.run([_BASH, "-n"], input=text, capture_output=True, text=True)
        if not parsed.stderr and not text.endswith("\\\n"):
            if text.strip():
                yield text.strip()
            text = ""
    assert not text, f"this is not a whole command: {text}"


def _install(programs: Path) -> None:
    for name in PROGRAMS.split():
        if path := shutil.which(name):
            (programs / name).symlink_to(path)
    main = shlex.quote("import sys; del sys.path[0]; from rstream.cli import main; main()")
    for name, arguments in ("python", ""), ("rstream", f"-c {main}"):
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n'
        (programs / name).write_text(script)
        (programs / name).chmod(0o755)


def _kill(leader: subprocess.Popen) -> None:
    if leader.poll() is None:
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
