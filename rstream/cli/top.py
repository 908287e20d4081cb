"""`rstream top`."""

import json
import math
import os
import signal
import sys
import time
from contextlib import closing

import click
from rich.console import Console
from rich.live import Live

from rstream.backends.refusals import is_passing
from rstream.cli.addresses import open_address
from rstream.cli.garbage import collect_garbage_rarely
from rstream.cli.keyboard import keyboard
from rstream.cli.output import escape, say, without_password
from rstream.monitoring import Sample, Sampler
from rstream.monitoring.rates import Rates
from rstream.monitoring.report import as_report
from rstream.monitoring.screen import ORDERS, Screen

_RESIZE_SECONDS = 0.2  # between looks at the terminal's size


@click.command(context_settings={"show_default": True})
@click.argument("store")
@click.option("--match", default="*", metavar="PATTERN", help="Only streams with such names.")
@click.option("--sort", type=click.Choice(list(ORDERS)), default="lag", help="The streams' order.")
@click.option(
    "--interval",
    type=click.FloatRange(0.05, 3600),
    default=1.0,
    metavar="SECONDS",
    help="The time between samples.",
)
@click.option("--once", is_flag=True, help="Print all rows after one interval, as in a pipe.")
@click.option("--json", "as_json", is_flag=True, help="The same, as one JSON object.")
def top(store: str, match: str, sort: str, interval: float, once: bool, as_json: bool) -> None:
    """Watch streams, rates, lag, consumers and disk use.

    STORE is a directory or a URL. The arrow and page keys scroll, s changes the order, c hides the
    consumers, and q quits.

    \b
    Examples:
      rstream top events
      rstream top redis://localhost --match 'orders*' --sort rate
      rstream top events --json | jq '.streams[].groups[].lag'
    """
    if math.isnan(interval):  # which passes a range's checks
        raise click.BadParameter("it must be a number", param_hint="--interval")
    collect_garbage_rarely()
    title = escape(without_password(store))
    # With "always", reading what others have not yet synced would sync it.
    with closing(open_address(store, create=False, sync="never")) as client:
        sampler = Sampler(client, match=os.fsencode(match))
        first = sampler.sample()
        console = Console()
        if sys.stdout.isatty() and not (once or as_json or console.is_dumb_terminal):
            _watch(
                console, Screen(title, sort, first, Rates(None, first)), sampler, first, interval
            )
            return
        time.sleep(interval)
        sample = sampler.sample()
    rates = Rates(first, sample)
    if as_json:
        say(json.dumps(as_report(sample, rates)))
    else:
        say(*Screen(title, sort, sample, rates).lines())


def _watch(
    console: Console, screen: Screen, sampler: Sampler, sample: Sample, interval: float
) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # tidies the terminal
    due = sample.taken_at + interval
    with keyboard() as read_keys, Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            size = console.size
            live.update(screen.render(*size), refresh=True)
            keys: list[str] = []
            while not keys and console.size == size:
                keys = read_keys(min(max(due - time.monotonic(), 0), _RESIZE_SECONDS))
                if time.monotonic() >= due:
                    break
            if "q" in keys:
                return
            for key in keys:
                screen.press(key)
            if (start := time.monotonic()) >= due:
                sample = _refresh(screen, sampler, sample)
                # However large the store, at least half of the time is left to the user.
                due = start + max(interval, 2 * (time.monotonic() - start))


def _refresh(screen: Screen, sampler: Sampler, previous: Sample) -> Sample:
    """Show a new sample and return it. Through an outage the previous one stays, with a note."""
    try:
        sample = sampler.sample()
    except Exception as error:
        if not is_passing(error):
            raise
        age = time.monotonic() - previous.taken_at
        screen.message = escape(f"these figures are {age:.0f} s old: {error}")
        return previous
    screen.show(sample, Rates(previous, sample))
    return sample
