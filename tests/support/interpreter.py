"""A fresh Python, for tests of imports, signals and shutdown."""

import subprocess
import sys
import textwrap
from pathlib import Path

import rstream
from support.waiting import PATIENCE


def run_python(program, *arguments):
    """Run `program`, check that it ends well, and return its output.

    It can import the rstream under test, and `support`.
    """
    root, tests = (str(Path(file).parents[1]) for file in (rstream.__file__, __file__))
    prelude = f"import sys; sys.path.insert(0, {root!r}); sys.path.append({tests!r})\n"
    command = [sys.executable, "-I", "-c", prelude + textwrap.dedent(program), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout.strip()
