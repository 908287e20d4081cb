"""`rstream backup` and `rstream check`."""

import json

import pytest

import rstream
from support.cli import on_a_terminal, output_of, run_rstream
from support.store_files import HEADER_SIZE, checkpoint, flip, segments
from support.streams import fill, snapshot

NAME = "s\x1b[2J"


@pytest.fixture
def events(tmp_path):
    with rstream.open(tmp_path / "events", sync="never") as store:
        fill(store, 2048, name=NAME)
        checkpoint(store)
        yield store, tmp_path / "events"


def test_backup_of_a_store_in_use_checks_as_sound(events, tmp_path):
    store, path = events
    result = json.loads(output_of("backup", path, tmp_path / "copy", "--json"))
    assert result["bytes"] == sum(file.stat().st_size for file in (tmp_path / "copy").iterdir())
    assert output_of("check", tmp_path / "copy") == "sound: streams 1, entries 2,048\n"
    with rstream.open(tmp_path / "copy") as copy:
        assert snapshot(copy) == snapshot(store)


def test_damage_is_listed_and_then_salvaged(events, tmp_path):
    _, path = events
    flip(segments(path)[0], HEADER_SIZE + 9)
    result = run_rstream("check", path)
    damaged, lost, verdict = result.stdout.splitlines()
    assert damaged.startswith(f"damaged: {segments(path)[0]}, offset {HEADER_SIZE}: ")
    assert lost == 'lost: "s\\x1b[2J" 1-0 to 1024-0, at most 1,024 entries'
    assert (verdict, result.returncode) == ("readable: streams 1, entries 1,024", 1)
    assert "--salvage" in result.stderr
    assert NAME.encode() not in on_a_terminal("check", path)

    result = run_rstream("check", path, "--salvage", tmp_path / "new", "--json")
    (span,) = json.loads(result.stdout)["lost"]
    assert (span["stream"], span["last"], result.returncode) == (NAME, "1024-0", 3)
    with rstream.open(tmp_path / "new") as store:
        assert store.xlen(NAME) == 1024


def test_salvage_without_loss_succeeds(events, tmp_path):
    _, path = events
    flip(path / "checkpoint", HEADER_SIZE + 9)
    assert output_of("check", path, "--salvage", tmp_path / "new").endswith("nothing is lost\n")


@pytest.mark.parametrize(
    ("arguments", "complaint", "code"),
    [
        (["check", "typo"], "there is no store at typo", 1),
        (["check", "typo", "--salvage", "new"], "there is no store at typo", 1),
        (["backup", "typo", "new"], "there is no store at typo", 1),
        (["backup", "events", "events"], "events is not empty", 1),
        (["backup", "events", "no/parent"], "cannot create no/parent", 1),
        (["check", "events", "--salvage", "events"], "events is not empty", 1),
        (["backup", "events", ""], "a directory is needed", 2),
        (["check", "unix://:secret@/nowhere"], "a directory is needed", 2),
    ],
)
def test_mistake_is_named_and_creates_nothing(events, tmp_path, arguments, complaint, code):
    result = run_rstream(*arguments, cwd=tmp_path)
    assert complaint in result.stderr
    assert "secret" not in result.stderr
    assert (result.returncode, [file.name for file in tmp_path.iterdir()]) == (code, ["events"])
