"""The `rstream` command. Each subcommand is a module here, listed in `app.COMMANDS`.

The exit code is 0 for success, 1 for a failure, 2 for wrong usage, 130 after Ctrl-C, and 141 when
the reader of the output has gone, as for a program that SIGPIPE ends.
"""

import io
import os
import sys
from typing import NoReturn

_EXTRAS = ("click", "numpy", "prometheus_client", "pyarrow", "redis", "rich", "uvloop")


def main() -> NoReturn:
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # it was closed, as by `2>&-`
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (for the life of the process)
    if isinstance(sys.stdout, io.TextIOWrapper):  # as on standard error: not every locale is UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from rstream.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRAS:
            raise
        sys.exit(f"rstream: this needs {package}: run `pip install 'rstream-embedded[all]'`")
