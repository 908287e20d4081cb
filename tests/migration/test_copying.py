"""A migration reproduces streams, resumes, and refuses to lose or overwrite anything."""

import time
import tracemalloc
from contextlib import closing
from itertools import count

import pytest

from rstream.migration import DivergedError, Migration, MigrationError, Observer
from rstream.migration.replica import Replica
from support.migration import Side, add_numbered
from support.serving import serving
from support.waiting import wait_until


def copy(source, target, **options):
    return Migration(source.client, target.client, **options).copy()


def fill(side):
    """Give it one of everything that Redis 7.0 has."""
    client = side.client
    add_numbered(side, "s", range(1, 61))
    side.ask("s", "XADD", "s", "61-0", "b", "1", "a", b"\xff\r\n", "b", "")
    client.xgroup_create("s", "g", id="0")
    client.xgroup_create("s", "ahead", id="999-0")
    client.xgroup_create("s", "counted", id="30-0", entries_read=30)
    client.xgroup_createconsumer("s", "g", "idle")
    client.xreadgroup("g", "ann", {"s": ">"}, count=20)
    client.xreadgroup("g", b"\xfe", {"s": ">"}, count=20)
    client.xack("s", "g", "7-0", "25-0")
    client.xclaim("s", "g", "bob", 0, ["9-0", "10-0"], time=1_000_000, retrycount=7)
    client.xtrim("s", minid="4-0", approximate=False)  # leaves three records dangling
    client.xdel("s", "12-0", "40-0", "50-0")  # and two more
    side.ask("s", "XSETID", "s", "70-5", "ENTRIESADDED", 100)
    client.pexpireat("s", 4_000_000_000_000)
    client.xgroup_create("empty", "g", mkstream=True)
    client.xadd(b"odd}{\xff*", {"a": 1}, id="5-0", maxlen=0, approximate=False)


class Notes(Observer):
    def __init__(self):
        self.notes = []
        self.entries = 0

    def note(self, message):
        self.notes.append(message)

    def copied(self, entries):
        self.entries += entries


class Killed(BaseException):
    pass


def copy_until_killed(source, target, transactions, monkeypatch):
    """Return whether the run ended by itself, within so many transactions."""
    commit, calls = Replica.commit, count(1)

    def commit_and_die(*arguments):
        commit(*arguments)
        if next(calls) == transactions:
            raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(Replica, "commit", commit_and_die)
        try:
            copy(source, target)
        except Killed:
            return False
    return True


@pytest.mark.parametrize(
    "kinds",
    ["store store", "store redis", "redis store", "redis redis", "store cluster", "cluster store"],
)
def test_copy_is_like_the_original_and_can_be_repeated(side, kinds):
    source, target = map(side, kinds.split())
    fill(source)
    before = source.contents()
    for _ in range(2):
        assert copy(source, target) == {b"s": 55, b"empty": 0, b"odd}{\xff*": 0}
        assert target.contents() == source.contents() == before
        assert set(target.client.scan_iter()) == set(before)
    assert target.delivery_times("s") == pytest.approx(source.delivery_times("s"), abs=100)


def test_run_resumes_after_any_transaction_with_no_cursor_ahead(side, monkeypatch):
    source, target = side("store"), side("redis")
    fill(source)
    expected = source.contents()
    for transactions in count(1):
        target.client.flushall()
        if copy_until_killed(source, target, transactions, monkeypatch):
            break
        present = 0
        if stream := target.contents().get(b"s"):
            present = len(stream[0][0])
            assert stream[1][b"g"][0] == b"0-0" or stream == expected[b"s"]
        copy(source, target, observer=(observer := Notes()))
        assert target.contents() == expected
        assert observer.entries == 55 - present
    assert transactions > 8


def test_later_run_brings_over_what_has_changed(side):
    source, target = side("redis"), side("store")
    fill(source)
    copy(source, target)
    add_numbered(source, "s", range(100, 110))
    source.client.xreadgroup("g", "cat", {"s": ">"}, count=25)
    source.client.xack("s", "g", "1-0", "12-0", "20-0")
    source.client.xtrim("s", minid="9-0", approximate=False)
    copy(source, target)
    assert target.contents() == source.contents()


USES = {
    "add": lambda client: client.xadd("s", {"mine": 1}),
    "ack": lambda client: client.xack("s", "g", "8-0"),
    "read": lambda client: client.xreadgroup("g", "ann", {"s": ">"}, count=1),
    "group": lambda client: client.xgroup_create("s", "mine"),
    "delete": lambda client: client.xdel("s", "30-0"),
    "trim": lambda client: client.xtrim("s", maxlen=5, approximate=False),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("earlier_run", ["copy", "follow"])
def test_target_that_has_been_used_is_not_overwritten(side, earlier_run, use):
    source, target = side("store"), side("store")
    fill(source)
    migration = Migration(source.client, target.client)
    migration.copy() if earlier_run == "copy" else migration.follow(lambda: True)
    USES[use](target.client)
    source.client.xadd("a-new-one", {"a": 1})
    before = target.contents()
    with pytest.raises(DivergedError, match="'s' has diverged"):
        copy(source, target)
    assert target.contents() == before


@pytest.mark.parametrize("id", ["1-0", "5-0", "6-0"])
def test_unrelated_stream_of_the_same_name_is_not_overwritten(side, id):
    source, target = side("store"), side("store")
    add_numbered(source, "s", [5, 7, 9])
    target.client.xadd("s", {"mine": 1}, id=id)
    with pytest.raises(DivergedError):
        copy(source, target)
    assert target.client.xrange("s") == [(id.encode(), {b"mine": b"1"})]


def test_other_keys_are_skipped_on_the_source_and_spared_on_the_target(side):
    source, target = side("redis"), side("redis")
    source.client.set("text", 1)
    add_numbered(source, "s", [1])
    target.client.set("s", "mine")
    with pytest.raises(DivergedError, match="other than a stream"):
        copy(source, target)
    assert target.client.getdel("s") == b"mine"
    copy(source, target, observer=(observer := Notes()))
    assert observer.notes == ["skipped keys that are not streams: 'text'"]
    assert target.client.keys() == [b"s"]


@pytest.mark.parametrize(("kind", "owner"), [("store", b""), ("redis", b"rstream:released")])
def test_released_entry_can_be_claimed_at_once(side, kind, owner):
    source, target = side("store"), side(kind)
    add_numbered(source, "s", [1, 2])
    source.client.xgroup_create("s", "g", id="0")
    source.client.xreadgroup("g", "ann", {"s": ">"})
    source.ask("s", "XNACK", "s", "g", "FAIL", "IDS", 1, "2-0", "RETRYCOUNT", 4)
    if kind == "redis" and target.client.info()["redis_version"] >= "8":
        pytest.skip("this Redis may have XNACK")
    copy(source, target)
    assert target.contents()[b"s"][1][b"g"][2] == [(b"1-0", b"ann", 1), (b"2-0", owner, 4)]
    assert target.client.xautoclaim("s", "g", "bob", 3_600_000, justid=True) == [b"2-0"]


FEATURES = {
    "delayed": lambda store: store.xadd_delayed("s", {"a": 1}, delay=900),
    "retention": lambda store: store.set_retention("s", maxlen=10),
    "idempotency": lambda store: store.execute_command("XADD", "s", "IDMP", "p", 1, "*", "a", 1),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_what_redis_cannot_hold_stops_the_run_unless_left_behind(side, feature):
    source, target = side("store"), side("redis")
    add_numbered(source, "a", [1])
    add_numbered(source, "s", [1])
    FEATURES[feature](source.client)
    with pytest.raises(MigrationError, match=f"add --leave-behind {feature}$"):
        copy(source, target)
    assert target.client.keys() == []
    copy(source, target, leave_behind=[feature])
    assert target.contents() == source.contents()


def test_retention_delayed_entries_and_settings_go_from_store_to_store(side):
    source, target = side("store"), side("store")
    add_numbered(source, "s", [1, 2])
    source.client.set_retention("s", maxlen=9, max_bytes=999, unacked="reject")
    source.ask("s", "XCFGSET", "s", "IDMP-DURATION", 7)
    due = int(time.time() * 1000) + 900_000
    delayed = [[due, [b"b", b"1", b"b", b"2"]], [due, [b"a", b""]], [due, [b"a", b""]]]
    for at, fields in delayed:
        source.ask("s", "RS.ADDDELAYED", "s", "AT", at, *fields)
    for _ in range(2):
        copy(source, target)
        assert target.ask("s", "RS.LISTDELAYED", "s") == delayed
        assert target.client.get_retention("s") == source.client.get_retention("s")
        assert target.client.xinfo_stream("s")["idmp-duration"] == 7


def test_retention_alone_does_not_keep_a_later_run_from_copying(side):
    source, target = side("store"), side("store")
    source.client.set_retention("s", maxlen=3)
    for numbers in [1, 2, 3], [4, 5]:
        add_numbered(source, "s", numbers)
        copy(source, target)
        assert target.contents() == source.contents()
        assert target.client.get_retention("s")["maxlen"] == 3


def test_verification_finds_an_entry_that_arrived_wrong(side, monkeypatch):
    source, target = side("store"), side("store")
    add_numbered(source, "s", range(1, 50))
    commit = Replica.commit

    def garble(self, commands, outcome):
        garbled = [(*c[:-1], b"?") if c[:3] == ("XADD", b"s", b"30-0") else c for c in commands]
        commit(self, garbled, outcome)

    monkeypatch.setattr(Replica, "commit", garble)
    with pytest.raises(MigrationError, match="failed verification: entry 30-0 differs"):
        copy(source, target)


def test_source_that_keeps_changing_is_not_reported_as_verified(side):
    source, target = side("store"), side("store")
    source.client.xadd("s", {"a": 1})

    class Producer(Observer):
        def copied(self, entries):
            source.client.xadd("s", {"a": 1})

    with pytest.raises(MigrationError, match="keeps changing"):
        copy(source, target, observer=Producer())


def test_stream_that_expires_during_the_copy_is_left_out(side):
    source, target = side("store"), side("store")
    add_numbered(source, "s", range(1, 50))

    class Expirer(Observer):
        def copied(self, entries):
            source.client.pexpire("s", 1)
            wait_until(lambda: not source.client.exists("s"))

    assert copy(source, target, observer=Expirer()) == {}
    assert target.client.keys() == []


def test_memory_does_not_grow_with_the_stream(side):
    source, target = side("store"), side("store")
    source.client.xadd_many("s", ({"v": bytes(100_000)} for _ in range(800)))
    tracemalloc.start()
    try:
        assert copy(source, target) == {b"s": 800}
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["store", "redis"])
@pytest.mark.parametrize("earlier_run", ["copy", "follow"])
@pytest.mark.parametrize("claim", [("ann",), ("new",), ("bob", "JUSTID")], ids=" ".join)
def test_claim_on_the_target_is_not_undone(side, kind, earlier_run, claim):
    source, target = side("store"), side(kind)
    fill(source)
    migration = Migration(source.client, target.client)
    migration.copy() if earlier_run == "copy" else migration.follow(lambda: True)
    time.sleep(0.11)  # past the slack for clocks
    consumer, *options = claim
    target.ask("s", "XCLAIM", "s", "g", consumer, 0, "8-0", *options)
    before = target.contents()
    with pytest.raises(DivergedError, match="'s' has diverged"):
        copy(source, target)
    assert target.contents() == before


def test_source_that_takes_a_delivery_back_has_not_made_its_standby_diverge(side):
    source, target = side("store"), side("store")
    fill(source)
    Migration(source.client, target.client).follow(lambda: True)
    source.client.xclaim("s", "g", "ann", 0, ["8-0"], time=1, retrycount=0)
    copy(source, target)
    assert target.contents() == source.contents()


def test_store_is_not_copied_onto_its_own_server(side):
    source = side("store")
    add_numbered(source, "s", [1])
    source.client.set_retention("s", maxlen=5)
    with (
        serving(source.address, "--port", 0) as server,
        closing(Side(server.url)) as target,
        pytest.raises(MigrationError, match="are the same"),
    ):
        copy(source, target)
    assert source.client.get_retention("s")["maxlen"] == 5
    assert source.client.keys() == [b"s"]


@pytest.mark.parametrize("feature", ["delayed", "retention"])
def test_what_is_parked_on_a_standby_is_not_silently_left_behind(side, feature):
    origin, standby, target = side("store"), side("store"), side("store")
    add_numbered(origin, "s", [1])
    FEATURES[feature](origin.client)
    Migration(origin.client, standby.client).follow(lambda: True)
    with pytest.raises(MigrationError, match=f"promote.* add --leave-behind {feature}$"):
        copy(standby, target)
    assert copy(standby, target, leave_behind=[feature]) == {b"s": 1}


def test_what_changes_while_a_later_stream_is_copied_is_copied_too(side):
    source, target = side("store"), side("store")
    add_numbered(source, "a", [1])
    add_numbered(source, "z", [1])

    class Producer(Observer):
        def copied(self, entries):
            if target.client.exists("z") and not source.client.exists("new"):
                add_numbered(source, "a", [2])
                add_numbered(source, "new", [1])

    assert copy(source, target, observer=Producer()) == {b"a": 2, b"z": 1, b"new": 1}
    assert target.contents() == source.contents()


@pytest.mark.parametrize("follows", [False, True])
def test_target_that_hangs_up_on_a_write_stops_the_run(side, follows):
    source = side("store")
    source.client.xadd("s", {"v": bytes(2 << 20)})
    with (
        serving(":memory:", "--port", 0, "--max-request", 1) as server,
        closing(Side(server.url)) as target,
    ):
        migration = Migration(source.client, target.client)
        with pytest.raises(MigrationError, match="the target hung up"):
            migration.follow(lambda: True) if follows else migration.copy()
