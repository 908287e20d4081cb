"""Blocking, hanging up, syncs, passwords and limits, on each kind of loop."""

import socket
import ssl
from contextlib import ExitStack

import pytest

from rstream._engine import faults
from rstream.server import Limits, Service
from support.loops import RUNNERS
from support.resp import Error, RawClient, encode, server_on_thread
from support.streams import entry, fill, pending, read_new
from support.waiting import wait_until

pytestmark = pytest.mark.storage

KB, MB = 2**10, 2**20
READ = "XREADGROUP GROUP g {} COUNT 1 BLOCK 0 STREAMS s >"
HOLD_THE_LOCK = "store locked", "store.xadd('other', {'n': 1})"


@pytest.fixture
def store(open_store, store_path):
    store = open_store(store_path)
    fill(store, 0, group="g")
    return store


@pytest.fixture(params=RUNNERS)
def serve(request, store):
    """Starts a server of `store`, and returns a function that connects to it."""

    def serve(password=None, **limits):
        service = Service(store, password=password, limits=Limits(**limits))
        run, owns_loop = RUNNERS[request.param], request.param == "uvloop"
        url = stack.enter_context(server_on_thread(service, run, owns_loop=owns_loop))
        return lambda: stack.enter_context(RawClient(url))

    with ExitStack() as stack:
        yield serve


def served(n):
    return [["s", [[f"{n}-0", ["n", str(n)]]]]]


def block(connect, observer, command):
    client, before = connect(), observer.info("blocked_clients")
    client.send(command)
    observer.wait_for(blocked_clients=before + 1)
    return client


# ---- Blocking and hanging up ----


def test_waiters_are_served_in_order_of_arrival(serve):
    connect = serve()
    writer = connect()
    readers = [block(connect, writer, READ.format(n)) for n in range(5)]
    writer.send(*(f"XADD s {n} n {n}" for n in range(1, 6)))
    assert [reader.read() for reader in readers] == [served(n) for n in range(1, 6)]


def test_replies_before_a_blocked_read_are_sent_and_commands_after_it_wait(serve, store):
    client = serve()()
    client.send("XADD t 1 n 1", READ.format("ann"), "XLEN s")
    assert client.read() == "1-0"
    client.send("ECHO " + "x" * (2 * MB))
    fill(store, 1)
    assert [client.read() for _ in range(3)] == [served(1), 1, "x" * (2 * MB)]


def test_blocked_read_ends_by_timeout_or_by_another_client(serve):
    connect = serve()
    client, other = connect(), connect()
    assert client("XREAD BLOCK 1 STREAMS s $") is None
    id = client("CLIENT ID")
    for word, reply in ("", None), ("ERROR", "UNBLOCKED client unblocked via CLIENT UNBLOCK"):
        client.send(READ.format("ann"))
        other.wait_for(blocked_clients=1)
        assert other(f"CLIENT UNBLOCK {id} {word}") == 1
        assert client.read() == reply
    assert other(f"CLIENT UNBLOCK {id}") == 0


def test_client_that_hangs_up_while_blocked_takes_nothing(serve, store):
    connect = serve()
    observer = connect()
    gone, alive = (block(connect, observer, READ.format(name)) for name in ("gone", "alive"))
    gone.close()
    observer.wait_for(connected_clients=2)
    fill(store, 1)
    assert alive.read() == served(1)
    assert pending(store) == {b"1-0": (b"alive", 1)}


def test_writes_of_a_client_that_has_hung_up_are_run_but_its_read_takes_nothing(
    serve, store, store_path, spawn
):
    connect = serve()
    client, observer, owner = connect(), connect(), spawn(store_path)
    owner.stall_at(*HOLD_THE_LOCK)
    client.send("XADD s 1 n 1", "XADD s 2 n 2", READ.format("gone"))
    client.socket.shutdown(socket.SHUT_WR)
    for _ in range(3):  # turns of the loop, in which it sees the end of the input
        assert observer("XLEN s") == 0
    owner.resume()
    assert client.read_to_end() == ["1-0", "2-0"]
    assert read_new(store) == [entry(1), entry(2)]


def test_embedded_process_and_clients_wake_each_other(serve, store_path, spawn):
    connect = serve()
    writer, embedded = connect(), spawn(store_path)
    reader = block(connect, writer, READ.format("ann"))
    embedded.start("store.xread({'t': 0}, block=0); store.xadd('s', {'n': 1}, id='1-0')")
    writer("XADD t * n 0")
    assert reader.read() == served(1)


def test_watch_sees_an_embedded_write(serve, store):
    client = serve()()
    client("WATCH s")
    fill(store, 1)
    assert [client("MULTI"), client("DEL s"), client("EXEC")] == ["OK", "QUEUED", None]


def test_pipeline_may_be_sent_whole_before_any_reply_is_read(serve):
    client, count = serve()(), 20_000
    client.send(*(f"XADD s {n + 1} v {'x' * 300}" for n in range(count)), "XRANGE s - +")
    assert [client.read() for _ in range(count)] == [f"{n + 1}-0" for n in range(count)]
    assert len(client.read()) == count


# ---- Syncs ----


def test_each_reply_follows_a_sync_and_a_pipeline_shares_one(serve):
    client = serve()()
    with faults.arm("journal synced", "count") as trap:
        for n in range(1, 11):
            client("XADD s * n 1")
            assert trap.arrivals == n
        client.send(*["XADD s * n 1"] * 100, "XLEN s")
        assert [client.read() for _ in range(101)][-1] == 110
        assert trap.arrivals == 11


def test_clients_share_syncs(serve, store_path, spawn):
    connect = serve()
    clients, observer, owner = [connect() for _ in range(20)], connect(), spawn(store_path)
    observer.wait_for(connected_clients=21)
    owner.stall_at(*HOLD_THE_LOCK)
    for client in clients:
        client.send("XADD s * n 1")
    assert observer("XLEN s") == 0
    with faults.arm("journal synced", "count") as trap:
        owner.resume()
        assert len({client.read() for client in clients}) == 20
        assert trap.arrivals <= 5


@pytest.mark.damages_store
def test_replies_whose_sync_fails_are_never_sent(serve, store):
    client = serve()()
    with faults.arm("sync", "fail"):
        client.send("XADD s 1 n 1", "XLEN s")
        [error] = client.read_to_end()
    assert "a sync of the journal has failed" in error
    with pytest.raises(OSError, match="has failed"):
        store.close()


# ---- Passwords ----


@pytest.mark.parametrize("login", ["AUTH {}", "AUTH default {}", "HELLO 3 AUTH default {}"])
def test_nothing_is_served_without_the_password(serve, store, login):
    client = serve(b"secret")()
    for wrong in "secre", "secret2", "SECRET":
        assert client(login.format(wrong)).startswith("WRONGPASS")
    assert client("AUTH ann secret").startswith("WRONGPASS")
    for command in "FLUSHALL", "PING", "INFO", "MULTI", "HELLO 3", "CLIENT LIST", "CONFIG GET *":
        assert client(command).startswith("NOAUTH")
    assert not isinstance(client(login.format("secret")), Error)
    assert [client("DBSIZE"), client("RESET")] == [1, "RESET"]
    assert client("DBSIZE").startswith("NOAUTH")


def test_stranger_may_send_little_but_the_password_lifts_that_at_once(serve):
    connect = serve(b"secret")
    stranger, friend, large = connect(), connect(), "ECHO " + "x" * (20 * KB)
    stranger.send(large)
    [error] = stranger.read_to_end()
    assert error.endswith("past the limit of 16384 bytes (not authenticated)")
    friend.send("AUTH secret", large)
    assert [friend.read(), len(friend.read())] == ["OK", 20 * KB]


def test_stranger_cannot_keep_a_place(serve):
    error = "ERR no password was given within 0.05 seconds"
    assert serve(b"secret", auth_timeout=0.05)().read_to_end() == [error]


@pytest.mark.parametrize(
    "head", [b"POST / HTTP/1.1", b"GET /a HTTP/1.0", b"PUT / HTTP/1.1", b"Host: localhost"]
)
def test_http_is_dropped_before_its_body_is_run(serve, store, head, caplog):
    client = serve()()
    client.socket.sendall(head + b"\r\n\r\nFLUSHALL\r\n")
    assert client.read_to_end() == []
    assert store.exists("s")
    assert "it speaks HTTP" in caplog.text


# ---- Limits ----


@pytest.mark.parametrize(
    "sent",
    [
        b"*2\r\n$4\r\nECHO\r\n$2000000\r\n",
        b"*1000000000\r\n",
        encode("XADD", "s", "*", "v", "x" * (20 * MB)),
        encode("MULTI") + encode("XADD", "s", "*", "v", "x" * (100 * KB)) * 11 + encode("EXEC"),
        encode("WATCH", "x" * (100 * KB)) * 11,
        encode(*READ.format("ann").split()) + encode("XADD", "s", "*", "n", 1) * 40_000,
    ],
    ids=["declared size", "declared count", "sent whole", "MULTI", "WATCH", "behind a read"],
)
def test_request_past_the_limit_gets_an_error_and_no_effect(serve, store, sent):
    client = serve(max_request=MB)()
    client.socket.sendall(sent)
    assert client.read_to_end()[-1].endswith(f"past the limit of {MB} bytes")
    assert store.xlen("s") == 0


def test_input_that_cannot_be_run_yet_is_left_in_the_socket(serve, store_path, spawn):
    client, owner = serve()(), spawn(store_path)
    owner.stall_at(*HOLD_THE_LOCK)
    client.socket.settimeout(0.3)
    with pytest.raises(TimeoutError):
        client.socket.sendall(encode("XADD", "s", "*", "v", "x" * KB) * 50_000)
    owner.resume()


def test_slow_reader_is_dismissed_but_one_that_keeps_up_is_not(serve, store, caplog):
    store.xadd("s", {"v": "x" * (100 * KB)})
    connect = serve(max_output=MB)
    quick, slow = connect(), connect()
    assert all(len(quick("XRANGE s - +")) == 1 for _ in range(30))
    slow.send(*["XRANGE s - +"] * 1000)
    wait_until(lambda: "unread replies" in caplog.text)
    *replies, error = slow.read_to_end()
    assert 0 < len(replies) < 1000
    assert error.startswith(f"ERR unread replies are past the limit of {MB} bytes")


def test_group_read_too_large_to_send_takes_nothing(serve, store):
    store.xadd_many("s", [{"v": "x" * KB}] * 2000)
    client = serve(max_output=MB)()
    client.send("XREADGROUP GROUP g ann STREAMS s >")
    [error] = client.read_to_end()
    assert "COUNT" in error
    assert len(read_new(store)) == 2000


def test_client_past_the_limit_is_turned_away_until_another_leaves(serve):
    connect = serve(max_clients=2)
    first, second = connect(), connect()
    first.wait_for(connected_clients=2)
    assert connect().read_to_end() == ["ERR max number of clients reached"]
    second.close()
    first.wait_for(connected_clients=1)
    assert connect()("PING") == "PONG"


def test_connection_command_takes_a_bounded_number_of_words(serve):
    client = serve()()
    assert client("COMMAND INFO" + " xinfo" * 2000).endswith("past the limit of 1024 words")
    assert client("PING") == "PONG"


@pytest.mark.parametrize("runner", RUNNERS)
def test_tls_handshakes_count_as_clients(store, runner, certificate):
    cert, key = certificate
    ours, theirs = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context(cafile=cert)
    ours.load_cert_chain(cert, key)
    service = Service(store, limits=Limits(max_clients=1, auth_timeout=600))
    with ExitStack() as stack, server_on_thread(service, RUNNERS[runner], tls=ours) as url:
        client = stack.enter_context(RawClient(url, theirs))
        assert client("PING") == "PONG"
        with RawClient(url, theirs) as second:
            assert second.read_to_end() == ["ERR max number of clients reached"]
        silent = [stack.enter_context(RawClient(url)) for _ in range(30)]
        assert silent[-1].read_to_end() == []
        assert client("PING") == "PONG"
        client.close()
