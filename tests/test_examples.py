"""The examples and the benchmark command run as a user runs them."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rstream

ROOT = Path(__file__).resolve().parent.parent
QUICKSTART = ROOT / "examples" / "quickstart.py"
BRIEFLY = "--entries", "250", "--rounds", "1"


def python(*arguments):
    """Run on the rstream that is under test: from the checkout, it would shadow a wheel."""
    search_path = os.pathsep.join([str(Path(rstream.__file__).parent.parent), str(ROOT)])
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=QUICKSTART.parent,
        env={**os.environ, "PYTHONPATH": search_path},
        capture_output=True,
        text=True,
        check=False,
    )


def counts(done):
    assert done.returncode == 0, done.stderr
    return dict(re.findall(r"^(\w+) +([\d,]+)", done.stdout, re.MULTILINE))


def test_quickstart_consumes_all_that_it_appended():
    done = python(QUICKSTART, "--events", "12345")
    total = "12,345"
    assert counts(done) == {"appended": total, "reopened": total, "consumed": total, "pending": "0"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("events.csv", b"user;price\r\n007;1.50\r\n8;2\r\n"),
        ("events.jsonl.gz", gzip.compress(b'{"user": "007", "price": 1.50}\n{"user": 8}\n')),
    ],
    ids=["csv", "jsonl.gz"],
)
def test_quickstart_takes_a_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    done = python(QUICKSTART, tmp_path / name)
    assert counts(done)["consumed"] == "2"
    assert "{b'user': b'007', b'price': b'1.50'}" in done.stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "No such file"), ("a,b\n", "no events"), ("a,b\n1,2,3\n", "line 2: 3 cells")],
)
def test_quickstart_explains_a_bad_file_in_one_line(tmp_path, content, message):
    path = tmp_path / "events.csv"
    if content is not None:
        path.write_text(content)
    done = python(QUICKSTART, path)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert message in line


def totals(example):
    """Run an example, and return the first number on each line by the words before it."""
    done = python(QUICKSTART.with_name(example))
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    lines = re.findall(r"^([a-z ]+?) +(\d+)(?: |$)", done.stdout, re.MULTILINE)
    return {label: int(number) for label, number in lines}, done.stdout


def test_flash_sale_sells_the_stock_once_despite_a_kill_and_a_poison_order():
    found, output = totals("flash_sale.py")
    assert (found["sold"], found["buyers"], found["recorded"]) == (600, 600, 599)
    assert (found["workers killed"], found["dead letters"]) == (1, 1)
    assert found["paid"] + found["cancelled"] == 599
    assert min(found["paid"], found["cancelled"]) > 0
    assert "order 13: ValueError" in output


def test_event_sourcing_overdraws_no_account_and_its_projections_agree():
    found, output = totals("event_sourcing.py")
    assert found["accepted"] == 100 // 30 + 250 // 30
    assert found["conflicts"] > 0
    assert output.count("{'account:ann': 10, 'account:bob': 10}") == 2


def test_pipeline_bills_each_order_once_despite_failures():
    found, _ = totals("pipeline.py")
    assert found.pop("failures") > 0
    assert found.pop("cents") == 1000 * (350 + 475)
    assert found == dict.fromkeys(["lines", "items", "charges", "invoices", "orders"], 1000)


def test_plot_draws_the_chosen_trades(tmp_path):
    done = python(QUICKSTART.with_name("plot.py"), tmp_path / "prices.png")
    assert done.returncode == 0, done.stderr
    assert "{'sym': 'string', 'price': 'float64'}" in done.stdout
    assert (tmp_path / "prices.png").read_bytes().startswith(b"\x89PNG")


def test_benchmarks_survey_the_command_line():
    done = python("-m", "benchmarks", *BRIEFLY, "--rows", "survey-cli", "--calls", "4 KB")
    assert done.returncode == 0, done.stderr
    assert set(re.findall(r"^ +[\d.]+x [\d,. ]+(\w+)", done.stdout, re.MULTILINE)) == {
        "import",
        "export",
        "tail",
    }


def test_benchmarks_do_and_check_every_row(tmp_path):
    (tmp_path / "events.csv").write_text("user,note\n1,café\n2,\n", encoding="utf-8")
    rows = python("-c", "from benchmarks.__main__ import ROWS; print(*ROWS)").stdout.split()
    rows.remove("survey-cli")  # which starts Python a hundred times
    done = python("-m", "benchmarks", "--data", tmp_path, *BRIEFLY, "--rows", *rows)
    assert done.returncode == 0, done.stderr
    for label in "xadd", "xrange", "read and ack", "entry", "pending":
        assert re.search(rf"^{label},.* rstream +[-\d]", done.stdout, re.MULTILINE), done.stdout
    surveyed = re.findall(
        r"^ +[\d.]+x [\d,. ]+(?:met|floor|MISSED) +(\w+)", done.stdout, re.MULTILINE
    )
    assert set(surveyed) == {name for name in dir(rstream.Store) if not name.startswith("_")}
