"""docs/cli.md has every command and option, and the examples in each `--help` run."""

import inspect
import re

import click
import pytest

from rstream.cli.app import COMMANDS, app
from support.pages import ROOT
from support.sample_reader import follow

PAGE = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## ([a-z-]+)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))

# What the examples take for granted.
SETUP = """
import pathlib, rstream

with rstream.open("events") as store:
    store.xadd("orders", {"user": 101, "cents": 5})
    store.xgroup_create("orders", "billing", id="0")
pathlib.Path("shop.py").write_text("def bill(message): pass")
"""
MORE_SETUP = {
    "export": 'rstream.connect("redis://localhost").xadd("orders", {"user": 101})\n',
    "import": """
import gzip

pathlib.Path("orders.csv").write_text("user,cents\\n102,7\\n")
pathlib.Path("log.jsonl.gz").write_bytes(gzip.compress(b'{"ts": 1798790400000, "volts": 5}'))
""",
    "promote": """
from rstream.migration import Migration

rounds = iter([False, True])
with rstream.open("events") as store, rstream.open("standby") as standby:
    Migration(store, standby).follow(lambda: next(rounds, True))
""",
}


def command_named(name):
    return app if name == "rstream" else app.get_command(click.Context(app), name)


def test_page_has_a_section_for_each_command():
    assert sorted(SECTIONS) == sorted(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_section_has_the_arguments_and_exactly_the_options(name):
    command = command_named(name)
    context = click.Context(command)
    usage = " ".join(["rstream", name, *command.collect_usage_pieces(context)[1:]])
    assert f"`{usage}`" in SECTIONS[name]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", SECTIONS[name], re.MULTILINE))
    options = [each for each in command.params if isinstance(each, click.Option)]
    flags = {flag for option in options for flag in option.opts + option.secondary_opts}
    assert set(re.findall(r"`(-[\w-]+)", first_cells)) == flags


@pytest.mark.parametrize("name", ["rstream", *COMMANDS])
def test_examples_in_the_help_run(name, tmp_path):
    examples = inspect.cleandoc(command_named(name).help).partition("Examples:\n")[2]
    assert "rstream " in examples
    examples = re.sub(r" \| jq .*", "", examples)  # which need not be installed
    page = tmp_path / "help.md"
    page.write_text(f"```python{SETUP}{MORE_SETUP.get(name, '')}```\n```sh\n{examples}\n```\n")
    follow(page, tmp_path)
