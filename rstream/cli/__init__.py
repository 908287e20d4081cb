"""The `rstream` command. Each subcommand is a module here, listed in `app.COMMANDS`.

The exit code is 0 for success, 1 for a failure, 2 for wrong usage, 130 after Ctrl-C, and 141 when
the reader of the output has gone, as for a program that SIGPIPE ends.
"""

import io
import sys
from typing import NoReturn

_EXTRAS = ("click", "numpy", "pyarrow", "redis", "rich", "uvloop")


def main() -> NoReturn:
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
