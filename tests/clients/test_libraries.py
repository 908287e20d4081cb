"""Libraries that are built on redis-py, unmodified."""

import asyncio

import walrus
from faststream.redis import RedisBroker, StreamSub

from support.loops import on_each_loop, until


def broker_on(back_end):
    return RedisBroker(back_end.url, logger=None, **back_end.async_options)


@on_each_loop
async def test_faststream_group_consumes_publishes_and_acknowledges(back_end):
    broker, invoices, observer = broker_on(back_end), asyncio.Queue(), back_end.client()

    @broker.subscriber(stream=StreamSub("orders", group="billing", consumer="ann"))
    @broker.publisher(stream="invoices")
    async def bill(order: int) -> dict[str, int]:
        return {"order": order}

    @broker.subscriber(stream=StreamSub("invoices", last_id="0", batch=True))
    async def collect(batch: list[dict[str, int]]) -> None:
        for invoice in batch:
            invoices.put_nowait(invoice["order"])

    async with broker:
        await broker.start()
        assert await broker.ping(timeout=None)
        for order in range(20):
            await broker.publish(order, stream="orders")
        assert [await invoices.get() for _ in range(20)] == list(range(20))
        await until(lambda: observer.xpending("orders", "billing")["pending"] == 0)


@on_each_loop
async def test_faststream_claims_what_another_consumer_left(back_end):
    broker, claimed, other = broker_on(back_end), asyncio.Queue(), back_end.client()

    @broker.subscriber(stream=StreamSub("orders", group="billing", consumer="bob", min_idle_time=1))
    async def bill(order: str) -> None:
        claimed.put_nowait(order)

    async with broker:
        await broker.publish("left behind", stream="orders")
        other.xgroup_create("orders", "billing", id=0)
        assert other.xreadgroup("billing", "ann", {"orders": ">"})
        await broker.start()
        assert await claimed.get() == "left behind"
        await until(lambda: other.xpending("orders", "billing")["pending"] == 0)


def test_walrus_stream(back_end):
    stream = walrus.Database(connection_pool=back_end.client().connection_pool).Stream("s")
    first, second, third = (stream.add({"n": n}) for n in range(3))
    assert stream[second] == (second, {b"n": b"1"})
    del stream[second]
    assert [id for id, _ in stream] == [first, third]
    assert stream.read(last_id=first, block=1) == [(third, {b"n": b"2"})]
    assert stream.trim(1, approximate=False) == 1
    assert len(stream) == stream.info()["length"] == 1


def test_walrus_consumer_group(back_end):
    database = walrus.Database(connection_pool=back_end.client().connection_pool)
    group = database.consumer_group("billing", ["orders", "refunds"], consumer="ann")
    assert group.create(mkstream=True) == {"orders": True, "refunds": True}
    id = group.orders.add({"n": 1})
    assert group.read() == [[b"orders", [(id, {b"n": b"1"})]]]
    assert group.consumer("bob").orders.claim(id) == [(id, {b"n": b"1"})]
    assert [row["consumer"] for row in group.orders.pending()] == [b"bob"]
    assert group.orders.ack(id) == 1
