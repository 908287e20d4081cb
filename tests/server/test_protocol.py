"""What a server answers, byte for byte, and the commands about a connection."""

import time

import pytest
import uvloop

import rstream
from rstream._engine.loopback import BlockingLoopback, Exchange
from rstream.server import Service
from support.resp import Error, Map, RawClient, encode, server_on_thread
from support.streams import NODE_ENTRIES, fill
from test_transcripts import each_scenario

NOT_IN_PROTOCOL = {2: {"_", "%"}, 3: {"$-1", "*-1"}}


@pytest.fixture(scope="module")
def url():
    with rstream.open() as store, server_on_thread(Service(store), uvloop.run) as url:
        yield url


@pytest.fixture
def raw(url):
    with RawClient(url) as client:
        assert client("FLUSHALL") == "OK"
        yield client


def answer(store, *pieces):
    loopback = BlockingLoopback(Exchange(Service(store)))
    for piece in pieces:
        loopback.send(piece)
        loopback.run(None)
    return b"".join(loopback.replies)


def test_service_tells_the_sync_mode_of_its_store(store, open_store, store_path):
    assert answer(store, b"CONFIG GET appendonly\r\n").endswith(b"\r\nno\r\n")
    relaxed = open_store(store_path, sync="everysec")
    assert answer(relaxed, b"CONFIG GET appendfsync\r\n").endswith(b"\r\neverysec\r\n")


@pytest.mark.parametrize("protocol", [2, 3])
@each_scenario
def test_server_answers_as_redis_did(scenario, protocol, raw):
    """MAXSIZE counts the bytes of the protocol, so its recorded replies hold only for RESP2."""
    steps, spoken = scenario["steps"], 2
    for number, step in enumerate(steps, start=1):
        if "sleep_ms" in step:
            time.sleep(step["sleep_ms"] / 1000)
            continue
        wanted = 2 if depends_on_protocol(steps[number - 1 :]) else protocol
        if wanted != spoken and not in_transaction(steps[: number - 1]):
            spoken = wanted
            raw(f"HELLO {spoken}")
        raw.marks.clear()
        raw.socket.sendall(encode(*step["send"]))
        recorded = step["reply"]
        assert as_recorded(raw.read(), recorded) == recorded, f"step {number}: {step['send']}"
        assert not raw.marks & NOT_IN_PROTOCOL[spoken]


def words_of(step):
    return [word.upper() for word in step.get("send", ["SLEEP"])]


def depends_on_protocol(steps):
    """Whether the first step has MAXSIZE, or opens a transaction while a later step has."""
    concerned = steps if words_of(steps[0]) == ["MULTI"] else steps[:1]
    return any("MAXSIZE" in words_of(step) for step in concerned)


def in_transaction(steps):
    names = [words_of(step)[0] for step in steps]
    return [name for name in names if name in ("MULTI", "EXEC", "DISCARD")][-1:] == ["MULTI"]


def as_recorded(reply, recorded):
    """Write a reply of either protocol in the transcripts' notation, which is that of RESP2."""
    if recorded == {"any": True} and type(reply) in (str, int):
        return recorded
    if type(reply) is Map:
        of_streams = all(type(value) is list for _, value in reply)
        reply = list(reply) if of_streams else [item for pair in reply for item in pair]
    if type(reply) is list and type(recorded) is list and len(recorded) == len(reply):
        return list(map(as_recorded, reply, recorded))
    return {"error": reply} if type(reply) is Error else reply


ENTRY = b"*2\r\n$3\r\n1-0\r\n*2\r\n$1\r\nn\r\n$1\r\n1\r\n"


@pytest.mark.parametrize(
    ("command", "resp2", "resp3"),
    [
        (b"XREAD STREAMS s 0", b"*1\r\n*2\r\n$1\r\ns\r\n*1\r\n", b"%1\r\n$1\r\ns\r\n*1\r\n"),
        (b"XREAD STREAMS s 1", b"*-1\r\n", b"_\r\n"),
        (b"XADD t NOMKSTREAM * n 1", b"$-1\r\n", b"_\r\n"),
        (b"XINFO GROUPS s", b"*1\r\n*12\r\n$4\r\nname\r\n", b"*1\r\n%6\r\n$4\r\nname\r\n"),
        (b"XRANGE s - +", b"*1\r\n" + ENTRY, b"*1\r\n" + ENTRY),
        (b"TYPE s", b"+stream\r\n", b"+stream\r\n"),
    ],
)
def test_each_protocol_has_its_own_maps_and_nulls(store, command, resp2, resp3):
    fill(store, 1, group="g")
    assert answer(store, command + b"\r\n").startswith(resp2)
    hello = answer(store, b"HELLO 3\r\n")
    assert answer(store, b"HELLO 3\r\n", command + b"\r\n").startswith(hello + resp3)


@pytest.mark.parametrize(("protocol", "size"), [(2, 42), (3, 38)])
def test_maxsize_counts_the_bytes_of_the_client_s_protocol(raw, protocol, size):
    for command in f"HELLO {protocol}", "XADD s 1 n 1", "XADD s 2 n 2":
        raw(command)
    assert len(raw(f"XREAD MAXSIZE {size} STREAMS s 0")[0][1]) == 1
    assert len(raw(f"XREAD MAXSIZE {size + 1} STREAMS s 0")[0][1]) == 2


def test_sealed_entries_and_binary_values_come_back_as_they_went_in(store):
    rows = [{b"n": b"%d" % n, b"v": b"\r\n\0\xff" * (n % 40)} for n in range(3 * NODE_ENTRIES)]
    ids = store.xadd_many("s", rows)
    expected = b"*%d\r\n" % len(rows) + b"".join(
        b"*2\r\n$%d\r\n%b\r\n" % (len(id), id) + encode(b"n", row[b"n"], b"v", row[b"v"])
        for id, row in zip(ids, rows, strict=True)
    )
    assert answer(store, b"XRANGE s - +\r\n") == expected


def test_commands_may_be_cut_anywhere(store):
    sent = encode("ECHO", "a\r\nb") + b"*0\r\n*-1\r\n\r\nECHO 'c d'\n" + encode("ECHO", "")
    expected = b"$4\r\na\r\nb\r\n$3\r\nc d\r\n$0\r\n\r\n"
    assert answer(store, *(bytes([byte]) for byte in sent)) == expected
    for cut in range(len(sent)):
        assert answer(store, sent[:cut], sent[cut:]) == expected


@pytest.mark.parametrize(
    ("typed", "word"),
    [(rb'"a\x41\n\"\xZ"', b'aA\n"xZ'), (rb"'a\'\n'", rb"a'\n"), (b'a"b c"', b"ab c"), (b'""', b"")],
)
def test_inline_commands_take_quotes_and_escapes(store, typed, word):
    assert answer(store, b" echo\t%b \r\n" % typed) == b"$%d\r\n%b\r\n" % (len(word), word)


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (b"*x\r\n", "invalid multibulk length"),
        (b"*1\r\n:1\r\n", "expected '$', got ':'"),
        (b"*1\r\n$-1\r\n", "invalid bulk length"),
        (b"*1\r\n$" + b"9" * 30, "invalid bulk length"),
        (b"*1\r\n$1\r\nab\r\n", "a bulk string is longer than its length"),
        (b'ECHO "a\r\n', "unbalanced quotes in request"),
        (b'ECHO "a"b\r\n', "unbalanced quotes in request"),
        (b"a" * 70_000, "too big inline request"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_input_ends_the_connection_after_the_replies_before_it(raw, sent, reason):
    raw.socket.sendall(b"PING\r\n" + sent + b"PING\r\n")
    assert raw.read_to_end() == ["PONG", f"ERR Protocol error: {reason}"]


@pytest.mark.parametrize(
    "command",
    [
        *("SELECT 0", "SELECT x", "SELECT", "RESET", "AUTH a", "AUTH a b c", "AUTH default x"),
        *("HELLO 4", "HELLO x", "HELLO 2 AUTH a", "HELLO 2 AUTH nobody x", "NOSUCH a b"),
        *("CLIENT", "CLIENT ID 1", "CLIENT NOSUCH", "CLIENT GETNAME", "CLIENT SETNAME \x01"),
        *("CLIENT UNBLOCK 0", "CLIENT UNBLOCK x", "CLIENT UNBLOCK 1 x", "CLIENT LIST x"),
        *("CONFIG GET", "CONFIG GET nosuch", "CONFIG GET maxmemory-p*", "COMMAND INFO nosuch"),
    ],
)
def test_connection_commands_answer_as_redis_does(raw, server, command):
    with RawClient(f"unix://{server.socket_path}") as redis:
        assert raw(command) == redis(command)


def test_client_list_shows_what_clients_have_said_of_themselves(raw):
    id = dict(raw("HELLO 3 SETNAME ann"))["id"]
    assert raw("CLIENT SETINFO LIB-NAME ours") == "OK"
    assert (raw("CLIENT ID"), raw("CLIENT GETNAME")) == (id, "ann")
    line = raw(f"CLIENT LIST ID {id}")
    assert {f"id={id}", "name=ann", "resp=3", "lib-name=ours"} <= set(line.split())


def test_command_describes_the_store_s_commands_and_the_server_s(raw):
    described = {each[0]: each[1:6] for each in raw("COMMAND")}
    assert len(described) == raw("COMMAND COUNT")
    assert described["xadd"] == [-5, ["write"], 1, 1, 1]
    assert described["rs.getretention"] == [2, ["readonly"], 1, 1, 1]
    assert described["hello"] == [-1, [], 0, 0, 0]


def test_reset_ends_the_transaction_the_name_and_the_protocol(raw):
    raw.send("HELLO 3 SETNAME ann", "MULTI", "XADD s * n 1", "RESET", "EXEC", "CLIENT GETNAME")
    assert [raw.read() for _ in range(6)][3:] == ["RESET", "ERR EXEC without MULTI", None]
    assert "$-1" in raw.marks


def test_connection_command_spoils_a_transaction_and_quit_ends_it(raw):
    raw.send("MULTI", "CLIENT ID", "EXEC", "MULTI", "QUIT", "PING")
    assert raw.read_to_end() == [
        "OK",
        "ERR Command not allowed inside a transaction",
        "EXECABORT Transaction discarded because of previous errors.",
        "OK",
        "OK",
    ]


def test_our_own_commands_are_served(raw):
    assert raw("RS.SETRETENTION s MAXLEN 1") == "OK"
    assert [raw("XADD s 1 n 1"), raw("XADD s 2 n 2"), raw("XLEN s")] == ["1-0", "2-0", 1]
