"""`rstream serve` as a process: its sockets, passwords, TLS and its end."""

import signal
import socket
import ssl
import stat
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from rstream.cli.app import run
from rstream.server import listening
from support.resp import RawClient
from support.serving import serving
from support.streams import entry
from support.waiting import PATIENCE


@pytest.fixture
def socket_path():
    with TemporaryDirectory() as directory:  # pytest's own are too long for a socket
        yield Path(directory, "socket")


@pytest.fixture
def binds(monkeypatch):
    """The addresses that the command would listen on. It gets no further than that."""

    def record(address, family):
        addresses.append(address[:2])
        raise OSError("not in a test")

    addresses = []
    monkeypatch.setattr(socket, "create_server", record)
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
    monkeypatch.delenv("RSTREAM_PASSWORD", raising=False)
    return addresses


def serve_here(*arguments):
    return run(["serve", ":memory:", "--max-clients", "1", *arguments])


def test_default_address_is_loopback(binds):
    serve_here()
    assert binds == [("127.0.0.1", 6379)]


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_other_address_needs_a_password(binds, monkeypatch, capsys, address):
    assert (serve_here("--bind", address), binds) == (2, [])
    assert "needs a password: set RSTREAM_PASSWORD" in capsys.readouterr().err
    monkeypatch.setenv("RSTREAM_PASSWORD", "")
    assert (serve_here("--bind", address), binds) == (2, [])
    monkeypatch.setenv("RSTREAM_PASSWORD", "secret")
    serve_here("--bind", address)
    assert binds == [(address, 6379)]


def test_server_that_fails_to_start_gives_back_ctrl_c(binds):
    assert serve_here("--bind", "0.0.0.0") == 2
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_password_file_comes_before_the_environment(tmp_path):
    (tmp_path / "password").write_text("filed\n")
    arguments = ":memory:", "--port", 0, "--password-file", tmp_path / "password"
    with (
        serving(*arguments, environment={"RSTREAM_PASSWORD": "other"}) as server,
        RawClient(server.url) as client,
    ):
        assert client("AUTH other").startswith("WRONGPASS")
        assert client("AUTH filed") == "OK"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signal_ends_it_cleanly(store_path, open_store, socket_path, capfd, number):
    with (
        serving(store_path, "--unixsocket", socket_path, "--sync", "never") as server,
        RawClient(server.url) as writer,
        RawClient(server.url) as reader,
    ):
        assert stat.S_IMODE(socket_path.stat().st_mode) == 0o600
        assert writer.info("tcp_port") == 0
        reader.send("XADD s 1 n 1", "XREAD BLOCK 0 STREAMS s $")
        writer.wait_for(blocked_clients=1)
        server.process.send_signal(number)
        assert (reader.read_to_end(), writer.read_to_end()) == (["1-0"], [])
        assert server.process.wait(PATIENCE) == 0
    assert capfd.readouterr().err == ""
    assert not socket_path.exists()
    assert open_store(store_path).xrange("s") == [entry(1)]


def test_killed_server_loses_no_reply_and_its_socket_is_taken_over(store_path, socket_path):
    for length in 1, 2:
        with (
            serving(store_path, "--unixsocket", socket_path, "--sync", "never") as server,
            RawClient(server.url) as client,
        ):
            client("XADD s * n 1")
            assert client("XLEN s") == length


def test_live_socket_or_other_file_is_left_alone(socket_path):
    def refused():
        with pytest.raises(OSError, match="in use"), listening.unix_socket(str(socket_path)):
            pass
        return socket_path.exists()

    with listening.unix_socket(str(socket_path)):
        assert refused()
    socket_path.touch()
    assert refused()


def test_tls_admits_only_clients_with_a_certificate(certificate):
    cert, key = certificate
    tls = ssl.create_default_context(cafile=cert)
    options = "--tls-cert", cert, "--tls-key", key, "--tls-ca", cert
    with serving(":memory:", "--port", 0, *options) as server:
        assert server.url.startswith("rediss://127.0.0.1:")
        for context in None, tls:
            with pytest.raises((OSError, EOFError)), RawClient(server.url, context) as client:
                client("PING")
        tls.load_cert_chain(cert, key)
        with RawClient(server.url, tls) as client:
            with RawClient(server.url, tls) as gone:
                gone.send("XREAD BLOCK 0 STREAMS s $")
                client.wait_for(blocked_clients=1)
            client.wait_for(connected_clients=1, blocked_clients=0)
            assert client("ECHO " + "x" * 100_000) == "x" * 100_000
