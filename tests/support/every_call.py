"""Calls each public method through an interface: well, with bad arguments, and short of memory."""

import asyncio
import gc
import logging
import shutil
import threading
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta, timezone
from functools import cache, partial
from inspect import isasyncgen, isawaitable, isgenerator

import numpy
import pyarrow
import redis
import redis.asyncio

import rstream
import rstream.asyncio
from rstream._engine import errands, faults, upkeep
from rstream.redis_py import AsyncConnection, Connection
from support.leaks import find_leaks

KEY, OTHER, GROUP, ANN, BOB = "a stream", b"another stream", "the group", "ann lee", b"bob lee"
FIELDS = {"n": 123456, b"price": 1.25, "kind": "caf\xe9", "raw": memoryview(b"some bytes")}
ROWS = [{"n": 1000 + n, "kind": f"k{n % 3}", "price": n / 4} for n in range(256)]  # a sealed node
ROW_IDS = numpy.array([(n + 1, 0) for n in range(len(ROWS))], [("ms", "u8"), ("seq", "u8")])
IDS = ("2-0", b"3-0")
LATER = datetime(2999, 1, 1, tzinfo=timezone.utc)
ARRAYS = {"n": numpy.arange(300), "kind": numpy.array(["ab"] * 300), "x": [1.5, None] * 150}
TABLE = pyarrow.table({**ARRAYS, "coded": pyarrow.array(["u", "v"] * 150).dictionary_encode()})
SHAPE = {"fields": ["n", "kind"], "where": {"kind": ["k0", "k1"]}}


def call(*args, **options):
    return args, options


def ignore(*arguments):
    pass


CALLS = {
    "xadd": [
        call(KEY, FIELDS, "*", 200, False),
        call(OTHER, FIELDS, minid="2-0", limit=1000, ref_policy="ACKED"),
        call(KEY, FIELDS, idmp=("a producer", "an iid")),
        call(KEY, FIELDS, idmpauto="a producer"),
    ],
    "xadd_many": [call(KEY, [*ROWS, FIELDS], maxlen=300), call(OTHER, ROWS[:2], ids=IDS)],
    "xadd_columns": [
        call(KEY, ARRAYS, minid="9-0"),
        call(KEY, TABLE),
        call(OTHER, TABLE[:256], ids=ROW_IDS),
    ],
    "xadd_delayed": [call(KEY, FIELDS, timedelta(days=1)), call(KEY, FIELDS, at=LATER)],
    "xlen": [call(KEY)],
    "xlen_delayed": [call(KEY)],
    "xrange": [call(KEY, "(250-0", "+", 10), call(KEY, count=5, **SHAPE)],
    "xrevrange": [call(KEY, "+", "1-0", 10), call(KEY, count=5, **SHAPE)],
    "xread": [
        call({KEY: "250-0", OTHER: "0-0"}, 10, 1),
        call({KEY: "250"}, fields=["n"]),
        call({KEY: "$"}, block=1),
    ],
    "xdel": [call(KEY, *IDS), call(KEY, ROW_IDS)],
    "xdelex": [call(KEY, *IDS, ref_policy="DELREF")],
    "xtrim": [call(KEY, 10, False), call(KEY, minid="9-0", limit=1000)],
    "xcfgset": [call(KEY, 1000, 1000)],
    "xinfo_stream": [call(KEY), call(KEY, True)],
    "xinfo_groups": [call(KEY)],
    "xinfo_consumers": [call(KEY, GROUP)],
    "xgroup_create": [call(OTHER, GROUP, "0-0", True, 1000)],
    "xgroup_setid": [call(KEY, GROUP, "9-0", 9)],
    "xgroup_destroy": [call(KEY, GROUP)],
    "xgroup_createconsumer": [call(KEY, GROUP, BOB)],
    "xgroup_delconsumer": [call(KEY, GROUP, ANN)],
    "xreadgroup": [
        call(GROUP, BOB, {KEY: ">"}, 10, 1, claim_min_idle_time=0),
        call(GROUP, ANN, {KEY: "0-0"}),
    ],
    "xack": [call(KEY, GROUP, *IDS), call(KEY, GROUP, ROW_IDS)],
    "xackdel": [call(KEY, GROUP, *IDS, ref_policy="ACKED")],
    "xnack": [call(KEY, GROUP, "FAIL", *IDS, retrycount=1000)],
    "xpending": [call(KEY, GROUP)],
    "xpending_range": [call(KEY, GROUP, "-", "+", 10, ANN, 0)],
    "xclaim": [
        call(KEY, GROUP, BOB, 0, IDS, idle=1000),
        call(KEY, GROUP, BOB, 0, ROW_IDS, justid=True),
    ],
    "xautoclaim": [call(KEY, GROUP, BOB, 0, "0-0", 3), call(KEY, GROUP, BOB, 0, justid=True)],
    "xrange_columns": [call(KEY), call(KEY, "2-0", "+", 9, schema={"n": "float64"}, **SHAPE)],
    "iter_columns": [call(KEY, batch_size=100, **SHAPE)],
    "xreadgroup_columns": [call(GROUP, BOB, KEY, 9, 1, fields=["n"], schema={"n": "int64"})],
    "set_retention": [call(KEY, 100, timedelta(days=1), 100_000, "drop")],
    "get_retention": [call(KEY)],
    **{
        name: [call(KEY, OTHER)]
        for name in ("delete", "unlink", "exists", "rename", "renamenx", "copy")
    },
    **{name: [call(KEY, timedelta(days=1), nx=True)] for name in ("expire", "pexpire")},
    **{name: [call(KEY, LATER)] for name in ("expireat", "pexpireat")},
    **{
        name: [call(KEY)]
        for name in ("type", "persist", "ttl", "pttl", "expiretime", "pexpiretime")
    },
    **{name: [call()] for name in ("dbsize", "flushall", "flushdb", "ping", "sync", "close")},
    "memory_usage": [call(KEY, 1000)],
    "keys": [call("a *")],
    "scan": [call(0, "a *", 1000, "stream")],
    "scan_iter": [call("a *", 1000, "stream")],
    "info": [call(), call("keyspace")],
    "execute_command": [call("XRANGE", KEY, "-", "+", "COUNT", 3)],
    "transaction": [call(lambda pipeline: pipeline.xlen(KEY), KEY)],
    "backup": [call("copy", ignore)],
    "__contains__": [call(KEY)],
    "__delitem__": [call(KEY)],
}


class Hostile:
    """Raises when it is converted or compared, or halfway through being iterated."""

    def refuse(self, *arguments):
        raise RuntimeError("refused")

    __bool__ = __index__ = __float__ = __str__ = __call__ = __arrow_c_stream__ = items = refuse

    def __iter__(self):
        yield FIELDS
        self.refuse()


BAD = [
    None,
    -1000,
    2**70,
    "nonsense",
    "half a pair \ud800",
    Hostile(),
    ["4-0", FIELDS, None],
    [FIELDS, {"bad": None}],
    {KEY: "1-0", "bad": None},
    {"n": ARRAYS["n"], "short": numpy.arange(2)},
    pyarrow.table({"n": [1], "nested": [[1]]}),
    numpy.zeros((2, 2)),
]


def spoil(args, options):
    """Yield the call with each argument in turn replaced by each bad value."""
    for bad in BAD:
        for at in range(len(args)):
            yield (*args[:at], bad, *args[at + 1 :]), options
        for name in options:
            yield args, {**options, name: bad}
    yield args, {**options, "unknown": KEY}


# ---- Using a result ----

loop = asyncio.new_event_loop()


async def drain(iterator):
    return [item async for item in iterator]


def use_batch(batch):
    """Capsules are both consumed and dropped unused."""
    batch.__arrow_c_schema__(), batch.__arrow_c_array__(), batch.__arrow_c_stream__()
    pyarrow.table(batch), pyarrow.record_batch(batch.with_id_columns())
    len(batch), batch.ids, [batch[name] for name in batch.schema if name in batch]
    for misuse in (batch.__getitem__, batch.with_id_columns, batch.__contains__):
        for bad in ("n", None):
            with suppress(KeyError, TypeError, rstream.DataError):
                misuse(bad)


def finish(result):
    if isasyncgen(result):
        result = drain(result)
    if isawaitable(result):
        result = loop.run_until_complete(result)
    for item in result if isgenerator(result) or type(result) is list else [result]:
        if isinstance(item, rstream.ColumnBatch):
            use_batch(item)


# ---- Interfaces: each yields what has the methods, and how to complete a call of one ----


@contextmanager
def directly(store):
    yield store, finish


@contextmanager
def awaited(store):
    yield rstream.asyncio.Store(store), finish


@contextmanager
def pipelined(store, transaction=True):
    with store.pipeline(transaction) as pipeline:
        yield pipeline, lambda _: finish(pipeline.xlen(KEY).execute(raise_on_error=transaction))
        pipeline.xadd(KEY, FIELDS)  # and never run


@contextmanager
def watching(store):
    def complete(result):
        finish(result)
        pipeline.multi()
        with suppress(rstream.WatchError):
            pipeline.xadd(KEY, FIELDS).execute()
        pipeline.watch(KEY)

    with store.pipeline() as pipeline:
        pipeline.watch(KEY)
        yield pipeline, complete


@contextmanager
def awaited_pipeline(store):
    pipeline = rstream.asyncio.Store(store).pipeline()
    yield pipeline, lambda _: finish(pipeline.execute())


class Relay(redis.Redis):
    """Has redis-py spell each command, for something else to run."""

    def __init__(self, execute_command):
        self.execute_command = lambda *words, **_: execute_command(*words[0].split(), *words[1:])

    def scan_iter(self, *options):
        return self.scan(0, *options)  # a raw reply's cursor would never end the iteration

    def __delitem__(self, name):
        return self.delete(name)

    def close(self):
        pass


@contextmanager
def through_client(store):
    yield Relay(store.client().execute_command), finish


@contextmanager
def through_awaited_client(store):
    yield Relay(rstream.asyncio.Store(store).client().execute_command), finish


@contextmanager
def through_redis_py(store):
    with closing(redis.ConnectionPool(Connection, store=store)) as pool:
        yield redis.Redis(connection_pool=pool), finish


@contextmanager
def through_awaited_redis_py(store):
    pool = redis.asyncio.ConnectionPool(AsyncConnection, store=store)
    yield redis.asyncio.Redis(connection_pool=pool), finish
    finish(pool.disconnect())


def open_on_disk():
    shutil.rmtree("store", ignore_errors=True)
    return rstream.open("store", sync="never", decode_responses=True)


INTERFACES = {
    "store": (rstream.open, directly),
    "store on disk": (open_on_disk, directly),
    "transaction": (rstream.open, pipelined),
    "pipeline": (rstream.open, partial(pipelined, transaction=False)),
    "watching pipeline": (rstream.open, watching),
    "client": (rstream.open, through_client),
    "redis-py": (rstream.open, through_redis_py),
    "asyncio": (rstream.open, awaited),
    "asyncio pipeline": (rstream.open, awaited_pipeline),
    "asyncio client": (rstream.open, through_awaited_client),
    "asyncio redis-py": (rstream.open, through_awaited_redis_py),
}


# ---- Making the calls ----

DENSE_FAILURES = 16  # after so many allocations, ever fewer get their turn to fail
FAILING = 1 << 62


@cache
def allocation_trap():
    """One serves for all, since a trap is never freed."""
    return faults.arm("alloc", "fail", FAILING)


def attempt(action, *args):
    """Tell whether it returns. SystemError is how Python reports a binding's own mistake."""
    try:
        action(*args)
    except SystemError:
        raise
    except Exception as error:
        # While many MemoryErrors await collection, CPython reuses one, whose traceback then grows.
        error.__traceback__ = None
        return False
    return True


def attempt_short_of_memory(nth, action, *args):
    """Fail the action's nth allocation in the core, and tell whether it made that many."""
    trap = allocation_trap()
    trap.arrivals = FAILING - nth
    attempt(action, *args)
    reached, trap.arrivals = trap.arrivals >= FAILING, FAILING
    return reached


def fill(store):
    store.xadd_many(KEY, ROWS, ids=ROW_IDS)
    store.xadd(KEY, FIELDS)
    store.xgroup_create(KEY, GROUP, "0")
    store.xreadgroup(GROUP, ANN, {KEY: ">"}, 5)
    store.set_retention(KEY, 10_000)


@contextmanager
def new_caller(interface, method):
    """Yield a function that calls the method on a new store, or None if there is no such method."""
    open_store, connect = INTERFACES[interface]

    def make_call(args, options):
        complete(getattr(target, method)(*args, **options))

    with open_store() as store:
        fill(store)
        with connect(store) as (target, complete):
            yield make_call if hasattr(target, method) else None
    if method == "backup":
        for path in "copy", "nonsense":
            shutil.rmtree(path, ignore_errors=True)


def let_threads_end():
    for thread in threading.enumerate():
        if thread.name.startswith("rstream-"):
            thread.join()
    finish(asyncio.sleep(0))


def exercise(interface, method, worked):
    for number, good in enumerate(CALLS[method]):
        with new_caller(interface, method) as make_call:
            if not make_call:
                return
            if attempt(make_call, *good):
                worked.add((method, number))
        with new_caller(interface, method) as make_call:
            for bad in spoil(*good):
                attempt(make_call, *bad)
        nth, reached = 0, True
        while reached:
            nth += 1 + nth // DENSE_FAILURES
            with new_caller(interface, method) as make_call:
                reached = attempt_short_of_memory(nth, make_call, *good)
    let_threads_end()


def open_and_check():
    """What is called without a store."""
    for action in (
        partial(rstream.open, "kept"),
        lambda: finish(rstream.asyncio.open("kept").ping()),
        partial(upkeep.check, "kept", "salvage", ignore),
        partial(upkeep.check, "kept", None, Hostile()),
    ):
        nth = 1
        while attempt_short_of_memory(nth, action):
            shutil.rmtree("salvage", ignore_errors=True)
            nth += 1 + nth // DENSE_FAILURES
    for args, options in spoil(*call("kept", sync="never", decode_responses=True)):
        attempt(partial(rstream.open, *args, **options))
    for args, _ in spoil(*call("kept", None, None)):
        attempt(upkeep.check, *args)
    let_threads_end()


def survey(interface):
    """Return what leaks, by method, and how many good calls worked.

    It takes over the process, and writes in the working directory.
    """
    errands._IDLE_SECONDS = 0.001
    logging.getLogger("rstream").setLevel(logging.CRITICAL)
    gc.freeze()  # so that collections take no time over the libraries
    leaks, worked = {}, set()
    for method, calls in CALLS.items():
        leaks[method] = find_leaks(partial(exercise, interface, method, worked), [calls, BAD])
    if interface == "store on disk":
        with rstream.open("kept") as store:
            fill(store)
        leaks["open and check"] = find_leaks(open_and_check, BAD)
    return {method: found for method, found in leaks.items() if found}, len(worked)
