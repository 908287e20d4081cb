"""Rewrites the addresses in a page's samples to those of servers that the test started."""

import re
from contextlib import ExitStack
from pathlib import Path

from support import redis_cluster, redis_server
from support.prerequisites import NO_REDIS, require
from support.redis_cluster import HOST

_URL = re.compile(r"\b([a-z+]+)://([^\s\"'/@]*@)?([^\s\"'/]*)(/[^\s\"']*)?")
_PORT = re.compile(r"(--port[ =]|redis-cli -p |\bport=|start_http_server\()([1-9]\d*)")
_OUTSIDE = re.compile(
    r"""(?:^|[\s"'=<>])(?:/(?!dev/(?:null|std)|CN=)\w|~/|\.\./)\S*""", re.MULTILINE
)


class Addresses:
    """A name means the same server throughout a page. Each port has a file in `given`."""

    def __init__(self, given: Path, running: ExitStack) -> None:
        self._given, self._running = given, running
        self._ports: dict[str, int] = {}
        self._servers: dict[str, str] = {}

    def redirect(self, text: str) -> str:
        outside = _OUTSIDE.search(text)
        assert not outside, f"use a path in the current directory, not {outside[0].strip()}"
        if re.search(r"\brstream serve\b", text) and not re.search("--port|--help", text):
            is_local = "--unixsocket" in text and not re.search("--bind|--tls", text)
            text = text if is_local else text.replace("rstream serve", "rstream serve --port 6379")
        for call in re.findall(r"\bredis-cli\b.*", text):
            assert re.match(r"redis-cli -[psu] (?!.* -h )", call), "start it with -p, -s or -u"
        for call in re.findall(r"\bcurl\b.*", text):
            assert re.match(r"curl (-\w+ )*http://\S+( \||$)", call), "give it one http:// URL"
        text = re.sub(r"(--bind[ =])\S+", rf"\g<1>{HOST}", text)
        text = _PORT.sub(lambda found: f"{found[1]}{self._port(found[2])}", text)
        return _URL.sub(self._url, text)

    def as_written(self, output: str) -> str:
        for named, port in self._ports.items():
            output = output.replace(f":{port}", f":{named}")
        return output

    def _port(self, named: str) -> int:
        if named not in self._ports:
            [self._ports[named]] = redis_cluster.free_ports(1)
            self._give(self._ports[named])
        return self._ports[named]

    def _url(self, found: re.Match[str]) -> str:
        url, (scheme, user, hosts, path) = found[0], found.groups("")
        if not hosts and not path:  # prose, such as "or redis://"
            return url
        if (named := hosts.rpartition(":")[2]) in self._ports:  # the page itself serves it
            return f"{scheme}://{user}{HOST}:{self._ports[named]}{path}"
        if hosts not in self._servers:
            self._servers[hosts] = self._start(scheme, url)
        return self._servers[hosts]

    def _start(self, scheme: str, url: str) -> str:
        assert scheme in ("redis", "redis+cluster"), f"no server here stands in for {url}"
        require(redis_server.is_installed(), NO_REDIS)
        if scheme == "redis":
            url = self._running.enter_context(redis_cluster.redis_on_a_port())
        else:
            url = self._running.enter_context(redis_cluster.redis_cluster()).url
        for port in re.findall(r":(\d+)", url):
            self._give(int(port))
        return url

    def _give(self, port: int) -> None:
        (self._given / str(port)).touch()
