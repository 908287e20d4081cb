"""Ctrl-C while hiredis packs a command. Before redis-py 8.2, only our guard prevents a crash."""

import pytest
import redis

from rstream.backends.packing import guard_packer
from support.interpreter import run_python

hiredis = pytest.importorskip("hiredis")

INTERRUPTED = """
import signal, sys
import redis, rstream

class Interrupted(float):
    def __repr__(self):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
_, path, cluster = sys.argv
client = redis.Redis(unix_socket_path=path)
client.ping()  # so that it has a connection before rstream sees it
{meeting}
try:
    client.execute_command("EXPIRE", "s", Interrupted())
except KeyboardInterrupt:
    print(client.ping())
"""

MEETINGS = {
    "url": "client = rstream.connect(f'unix://{path}')",
    "cluster": "client = rstream.connect(cluster)",
    "worker": "rstream.Worker(client, 's', 'g', print)",
    "migration": "from rstream.migration import Migration; Migration(client, rstream.open())",
    "monitoring": "from rstream.monitoring import Sampler; Sampler(client)",
    "connection class": (
        "from rstream.redis_py import Connection; "
        "pool = redis.ConnectionPool(Connection, store=rstream.open()); "
        "client = redis.Redis(connection_pool=pool)"
    ),
}


@pytest.mark.parametrize("meeting", MEETINGS)
def test_ctrl_c_while_a_number_is_packed_raises_and_the_client_goes_on(meeting, server, request):
    cluster = request.getfixturevalue("cluster").url if meeting == "cluster" else ""
    program = INTERRUPTED.format(meeting=MEETINGS[meeting])
    assert run_python(program, server.socket_path, cluster) == "True"


def test_guard_changes_nothing_that_is_sent_or_refused_however_often_it_is_set():
    for _ in range(2000):  # as many wrappers would pass the recursion limit
        guard_packer()
    connection = redis.Connection()  # which does not connect
    command = "ECHO", 0, -7, 2**70, 1.5, 1e100, -0.0, float("inf"), "é", b"\xff"
    assert b"".join(connection.pack_command(*command)) == hiredis.pack_command(command)
    for value in True, None:
        with pytest.raises(redis.DataError):
            connection.pack_command("ECHO", value)
