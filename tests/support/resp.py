"""A client that shows exactly what is on the wire, and a server on a thread for it to talk to."""

import asyncio
import socket
import threading
from contextlib import contextmanager

from rstream.server import Server
from support.waiting import PATIENCE, wait_until


class Error(str):
    """An error reply."""


class Map(list):
    """A map as its pairs, since a read may name a stream twice."""


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


class RawClient:
    """Commands are strings of words, and so are the texts in replies."""

    def __init__(self, url, tls=None):
        scheme, _, address = url.partition("://")
        if scheme == "unix":
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(address)
        else:
            self.socket = socket.create_connection(tuple(address.rsplit(":", 1)))
        self.socket.settimeout(PATIENCE)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="localhost")
        self.file = self.socket.makefile("rb")
        self.marks = set()  # the first byte of every item so far, and the nulls of RESP2 whole

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.close()

    def __call__(self, command):
        self.send(command)
        return self.read()

    def close(self):
        self.file.close()
        self.socket.close()

    def send(self, *commands):
        self.socket.sendall(b"".join(encode(*command.split()) for command in commands))

    def read(self):
        line = self.file.readline()
        if not line:
            raise EOFError
        assert line.endswith(b"\r\n")
        mark, text = chr(line[0]), line[1:-2].decode()
        if mark == "_" or (mark in "$*" and text == "-1"):
            self.marks.add(mark + text)
            return None
        self.marks.add(mark)
        if mark == "$":
            data = self.file.read(int(text) + 2)
            assert data[int(text) :] == b"\r\n"
            return data[:-2].decode("latin-1")
        if mark == "*":
            return [self.read() for _ in range(int(text))]
        if mark == "%":
            return Map([self.read(), self.read()] for _ in range(int(text)))
        return {"+": str, "-": Error, ":": int}[mark](text)

    def read_to_end(self):
        """The replies until the server hangs up."""
        replies = []
        while self.file.peek(1):
            replies.append(self.read())
        return replies

    def info(self, name):
        lines = self("INFO").split()
        return int(next(line for line in lines if line.startswith(f"{name}:")).partition(":")[2])

    def wait_for(self, **figures):
        wait_until(lambda: all(self.info(name) == value for name, value in figures.items()))


@contextmanager
def server_on_thread(service, run, *, tls=None, **options):
    """Serve on a free loopback port with `run`, such as `asyncio.run`, and give the URL."""
    state, errors, stop = [], [], asyncio.Event()

    async def serve():
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, error: errors.append(error))
        async with Server(service, **options) as server:
            state.extend((loop, await server.listen(port=0, tls=tls)))
            await stop.wait()

    thread = threading.Thread(target=lambda: run(serve()), daemon=True)
    thread.start()
    wait_until(lambda: state)
    loop, url = state
    try:
        yield url
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join(PATIENCE)
    assert (thread.is_alive(), errors, service.peers) == (False, [], {})
