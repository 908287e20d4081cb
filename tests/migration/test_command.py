"""What a user of `rstream migrate` sees."""

import json

import pytest

from support.cli import on_a_terminal, output_of, run_rstream
from support.migration import add_numbered, following
from support.waiting import PATIENCE


def test_progress_is_shown_on_a_terminal_only(side, tmp_path):
    source = side("store")
    add_numbered(source, "s", [1, 2])
    result = run_rstream("migrate", source.address, tmp_path / "piped")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "copied and verified: streams 1, entries 2\n"
    assert b"verified" in on_a_terminal("migrate", source.address, tmp_path / "shown")


@pytest.mark.parametrize("source", ["{}/typo", "{}", "unix://{}/no-socket"])
def test_mistyped_source_creates_no_store(tmp_path, source):
    result = run_rstream("migrate", source.format(tmp_path), tmp_path / "target")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert list(tmp_path.iterdir()) == []


def test_outcome_is_there_for_scripts(side, tmp_path):
    source = side("store")
    add_numbered(source, "s", [1, 2])
    copied = output_of("migrate", source.address, tmp_path / "copy", "--json")
    assert json.loads(copied) == {"streams": 1, "entries": 2}
    with following(source.address, tmp_path / "standby") as follower:
        follower.terminate()
        follower.wait(PATIENCE)
    assert json.loads(output_of("promote", tmp_path / "standby", "--json")) == {"streams": 1}
