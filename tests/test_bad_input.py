"""Bad input raises a clear error and changes nothing. Large input works up to stated limits."""

import enum
import random
from collections import OrderedDict
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rstream
from support.streams import fill, read_new, snapshot

MIB = 2**20
FIELDS = {"f": "v"}


@pytest.fixture
def unchanged(store):
    """A store with some of everything, which the test must leave as it is."""
    fill(store, 3, group="g")
    read_new(store, count=2)
    before = snapshot(store)
    yield store
    assert snapshot(store) == before


PLACES = {
    "key": lambda store, bad: store.xadd(bad, FIELDS),
    "field": lambda store, bad: store.xadd("s", {"f": "v", bad: "v"}),
    "value": lambda store, bad: store.xadd("s", {"f": "v", "g": bad}),
    "id": lambda store, bad: store.xadd("s", FIELDS, id=bad),
    "later id": lambda store, bad: store.xack("s", "g", "1-0", bad),
    "later key": lambda store, bad: store.delete("s", bad),
    "consumer": lambda store, bad: store.xreadgroup("g", bad, {"s": ">"}),
    "position": lambda store, bad: store.xread({"s": bad}),
    "argument": lambda store, bad: store.execute_command("XDEL", "s", "1-0", bad),
    "queued": lambda store, bad: store.pipeline().xdel("s", "1-0").xlen(bad).execute(),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("bad", [None, True, (1,), 1j, object()], ids=lambda v: type(v).__name__)
def test_value_that_is_neither_text_nor_number_is_refused_by_its_type(unchanged, place, bad):
    with pytest.raises(rstream.DataError, match=type(bad).__name__):
        PLACES[place](unchanged, bad)


def test_text_that_has_no_utf8_form_is_refused(unchanged):
    with pytest.raises(UnicodeEncodeError):
        unchanged.xadd("s", {"f": "\ud800"})


def test_refusal_names_the_parameter_and_abridges_the_value(unchanged):
    with pytest.raises(rstream.DataError, match=r"^XADD fields must be a non-empty dict") as caught:
        unchanged.xadd("s", list(range(100_000)))
    assert len(str(caught.value)) < 200


def test_execute_command_needs_a_command(unchanged):
    with pytest.raises(rstream.DataError):
        unchanged.execute_command()
    with pytest.raises(rstream.ResponseError, match="unknown command"):
        unchanged.execute_command("")


@pytest.mark.parametrize(
    "id", ["", "x", "5-", "-5", "5-5-5", "5-x", "5.0", "5 ", "\u0665", f"{2**64}-0", f"5-{2**64}"]
)
def test_malformed_id_fails_the_whole_command(unchanged, id):
    for call in (
        lambda: unchanged.xadd("s", FIELDS, id=id),
        lambda: unchanged.xadd("new", FIELDS, id=id),
        lambda: unchanged.xdel("s", "1-0", id),
        lambda: unchanged.xack("s", "g", "1-0", id),
        lambda: unchanged.xackdel("s", "g", "1-0", id),
        lambda: unchanged.xnack("s", "g", "FAIL", "1-0", id),
        lambda: unchanged.xrange("s", id),
        lambda: unchanged.xtrim("s", minid=id),
        lambda: unchanged.xgroup_create("new", "g", id, mkstream=True),
    ):
        with pytest.raises(rstream.ResponseError, match="Invalid stream ID"):
            call()


@pytest.mark.parametrize("id", ["3-0", "2-9", "2-*"])
def test_add_with_too_small_an_id_does_not_trim_either(unchanged, id):
    with pytest.raises(rstream.ResponseError, match="equal or smaller"):
        unchanged.xadd("s", FIELDS, id=id, maxlen=0)


COMMANDS = """
    XADD_s XTRIM_s XRANGE_s XREVRANGE_s XREAD XREADGROUP_GROUP_g_c XDEL_s XDELEX_s XSETID_s XACK_s_g
    XACKDEL_s_g XNACK_s_g XPENDING_s_g XCLAIM_s_g_c XAUTOCLAIM_s_g_c XGROUP XINFO XCFGSET_s
    XIDMPRECORD_s COPY_s SCAN KEYS MEMORY INFO
"""
WORDS = """
    s g c * > $ + - ~ = ( (1 0 1 2 -1 1-0 2-* 9223372036854775807 -9223372036854775808
    18446744073709551615-18446744073709551615 [ \\ STREAMS COUNT MAXCOUNT MAXSIZE CLAIM NOACK MAXLEN
    MINID LIMIT ACKED DELREF IDS IDMP IDMPAUTO FAIL FORCE RETRYCOUNT IDLE TIME LASTID JUSTID CREATE
    SETID ENTRIESREAD ENTRIESADDED MAXDELETEDID STREAM FULL IDMP-MAXSIZE MATCH DB USAGE
"""


@given(st.randoms(use_true_random=True))
def test_jumbled_command_either_works_or_is_refused_without_effect(rng):
    with rstream.open() as store:
        fill(store, 3, group="g")
        read_new(store, count=2)
        before = snapshot(store)
        for _ in range(100):
            start = rng.choice(COMMANDS.split()).split("_")
            command = start + rng.choices([*WORDS.split(), ""], k=rng.randrange(7))
            try:
                store.execute_command(*command)
            except rstream.ResponseError:
                assert snapshot(store) == before, command
            else:
                before = snapshot(store)


class Meddler(float):
    """A number that runs `action` when it is turned into text, as redis-py does with repr()."""

    def __new__(cls, action):
        self = super().__new__(cls, 1.5)
        self.action = action
        return self

    def __repr__(self):
        self.action()
        return "1.5"


@pytest.mark.parametrize(
    "change",
    [dict.clear, dict.popitem, lambda fields: fields.update(dict.fromkeys(range(1000), 0))],
    ids=["cleared", "shrunk", "grown"],
)
def test_dict_that_changes_while_being_read_is_stored_as_it_was_or_not_at_all(store, change):
    fields = {"a": "x" * 5000, "b": Meddler(lambda: change(fields)), "c": "z" * 5000}
    try:
        store.xadd("s", fields, id="1-0")
    except rstream.DataError as error:
        assert "changed" in str(error)  # noqa: PT017 (either outcome is right)
        assert not store.exists("s")
    else:
        assert store.xrange("s") == [(b"1-0", {b"a": b"x" * 5000, b"b": b"1.5", b"c": b"z" * 5000})]


def test_buffer_that_is_emptied_while_being_read_is_not_read_after_it_was_freed(store):
    buffer = bytearray(b"x" * MIB)
    with suppress(BufferError):
        store.xadd("s", {"a": buffer, "b": Meddler(buffer.clear)})
    assert all(fields[b"a"] in (b"", b"x" * MIB) for _, fields in store.xrange("s"))


def test_value_may_call_the_store_while_being_read(store):
    store.xadd("s", {"a": "first", "b": Meddler(lambda: store.xadd("t", FIELDS))}, id="1-0")
    assert store.xrange("s") == [(b"1-0", {b"a": b"first", b"b": b"1.5"})]


def test_value_that_closes_the_store_while_being_read_ends_the_call(store):
    class Closer(dict):
        def __len__(self):
            store.close()
            return 1

    with pytest.raises(rstream.StorageError, match="closed"):
        store.xadd("s", Closer(FIELDS))


def test_dict_subclass_is_read_in_its_own_order(client):
    fields = OrderedDict(a=1, b=2)
    fields.move_to_end("a")
    client.xadd("s", fields)
    assert list(client.xrange("s")[0][1]) == [b"b", b"a"]


def test_text_subclass_is_stored_as_its_text(client):
    action = enum.Enum("Action", {"BUY": "buy"}, type=str)
    client.xadd("s", {"action": action.BUY})
    assert client.xrange("s")[0][1] == {b"action": b"buy"}


def test_reply_that_is_not_utf8_raises_under_decode_responses_and_harms_nothing(open_store):
    store = open_store(decode_responses=True)
    store.xadd("s", {"f": b"\xff"}, id="1-0")
    store.xadd("s", {"f": "é"}, id="2-0")
    with pytest.raises(UnicodeDecodeError):
        store.xrange("s")
    assert store.xrange("s", "2") == [("2-0", {"f": "é"})]


@pytest.mark.parametrize(
    "make_fields",
    [
        lambda: {b"blob": random.Random(1).randbytes(MIB) * 64},
        lambda: {b"field-%d" % n: b"%d" % n for n in range(10_000)},
    ],
    ids=["64 MiB", "10,000 fields"],
)
def test_large_entry_reads_back_between_its_neighbours_and_after_reopening(tmp_path, make_fields):
    entries = [(b"1-0", {b"f": b"v"}), (b"2-0", make_fields()), (b"3-0", {b"f": b"v"})]
    for path in (":memory:", tmp_path):
        with rstream.open(path, sync="never") as store:
            for id, fields in entries:
                store.xadd("s", fields, id=id)
            intact = store.xrange("s") == entries  # pytest would try to show a difference
            assert intact
    with rstream.open(tmp_path) as store:
        intact = store.xrange("s") == entries
        assert intact


def test_entry_over_512_mib_is_refused(unchanged):
    with pytest.raises(rstream.DataError, match="512 MiB"):
        unchanged.xadd("s", {"blob": bytes(512 * MIB + 1)})  # untouched pages cost no memory
    with pytest.raises(rstream.DataError, match="512 MiB"):
        unchanged.xadd("s", dict.fromkeys(range(513), bytes(MIB)))


def test_entry_may_have_a_million_fields_and_no_more(store):
    fields = dict.fromkeys(range(1_000_001), b"")
    with pytest.raises(rstream.DataError, match="fields"):
        store.xadd("s", fields)
    assert not store.exists("s")
    fields.popitem()
    store.xadd("s", fields)
    assert len(store.xrange("s")[0][1]) == 1_000_000
