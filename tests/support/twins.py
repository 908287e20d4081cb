"""A store and a real Redis, which are given the same calls and must give the same results.

The Redis may be as old as 7.0, so results are compared only as far as 7.0 and 8.10 agree.
"""

from dataclasses import dataclass, field

import redis

import rstream
from support.streams import HOUR

# Left out are the figures of Redis's memory layout, absolute times, and fields newer than 7.0.
STREAM_FIELDS = (
    "length",
    "last-generated-id",
    "max-deleted-entry-id",
    "entries-added",
    "recorded-first-entry-id",
    "groups",
    "first-entry",
    "last-entry",
)
GROUP_FIELDS = ("name", "consumers", "pending", "last-delivered-id")
CONSUMER_FIELDS = ("name", "pending")
EVERYTHING = 1_000_000


@dataclass
class Call:
    method: str
    args: tuple
    kwargs: dict = field(default_factory=dict)

    def on(self, client):
        try:
            return getattr(client, self.method)(*self.args, **self.kwargs)
        except redis.ResponseError as error:
            return error


class Twins:
    def __init__(self, store, oracle):
        self.store = store
        self.oracle = oracle

    def call(self, call):
        """Make the call on both, and return Redis's result."""
        expected = call.on(self.oracle)
        assert_same(call, call.on(self.store), expected)
        return expected

    def pipeline(self, calls, *, transaction):
        """Make the calls through a pipeline on both, and return Redis's results."""
        results, expected = (
            run_pipeline(client, calls, transaction) for client in (self.store, self.oracle)
        )
        for call, ours, theirs in zip(calls, results, expected, strict=True):
            assert_same(call, ours, theirs)
        return expected

    def compare_counters(self):
        for key in self.call(Call("keys", ())):
            stream = self.call(Call("xinfo_stream", (key,)))
            groups = self.call(Call("xinfo_groups", (key,)))
            if 0 < stream["length"] == stream["entries-added"]:
                # Nothing was ever removed, and only then does 7.0 reckon lag as 8.10 does.
                assert self.store.xinfo_groups(key) == groups

    def compare_everything(self):
        self.compare_counters()
        for key in self.oracle.keys():  # noqa: SIM118 (not a dict)
            self.call(Call("xrange", (key,)))
            self.call(Call("pexpiretime", (key,)))
            for group in self.oracle.xinfo_groups(key):
                self.call(Call("xinfo_consumers", (key, group["name"])))
                self.call(Call("xpending", (key, group["name"])))
                self.call(Call("xpending_range", (key, group["name"], "-", "+", EVERYTHING)))


def run_pipeline(client, calls, transaction):
    with client.pipeline(transaction=transaction) as pipeline:
        for call in calls:
            assert call.on(pipeline) is pipeline
        return pipeline.execute(raise_on_error=False)


def assert_same(call, ours, theirs):
    if isinstance(ours, Exception):
        assert isinstance(ours, rstream.ResponseError)
    # As text, which tells True from 1 and sees the order of an entry's fields.
    ours, theirs = repr(comparable(call, ours)), repr(comparable(call, theirs))
    if ours != theirs:
        pairs = enumerate(zip(ours + "\0", theirs + "\1", strict=False))
        start = max(0, next(i for i, (a, b) in pairs if a != b) - 200)
        raise AssertionError(
            f"{call!r:.1000} differs; from character {start}:\n"
            f"rstream: {ours[start : start + 400]}\n"
            f"Redis:   {theirs[start : start + 400]}"
        )


def comparable(call, result):
    if isinstance(result, Exception):
        return "error", str(result)
    match call.method:
        case "keys":
            return sorted(result)
        case "xinfo_stream":
            return only(STREAM_FIELDS, result)
        case "xinfo_groups":
            return [only(GROUP_FIELDS, group) for group in result]
        case "xinfo_consumers":
            return [only(CONSUMER_FIELDS, consumer) for consumer in result]
        case "xpending_range":  # entries are made idle by whole hours
            idle = "time_since_delivered"
            return [{**row, idle: row[idle] // HOUR} for row in result]
    return result


def only(names, mapping):
    return {name: mapping[name] for name in names}
