"""Draws the README's chart from the tables in docs/benchmarks.md: `python -m benchmarks.chart`."""

import re
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"
CHART = DOCS / "speed.svg"

# Each is legible on both white and black, since the background is the reader's.
_INK, _OURS, _THEIRS = "#768089", "#2f81f7", "#9aa2ab"
_SECONDS = {"ns": 1e-9, "µs": 1e-6}


@dataclass(frozen=True, slots=True)
class Panel:
    title: str
    conditions: str
    section: str  # these three find Redis's ratio in the page
    row: str
    column: str


PANELS = (
    Panel("Append", "on disk, synced every second", "On disk", "`xadd`, `everysec`", "against"),
    Panel("Append", "in memory, Redis pipelined", "In memory", "`xadd`", "Redis, pipelined"),
    Panel(
        "Read and ack by 100",
        "on disk, synced every second",
        "On disk",
        "read and ack by 100, `everysec`",
        "against",
    ),
    Panel("Append", "synced on every call (default)", "On disk", "`xadd`, `always`", "against"),
    Panel(
        "Append through a socket",
        "rstream serve, everysec",
        "Server and standby",
        "`XADD`",
        "Redis",
    ),
)


def _rows(page: str) -> dict[tuple[str, str], dict[str, str]]:
    """Return the cells of each row by column, under its section and its first cell."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    section = ""
    for block in SyntaxTreeNode(MarkdownIt().enable("table").parse(page)).children:
        if block.type == "heading":
            section = block.children[0].content
        elif block.type == "table":
            lines = (node for node in block.walk() if node.type == "tr")
            head, *body = ([cell.children[0].content for cell in line.children] for line in lines)
            for cells in body:
                rows.setdefault((section, cells[0]), dict(zip(head, cells, strict=True)))
    return rows


def _rate_and_ratio(panel: Panel, row: dict[str, str]) -> tuple[float, str]:
    time = re.fullmatch(r"([\d,.]+) (ns|µs)", row["rstream"])
    ratio = re.fullmatch(r"(?:Redis )?([\d.]+)x", row[panel.column])
    if not time or not ratio:
        raise ValueError(f"benchmarks.md, {panel.section}: {row} lacks a time or Redis's ratio")
    return 1 / (float(time[1].replace(",", "")) * _SECONDS[time[2]]), ratio[1]


def draw() -> Figure:
    rows = _rows((DOCS / "benchmarks.md").read_text(encoding="utf-8"))
    figure = Figure(figsize=(8, 0.62 * len(PANELS) + 0.5))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(len(PANELS) - 0.45, -1.25))
    axes.axis("off")

    def write(x: float, y: float, text: str, size: int = 10, **style: str) -> None:
        axes.text(x, y, text, size=size, va="center", **{"color": _INK, **style})

    write(1, -0.9, "Entries a second, at the same durability", 12, weight="bold")
    write(99, -0.9, "each pair of bars has its own scale", ha="right")
    for y, panel in enumerate(PANELS):
        rate, ratio = _rate_and_ratio(panel, rows[panel.section, panel.row])
        rates = rate, rate / float(ratio)
        write(1, y - 0.17, panel.title, 11, weight="bold")
        write(1, y + 0.17, panel.conditions)
        bars = zip(("rstream", "Redis"), rates, (_OURS, _THEIRS), (y - 0.17, y + 0.17), strict=True)
        for name, value, color, middle in bars:
            width = 40 * value / max(rates)
            axes.barh(middle, width, height=0.28, left=39, color=color)
            write(38, middle, name, ha="right")
            write(40 + width, middle, f"{float(f'{value:.2g}'):,.0f}")
        write(99, y, f"{ratio}x", 14, ha="right", weight="bold", color=_OURS)
    return figure


def main() -> None:
    fonts = ["Helvetica", "Arial", "DejaVu Sans"]
    settings = {"svg.fonttype": "none", "svg.hashsalt": "rstream", "font.sans-serif": fonts}
    with matplotlib.rc_context(settings):
        draw().savefig(CHART, transparent=True, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
