"""Three stages, in which each entry takes effect once although every stage keeps failing.

    lines --parse--> items --price--> charges --bill--> invoices

What a handler emits is added in the same atomic step as its ack. So a failed attempt leaves nothing
behind, and a repeated one adds nothing twice.
"""

import logging
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import rstream

Handler = Callable[[rstream.Message], None]

ORDERS = 1000
CENTS = {"tea": 350, "cake": 475}


def parse(message: rstream.Message) -> None:
    order, product, quantity = message.fields["line"].split(",")
    message.emit("items", {"order": order, "product": product, "quantity": quantity})


def price(message: rstream.Message) -> None:
    item = message.fields
    cents = CENTS[item["product"]] * int(item["quantity"])
    message.emit("charges", {"order": item["order"], "cents": cents})


def bill(message: rstream.Message) -> None:
    message.emit("invoices", {**message.fields, "currency": "EUR"})


def flaky(handler: Handler, failures: list[rstream.Message]) -> Handler:
    """Fail some attempts at the worst moment, when the output has been emitted."""

    def handle(message: rstream.Message) -> None:
        handler(message)
        if message.attempt < 3 and random.random() < 0.2:
            failures.append(message)
            raise ConnectionError("the network hiccuped")

    return handle


def main() -> None:
    logging.disable()  # or else each failure is logged
    failures: list[rstream.Message] = []
    stages = {"lines": parse, "items": price, "charges": bill}
    with rstream.open(decode_responses=True) as store, ThreadPoolExecutor(len(stages)) as pool:
        lines = (f"{order},{'tea' if order % 2 else 'cake'},2" for order in range(ORDERS))
        store.xadd_many("lines", ({"line": line} for line in lines))
        workers = [
            rstream.Worker(store, stream, "shop", flaky(handler, failures), retry_backoff=0.01)
            for stream, handler in stages.items()
        ]
        runs = [pool.submit(worker.run) for worker in workers]
        try:
            invoices: list[dict[str, str]] = []
            last = "0"
            while len(invoices) < ORDERS:
                [[_, entries]] = store.xread({"invoices": last}, block=0)
                invoices += [fields for _, fields in entries]
                last = entries[-1][0]
        finally:
            for worker in workers:
                worker.stop()
        for run in runs:
            run.result()

        print("failures", len(failures))
        for stream in *stages, "invoices":
            print(f"{stream:<8}", store.xlen(stream))
        print("orders  ", len({invoice["order"] for invoice in invoices}))
        print("cents   ", sum(int(invoice["cents"]) for invoice in invoices))


if __name__ == "__main__":
    main()
