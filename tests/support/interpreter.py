"""A fresh Python, for tests of imports, signals and shutdown."""

import subprocess
import sys
import textwrap
from pathlib import Path

import rstream
from support.waiting import PATIENCE


def run_python(program, *arguments):
    """Run `program` with the rstream under test, check that it ends well, and return its output."""
    prelude = f"import sys; sys.path.insert(0, {str(Path(rstream.__file__).parents[1])!r})\n"
    command = [sys.executable, "-I", "-c", prelude + textwrap.dedent(program), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout.strip()
