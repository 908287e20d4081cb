"""Success, failure, retries, emits and dead letters."""

import functools
import logging
import threading
import time
from collections import Counter
from datetime import timedelta

import pytest

import rstream
from support.waiting import PATIENCE, wait_until
from support.workers import DEAD, GROUP, OUT, STREAM, as_async, forward, number


@pytest.fixture(params=["plain", "async"])
def styled(request):
    """A function that gives a handler one of the two styles."""
    return as_async if request.param == "async" else lambda handler: handler


def fail(message):
    raise ValueError("out of stock")


def test_each_entry_is_handled_once_in_order_and_acked(bench, styled):
    ids, seen = bench.fill(250), []
    bench.drain(styled(seen.append))
    assert [(m.id, m.fields, m.stream, m.attempt) for m in seen] == [
        (id, {b"n": b"%d" % n}, STREAM.encode(), 1) for n, id in enumerate(ids)
    ]
    assert bench.pending() == []
    assert bench.consumers() == []


def test_worker_creates_the_stream_and_waits_for_entries(bench, styled):
    bench.start(bench.worker(styled(forward)))
    wait_until(lambda: bench.client.exists(STREAM))
    for n in range(3):
        bench.fill(1, n)
        bench.wait_for_length(OUT, n + 1)
    assert bench.numbers(OUT) == [0, 1, 2]


def test_retry_keeps_its_id_and_fields_and_only_the_last_attempt_emits(bench, styled):
    (id,), seen = bench.fill(1), []

    def handle(message):
        seen.append((message.id, message.attempt, message.fields.pop(b"n")))
        message.emit(OUT, {"n": message.attempt})
        if message.attempt < 3:
            fail(message)

    bench.drain(styled(handle))
    assert seen == [(id, 1, b"0"), (id, 2, b"0"), (id, 3, b"0")]
    assert bench.numbers(OUT) == [3]
    assert bench.client.xlen(STREAM) == 1
    assert not bench.client.exists(DEAD)


def test_backoff_doubles_and_holds_up_no_other_entry(bench):
    bench.fill(2)
    seen = []

    def handle(message):
        seen.append((number(message), time.monotonic()))
        if number(message) == 0:
            fail(message)

    bench.drain(handle, retry_backoff=timedelta(milliseconds=50))
    assert [n for n, _ in seen] == [0, 1, 0, 0]
    first, second, third = (at for n, at in seen if n == 0)
    assert second - first >= 0.05
    assert third - second >= 0.1


def test_dead_letter_has_the_original_fields_and_the_story(bench, styled, caplog):
    (id,) = bench.fill(1)

    def handle(message):
        message.fields.clear()
        fail(message)

    bench.drain(styled(handle), max_attempts=2)
    assert bench.entries(DEAD) == [
        {
            b"n": b"0",
            b"dead:origin": STREAM.encode(),
            b"dead:id": id,
            b"dead:group": GROUP.encode(),
            b"dead:attempts": b"2",
            b"dead:error": b"ValueError: out of stock",
        }
    ]
    assert bench.pending() == []
    logged = [(r.levelno, r.exc_info[0]) for r in caplog.records if id.decode() in r.getMessage()]
    assert logged == [(logging.WARNING, ValueError), (logging.ERROR, ValueError)]


def test_entry_too_wide_for_a_script_still_reaches_the_dead_letters_and_comes_back(bench):
    id, seen = bench.client.xadd(STREAM, dict.fromkeys(range(5000), "")), []
    bench.drain(fail, max_attempts=1)
    assert [letter[b"dead:id"] for letter in bench.entries(DEAD)] == [id]
    assert rstream.retry_dead_letters(bench.client, STREAM) == 1
    bench.drain(seen.append)
    assert [len(message.fields) for message in seen] == [5000]


def test_dead_letters_go_back_to_their_own_group_under_their_old_ids(bench):
    ids, seen, others = bench.fill(105), [], []
    bench.drain(fail, max_attempts=1)
    bench.drain(fail, max_attempts=1, group="audit")
    assert rstream.retry_dead_letters(bench.client, STREAM, group=GROUP) == 105
    assert rstream.retry_dead_letters(bench.client, STREAM, group=GROUP) == 0
    bench.drain(seen.append)
    bench.drain(others.append, group="audit")
    assert [(message.id, message.attempt) for message in seen] == [(id, 1) for id in ids]
    assert others == []
    assert {letter[b"dead:group"] for letter in bench.entries(DEAD)} == {b"audit"}


@pytest.mark.parametrize("fate", ["trimmed", "replaced"])
def test_dead_letter_whose_entry_is_gone_is_added_anew(bench, fate):
    ids = bench.fill(2)
    bench.drain(fail, max_attempts=1, dead_letter="{shop}:morgue")
    if fate == "trimmed":
        bench.client.xtrim(STREAM, 0, approximate=False)
    else:
        bench.client.delete(STREAM)
        bench.client.xadd(STREAM, {"n": 9}, id=ids[1])
        bench.client.xgroup_create(STREAM, GROUP, id="$")
    chosen = [bench.client.xrange("{shop}:morgue")[1][0]]
    sent = rstream.retry_dead_letters(bench.client, STREAM, ids=chosen, dead_letter="{shop}:morgue")
    assert sent == 1
    bench.drain(forward)
    assert bench.entries(OUT) == [{b"n": b"1"}]
    assert bench.numbers("{shop}:morgue") == [0]


def test_failed_batch_is_retried_singly_so_that_only_the_bad_entry_dies(bench, styled):
    bench.fill(10)
    sizes = []

    def handle(messages):
        sizes.append(len(messages))
        while messages:
            message = messages.pop()
            forward(message)
            if number(message) == 2:
                fail(message)

    bench.drain(styled(handle), batch=True, batch_size=5, max_attempts=1)
    assert Counter(sizes) == {5: 2, 1: 5}
    assert bench.numbers(DEAD) == [2]
    assert sorted(bench.numbers(OUT)) == [0, 1, 3, 4, 5, 6, 7, 8, 9]


def test_failed_batch_costs_its_entries_no_retry(bench):
    bench.fill(2)
    alone = Counter()

    def handle(messages):
        alone.update(map(number, messages) if len(messages) == 1 else ())
        fail(messages)

    bench.drain(handle, batch=True, max_attempts=3)
    assert alone == {0: 3, 1: 3}


def test_concurrency_is_reached_and_not_passed(bench):
    bench.fill(12)
    together, threads = threading.Barrier(4), set()

    def handle(message):
        threads.add(threading.get_ident())
        together.wait(PATIENCE)

    bench.drain(handle, concurrency=4, batch_size=3, max_attempts=1)
    assert len(threads) == 4
    assert not bench.client.exists(DEAD)


def test_several_workers_emit_once_for_each_entry(bench):
    bench.fill(400)
    workers = [bench.worker(forward, batch_size=7, concurrency=2) for _ in range(3)]
    for run in [bench.start(worker, until_idle=True) for worker in workers]:
        run.result(PATIENCE)
    assert sorted(bench.numbers(OUT)) == list(range(400))


def test_slow_handler_does_not_hold_up_the_acks_of_its_batch(bench):
    ids, release = bench.fill(5), threading.Event()
    bench.start(bench.worker(lambda m: release.wait(PATIENCE) if number(m) == 3 else forward(m)))
    bench.wait_for_length(OUT, 3)
    assert [row["message_id"] for row in bench.pending()] == ids[3:]
    release.set()


@pytest.mark.parametrize("fields", [{}, {"n": None}, {"n": True}, [("n", 1)]])
def test_emit_refuses_bad_fields_inside_the_handler(fields):
    with pytest.raises(rstream.DataError):
        rstream.Message(b"1-0", {}, b"s").emit(OUT, fields)


def test_emit_stores_what_xadd_would_as_of_the_call(bench, store):
    numpy = pytest.importorskip("numpy")
    bench.fill(1)
    fields = {"é": 1.5, 7: numpy.float32(0.1), b"\xff": numpy.int8(-3), "b": bytearray(b"x")}
    store.xadd("expected", fields)

    def handle(message):
        message.emit(OUT, fields)
        fields["b"][0] = 0

    bench.drain(handle)
    assert bench.entries(OUT) == [store.xrange("expected")[0][1]]


@pytest.mark.parametrize("kind", ["redis", "cluster"])
def test_refused_emit_fails_only_its_own_message_and_adds_nothing(bench, kind):
    bench.fill(3)
    bench.client.set("{shop}:text", "not a stream")
    target, error = ("{shop}:text", b"WRONGTYPE") if kind == "redis" else ("far", b"hash slot")

    def handle(message):
        forward(message)
        if number(message) == 1:
            message.emit(target, message.fields)

    bench.drain(handle)
    assert bench.numbers(OUT) == [0, 2]
    (letter,) = bench.entries(DEAD)
    assert error in letter[b"dead:error"]


@pytest.mark.parametrize("kind", ["memory", "disk"])
def test_full_target_holds_the_worker_back_and_costs_no_attempt(bench, caplog):
    bench.fill(20)
    bench.client.xgroup_create(OUT, GROUP, id="0", mkstream=True)
    bench.client.set_retention(OUT, maxlen=8, unacked="reject")
    first, second = [], []
    worker = bench.worker(lambda m: (first.append(m.attempt), forward(m)), batch_size=5)
    run = bench.start(worker, until_idle=True)
    wait_until(lambda: "waiting for room" in caplog.text)
    assert bench.client.xlen(OUT) == 8
    assert len(first) == 10

    bench.start(bench.worker(second.append, OUT))
    run.result(PATIENCE)
    wait_until(lambda: len(second) == 20)
    assert [number(message) for message in second] == list(range(20))
    assert first == [1] * 20


@pytest.mark.parametrize("limit", [{"maxlen": 4}, {"max_bytes": 8}], ids=["maxlen", "max_bytes"])
def test_emit_that_no_room_could_hold_fails_instead_of_waiting(make_bench, limit):
    bench = make_bench("memory")
    bench.fill(3)
    bench.client.xgroup_create(OUT, GROUP, id="0", mkstream=True)
    bench.client.set_retention(OUT, unacked="reject", **limit)
    bench.drain(lambda message: [forward(message) for _ in range(5 if number(message) == 1 else 1)])
    assert (bench.numbers(OUT), bench.numbers(DEAD)) == ([0, 2], [1])
    assert b"STREAMFULL" in bench.entries(DEAD)[0][b"dead:error"]


def test_dead_letter_that_no_room_could_hold_goes_without_its_fields(make_bench):
    bench = make_bench("memory")
    id = bench.client.xadd(STREAM, {"text": "x" * 1000})
    bench.client.xgroup_create(DEAD, GROUP, id="0", mkstream=True)
    bench.client.set_retention(DEAD, max_bytes=500, unacked="reject")
    bench.drain(fail)
    assert [letter[b"dead:id"] for letter in bench.entries(DEAD)] == [id]


def test_emit_to_the_workers_own_full_stream_does_not_wait_for_itself(make_bench):
    bench, seen = make_bench("memory"), []
    bench.client.xgroup_create(STREAM, GROUP, id="0", mkstream=True)
    bench.client.set_retention(STREAM, maxlen=3, unacked="reject")
    bench.fill(3)

    def handle(message):
        seen.append(n := number(message))
        if n < 6:
            message.emit(STREAM, {"n": n + 3})

    bench.drain(handle)
    assert seen == list(range(9))


def test_decoding_client_gets_text_and_an_undecodable_entry_fails_alone(make_bench, kind):
    bench, seen = make_bench(kind, decode_responses=True), []
    ids = [bench.client.xadd(STREAM, {"n": value}) for value in ("é", b"\xff", "2")]
    bench.drain(seen.append)
    assert [(m.id, m.fields, m.stream) for m in seen] == [
        (ids[0], {"n": "é"}, STREAM),
        (ids[2], {"n": "2"}, STREAM),
    ]
    letters = repr(bench.client.execute_command("XRANGE", DEAD, "-", "+", NEVER_DECODE=True))
    assert "b'\\xff'" in letters
    assert "UnicodeDecodeError" in letters
    assert rstream.retry_dead_letters(bench.client, STREAM) == 1


@pytest.mark.parametrize("options", [{"protocol": 2}, {"protocol": 3}, {"legacy_responses": False}])
def test_every_reply_shape_of_redis_py_is_understood(make_bench, options):
    bench = make_bench("redis", **options)
    bench.fill(3)
    bench.drain(lambda message: fail(message) if number(message) == 1 else forward(message))
    assert bench.numbers(OUT) == [0, 2]
    assert bench.numbers(DEAD) == [1]


def test_default_dead_letter_stream_is_in_the_slot_of_an_untagged_stream(bench, kind):
    bench.client.xadd("orders", {"n": 1})
    bench.drain(fail, "orders", max_attempts=1)
    assert bench.numbers("{orders}:dead" if kind == "cluster" else "orders:dead") == [1]


def test_dead_letter_stream_in_another_slot_is_refused_at_once(make_bench):
    with pytest.raises(rstream.DataError, match="hash slot"):
        make_bench("cluster").worker(fail, dead_letter="far")


@pytest.mark.parametrize(
    ("option", "value", "error"),
    [
        ("concurrency", 0, ValueError),
        ("concurrency", 10_001, ValueError),
        ("batch_size", 1.5, TypeError),
        ("max_attempts", True, TypeError),
        ("retry_backoff", -1, ValueError),
        ("retry_backoff", "1", TypeError),
        ("claim_after", 0, ValueError),
        ("claim_after", float("nan"), ValueError),
        ("dead_letter", STREAM, ValueError),
    ],
)
def test_bad_option_is_refused_by_name(store, option, value, error):
    with pytest.raises(error, match=option):
        rstream.Worker(store, STREAM, GROUP, fail, **{option: value})


@pytest.mark.parametrize(
    "handler", [None, lambda: None, lambda self, message: None, lambda message, *, db: None, divmod]
)
def test_handler_that_cannot_take_a_message_is_refused(store, handler):
    with pytest.raises(TypeError, match="handler must"):
        rstream.Worker(store, STREAM, GROUP, handler)


def test_decorator_may_supply_a_handlers_other_arguments(make_bench):
    def handle(message, seen):
        seen.append(message.id)

    bench, seen = make_bench("memory"), []
    bench.fill(2)
    bench.drain(functools.wraps(handle)(lambda message: handle(message, seen)))
    assert len(seen) == 2


def test_what_is_not_a_synchronous_client_is_refused_with_advice(tmp_path):
    import redis.asyncio

    for client in "events", redis.asyncio.Redis(unix_socket_path=str(tmp_path / "unused")):
        with pytest.raises(TypeError, match=r"rstream\.connect"):
            rstream.Worker(client, STREAM, GROUP, fail)


def test_handler_that_returns_its_work_undone_gets_nothing_acked(make_bench):
    bench = make_bench("memory")
    bench.fill(2)
    with pytest.raises(TypeError, match="async def"):
        bench.drain(lambda message: as_async(forward)(message))
    assert len(bench.pending()) == 2


def test_workers_are_imported_on_first_use_and_without_asyncio_or_redis(spawn):
    peer = spawn()
    loaded = "import sys; {'rstream.workers', 'asyncio', 'redis'} & set(sys.modules)"
    assert peer.run(loaded) == set()
    peer.run("rstream.Worker(rstream.open(), 's', 'g', print).run(until_idle=True)")
    assert peer.run(loaded) == {"rstream.workers"}
