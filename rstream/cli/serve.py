"""`rstream serve`: a store as a Redis server."""

import asyncio
import os
import resource
import signal
import ssl
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

import rstream
from rstream._connect import resembles_url
from rstream.cli.addresses import sync_option
from rstream.cli.logs import show_log
from rstream.cli.output import say, warn
from rstream.server import ExposedError, Limits, Server, Service

if TYPE_CHECKING:
    from rstream._types import SyncMode  # which imports NumPy

_PASSWORD_VARIABLE = "RSTREAM_PASSWORD"
_REDIS_PORT = 6379
_SPARE_DESCRIPTORS = 64  # for the store's files, the loop, and clients that are being turned away
_DEFAULTS = Limits()
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MIB = click.IntRange(1, 1 << 20)


@click.command(context_settings={"show_default": True})
@click.argument("store")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"0 is any free port.  [default: {_REDIS_PORT}, unless there is only --unixsocket]",
)
@click.option(
    "--bind",
    metavar="ADDR",
    help="Any but a loopback address needs a password.  [default: 127.0.0.1]",
)
@click.option("--unixsocket", metavar="PATH", help="Listen on a socket that only you may use.")
@sync_option
@click.option("--password-file", type=_FILE, help=f"Or set {_PASSWORD_VARIABLE}.")
@click.option("--tls-cert", type=_FILE, help="Speak TLS on the port, with this PEM chain.")
@click.option("--tls-key", type=_FILE, help="Its key, unless that is in the same file.")
@click.option("--tls-ca", type=_FILE, help="Admit only clients with a certificate from this CA.")
@click.option(
    "--max-clients",
    type=click.IntRange(1, 1 << 20),
    default=_DEFAULTS.max_clients,
    metavar="N",
    help="The most that are connected at once.",
)
@click.option(
    "--max-request",
    type=_MIB,
    default=_DEFAULTS.max_request >> 20,
    metavar="MIB",
    help="The largest command or transaction.",
)
@click.option(
    "--max-output",
    type=_MIB,
    default=_DEFAULTS.max_output >> 20,
    metavar="MIB",
    help="The most replies that a client may leave unread.",
)
def serve(
    *,
    store: str,
    port: int | None,
    bind: str | None,
    unixsocket: str | None,
    sync: "SyncMode",
    password_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    tls_ca: Path | None,
    max_clients: int,
    max_request: int,
    max_output: int,
) -> None:
    """Serve a store to Redis clients, until SIGTERM or Ctrl-C.

    STORE is a directory, which other processes may use at the same time, or :memory:. Once it is
    ready, the server prints the URL of each socket.

    \b
    Examples:
      rstream serve events
      rstream serve events --port 6380 --sync everysec
      rstream serve :memory: --unixsocket events.sock
    """
    import uvloop  # not for `rstream --help`, which imports every command

    if not store or resembles_url(store):
        raise click.UsageError("STORE must be a directory or :memory:")
    password = _read_password(password_file)
    tls = _tls_context(tls_cert, tls_key, tls_ca)
    address = None
    if unixsocket is None or port is not None or bind is not None or tls:
        address = "127.0.0.1" if bind is None else bind, _REDIS_PORT if port is None else port
    limits = Limits(
        max_clients=_make_room_for(max_clients),
        max_request=max_request << 20,
        max_output=max_output << 20,
    )
    show_log()
    with rstream.open(store, sync=sync) as opened:
        service = Service(opened, password=password, limits=limits)
        try:
            uvloop.run(_run(service, address, unixsocket, tls))
        except ExposedError as error:
            raise click.UsageError(
                f"{error}: set {_PASSWORD_VARIABLE}, or give --password-file"
            ) from None


async def _run(
    service: Service, address: tuple[str, int] | None, path: str | None, tls: ssl.SSLContext | None
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    async with Server(service, owns_loop=True) as server:
        for number in signal.SIGTERM, signal.SIGINT:
            loop.add_signal_handler(number, stop.set)
        try:
            urls = [await server.listen(*address, tls=tls)] if address else []
            if path is not None:
                urls.append(await server.listen_unix(path))
            for url in urls:
                say(url)
            await stop.wait()
        finally:
            for number in signal.SIGTERM, signal.SIGINT:  # so that a second one ends the process
                loop.remove_signal_handler(number)


def _read_password(file: Path | None) -> bytes | None:
    """Never from an argument, which every user of the machine could see."""
    if file is None:
        password = os.environb.get(_PASSWORD_VARIABLE.encode())
    else:
        password = file.read_bytes().rstrip(b"\r\n")
    if password == b"":
        raise click.UsageError(f"the password in {file or _PASSWORD_VARIABLE} is empty")
    return password


def _tls_context(cert: Path | None, key: Path | None, ca: Path | None) -> ssl.SSLContext | None:
    if cert is None:
        if key or ca:
            raise click.UsageError("--tls-key and --tls-ca need --tls-cert")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # TLS 1.2 and later
    try:
        context.load_cert_chain(cert, key)
        if ca:
            context.load_verify_locations(ca)
            context.verify_mode = ssl.CERT_REQUIRED
    except ssl.SSLError as error:
        files = ", ".join(str(file) for file in (cert, key, ca) if file)
        raise click.ClickException(f"cannot use {files} for TLS: {error}") from None
    return context


def _make_room_for(clients: int) -> int:
    """Raise the limit of open files, and return how many clients fit without starving the store."""
    wanted = clients + _SPARE_DESCRIPTORS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return clients
    with suppress(ValueError, OSError):
        raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    if soft < wanted:
        clients = max(soft - _SPARE_DESCRIPTORS, 1)
        warn(f"rstream: the limit of {soft} open files leaves room for {clients} clients")
    return clients
