"""`rstream check`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from rstream._engine import upkeep
from rstream.cli.addresses import directory_only
from rstream.cli.output import say, warn
from rstream.cli.progress import bytes_bar
from rstream.cli.replies import as_json, quoted

if TYPE_CHECKING:
    from rstream._engine.upkeep import Report, Span

_DAMAGED = 1
_SALVAGED_WITH_LOSS = 3


@click.command()
@click.argument("store", callback=directory_only)
@click.option(
    "--salvage",
    metavar="DEST",
    callback=directory_only,
    help="Write all that is readable to a new store in this new or empty directory.",
)
@click.option("--json", is_flag=True, help="Print the findings as a JSON object.")
@click.pass_context
def check(context: click.Context, *, store: str, salvage: str | None, json: bool) -> None:
    """Verify every checksum and invariant, and list what is damaged and lost.

    STORE is never changed. It may be in use, or too damaged to open.

    The exit code is 1 if there is damage. With --salvage it is 0 if the new store has everything,
    3 if it was written with losses, and 1 if it was not written.

    \b
    Examples:
      rstream check events
      rstream check events --salvage events-salvaged
    """
    with bytes_bar("checking") as progress:
        report = upkeep.check(store, salvage, progress)
    if json:
        say(as_json({**report, "salvaged_to": salvage}))
    else:
        say(*_findings(report), _verdict(report, salvage))
    if salvage is None and report["damage"]:
        warn("rstream: the store is damaged; restore a backup, or run this with --salvage DEST")
        context.exit(_DAMAGED)
    if _has_losses(report):
        context.exit(_SALVAGED_WITH_LOSS)


def _has_losses(report: Report) -> bool:
    return bool(report["lost"]) or report["history_broken"]


def _findings(report: Report) -> Iterator[str]:
    for message in report["damage"]:
        yield f"damaged: {message}"
    if report["unsynced_hole"]:
        yield (
            "unfinished: good writes follow a bad one at the end of the journal, as after a power "
            "cut; opening the store cuts them off, and --salvage keeps them"
        )
    for span in report["lost"]:
        yield f"lost: {quoted(span['stream'])} {_range(span)}"
    for span in report["repeated"]:
        yield f"pending again: {quoted(span['stream'])} {_range(span)}, in {quoted(span['group'])}"
    if report["checkpoint_lost"]:
        yield (
            "lost with the checkpoint: small streams, pending and delayed entries, retention, and "
            "groups not used since; trimmed and deleted entries may be back"
        )
    elif report["history_broken"]:
        yield (
            "lost with a part of the journal: any other change made there, such as an ack, a "
            "deletion, a delayed entry, or a stream that has not been used since"
        )


def _range(span: Span) -> str:
    if span["last"] == "+":
        return f"from {span['first']} on, if it had any such entries"
    most = span["at_most"]
    count = f"at most {most:,} entries" if most else "if it had any such entries"
    return f"{span['first']} to {span['last']}, {count}"


def _verdict(report: Report, salvage: str | None) -> str:
    counts = f"streams {report['streams']:,}, entries {report['entries']:,}"
    if salvage is not None:
        return (
            f"salvaged to {salvage}: {counts}{'' if _has_losses(report) else '; nothing is lost'}"
        )
    return f"{'readable' if report['damage'] else 'sound'}: {counts}"
