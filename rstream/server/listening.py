"""Opens the sockets that a server listens on, and refuses those that would expose the store."""

import errno
import ipaddress
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class ExposedError(ValueError):
    """An address can be reached from other machines, and there is no password."""


def check_exposure(address: str, *, has_password: bool) -> None:
    """Raise ExposedError unless it is safe to listen on a numeric address."""
    if not has_password and not ipaddress.ip_address(address).is_loopback:
        raise ExposedError(
            f"{address} is not a loopback address, so serving on it needs a password"
        )


def tcp_socket(host: str, port: int, *, has_password: bool) -> socket.socket:
    """Listen on the first address of `host`. That very address is checked, and not the name."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError) as error:
        raise OSError(f"cannot resolve {host!r}: {error}") from None
    check_exposure(str(address[0]), has_password=has_password)
    return socket.create_server(address, family=family)


@contextmanager
def unix_socket(path: str) -> Iterator[socket.socket]:
    """Listen on a socket that only its owner may use, and remove it afterwards."""
    _remove_if_abandoned(path)
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(path)
        except OSError as error:
            raise OSError(f"cannot listen on {path}: {error.strerror or error}") from None
        ours = os.stat(path)
        try:
            os.chmod(path, 0o600)  # nobody can connect before listen()
            listener.listen()
            yield listener
        finally:
            with suppress(FileNotFoundError):
                if os.path.samestat(os.stat(path), ours):
                    os.unlink(path)


def _remove_if_abandoned(path: str) -> None:
    """A killed server leaves its socket behind. A live server's, or any other file, is kept."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if stat.S_ISSOCK(os.lstat(path).st_mode) and probe.connect_ex(path) == errno.ECONNREFUSED:
            os.unlink(path)


def address_text(address: object) -> str:
    """Spell a socket's address as CLIENT LIST does."""
    if not isinstance(address, tuple):
        return f"{address}:0"
    host, port = address[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
