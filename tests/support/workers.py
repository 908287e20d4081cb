"""Workers for a test to run, in threads or in processes, and ways to look at their group."""

import asyncio
import os
import signal
import sys
import time

import rstream
from support.waiting import PATIENCE, in_thread, wait_until

# One hash tag puts them all in one slot of a cluster.
STREAM, DEAD, OUT, LOG = "{shop}", "{shop}:dead", "{shop}:out", "log"
GROUP = "billing"


class Bench:
    """One back end, empty at first, and the workers that a test has started on it."""

    def __init__(self, client, url, spawn):
        self.client = client
        self.url = url  # None in memory
        self.is_store = isinstance(client, rstream.Store)
        self._spawn = spawn
        self._runs = []

    def fill(self, count, start=0):
        return [self.client.xadd(STREAM, {"n": n}) for n in range(start, start + count)]

    def worker(self, handler, stream=STREAM, *, client=None, group=GROUP, **options):
        options.setdefault("retry_backoff", 0.001)
        client = self.client if client is None else client
        return rstream.Worker(client, stream, group, handler, **options)

    def start(self, worker, **options):
        """Run a worker in a thread, and return the run's future."""
        self._runs.append((worker, run := in_thread(worker.run, **options)))
        return run

    def drain(self, handler, stream=STREAM, **options):
        self.start(self.worker(handler, stream, **options), until_idle=True).result(PATIENCE)

    def process(self, **arguments):
        """Start a process that calls `serve`."""
        peer = self._spawn()
        peer.run("import sys; sys.path += path; from support.workers import serve", path=sys.path)
        peer.start("serve(url, **arguments)", url=self.url, arguments=arguments)
        return peer

    def outlive(self, **arguments):
        """Start one process after another until one drains the group. Return how many died."""
        for deaths in range(10):
            try:
                self.process(until_idle=True, **arguments).result()
            except AssertionError as error:
                if "has died" not in str(error):
                    raise
            else:
                return deaths
        raise AssertionError("the workers go on dying")

    def entries(self, stream):
        return [fields for _, fields in self.client.xrange(stream)]

    def numbers(self, stream):
        return [int(fields[b"n"]) for fields in self.entries(stream)]

    def pending(self, stream=STREAM):
        return self.client.xpending_range(stream, GROUP, "-", "+", 100_000)

    def consumers(self, stream=STREAM):
        return [row["name"] for row in self.client.xinfo_consumers(stream, GROUP)]

    def wait_for_length(self, stream, length):
        wait_until(lambda: self.client.xlen(stream) >= length)

    def close(self):
        for worker, _ in self._runs:
            worker.stop()
        for _, run in self._runs:
            run.exception(PATIENCE)


def number(message):
    return int(message.fields[b"n"])


def forward(message):
    message.emit(OUT, message.fields)


def as_async(handler):
    async def handle(message):
        await asyncio.sleep(0)
        handler(message)

    return handle


def serve(url, *, kill=(), hang=(), pause=0, partitions=None, until_idle=False, **options):
    """Run a worker that logs each start and forwards each entry.

    The numbers in `kill` kill its process, and those in `hang` never finish.
    """
    client = rstream.connect(url)

    def handle(job):
        for message in job if isinstance(job, list) else [job]:
            client.xadd(LOG, {**message.fields, "attempt": message.attempt, "pid": os.getpid()})
            if number(message) in kill:
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(3 * PATIENCE if number(message) in hang else pause)
            forward(message)

    stream = rstream.Partitioned(client, STREAM, partitions) if partitions else STREAM
    rstream.Worker(client, stream, GROUP, handle, **options).run(until_idle=until_idle)


class Spy:
    """A client that is not a Store, though it may lead to one. `hook` makes each call."""

    def __init__(self, client, hook):
        self._client = client
        self._hook = hook

    def __getattr__(self, name):
        attribute = getattr(self._client, name)
        if not callable(attribute):
            return attribute
        return lambda *args, **kwargs: self._hook(name, args, lambda: attribute(*args, **kwargs))
