"""Pipelines, transactions and WATCH behave as redis-py's do."""

import pytest
import redis

import rstream
from support.streams import entry, fill, read_new
from support.waiting import PATIENCE, in_thread, wait_until

FIELDS = {"f": "v"}

either_kind = pytest.mark.parametrize("transaction", [True, False])


@either_kind
def test_commands_wait_for_execute_and_the_pipeline_can_be_used_again(client, transaction):
    pipeline = client.pipeline(transaction=transaction)
    pipeline.xadd("s", {"n": 1}, id="1-0").xgroup_create("s", "g").xrange("s")
    assert (len(pipeline), client.exists("s")) == (3, 0)
    assert pipeline.execute() == [b"1-0", True, [entry(1)]]
    assert (len(pipeline), bool(pipeline), pipeline.execute()) == (0, True, [])
    assert pipeline.xlen("s").execute() == [1]


def test_leaving_the_block_or_resetting_drops_what_was_queued(client):
    with client.pipeline() as pipeline:
        pipeline.xadd("s", FIELDS)
        pipeline.reset()
        assert pipeline.execute() == []
        pipeline.xadd("s", FIELDS)
    assert pipeline.execute() == []
    assert not client.exists("s")


def test_queued_command_keeps_the_arguments_as_they_were(client):
    fields = {"n": 1}
    pipeline = client.pipeline().xadd("s", fields, id="1-0")
    fields["n"] = 2
    pipeline.execute()
    assert client.xrange("s") == [entry(1)]


@either_kind
def test_failing_command_is_named_and_does_not_stop_the_rest(client, transaction):
    pipeline = client.pipeline(transaction=transaction)
    pipeline.xadd("s", FIELDS, id="2-0").xadd("s", FIELDS, id="1-0").xadd("s", FIELDS, id="3-0")
    with pytest.raises(redis.ResponseError, match=r"^Command # 2 \(XADD.*equal or smaller"):
        pipeline.execute()
    assert (client.xlen("s"), len(pipeline)) == (2, 0)


@either_kind
def test_errors_can_be_had_as_results(client, transaction):
    pipeline = client.pipeline(transaction=transaction).xinfo_stream("s").xlen("s")
    error, length = pipeline.execute(raise_on_error=False)
    assert isinstance(error, redis.ResponseError)
    assert (str(error), length) == ("no such key", 0)


def test_command_with_too_few_arguments_aborts_the_whole_transaction(client):
    pipeline = client.pipeline().xadd("s", FIELDS).xdel("s")
    with pytest.raises(redis.ResponseError, match="wrong number of arguments for 'xdel'"):
        pipeline.execute(raise_on_error=False)
    assert not client.exists("s")


def test_read_in_a_transaction_does_not_block(client):
    assert in_thread(client.pipeline().xread({"s": "$"}, block=0).execute).result(PATIENCE) == [[]]


def test_transaction_reads_the_clock_once(store):
    pipeline = store.pipeline()
    for _ in range(20_000):
        pipeline.xadd("s", FIELDS)
    assert len({id.split(b"-")[0] for id in pipeline.execute()}) == 1


def test_other_threads_see_all_of_a_transaction_or_none(any_store):
    def write():
        for _ in range(300):
            any_store.pipeline().xadd("s", FIELDS).xadd("s", FIELDS).xadd("s", FIELDS).execute()

    writer = in_thread(write)
    while not writer.done():
        assert any_store.xlen("s") % 3 == 0
    writer.result()
    assert any_store.xlen("s") == 900


def test_commands_run_at_once_between_watch_and_multi(client):
    fill(client, 1)
    with client.pipeline() as pipeline:
        assert pipeline.watch("s") is True
        assert pipeline.xrange("s") == [entry(1)]
        pipeline.multi()
        assert pipeline.xlen("s") is pipeline
        assert pipeline.execute() == [1]


def commits_despite(client, interference):
    with client.pipeline() as pipeline:
        pipeline.watch("s")
        interference()
        pipeline.multi()
        pipeline.xadd("out", FIELDS)
        try:
            pipeline.execute()
        except redis.WatchError:
            assert not client.exists("out")
            return False
    return client.xlen("out") == 1


@pytest.mark.parametrize(
    "command",
    [
        "XADD s * f v",
        "XDEL s 1",
        "XTRIM s MAXLEN 0",
        "DEL s",
        "RENAME s t",
        "EXPIRE s 99",
        "FLUSHALL",
    ],
)
def test_change_to_a_watched_stream_aborts_the_transaction(client, command):
    fill(client, 1)
    assert not commits_despite(client, lambda: client.execute_command(*command.split()))


@pytest.mark.parametrize("command", ["XADD t * f v", "XDEL s 9", "XACK s g 1", "XCLAIM s g c 0 1"])
def test_other_keys_and_group_work_leave_a_watch_alone(client, command):
    fill(client, 1, group="g")
    read_new(client)
    assert commits_despite(client, lambda: client.execute_command(*command.split()))


def test_watch_sees_a_stream_replaced_by_an_equal_one(client):
    fill(client, 1)
    assert not commits_despite(client, lambda: (client.delete("s"), fill(client, 1)))


def test_watch_sees_a_missing_stream_come_and_go(client):
    assert not commits_despite(client, lambda: (fill(client, 1), client.delete("s")))


def come_and_go(store, names):
    for name in names:
        store.xadd(name, FIELDS)
        store.delete(name)


@pytest.mark.parametrize("own_key_too", [False, True])
def test_watch_on_a_missing_key_tells_it_from_any_other(store, own_key_too):
    names = [*range(10_000), *["s"] * own_key_too, *range(10_000)]
    assert commits_despite(store, lambda: come_and_go(store, names)) != own_key_too


@pytest.mark.parametrize("own_key_too", [False, True])
def test_watch_on_a_missing_key_outlasts_checkpoints(open_store, tmp_path, own_key_too):
    store, other = open_store(tmp_path, sync="never"), open_store(tmp_path, sync="never")

    def interfere():
        for names in range(10_000), ["s"] * own_key_too, range(10_000):
            come_and_go(other, names)
            wait_until(store._handle.compact)

    assert commits_despite(store, interfere) != own_key_too


def test_watch_sees_the_stream_expire(client):
    fill(client, 1)
    client.pexpire("s", 250)
    assert not commits_despite(client, lambda: wait_until(lambda: not client.exists("s")))


@pytest.mark.parametrize("ending", ["unwatch", "reset", "execute"])
def test_watch_that_has_ended_aborts_nothing(client, ending):
    with client.pipeline() as pipeline:
        pipeline.watch("s")
        getattr(pipeline, ending)()
        fill(client, 1)
        assert pipeline.xlen("s").execute() == [1]


def test_unwatch_after_multi_is_too_late(client):
    with client.pipeline() as pipeline:
        pipeline.execute_command("WATCH", "s")
        pipeline.multi()
        pipeline.unwatch()
        fill(client, 1)
        with pytest.raises(redis.WatchError):
            pipeline.xlen("s").execute()


def test_transaction_helper_runs_its_function_again_after_a_conflict(client):
    lengths = []

    def append_length(pipeline):
        lengths.append(pipeline.xlen("s"))
        if len(lengths) == 1:
            fill(client, 1)
        pipeline.multi()
        pipeline.xadd("s", {"length": lengths[-1]}, id="2-0")

    assert client.transaction(append_length, "s") == [b"2-0"]
    assert lengths == [0, 1]
    assert "s" in client
    del client["s"]
    assert "s" not in client


def test_threads_that_retry_on_watch_error_lose_no_update(any_store):
    def count_up():
        for _ in range(100):
            while True:
                with any_store.pipeline() as pipeline:
                    pipeline.watch("s")
                    length = pipeline.xlen("s")
                    pipeline.multi()
                    pipeline.xadd("s", {"n": length})
                    try:
                        pipeline.execute()
                        break
                    except rstream.WatchError:
                        continue

    for counter in [in_thread(count_up) for _ in range(4)]:
        counter.result(PATIENCE)
    assert [int(fields[b"n"]) for _, fields in any_store.xrange("s")] == list(range(400))


def test_each_client_has_its_own_transaction(store):
    first, second = store.client(), store.client()
    first.execute_command("MULTI")
    assert first.execute_command("XLEN", "s") == b"QUEUED"
    assert second.execute_command("XADD", "s", "1-0", "f", "v") == b"1-0"
    assert first.execute_command("EXEC") == [1]


@pytest.mark.parametrize("command", ["MULTI", "WATCH s"])
def test_store_itself_keeps_no_transaction_since_threads_share_it(store, command):
    with pytest.raises(rstream.ResponseError, match="client"):
        store.execute_command(*command.split())
    assert store.xlen("s") == 0
