"""A private Redis Cluster and a private Sentinel setup, on free loopback ports."""

import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import redis

from support.redis_server import STARTUP_SECONDS, RedisServer, redis_server

HOST = "127.0.0.1"
SLOTS = 16384
SERVICE = "events"


@dataclass(frozen=True, slots=True)
class Node:
    server: RedisServer
    port: int

    def ask(self, *command: str | int) -> Any:
        """Return the plain reply to a command."""
        with self.server.client(decode_responses=True, protocol=2) as client:
            client.response_callbacks.clear()
            return client.execute_command(*command)


@dataclass(frozen=True, slots=True)
class Cluster:
    nodes: list[Node]

    @property
    def url(self) -> str:
        return f"redis+cluster://{_addresses(self.nodes)}"

    def client(self, **options: Any) -> redis.RedisCluster:
        """Return a new client, which the caller closes. `options` go to redis-py."""
        return redis.RedisCluster(HOST, self.nodes[0].port, **options)


@dataclass(frozen=True, slots=True)
class SentinelSetup:
    master: Node  # as they start out
    replica: Node
    sentinels: list[Node]

    @property
    def url(self) -> str:
        return f"redis+sentinel://{_addresses(self.sentinels)}/{SERVICE}"

    def fail_over(self) -> None:
        """Kill the master, and return once every sentinel names the replica in its place."""
        os.kill(self.master.server.pid, signal.SIGKILL)
        promoted = [HOST, str(self.replica.port)]
        _wait_for(
            "the failover",
            self.sentinels,
            lambda node: node.ask("SENTINEL", "GET-MASTER-ADDR-BY-NAME", SERVICE) == promoted,
        )


@contextmanager
def redis_on_a_port() -> Iterator[str]:
    """Run one plain server, and give its URL."""
    with ExitStack() as running:
        yield f"redis://{_addresses([_start(running, *free_ports(1))])}"


@contextmanager
def redis_cluster(size: int = 3) -> Iterator[Cluster]:
    """Run masters that share the slots evenly. A master refuses commands for its first 2 s."""
    with ExitStack() as running:
        nodes: list[Node] = []
        buses: list[int] = []
        for index in range(size):
            port, bus = free_ports(2)
            options = ["--cluster-enabled", "yes", "--cluster-port", str(bus)]
            node = _start(running, port, *options)
            first, end = SLOTS * index // size, SLOTS * (index + 1) // size
            node.ask("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
            node.ask("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            for other, other_bus in zip(nodes, buses, strict=True):  # quicker than gossip
                node.ask("CLUSTER", "MEET", HOST, other.port, other_bus)
            nodes.append(node)
            buses.append(bus)
        _wait_for("the cluster", nodes, lambda node: "state:ok" in node.ask("CLUSTER", "INFO"))
        yield Cluster(nodes)


@contextmanager
def redis_sentinel(sentinels: int = 3) -> Iterator[SentinelSetup]:
    """Run a master, a replica that has caught up, and sentinels that are ready to promote it."""
    with ExitStack() as running:
        master = _start(running, *free_ports(1), "--repl-diskless-sync", "no")
        replica = _start(running, *free_ports(1), "--replicaof", HOST, str(master.port))
        # A sentinel asks the master for its replicas at once, and then only every ten seconds.
        _wait_for("replication", [master], lambda node: "state=online" in node.ask("INFO"))

        # Telling them of each other saves waiting for their greetings.
        ports = free_ports(sentinels)
        watchers = [
            _start(running, port, "--sentinel", configuration=_watching(master, port, ports))
            for port in ports
        ]
        _wait_for("the sentinels", watchers, _could_promote)
        yield SentinelSetup(master, replica, watchers)


def _watching(master: Node, port: int, ports: list[int]) -> str:
    settings = [
        f"myid {port:040}",
        f"monitor {SERVICE} {HOST} {master.port} {len(ports) // 2 + 1}",
        f"down-after-milliseconds {SERVICE} 1000",
        f"failover-timeout {SERVICE} 2000",  # also how soon a split vote is taken again
        *(f"known-sentinel {SERVICE} {HOST} {peer} {peer:040}" for peer in ports if peer != port),
    ]
    return "".join(f"sentinel {setting}\n" for setting in settings)


def _could_promote(sentinel: Node) -> bool:
    replicas = sentinel.ask("SENTINEL", "REPLICAS", SERVICE)
    states = [dict(zip(fields[::2], fields[1::2], strict=True)) for fields in replicas]
    return any(state["master-link-status"] == "ok" for state in states)


def _start(running: ExitStack, port: int, *arguments: str, configuration: str = "") -> Node:
    listening = ["--bind", HOST, "--port", str(port)]
    server = redis_server(*listening, *arguments, configuration=configuration)
    return Node(running.enter_context(server), port)


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _addresses(nodes: list[Node]) -> str:
    return ",".join(f"{HOST}:{node.port}" for node in nodes)


def _wait_for(what: str, nodes: list[Node], is_ready: Callable[[Node], bool]) -> None:
    deadline = time.monotonic() + 3 * STARTUP_SECONDS
    while not all(is_ready(node) for node in nodes):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)
