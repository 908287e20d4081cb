"""Axes of the store as a whole, of those who use it, and of one call."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import rstream
from benchmarks.tables.growth.axis import (
    CONSUMER,
    FIELDS,
    FOREVER,
    GROUP,
    INSPECTION,
    STREAM,
    XADD,
    Axis,
    Scene,
    add,
    constant,
    linear,
    logarithmic,
)


def create_streams(s: Scene) -> None:
    for name in STREAM, *range(1, s.n + 1):
        s.store.xadd(name, FIELDS)
        s.store.expire(name, FOREVER + s.pick())


def watch_missing(s: Scene) -> object:
    with s.store.pipeline() as pipeline:
        pipeline.watch("missing")
        s.store.xadd("new", FIELDS)
        s.store.delete("new")
        pipeline.multi()
        return pipeline.xlen(STREAM).execute()


STREAMS = Axis(
    "streams",
    100,
    create_streams,
    (
        logarithmic("xadd to any", lambda s: s.store.xadd(s.pick(), FIELDS, maxlen=1)),
        logarithmic("expire", lambda s: s.store.expire(s.pick(), FOREVER + s.pick())),
        logarithmic("create, delete", lambda s: s.store.xadd("t", FIELDS) and s.store.delete("t")),
        logarithmic("watch a missing key", watch_missing),
        logarithmic("scan, a page", lambda s: s.store.scan(s.rng.getrandbits(62))[1]),
        linear("keys", lambda s: len(s.store.keys("[0-9]*")) == s.n),
        constant("dbsize", lambda s: s.store.dbsize() > s.n),
        *INSPECTION,
        linear("flushall", lambda s: s.store.flushall(), before_each=create_streams),
    ),
)


def block(s: Scene, read: Callable[[int], object]) -> None:
    """Start `n` threads that call `read` until the store closes, and put its results in `kept`."""

    def keep_reading(number: int) -> None:
        with suppress(rstream.StorageError):
            while True:
                s.kept.put(read(number))

    s.kept = SimpleQueue()
    threads = [threading.Thread(target=keep_reading, args=(number,)) for number in range(s.n)]
    for thread in threads:
        thread.start()
        s.ending.callback(thread.join)
    s.ending.callback(s.store.close)
    time.sleep(0.001 * s.n)


def block_apart(s: Scene) -> None:
    for number in range(s.n):
        s.store.xgroup_create(number, GROUP, mkstream=True)
    block(s, lambda i: s.store.xreadgroup(GROUP, CONSUMER, {i: ">"}, block=0, noack=True))


def block_together(s: Scene) -> None:
    s.store.xgroup_create(STREAM, GROUP, mkstream=True)
    block(s, lambda i: s.store.xreadgroup(GROUP, i, {STREAM: ">"}, block=0, noack=True))


def serve(s: Scene, name: int | str) -> object:
    s.store.xadd(name, FIELDS)
    return s.kept.get()


APART = Axis(
    "readers blocked on a stream each",
    100_000,
    block_apart,
    (constant("xadd, and its read", lambda s: serve(s, s.pick() - 1), all_threads=True),),
    stored=False,
)
TOGETHER = Axis(
    "readers blocked in one group",
    100_000,
    block_together,
    (constant("xadd, and its read", lambda s: serve(s, STREAM), all_threads=True),),
    stored=False,
)


def open_handles(s: Scene) -> None:
    add(s)
    s.kept = [s.ending.enter_context(rstream.open(s.directory, sync="never")) for _ in range(s.n)]


def open_and_close(s: Scene) -> object:
    with rstream.open(s.directory, sync="never") as store:
        return store.xlen(STREAM)


def seen_by_all(s: Scene) -> bool:
    add(s)
    return len({handle.xlen(STREAM) for handle in (s.store, *s.kept)}) == 1


HANDLES = Axis(
    "handles",
    250_000,
    open_handles,
    (
        constant("open, close", open_and_close),
        XADD,
        linear("xadd, seen by all", seen_by_all),
    ),
    stored=False,
    needs_disk=True,
)

IDLER = (
    "import sys; sys.path.insert(0, sys.argv[1]); import rstream\n"
    "with rstream.open(sys.argv[2], sync='never'): print(flush=True); sys.stdin.read()"
)


def start_processes(s: Scene) -> None:
    add(s)
    command = [sys.executable, "-I", "-c", IDLER, Path(rstream.__file__).parents[1], s.directory]
    for _ in range(s.n):
        idler = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        s.ending.enter_context(idler).stdout.readline()


PROCESSES = Axis(
    "processes",
    500_000,
    start_processes,
    (constant("open, close", open_and_close), XADD),
    stored=False,
    needs_disk=True,
)


def write_unseen(s: Scene) -> None:
    s.kept.xlen(STREAM)
    for _ in range(s.n):
        s.store.xadd(STREAM, FIELDS, maxlen=s.n)


def open_follower(s: Scene) -> None:
    s.kept = s.ending.enter_context(rstream.open(s.directory, sync="never"))


BEHIND = Axis(
    "writes that a handle is behind",
    1000,
    open_follower,
    (linear("catching up", lambda s: s.kept.xlen(STREAM) == s.n, before_each=write_unseen),),
    stored=False,
    needs_disk=True,
)


def restock(s: Scene) -> None:
    """Make `n` entries pending, and keep their IDs in a random order."""
    s.store.delete(STREAM)
    s.fill(s.n)
    s.store.xgroup_create(STREAM, GROUP, 0)
    s.deliver(s.n)
    s.kept = s.rng.sample(range(1, s.n + 1), s.n)


def create_keys(s: Scene) -> None:
    for name in s.kept:
        s.store.xadd(name, FIELDS, maxlen=1)


def watch_all(s: Scene) -> object:
    with s.store.pipeline() as pipeline:
        pipeline.watch(*s.kept)
        pipeline.multi()
        return pipeline.ping().execute()


ARGUMENTS = Axis(
    "arguments in a call",
    100,
    restock,
    (
        *(
            linear(f"{name}, in any order", run, before_each=restock)
            for name, run in {
                "xack": lambda s: s.store.xack(STREAM, GROUP, *s.kept) == s.n,
                "xdel": lambda s: s.store.xdel(STREAM, *s.kept) == s.n,
                "xackdel": lambda s: s.store.xackdel(STREAM, GROUP, *s.kept, ref_policy="ACKED"),
                "xnack": lambda s: s.store.xnack(STREAM, GROUP, "FAIL", *s.kept) == s.n,
                "xclaim": lambda s: s.store.xclaim(STREAM, GROUP, "heir", 0, s.kept, justid=True),
            }.items()
        ),
        linear("xadd_many", lambda s: s.store.xadd_many(STREAM, [FIELDS] * s.n, maxlen=1)),
        linear("watch", watch_all),
        linear("xread", lambda s: s.store.xread(dict.fromkeys(s.kept, 0)), first=create_keys),
        linear("delete", lambda s: s.store.delete(*s.kept) == s.n, before_each=create_keys),
    ),
    stored=False,
)


def pipe(s: Scene, *, transaction: bool) -> bool:
    pipeline = s.store.pipeline(transaction=transaction)
    for _ in range(s.n):
        pipeline.xadd(STREAM, FIELDS, maxlen=10)
    return len(pipeline.execute()) == s.n


def queue(s: Scene) -> bool:
    client = s.store.client()
    client.execute_command("MULTI")
    for _ in range(s.n):
        client.execute_command("XADD", STREAM, "MAXLEN", 10, "*", "user", 101)
    return len(client.execute_command("EXEC")) == s.n


COMMANDS = Axis(
    "commands in a pipeline",
    100,
    add,
    (
        linear("plain", lambda s: pipe(s, transaction=False)),
        linear("transaction", lambda s: pipe(s, transaction=True)),
        linear("MULTI, EXEC", queue),
    ),
    stored=False,
)

AXES = STREAMS, APART, TOGETHER, HANDLES, PROCESSES, BEHIND, ARGUMENTS, COMMANDS
