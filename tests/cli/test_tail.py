"""`rstream tail`."""

import json
import signal

import pytest

from rstream.cli.replies import as_json, entry_lines, quoted
from support.cli import on_a_terminal, output_of, run_rstream, running_rstream
from support.waiting import PATIENCE


def fill(side, count):
    pipeline = side.client.pipeline(transaction=False)
    for n in range(1, count + 1):
        pipeline.xadd("s", {"n": n}, id=f"{n}-0")
    pipeline.execute()


def lines(first, last):
    return "".join(f"{n}-0 n={n}\n" for n in range(first, last + 1))


def test_last_ten_entries_are_the_default(anywhere):
    fill(anywhere, 25)
    assert output_of("tail", anywhere.address, "s") == lines(16, 25)


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ("-n 0", 3001),
        ("-n 2500", 501),
        ("-n 3000", 1),
        (f"-n {10**30}", 1),
        ("--after 0", 1),
        ("--after 2998-0", 2999),
        (f"--after {2**64 - 1}-{2**64 - 1}", 3001),
    ],
)
def test_start_is_a_count_or_an_id(local, options, first):
    fill(local, 3000)
    assert output_of("tail", local.address, "s", *options.split()) == lines(first, 3000)


def test_any_entry_takes_one_line_and_cannot_drive_the_terminal(local):
    fields = "a b", 'x="1"\n', "c", b"\x1b[2J\xff\\", "d", "é\u0085\u202e", "e", "", "e", "plain"
    local.client.execute_command("XADD", "s", "1-0", *fields)
    line = r'1-0 "a b"="x=\"1\"\n" c="\x1b[2J\xff\\" d="é\u0085\u202e" e="" e=plain'
    assert output_of("tail", local.address, "s") == line + "\n"
    assert on_a_terminal("tail", local.address, "s") == line.encode() + b"\r\n"


def test_json_gives_back_every_byte(anywhere):
    fields = {b"\xfe": bytes(range(256)), b"n": b"007", "é".encode(): b""}
    anywhere.client.xadd(b"\xff", fields, id="1-0")
    entry = json.loads(output_of("tail", anywhere.address, b"\xff", "--json"))
    texts = [
        text.encode(errors="surrogateescape") for pair in entry["fields"].items() for text in pair
    ]
    assert (entry["id"], dict(zip(texts[::2], texts[1::2], strict=True))) == ("1-0", fields)


def test_following_waits_for_the_stream_and_misses_nothing(anywhere):
    with running_rstream("tail", anywhere.address, "s", "-f", "--after", 0) as tail:
        assert "no stream s yet" in tail.stderr.readline()
        fill(anywhere, 1500)
        assert "".join(tail.stdout.readline() for _ in range(1500)) == lines(1, 1500)
        anywhere.client.xadd("s", {"n": 1501}, id="1501-0")
        assert tail.stdout.readline() == lines(1501, 1501)
        tail.send_signal(signal.SIGINT)
        assert tail.communicate(timeout=PATIENCE) == ("", "")
        assert tail.returncode == 130


def test_following_a_stream_that_is_yet_to_come_starts_at_its_first_entry(local):
    with running_rstream("tail", local.address, "s", "-f", "-n", 0) as tail:
        assert "no stream s yet" in tail.stderr.readline()
        fill(local, 1)
        assert tail.stdout.readline() == lines(1, 1)


@pytest.mark.parametrize("count", [1, 30_000], ids=["idle", "busy"])
def test_closed_pipe_ends_following_quietly(local, count):
    fill(local, count)
    with running_rstream("tail", local.address, "s", "-f", "--after", 0) as tail:
        tail.stdout.readline()
        tail.stdout.close()
        assert (tail.wait(PATIENCE), tail.stderr.read()) == (141, "")


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        ("typo", 1, "there is no stream typo"),
        ("parts -f", 1, "name a partition, as parts:0"),
        ("s --after yesterday", 2, "is not an ID"),
        ("s --after 1 -n 1", 2, "either --lines or --after"),
    ],
)
def test_mistake_is_named(local, arguments, code, complaint):
    local.client.xadd("parts:partitions", {"partitions": 2})
    result = run_rstream("tail", local.address, *arguments.split())
    assert (result.returncode, result.stdout) == (code, "")
    assert complaint in result.stderr


def test_every_byte_is_shown_as_it_is_outside_an_entry():
    for text in b"", *(form % byte for form in (b"%c", b"a%c") for byte in range(256)):
        entries = [(b"1-0", [text, text])]
        assert entry_lines(entries) == f"1-0 {quoted(text)}={quoted(text)}\n"
        fields = as_json({text: text})
        assert entry_lines(entries, json=True) == f'{{"id": "1-0", "fields": {fields}}}\n'
