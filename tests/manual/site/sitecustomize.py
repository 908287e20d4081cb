"""Keeps each Python that a sample starts to the ports and sockets that its test gave it."""

import os
import sys

_GIVEN = os.environ["SAMPLE_PORTS"]  # a directory with a file named after each


def _confine(event, arguments):
    if event == "socket.getaddrinfo":
        address = arguments[:2]
    elif event in ("socket.connect", "socket.bind"):
        address = arguments[1]
    else:
        return
    if isinstance(address, tuple):
        host, port = address[:2]
        is_given = host == "127.0.0.1" and (not port or str(port) in os.listdir(_GIVEN))
    else:
        is_given = not os.path.isabs(address)
    if not is_given:
        raise RuntimeError(f"a sample may not use {address}, which its test did not give it")


sys.addaudithook(_confine)
