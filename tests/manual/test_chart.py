"""The README's chart is drawn from the figures in docs/benchmarks.md."""

import runpy
from xml.etree import ElementTree

from support.pages import ROOT


def test_chart_shows_the_current_figures():
    chart = runpy.run_path(str(ROOT / "benchmarks" / "chart.py"))
    [axes] = chart["draw"]().axes
    saved = [text.text for text in ElementTree.parse(chart["CHART"]).findall(".//{*}text")]
    assert saved == [text.get_text() for text in axes.texts], "run `python -m benchmarks.chart`"
