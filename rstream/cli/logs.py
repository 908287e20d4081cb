"""The library's log on standard error, for the commands that keep running."""

import logging
from contextlib import suppress

from rstream.cli.output import escape, warn


def show_log(level: str = "warning") -> None:
    """Where the user's own code has set up logging, the records go there instead."""
    log = logging.getLogger("rstream")
    log.setLevel(level.upper())
    if not log.hasHandlers():
        log.addHandler(_Escaping())


class _Escaping(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a closed log is no reason to stop work
            warn(*(f"rstream: {escape(line)}" for line in self.format(record).split("\n")))
