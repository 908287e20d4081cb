"""What a sample tells of a store, and of a real Redis."""

import random
import time
from contextlib import closing

import pytest
import redis

import rstream
from rstream.monitoring import Sampler
from rstream.monitoring.from_redis import MOST_COUNTED
from rstream.monitoring.rates import Rates
from support.redis_cluster import redis_cluster
from support.redis_server import redis_server
from support.sealing import seal

ODD_NAME = b"\xff\x00[red]\n"


def fill(client, name, ids, value="v"):
    with client.pipeline(transaction=False) as pipeline:
        for id in ids:
            pipeline.xadd(name, {"f": value}, id=f"{id}-0")
        pipeline.execute()


def groups_of(client, name=b"s"):
    return {group.name: group for group in Sampler(client).sample().streams[name].groups}


def test_sample_tells_streams_groups_and_consumers(client):
    added_at = int(time.time()) - 500
    fill(client, "s", range(added_at * 1000, added_at * 1000 + 10))
    client.xtrim("s", maxlen=9, approximate=False)
    client.xgroup_create("s", "g", id="0")
    client.xgroup_create("s", "done", id="$")
    ((_, entries),) = client.xreadgroup("g", "ann", {"s": ">"}, count=5)
    client.xclaim("s", "g", "bob", 0, [id for id, _ in entries[2:4]], idle=90_000)
    client.xgroup_createconsumer("s", "g", "new")

    stream = Sampler(client).sample().streams[b"s"]
    assert (stream.length, stream.entries_added) == (9, 10)
    assert stream.size == pytest.approx(client.memory_usage("s"), rel=0.2)
    done, group = sorted(stream.groups)
    assert (done.lag, done.pending, done.oldest_pending_age, done.consumers) == (0, 0, 0, [])
    assert (group.lag, group.pending, group.last_delivered_id) == (4, 5, entries[-1][0])
    assert 499 < group.oldest_pending_age < 530
    ann, bob, new = sorted(group.consumers)
    assert (ann.pending, bob.pending, new.pending, new.oldest_pending_idle) == (3, 2, 0, 0)
    assert ann.oldest_pending_idle < 30
    assert bob.idle < 30
    assert 90 <= bob.oldest_pending_idle < 120


@pytest.mark.parametrize("seed", range(3))
def test_lag_is_exact_wherever_the_cursor_and_the_holes_are(client, seed):
    chance = random.Random(seed)
    fill(client, "s", range(2, 7000, 2))
    if seed and isinstance(client, rstream.Store):
        seal(client)
    holes = {*chance.sample(range(2, 7000, 2), 400), *range(2000, 4200, 2), 6998}
    client.xdel("s", *(f"{id}-0" for id in holes))
    first = chance.randrange(1, 500)
    client.xtrim("s", minid=first, approximate=False)
    live = [id for id in range(2, 7000, 2) if id >= first and id not in holes]
    cursors = {0, live[0], live[-2], live[-1], 3000, 6998, *chance.sample(range(7000), 20)}
    for cursor in cursors:
        client.xgroup_create("s", cursor, id=f"{cursor}-0")
    client.xgroup_create("s", 2**64, id=f"{2**64 - 1}-{2**64 - 1}")

    assert any(row["lag"] is None for row in client.xinfo_groups("s"))
    assert {int(name): group.lag for name, group in groups_of(client).items()} == {
        cursor: sum(id > cursor for id in live) for cursor in (*cursors, 2**64)
    }


def test_lag_leaves_out_what_was_trimmed_before_it_was_read(client):
    fill(client, "s", range(1, 101))
    client.xgroup_create("s", "g", id="0")
    client.xreadgroup("g", "c", {"s": ">"}, count=10)
    client.xtrim("s", maxlen=50, approximate=False)
    assert groups_of(client)[b"g"].lag == 50
    client.xreadgroup("g", "c", {"s": ">"}, count=10)
    assert groups_of(client)[b"g"].lag == 40
    client.xtrim("s", maxlen=0, approximate=False)
    assert groups_of(client)[b"g"].lag == 0


def test_on_redis_a_lag_too_long_to_count_is_never_passed_off_as_exact(oracle):
    fill(oracle, "s", range(1, MOST_COUNTED + 501))
    oracle.xgroup_create("s", "g", id="0")
    oracle.xreadgroup("g", "c", {"s": ">"}, count=10)
    assert groups_of(oracle)[b"g"].lag == MOST_COUNTED + 490  # nothing was removed

    oracle.xtrim("s", minid=2, approximate=False)
    group = groups_of(oracle)[b"g"]
    assert (group.lag, group.lag_counted) == (None, MOST_COUNTED)
    assert group.lag_estimate == MOST_COUNTED + 490

    oracle.xdel("s", "5000-0")
    group = groups_of(oracle)[b"g"]
    assert (group.lag, group.lag_counted, group.lag_estimate) == (None, MOST_COUNTED, None)


def test_what_redis_cannot_tell_is_none(server):
    with redis_server("--rename-command", "MEMORY", "") as other, other.client() as client:
        client.xadd("s", {"f": 1})
        client.set("text", "not a stream")
        sample = Sampler(client).sample()
    (stream,) = sample.streams.values()
    assert (stream.length, stream.size, stream.delayed, sample.storage) == (1, None, None, None)


def test_refusal_by_redis_is_raised_and_not_taken_for_an_empty_store(server):
    with redis_server() as other, other.client() as client:
        client.xadd("s", {"f": 1})
        client.execute_command("ACL", "SETUSER", "default", "-xinfo")
        with pytest.raises(redis.ResponseError, match="xinfo"):
            Sampler(client).sample()


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("kind", ["redis", "served"])
def test_names_stay_bytes_with_a_client_that_decodes(request, kind, protocol):
    if kind == "redis":
        url = f"unix://{request.getfixturevalue('server').socket_path}"
    else:
        url = request.getfixturevalue("served_url")
    with redis.from_url(url, protocol=protocol, decode_responses=True) as client:
        client.flushall()
        client.xadd(ODD_NAME, {"f": b"\xff"})
        client.xgroup_create(ODD_NAME, ODD_NAME, id="0")
        client.xgroup_createconsumer(ODD_NAME, ODD_NAME, ODD_NAME)
        stream = Sampler(client).sample().streams[ODD_NAME]
        client.flushall()
    assert stream.delayed == (0 if kind == "served" else None)
    assert (stream.groups[0].lag, stream.groups[0].consumers[0].name) == (1, ODD_NAME)


def test_every_stream_of_many_is_seen_and_a_pattern_picks_some(client):
    with client.pipeline(transaction=False) as pipeline:
        for number in range(2500):
            pipeline.xadd(f"s{number}", {"f": 1})
        pipeline.execute()
    assert set(Sampler(client).sample().streams) == {b"s%d" % n for n in range(2500)}
    some = Sampler(client, match="s7?").sample().streams
    assert set(some) == {b"s%d" % n for n in range(70, 80)}


def test_one_survey_is_short_however_many_streams_there_are(store):
    for number in range(3000):
        store.xgroup_create(f"s{number}", "g", mkstream=True)
    page, cursor = store.execute_command("RS.SURVEY", 0)
    assert len(page) <= 512
    assert cursor != b"0"
    assert store.execute_command("RS.SURVEY", 0, "MATCH", "none")[1] != b"0"


@pytest.mark.parametrize("words", [["x"], [0, "MATCH"], [0, "COUNT", 1], [0, "MATCH", "*", 1]])
def test_malformed_survey_is_refused(store, words):
    with pytest.raises(rstream.ResponseError, match=r"invalid cursor|syntax error"):
        store.execute_command("RS.SURVEY", *words)


@pytest.mark.parametrize(
    "removal",
    [
        ("DEL", "s"),
        ("SET", "s", 1),
        ("XGROUP DESTROY", "s", "g"),
        ("XGROUP DELCONSUMER", "s", "g", "c"),
    ],
    ids=lambda removal: removal[0],
)
@pytest.mark.parametrize("step", range(1, 5))
def test_sample_of_redis_survives_a_removal_between_any_two_steps(server, oracle, removal, step):
    for name in "s", "stays":
        fill(oracle, name, range(1, 4))
        oracle.xgroup_create(name, "g", id="0")
        oracle.xreadgroup("g", "c", {name: ">"}, count=1 if name == "s" else 3)

    class Overtaken(redis.Redis):
        steps = 0

        def pipeline(self, **options):
            if self.steps == step:
                oracle.execute_command(*removal)
            self.steps += 1
            return super().pipeline(**options)

    with Overtaken(unix_socket_path=server.socket_path) as client:
        (group,) = Sampler(client).sample().streams[b"stays"].groups
    assert client.steps > step
    assert (group.lag, group.pending, group.consumers[0].pending) == (0, 3, 3)


def test_sample_of_a_store_survives_removals_between_pages(store, monkeypatch):
    for number in range(3000):
        store.xgroup_create(f"s{number}", "g", mkstream=True)
    execute, doomed = store.execute_command, iter(range(0, 3000, 500))

    def remove_some_first(*command, **options):
        if (start := next(doomed, None)) is not None:
            store.delete(*(f"s{number}" for number in range(start, start + 500, 2)))
        return execute(*command, **options)

    monkeypatch.setattr(store, "execute_command", remove_some_first)
    assert set(Sampler(store).sample().streams) >= {b"s%d" % n for n in range(1, 3000, 2)}


def test_sample_changes_nothing(open_store, store_path):
    store = open_store(store_path)
    fill(store, "s", range(1, 10))
    store.xgroup_create("s", "g", id="0")
    store.xreadgroup("g", "c", {"s": ">"}, count=3)

    def state():
        journal = b"".join(path.read_bytes()[4096:] for path in store_path.glob("journal-*"))
        assert journal.strip(b"\0")
        return store.xinfo_stream("s", full=True), journal

    before = state()
    time.sleep(0.002)  # so that a touched consumer would show
    Sampler(store).sample()
    assert state() == before


def fail_one(client, name):
    client.xadd(name, {"f": 1})
    rstream.Worker(client, name, "g", lambda _: 1 / 0, max_attempts=1).run(until_idle=True)


def test_dead_letters_and_delayed_entries_are_counted(store):
    fail_one(store, "orders")
    fail_one(store, "{tagged}")
    store.xadd_delayed("orders", {"f": 1}, delay=900)
    sample = Sampler(store).sample()
    assert sample.dead_letters == {b"orders": 1, b"{tagged}": 1}
    assert sample.streams[b"orders"].delayed == 1


def test_every_node_of_a_cluster_is_sampled(server):
    with redis_cluster() as cluster, closing(rstream.connect(cluster.url)) as client:
        for number in range(20):
            client.xadd(f"s{number}", {"f": 1})
        fail_one(client, "orders")
        sample = Sampler(client).sample()
    assert len(sample.streams) == 22
    assert sample.dead_letters == {b"orders": 1}


@pytest.mark.parametrize("batch", [1, 10, 1000])
def test_estimated_size_is_near_the_measured_one(store, batch):
    store.xadd_many("s", [{"f": 1}] * 20_000, ids=[f"{1 + n // 4}-{n % 4}" for n in range(20_000)])
    store.xgroup_create("s", "g", id="0")
    for turn in range(20_000 // batch):
        store.xreadgroup("g", turn % 3, {"s": ">"}, count=batch)
    size = Sampler(store).sample().streams[b"s"].size
    assert size == pytest.approx(store.memory_usage("s"), rel=0.25)
    assert store.info()["used_memory"] == pytest.approx(store.memory_usage("s"), rel=0.25)


def test_syncs_of_another_process_are_counted_and_timed(open_store, store_path, spawn):
    sampler = Sampler(open_store(store_path, sync="never"))
    writer = spawn(store_path)
    before, start = sampler.sample(), time.monotonic()
    writer.run("for _ in range(50): store.xadd('s', {'f': 1})")
    elapsed, after = time.monotonic() - start, sampler.sample()
    syncs = Rates(before, after).syncs()
    assert syncs.syncs == 50
    assert 0 < syncs.sync_seconds < elapsed
    assert syncs.sync_seconds / 50 <= syncs.sync_bound(1)
    assert after.storage.size == sum(path.stat().st_size for path in store_path.iterdir())


def test_rates_follow_writes_and_reads_but_not_trimming_or_a_fresh_start(client):
    for name in "s", "remade":
        fill(client, name, range(1, 101))
    for name in "reads", "stalled":
        client.xgroup_create("s", name, id="0")
    sampler = Sampler(client)
    before = sampler.sample()
    fill(client, "s", range(101, 161))
    client.xreadgroup("reads", "c", {"s": ">"}, count=40)
    client.xtrim("s", minid=21, approximate=False)
    client.delete("remade")
    for name in "remade", "new":
        fill(client, name, [1])
    after = sampler.sample()._replace(taken_at=before.taken_at + 2)

    rates, stream = Rates(before, after), after.streams[b"s"]
    added = {name: rates.added(each) for name, each in after.streams.items()}
    assert added == pytest.approx({b"s": 30, b"remade": None, b"new": None})
    assert [rates.read(stream, group) for group in sorted(stream.groups)] == pytest.approx([20, 0])
