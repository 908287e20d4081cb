"""The processes of a shop that neither grows nor shrinks. Each returns a count of its work."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Event
from statistics import quantiles

import rstream

ORDERS, INVOICES, DEAD, GROUP = "orders", "invoices", "orders:dead", "billing"
TICK = 0.02  # seconds
ORDERS_PER_TICK = 20


@dataclass(slots=True)
class Post:
    """What a role is given."""

    name: str
    directory: str
    window: float  # the seconds that one latency sample covers
    stop: Event
    samples: "Queue[tuple[str, str, float, float]]"  # role, gauge, time, value
    _latencies: list[float] = field(default_factory=list)
    _since: float = 0

    def open(self) -> rstream.Store:
        return rstream.open(self.directory, sync="everysec")

    def ticks(self) -> Iterator[int]:
        """Count at a steady pace until the run ends. Time that is lost is not made up."""
        tick, due = 0, time.monotonic()
        while not self.stop.wait(max(due - time.monotonic(), 0)):
            yield tick
            tick, due = tick + 1, max(due + TICK, time.monotonic())

    def note_latency(self, start: float) -> None:
        now = time.monotonic()
        self._latencies.append((now - start) * 1e6)
        if now - self._since >= self.window and len(self._latencies) > 1:
            cuts = quantiles(self._latencies, n=100, method="inclusive")
            self.samples.put((self.name, "latency p50", now, cuts[49]))
            self.samples.put((self.name, "latency p99", now, cuts[98]))
            self._latencies, self._since = [], now


Role = Callable[[Post], int]


def set_up(store: rstream.Store, horizon: float) -> None:
    """Give each stream another kind of limit, which it reaches in about `horizon` seconds."""
    store.xgroup_create(ORDERS, GROUP, id="0", mkstream=True)
    store.set_retention(ORDERS, maxlen=int(horizon * 2 * ORDERS_PER_TICK / TICK))
    store.xcfgset(ORDERS, idmp_duration=max(int(horizon), 1))
    store.set_retention(INVOICES, max_age=horizon)
    store.set_retention(DEAD, max_bytes=int(horizon * 500))


def produce(post: Post) -> int:
    """Times `xadd`. Idempotent producers and expiring streams come and go under new names."""
    rng, count = random.Random(post.name), 0
    with post.open() as store:
        for tick in post.ticks():
            for _ in range(ORDERS_PER_TICK):
                count += 1
                order = {"number": count, "note": rng.randbytes(rng.randrange(400)).hex()}
                if count % 20 == 7:
                    store.xadd_delayed(ORDERS, order, delay=rng.uniform(0.1, 1))
                    continue
                token = (f"{post.name}:{tick // 5}", b"%d" % count) if count % 10 == 3 else None
                start = time.monotonic()
                store.xadd(ORDERS, order | {"sent": start}, idmp=token)
                post.note_latency(start)
            with store.pipeline() as pipeline:
                cart = f"cart:{post.name}:{tick}"
                pipeline.xadd(cart, {"tick": tick}).pexpire(cart, 500).execute()
    return count


def work(post: Post, *, is_async: bool) -> int:
    """Times the way from producer to handler. One order in 100 fails once, one in 1,000 always."""
    count = 0

    def bill(message: rstream.Message) -> None:
        nonlocal count
        count += 1
        number = int(message.fields[b"number"])
        if message.attempt == 1 and b"sent" in message.fields:
            post.note_latency(float(message.fields[b"sent"]))
        if number % 1000 == 0 or (number % 100 == 0 and message.attempt == 1):
            raise ValueError(f"order {number} is declined")
        message.emit(INVOICES, {"order": message.id, "cents": number % 9973})

    async def awaited(message: rstream.Message) -> None:
        bill(message)

    def stop_when_told() -> None:
        post.stop.wait()
        worker.stop()

    logging.getLogger("rstream.worker").disabled = True
    with post.open() as store:
        handler, concurrency = (awaited, 4) if is_async else (bill, 1)
        worker = rstream.Worker(
            store, ORDERS, GROUP, handler, concurrency=concurrency, retry_backoff=0.1
        )
        threading.Thread(target=stop_when_told, daemon=True).start()
        worker.run()
    return count


def read(post: Post) -> int:
    """Times a read at a random place. It also follows the invoices, and opens brief handles."""
    rng, count, last = random.Random(post.name), 0, b"0"
    with post.open() as store:
        for tick in post.ticks():
            for _, entries in store.xread({INVOICES: last}, block=100):
                count, last = count + len(entries), entries[-1][0]
            for first, _ in store.xrange(ORDERS, count=1):
                at = round(rng.uniform(int(first.split(b"-")[0]), time.time() * 1000))
                start = time.monotonic()
                store.xrange(ORDERS, at, count=10)
                post.note_latency(start)
            if tick % 100 == 0:
                with post.open() as visitor:
                    visitor.xrange_columns(INVOICES, count=5000)
    return count


PRODUCERS: dict[str, Role] = {"producer 1": produce, "producer 2": produce}
CONSUMERS: dict[str, Role] = {
    "worker": partial(work, is_async=False),
    "async worker": partial(work, is_async=True),
    "reader": read,
}
