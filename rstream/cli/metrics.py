"""`rstream metrics`."""

import logging
import os
import signal
import sys
from collections.abc import Iterable
from contextlib import closing
from importlib.resources import files
from threading import Event

import click
from prometheus_client import CollectorRegistry, Metric, generate_latest, start_http_server
from prometheus_client.registry import Collector as AnyCollector

from rstream.cli.addresses import open_address
from rstream.cli.output import say
from rstream.monitoring import Collector, Sample, Sampler
from rstream.monitoring.collector import as_metrics

_LOOPBACK = "127.0.0.1"


def _print_alert_rules(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        sys.stdout.write(files("rstream.monitoring").joinpath("alerts.yml").read_text("utf-8"))
        context.exit()


@click.command()
@click.argument("store")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Serve over HTTP. 0 is any free port.",
)
@click.option(
    "--bind",
    metavar="ADDR",
    help=f"Whoever can reach it sees the names and figures.  [default: {_LOOPBACK}]",
)
@click.option("--match", default="*", metavar="PATTERN", help="Only streams with such names.")
@click.option(
    "--alert-rules",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_alert_rules,
    help="Print alert rules for Prometheus, and exit.",
)
def metrics(store: str, port: int | None, bind: str | None, match: str) -> None:
    """Print Prometheus metrics, or serve them with --port.

    STORE is a directory or a URL. A server prints its own URL, takes a sample at each scrape, and
    runs until SIGTERM or Ctrl-C.

    \b
    Examples:
      rstream metrics events
      rstream metrics events --port 9464
      rstream metrics --alert-rules > rstream.rules.yml
    """
    if bind is not None and port is None:
        raise click.UsageError("--bind needs --port")
    if bind == "":
        raise click.UsageError("--bind is empty; for every interface, give 0.0.0.0")
    pattern = os.fsencode(match)
    # With "always", reading what others have not yet synced would sync it.
    with closing(open_address(store, create=False, sync="never")) as client:
        if port is None:
            sample = Sampler(client, match=pattern).sample()
            sys.stdout.buffer.write(generate_latest(_Taken(sample)))
        else:
            client.ping()  # so that a wrong address fails now
            _serve(Collector(client, match=pattern), bind or _LOOPBACK, port)


class _Taken(AnyCollector):
    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def collect(self) -> Iterable[Metric]:
        return as_metrics(self._sample)


def _serve(collector: Collector, address: str, port: int) -> None:
    logging.basicConfig(format="rstream: %(message)s")
    registry = CollectorRegistry()
    registry.register(collector)
    stop = Event()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: stop.set())
    try:
        server, _ = start_http_server(port, address, registry)
    except (OSError, UnicodeError) as error:
        raise click.ClickException(f"cannot listen on {address}, port {port}: {error}") from None
    with server:
        host = f"[{address}]" if ":" in address else address
        say(f"http://{host}:{server.server_port}/metrics")
        stop.wait()
        server.shutdown()
