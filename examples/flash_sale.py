"""A flash sale on one store, with no server, that checks its own totals.

Producer processes race for limited stock, and every user tries twice. Worker processes record the
orders in SQLite and cancel those that are not paid in time. One order is malformed, and one worker
is killed half-way through an order.
"""

import logging
import multiprocessing
import os
import signal
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import rstream

STOCK, USERS, PRODUCERS, WORKERS = 600, 1000, 4, 3
SECONDS_TO_PAY = 1.0
POISON_ORDER, FATAL_ORDER = 13, 300


def open_sale(directory: Path) -> tuple[rstream.Store[str], rstream.Partitioned]:
    """The events of one user share a partition, so they are handled in order."""
    store = rstream.open(directory / "store", sync="everysec", decode_responses=True)
    return store, rstream.Partitioned(store, "events", partitions=6)


def open_database(directory: Path) -> sqlite3.Connection:
    # A handler runs on a thread of the worker's, one at a time.
    path = directory / "shop.db"
    return sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)


def place_order(events: rstream.Partitioned, user: int, pipeline: rstream.Pipeline[str]) -> bool:
    """Runs with "sold" watched, and so again if another order gets in first."""
    number = pipeline.xlen("sold") + 1
    if number > STOCK or pipeline.exists(f"buyer:{user}"):
        return False
    price = "free!" if number == POISON_ORDER else 20
    stream = events.stream_for(user)
    pipeline.multi()
    pipeline.xadd("sold", {"user": user})
    pipeline.xadd(f"buyer:{user}", {"order": number})
    pipeline.xadd(stream, {"type": "ordered", "user": user, "order": number, "price": price})
    pipeline.xadd_delayed(stream, {"type": "cancelled", "user": user}, delay=SECONDS_TO_PAY)
    return True


def produce(directory: Path, index: int) -> None:
    store, events = open_sale(directory)
    with store:
        for user in range(index // 2, USERS, PRODUCERS // 2):  # two producers have each user
            order = partial(place_order, events, user)
            if store.transaction(order, "sold", value_from_callable=True) and user % 5:
                events.xadd({"type": "paid", "user": user}, key=user)


def record(database: sqlite3.Connection, message: rstream.Message) -> None:
    """A message can come twice, so each statement does nothing the second time."""
    event = message.fields
    if event["type"] != "ordered":
        settle = "UPDATE orders SET status = :type WHERE user = :user AND status = 'unpaid'"
        database.execute(settle, event)
        return
    row = int(event["order"]), event["user"], int(event["price"])
    added = database.execute("INSERT OR IGNORE INTO orders VALUES (?, ?, ?, 'unpaid')", row)
    if added.rowcount and row[0] == FATAL_ORDER:
        os.kill(os.getpid(), signal.SIGKILL)  # after the commit, and before the ack
    message.emit("confirmations", {"order": event["order"]})


def work(directory: Path) -> None:
    logging.disable()  # the failures are expected, and are reported at the end
    store, events = open_sale(directory)
    with store, closing(open_database(directory)) as database:
        rstream.Worker(store, events, "shop", partial(record, database), retry_backoff=0.05).run()


def has_work_left(store: rstream.Store[str], stream: str) -> bool:
    delayed, groups = store.xlen_delayed(stream), store.xinfo_groups(stream)
    return bool(delayed or groups[0]["lag"] or groups[0]["pending"])


def run_sale(directory: Path, store: rstream.Store[str], events: rstream.Partitioned) -> int:
    """Return how many workers were killed."""
    for stream in events.streams:
        store.xgroup_create(stream, "shop", mkstream=True)
    process = partial(multiprocessing.get_context("spawn").Process, daemon=True)
    workers = [process(target=work, args=(directory,)) for _ in range(WORKERS)]
    producers = [process(target=produce, args=(directory, i)) for i in range(PRODUCERS)]
    for each in workers + producers:
        each.start()
    for producer in producers:
        producer.join()
    while any(has_work_left(store, stream) for stream in events.streams):
        if not any(worker.is_alive() for worker in workers):
            sys.exit("error: no worker is left")
        time.sleep(0.02)
    for worker in workers:
        worker.terminate()
        worker.join()
    return sum(worker.exitcode == -signal.SIGKILL for worker in workers)


def audit(
    store: rstream.Store[str], events: rstream.Partitioned, database: sqlite3.Connection
) -> dict[str, tuple[int, int]]:
    """Return each total, and what it should be."""
    dead = [event["user"] for _, event in store.xrange("events:dead")]
    outcomes: dict[str, str] = {}  # for each user, the payment or the deadline: whichever was first
    for stream in events.streams:
        for _, event in store.xrange(stream, where={"type": ["paid", "cancelled"]}):
            if event["user"] not in dead:
                outcomes.setdefault(event["user"], event["type"])
    expected = Counter(outcomes.values())
    recorded = Counter(status for (status,) in database.execute("SELECT status FROM orders"))
    return {
        "sold": (store.xlen("sold"), STOCK),
        "buyers": (len({sale["user"] for _, sale in store.xrange("sold")}), STOCK),
        "dead letters": (len(dead), 1),
        "recorded": (recorded.total(), STOCK - 1),
        "confirmed": (store.xlen("confirmations"), STOCK - 1),
        "paid": (recorded["paid"], expected["paid"]),
        "cancelled": (recorded["cancelled"], expected["cancelled"]),
        "still unpaid": (recorded["unpaid"], 0),
    }


def main(directory: Path) -> None:
    print(f"{USERS:,} users, {STOCK} items, {PRODUCERS} producers and {WORKERS} workers")
    store, events = open_sale(directory)
    with store, closing(open_database(directory)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE orders (number PRIMARY KEY, user UNIQUE, price, status)")
        killed = run_sale(directory, store, events)
        totals = {"workers killed": (killed, 1), **audit(store, events, database)}
        for label, (actual, expected) in totals.items():
            print(f"{label:<16}{actual:>4}  {'ok' if actual == expected else f'NOT {expected}'}")
        for _, letter in store.xrange("events:dead"):
            print(f"order {letter['order']}: {letter['dead:error']}")
    if any(actual != expected for actual, expected in totals.values()):
        sys.exit("error: the totals are wrong")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="rstream-") as temporary:
        main(Path(temporary))
