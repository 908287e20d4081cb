"""Python and Cython modules import only from their own layer and those below it.

The layers are the rows of the table in docs/architecture.md. A file belongs to the row that names
it, or else to the one that names its directory.
"""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUFFIXES = ".py", ".pyx", ".pxd"
SOURCES = sorted(path for path in (ROOT / "rstream").rglob("*") if path.suffix in SUFFIXES)

# Also those inside functions, which are lazy but no less a dependency.
FROM_IMPORT = re.compile(r"^ *from (\.\S*|rstream\S*) c?import (\([^)]*\)|.*)", re.MULTILINE)
PLAIN_IMPORT = re.compile(r"^ *c?import (rstream[\w.]*)", re.MULTILINE)


def read_table():
    """Return the depth of each place, from 0 at the top."""
    lines = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").splitlines()
    rows = lines[lines.index("| layer | where | holds |") :]
    return {
        ROOT / place: depth
        for depth, row in enumerate(rows[: rows.index("")])
        for place in re.findall(r"`(rstream/[^`]*)`", row.split("|")[2])
    }


DEPTHS = read_table()


def depth_of(source):
    return DEPTHS.get(source, DEPTHS.get(source.parent))


def source_of(module):
    stem = ROOT.joinpath(*module.split("."))
    candidates = stem / "__init__.py", *map(stem.with_suffix, SUFFIXES)
    return next(filter(Path.exists, candidates), None)


def imports_of(source):
    text = source.read_text(encoding="utf-8")
    yield from map(source_of, PLAIN_IMPORT.findall(text))
    for module, names in FROM_IMPORT.findall(text):
        assert not module.startswith("."), f"{source} has a relative import"
        for name in re.findall(r"(?:^|[(,])\s*(\w+)", re.sub("#.*", "", names)):
            yield source_of(f"{module}.{name}") or source_of(module)


def test_table_names_every_package_and_nothing_that_is_missing():
    assert [source for source in SOURCES if depth_of(source) is None] == []
    assert [place for place in DEPTHS if not place.exists()] == []


def test_no_module_imports_from_a_layer_above():
    imports = {(source, imported) for source in SOURCES for imported in imports_of(source)}
    assert (ROOT / "rstream/cli/tail.py", ROOT / "rstream/backends/entries.py") in imports
    upwards = [
        f"{source.relative_to(ROOT)} imports {imported.relative_to(ROOT)}"
        for source, imported in imports
        if depth_of(imported) < depth_of(source)
    ]
    assert sorted(upwards) == []
