"""Back ends to migrate between, and a view of them that owes nothing to the code under test."""

from contextlib import contextmanager

import rstream
from support.cli import running_rstream


@contextmanager
def following(source, target):
    """Run `rstream migrate --follow`, from the moment at which it has caught up."""
    with running_rstream("migrate", source, target, "--follow") as run:
        assert run.stdout.readline() == "caught up; following\n", run.stderr.read()
        yield run


class Side:
    """A store, a Redis or a cluster."""

    def __init__(self, address):
        self.address = str(address)
        self.client = rstream.connect(address, sync="never")

    def close(self):
        self.client.close()

    def ask(self, key, *command):
        """Return the plain reply to a command about `key`."""
        node = self.client
        if hasattr(node, "get_node_from_key"):
            node = node.get_redis_connection(node.get_node_from_key(key))
        pipeline = node.pipeline(transaction=False)
        if not isinstance(node, rstream.Store):
            pipeline.response_callbacks = {}
        return pipeline.execute_command(*command).execute()[0]

    def contents(self):
        """Return all that a migration keeps but delivery times, and nothing of its own keys."""
        keys = [key for key in self.client.scan_iter() if not key.startswith(b"rstream:migration")]
        return {key: self._stream(key) for key in keys}

    def delivery_times(self, key):
        return [row[2] for group in self._full(key)[b"groups"] for row in _map(group)[b"pending"]]

    def _full(self, key):
        return _map(self.ask(key, "XINFO", "STREAM", key, "FULL", "COUNT", 0))

    def _stream(self, key):
        try:
            info = self._full(key)
        except Exception as error:
            if "no such key" in str(error):  # a follower has just deleted it
                return None
            raise
        kept = (b"entries", b"last-generated-id", b"entries-added", b"max-deleted-entry-id")
        groups = {
            group[b"name"]: (
                group[b"last-delivered-id"],
                group[b"entries-read"],
                [(id, owner, count) for id, owner, _, count in group[b"pending"]],
                [_map(consumer)[b"name"] for consumer in group[b"consumers"]],
            )
            for group in map(_map, info[b"groups"])
        }
        return [info[name] for name in kept], groups, self.ask(key, "PEXPIRETIME", key)


def add_numbered(side, key, numbers):
    pipeline = side.client.pipeline(transaction=False)
    for number in numbers:
        pipeline.xadd(key, {"n": number}, id=f"{number}-0")
    pipeline.execute()


def _map(reply):
    return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))
