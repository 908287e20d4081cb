"""A private redis-server, for the tests and the benchmarks."""

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import redis

STARTUP_SECONDS = 20


@dataclass(frozen=True, slots=True)
class RedisServer:
    socket_path: str
    pid: int

    def client(self, **options: Any) -> redis.Redis:
        """Return a new client, which the caller closes. `options` go to redis-py."""
        return redis.Redis(unix_socket_path=self.socket_path, **options)


def is_installed() -> bool:
    return shutil.which("redis-server") is not None


@contextmanager
def redis_server(*arguments: str, configuration: str = "") -> Iterator[RedisServer]:
    """Run the redis-server on PATH in a temporary directory, on a Unix socket and no TCP port.

    It persists nothing unless `arguments` say so, as in `redis_server("--appendonly", "yes")`.
    `configuration` is the text of its configuration file, which `arguments` override.
    """
    with tempfile.TemporaryDirectory(prefix="redis-") as directory:
        socket_path, log = f"{directory}/socket", Path(directory, "log")
        Path(directory, "redis.conf").write_text(configuration)
        command = ["redis-server", "redis.conf", "--port", "0", "--unixsocket", socket_path]
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*command, "--save", "", *arguments], cwd=directory, stdout=output, stderr=output
            )
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not _answers(socket_path):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"redis-server did not start:\n{log.read_text()}")
                time.sleep(0.005)
            yield RedisServer(socket_path, process.pid)
        finally:
            process.kill()  # its data is about to be deleted, so a clean shutdown saves nothing
            process.wait()


def _answers(socket_path: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        probe.connect(socket_path)
        probe.sendall(b"PING\r\n")
        return probe.recv(64).startswith((b"+PONG", b"-NOAUTH"))
    return False
