"""A blocking read waits for another thread, and ends when it should."""

import time

import pytest

import rstream
from support.streams import entry, fill, pending, read_new
from support.waiting import PATIENCE, assert_still_waiting, blocked, in_thread, wait_until


@pytest.fixture
def store(any_store):
    return any_store


def add(store, n, name="s"):
    id, fields = entry(n)
    store.xadd(name, fields, id=id)


def blocked_in_group(store, consumer="ann", **options):
    reader = blocked(read_new, store, consumer, **options)
    # A read creates its consumer before it waits.
    wait_until(lambda: consumer.encode() in [c["name"] for c in store.xinfo_consumers("s", "g")])
    return reader


def test_one_entry_wakes_every_plain_reader(store):
    readers = [blocked(store.xread, {"s": "0"}) for _ in range(3)]
    add(store, 1)
    assert [reader.result(PATIENCE) for reader in readers] == [[[b"s", [entry(1)]]]] * 3


def test_waiters_are_served_in_order_of_arrival_and_before_the_writers_next_call(store):
    store.xgroup_create("s", "g", mkstream=True)
    readers = [blocked_in_group(store, name, count=1) for name in ("ann", "bob", "cat")]
    with store.pipeline() as transaction:
        for n in (1, 2, 3):
            add(transaction, n)
        transaction.execute()
    assert store.xreadgroup("g", "late", {"s": ">"}) == []
    assert [row["consumer"] for row in store.xpending_range("s", "g", "-", "+", 9)] == [
        b"ann",
        b"bob",
        b"cat",
    ]
    store.delete("s")
    assert [reader.result(PATIENCE) for reader in readers] == [[entry(n)] for n in (1, 2, 3)]


def test_waiters_on_one_stream_and_on_several_keep_their_order(store):
    for name in "s", "t":
        store.xgroup_create(name, "g", mkstream=True)
    reads = []
    for consumer, streams in enumerate([{"s": ">"}, {"s": ">", "t": ">"}] * 2):
        reads.append(in_thread(store.xreadgroup, "g", consumer, streams, count=1, block=0))
        wait_until(lambda: len(store.xinfo_consumers("s", "g")) == len(reads))
    pipeline = store.pipeline()
    for _ in reads:
        pipeline.xadd("s", {"n": 1})
    ids = pipeline.execute()
    assert [read.result(PATIENCE)[0][1][0][0] for read in reads] == ids


@pytest.mark.parametrize("own_handle", [True, False])
def test_more_readers_than_wake_words_each_get_their_own_entry(open_store, tmp_path, own_handle):
    store = open_store(tmp_path, sync="never")
    writer = store if own_handle else open_store(tmp_path, sync="never")
    reads = [in_thread(store.xread, {name: 0}, block=0) for name in range(600)]
    assert_still_waiting(reads[-1])
    for name in reversed(range(len(reads))):
        writer.xadd(name, {"n": name})
        assert reads[name].result(PATIENCE)[0][1][0][1] == {b"n": b"%d" % name}


def test_waiter_learns_of_its_groups_end_although_another_takes_its_name(store):
    store.xgroup_create("s", "g", mkstream=True)
    reader = blocked_in_group(store)
    store.xgroup_destroy("s", "g")
    store.xgroup_create("s", "g")
    with pytest.raises(rstream.ResponseError, match="NOGROUP"):
        reader.result(PATIENCE)


def test_dollar_means_what_is_added_after_the_read_began(store):
    fill(store, 1)
    reader = blocked(store.xread, {"s": "$"})
    # Nothing shows when the read has fixed its "$", so a slow thread may miss the first entries.
    wait_until(lambda: store.xadd("s", {"new": 1}) and reader.done())
    [(_, entries)] = reader.result()
    assert all(fields == {b"new": b"1"} for _, fields in entries)


def test_reader_of_several_streams_gets_all_that_one_transaction_added(store):
    reader = blocked(store.xread, {"s": "0", "t": "0", "u": "0"})
    with store.pipeline() as transaction:
        add(transaction, 1, "u")
        add(transaction, 2, "t")
        transaction.execute()
    assert reader.result(PATIENCE) == [[b"t", [entry(2)]], [b"u", [entry(1)]]]


def test_read_returns_what_there_is_without_waiting_to_fill_its_count(store):
    fill(store, 1, name="s")
    fill(store, 1, name="t")
    reader = in_thread(store.xread, {"s": 0, "missing": 0, "t": 0}, count=100, block=0)
    assert reader.result(PATIENCE) == [[b"s", [entry(1)]], [b"t", [entry(1)]]]


def test_read_waits_its_full_time_when_the_last_entry_was_deleted(store):
    fill(store, 2)
    store.xdel("s", "2-0")
    start = time.monotonic()
    assert store.xread({"s": "1-0"}, block=150) == []
    assert time.monotonic() - start >= 0.15


def test_writes_that_are_not_for_a_reader_neither_end_nor_prolong_its_wait(store):
    start = time.monotonic()
    reader = in_thread(store.xread, {"s": "99999999999999-0"}, block=150)
    wait_until(lambda: store.xadd("s", {"f": "v"}) and reader.done())
    assert reader.result() == []
    assert time.monotonic() - start >= 0.15


def test_one_entry_goes_to_one_waiting_consumer_and_the_other_waits_on(store):
    fill(store, 0, group="g")
    ann, bob = blocked_in_group(store, "ann"), blocked_in_group(store, "bob")
    add(store, 1)
    wait_until(lambda: ann.done() or bob.done())
    first, second = (ann, bob) if ann.done() else (bob, ann)
    assert first.result() == [entry(1)]
    assert_still_waiting(second)
    add(store, 2)
    assert second.result(PATIENCE) == [entry(2)]


@pytest.mark.parametrize(
    "command", ["DEL s", "FLUSHALL", "RENAME s t", "PEXPIRE s 20", "XGROUP DESTROY s g"]
)
def test_group_read_fails_when_its_stream_or_group_goes(store, command):
    fill(store, 0, group="g")
    reader = blocked_in_group(store)
    store.execute_command(*command.split())
    with pytest.raises(rstream.ResponseError, match=r"^NOGROUP No such key 's'"):
        reader.result(PATIENCE)


def test_plain_read_outlasts_the_deletion_of_its_stream(store):
    fill(store, 1)
    reader = blocked(store.xread, {"s": "1-0"})
    store.delete("s")
    assert_still_waiting(reader)
    add(store, 2)
    assert reader.result(PATIENCE) == [[b"s", [entry(2)]]]


def test_stream_renamed_into_place_wakes_a_reader(store):
    fill(store, 1, name="staging")
    reader = blocked(store.xread, {"s": "0"})
    store.rename("staging", "s")
    assert reader.result(PATIENCE) == [[b"s", [entry(1)]]]


def test_consumer_deleted_while_it_waits_is_created_again(store):
    fill(store, 0, group="g")
    reader = blocked_in_group(store)
    store.xgroup_delconsumer("s", "g", "ann")
    add(store, 1)
    assert reader.result(PATIENCE) == [entry(1)]
    assert pending(store) == {b"1-0": (b"ann", 1)}


def test_claiming_read_returns_when_an_entry_goes_idle(store):
    fill(store, 1, group="g")
    read_new(store, "ann")
    reader = in_thread(read_new, store, "bob", block=0, claim_min_idle_time=100)
    [(id, _, idle, deliveries)] = reader.result(PATIENCE)
    assert (id, deliveries) == (b"1-0", 1)
    assert idle >= 100


def test_released_entry_wakes_a_claiming_read(store):
    fill(store, 1, group="g")
    read_new(store, "ann")
    reader = blocked_in_group(store, "bob", claim_min_idle_time=3_600_000)
    store.xnack("s", "g", "FAIL", "1-0")
    assert [id for id, *_ in reader.result(PATIENCE)] == [b"1-0"]


def test_closing_the_store_ends_a_wait(store):
    reader = blocked(store.xread, {"s": "0"})
    store.close()
    with pytest.raises(rstream.StorageError, match="closed"):
        reader.result(PATIENCE)


def test_reader_is_woken_by_the_write_and_not_by_polling(store):
    rounds = 200

    def echo():
        for n in range(rounds):
            store.xread({"ping": n}, block=0)
            add(store, n + 1, "pong")

    start = time.monotonic()
    echoer = in_thread(echo)
    for n in range(rounds):
        add(store, n + 1, "ping")
        assert store.xread({"pong": n}, block=PATIENCE * 1000) == [[b"pong", [entry(n + 1)]]]
    echoer.result(PATIENCE)
    assert time.monotonic() - start < rounds * 0.05  # waits recheck by themselves every 0.1 s


def test_threads_that_produce_and_consume_lose_nothing_and_repeat_nothing(store):
    fill(store, 0, group="g")

    def produce(producer):
        return [store.xadd("s", {"producer": producer, "n": n}) for n in range(700)]

    def consume(consumer):
        ids = []
        while True:
            for id, fields in read_new(store, consumer, count=1, block=0):
                if b"stop" in fields:
                    return ids
                assert store.xack("s", "g", id) == 1
                ids.append(id)

    consumers = [in_thread(consume, f"consumer-{n}") for n in range(3)]
    producers = [in_thread(produce, n) for n in range(3)]
    produced = [id for each in producers for id in each.result(PATIENCE)]
    for _ in consumers:
        store.xadd("s", {"stop": 1})
    consumed = [id for each in consumers for id in each.result(PATIENCE)]
    assert len(set(produced)) == 2100
    assert sorted(consumed) == sorted(produced)
