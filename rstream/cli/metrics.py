"""`rstream metrics`."""

import os
import signal
import sys
from contextlib import closing
from importlib.resources import files
from threading import Event, Thread

import click

from rstream.cli.addresses import open_address
from rstream.cli.garbage import collect_garbage_rarely
from rstream.cli.logs import show_log
from rstream.cli.output import say
from rstream.monitoring import Sampler
from rstream.monitoring.collector import exposition
from rstream.monitoring.scrapes import ScrapeServer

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
    collect_garbage_rarely()
    # With "always", reading what others have not yet synced would sync it.
    with closing(open_address(store, create=False, sync="never")) as client:
        sampler = Sampler(client, match=os.fsencode(match))
        if port is None:
            sys.stdout.buffer.writelines(exposition(sampler.sample()))
        else:
            client.ping()  # so that a wrong address fails now
            _serve(sampler, bind or _LOOPBACK, port)


def _serve(sampler: Sampler, address: str, port: int) -> None:
    show_log()
    stop = Event()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: stop.set())
    try:
        server = ScrapeServer(sampler, address, port)
    except (OSError, UnicodeError) as error:
        raise click.ClickException(f"cannot listen on {address}, port {port}: {error}") from None
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        host = f"[{address}]" if ":" in address else address
        say(f"http://{host}:{server.server_address[1]}/metrics")
        stop.wait()
        server.shutdown()
