"""Derives the signatures of rstream.asyncio's commands from those of the blocking ones.

At run time both share one set of methods, but the type system has no way to say "the same class,
with every result awaitable". With --check, this only reports whether the stub is current.
"""

import ast
import copy
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "rstream" / "_async_commands.pyi"
PREAMBLE = """\
# Written by tools/async_stubs.py, which `make format` runs.

from collections.abc import Awaitable
from typing import Generic, type_check_only
"""


def chain(module: str, name: str) -> Iterator[tuple[list[str], ast.ClassDef]]:
    """Yield a class and its bases, root first, each with imports for all names in its stub."""
    body = ast.parse(ROOT.joinpath(*module.split(".")).with_suffix(".pyi").read_text()).body
    imports = [node for node in body if isinstance(node, (ast.Import, ast.ImportFrom))]
    classes = {node.name: node for node in body if isinstance(node, ast.ClassDef)}
    origins = {
        alias.name: node.module
        for node in imports
        if isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names
    }
    for base in classes[name].bases:
        if isinstance(base, ast.Subscript) and (parent := ast.unparse(base.value)) != "Generic":
            yield from chain(origins[parent], parent)
    own = f"from {module} import {', '.join(classes)}"
    lines = [ast.unparse(node) for node in imports]
    yield [own, *(line for line in lines if not line.endswith("PLAIN as PLAIN"))], classes[name]


def as_coroutine(method: ast.FunctionDef) -> ast.stmt:
    return ast.AsyncFunctionDef(**vars(method))


def as_awaitable(method: ast.FunctionDef) -> ast.stmt:
    """Unlike a coroutine, this may be left unawaited, as a queued command is."""
    assert method.returns is not None
    changed = copy.copy(method)
    changed.returns = ast.Subscript(ast.Name("Awaitable"), method.returns)
    return changed


def stub_class(name: str, methods: list[ast.stmt]) -> str:
    lines = [f"    {line}" for method in methods for line in ast.unparse(method).splitlines()]
    return "\n".join(["@type_check_only", f"class {name}(Generic[Text]):", *lines])


def ruff(source: str, *arguments: str) -> str:
    command = [sys.executable, "-m", "ruff", *arguments, "-q", "--stdin-filename", str(TARGET)]
    return subprocess.check_output(command, input=source, text=True, cwd=ROOT)


def main() -> None:
    links = list(chain("rstream._engine.commands", "Commands"))
    methods = [node for _, link in links for node in link.body if isinstance(node, ast.FunctionDef)]
    # rstream.asyncio.Store has its own, asynchronous, versions of these.
    iterators = [method for method in methods if "-> Generator[" in ast.unparse(method)]
    parts = [
        PREAMBLE,
        *(line for imports, _ in links for line in imports),
        stub_class("AwaitedCommands", [as_coroutine(m) for m in methods if m not in iterators]),
        stub_class("QueuedCommands", [as_awaitable(method) for method in methods]),
    ]
    stub = ruff("\n".join(parts), "check", "--fix-only", "--select", "I,F401,F811")
    stub = ruff(stub, "format")
    if "--check" not in sys.argv:
        TARGET.write_text(stub)
    elif stub != TARGET.read_text():
        sys.exit(f"{TARGET.relative_to(ROOT)} is out of date: run `make format`")


if __name__ == "__main__":
    main()
