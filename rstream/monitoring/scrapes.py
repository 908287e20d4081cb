"""An HTTP server that answers any GET with a fresh sample's metrics."""

import gzip
import socket
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from prometheus_client.exposition import gzip_accepted

from rstream.monitoring.collector import exposition, try_to_sample
from rstream.monitoring.sampler import Sampler

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_GZIP_LEVEL = 1  # the default would take longer than the sample


class ScrapeServer(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, sampler: Sampler, host: str, port: int) -> None:
        self.sampler = sampler
        self.address_family, *_, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        super().__init__((str(address[0]), port), _Scrape)


class _Scrape(BaseHTTPRequestHandler):
    server: ScrapeServer
    timeout = 60  # seconds for which a silent client keeps its thread

    def handle(self) -> None:
        with suppress(ConnectionError):  # the scraper gave up
            super().handle()

    def do_GET(self) -> None:
        if self.path == "/favicon.ico":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = b"".join(exposition(try_to_sample(self.server.sampler)))
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", _CONTENT_TYPE)
        if gzip_accepted(self.headers.get("Accept-Encoding", "")):
            body = gzip.compress(body, _GZIP_LEVEL)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """A scrape is no news."""
