"""The directories of csrc/ are layered as the table in docs/architecture.md says."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORE = ROOT / "csrc"
# From the top down: the directories in the table's second column.
LAYERS = re.findall(
    r"^\|[^|]*\| `csrc/(\w+)/` \|",
    (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"),
    re.MULTILINE,
)


def test_each_directory_has_one_row():
    assert sorted(LAYERS) == sorted({source.parent.name for source in CORE.glob("*/*.[ch]")})


def test_each_directory_includes_only_itself_and_those_below():
    includes = [
        (source, header)
        for source in sorted(CORE.glob("*/*.[ch]"))
        for header in re.findall(r'#\s*include "(.*)"', source.read_text(encoding="utf-8"))
    ]
    upward = [
        f"{source.relative_to(ROOT)} includes {header}"
        for source, header in includes
        if header.partition("/")[0] not in LAYERS[LAYERS.index(source.parent.name) :]
    ]
    assert includes
    assert upward == []
