"""`rstream migrate`."""

import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, closing

import click

from rstream.cli.addresses import open_address
from rstream.cli.garbage import collect_garbage_rarely
from rstream.cli.output import say, warn
from rstream.cli.progress import progress_bar
from rstream.cli.replies import as_json
from rstream.migration import FEATURES, Migration, Observer


@click.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--follow", is_flag=True, help="Keep TO as a standby, until Ctrl-C or SIGTERM.")
@click.option(
    "--leave-behind",
    type=click.Choice(FEATURES),
    multiple=True,
    help="Go on without something that TO cannot hold. May be repeated.",
)
@click.option("--json", is_flag=True, help="Print the outcome as a JSON object.")
def migrate(
    source: str, target: str, follow: bool, leave_behind: tuple[str, ...], json: bool
) -> None:
    """Copy all streams and groups between stores and Redis.

    The copy is verified, and an interrupted one resumes. A stream that has been used on TO is never
    overwritten.

    \b
    Examples:
      rstream migrate redis://localhost events
      rstream migrate events redis+cluster://a,b,c --leave-behind retention
      rstream migrate events redis://standby --follow
    """
    collect_garbage_rarely()
    if os.path.realpath(source) == os.path.realpath(target):
        raise click.UsageError("FROM and TO are the same")
    with ExitStack() as stack:
        origin = stack.enter_context(closing(open_address(source, create=False)))
        origin.ping()  # before a store is created for it
        destination = stack.enter_context(closing(open_address(target, create=True)))
        display = stack.enter_context(closing(_Display(verifies=not follow, json=json)))
        migration = Migration(origin, destination, leave_behind=leave_behind, observer=display)
        if follow:
            migration.follow(lambda: display.is_stopping)
            return
        lengths = migration.copy()
    streams, entries = len(lengths), sum(lengths.values())
    if json:
        say(as_json({"streams": streams, "entries": entries}))
    else:
        say(f"copied and verified: streams {streams:,}, entries {entries:,}")


class _Display(Observer):
    """A progress bar on a terminal, and notes anywhere."""

    def __init__(self, *, verifies: bool, json: bool) -> None:
        self._verifies = verifies
        self._json = json
        self._bar = ExitStack()
        self._show: Callable[[int, str], None] = lambda done, label: None
        self._copied = self._verified = 0
        self.is_stopping = False

    def planned(self, entries: int, present: int) -> None:
        self.close()
        self._show = self._bar.enter_context(progress_bar(entries * (1 + self._verifies)))
        self._copied = min(present, entries)
        self._update()

    def copied(self, entries: int) -> None:
        self._copied += entries
        self._update()

    def verified(self, entries: int) -> None:
        self._verified += entries
        self._update()

    def _update(self) -> None:
        label = f"copied {self._copied:,}" + f", verified {self._verified:,}" * self._verifies
        self._show(self._copied + self._verified, label)

    def caught_up(self) -> None:
        self.close()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        say(as_json({"following": True}) if self._json else "caught up; following")

    def note(self, message: str) -> None:
        warn(f"rstream: {message}")

    def close(self) -> None:
        self._bar.close()

    def _stop(self, number: int, frame: object) -> None:
        """Let the first signal end the run after a last round, and a second one at once."""
        self.is_stopping = True
        signal.signal(number, signal.SIG_DFL)
