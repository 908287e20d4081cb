"""A private `rstream serve`, for the tests and the benchmarks."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from support.cli import RSTREAM


@dataclass(frozen=True, slots=True)
class Serving:
    process: "subprocess.Popen[str]"
    url: str  # of its first socket


@contextmanager
def serving(*arguments: object, environment: Mapping[str, str] | None = None) -> Iterator[Serving]:
    """Run it until the block ends. `arguments` must name a private socket, or port 0."""
    inherited = {name: value for name, value in os.environ.items() if name != "RSTREAM_PASSWORD"}
    with subprocess.Popen(
        [*RSTREAM, "serve", *map(str, arguments)],
        stdout=subprocess.PIPE,
        text=True,
        env={**inherited, **(environment or {})},
    ) as process:
        try:
            assert process.stdout is not None
            if not (url := process.stdout.readline().strip()):
                raise RuntimeError("rstream serve did not start")
            yield Serving(process, url)
        finally:
            process.kill()
