"""`rstream export`: importing the file gives the same entries, or the export is refused."""

import csv
import gzip
import io
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rstream
from rstream.backends.endpoint import Endpoint
from rstream.files.blocks import read_blocks
from rstream.files.exporting import Export
from rstream.files.formulas import guard
from rstream.files.importing import Import, Tally
from rstream.files.numbering import Numbering
from rstream.files.reading import Source
from support.cli import on_a_terminal, output_of, run_rstream, running_rstream
from support.waiting import PATIENCE

LOOKALIKES = [
    *("0", "-5", "007", "-0", "1.50", "2.0", "23.7", "1e+16", "1e3", "nan", "-inf", "9" * 19),
    *(
        "true",
        "null",
        "[NaN]",
        "-Infinity",
        "\u2003=1",
        "[1]",
        "[1, 2]",
        '{"a":1.0}',
        '"q"',
        "",
        " ",
        "-",
        "=1",
        "'=1",
        "'-5",
        "'",
    ),
    *("2024-02-29", "2023-02-29", "2024-03-01T10:00:00Z", "2024-03-01T10:00:00.000Z"),
    *("2024-03-01T24:00:00", "0001-01-01T00:00:00.000000001", "2024-03-01T10:00:00.120000"),
]
TEXT = st.text("ab1 ,;|\t\r\n\"'\\=-%é\ufeff\u2028\x1b", max_size=4)
NAMES = st.sampled_from(["a", "b"]) | TEXT.filter(bool)
VALUES = st.sampled_from(LOOKALIKES) | TEXT


def exported(store, file_format, **options):
    job, file = Export(store, b"s", file_format, **options), io.BytesIO()
    job.survey(lambda: None)
    job.write(file, lambda: None)
    return file.getvalue()


def imported(data, file_format):
    with rstream.open() as store:
        batches = Source(name="f", format=file_format).batches(io.BufferedReader(io.BytesIO(data)))
        run = Import(store, b"s", Numbering(), Tally(), path=b"", again=False)
        run.add_all(batches, lambda: None)
        return store.xrange("s")


@pytest.mark.parametrize("file_format", ["csv", "tsv", "jsonl", "parquet"])
@settings(max_examples=100)
@given(st.lists(st.dictionaries(NAMES, VALUES, min_size=1, max_size=3), min_size=1, max_size=4))
def test_any_text_comes_back_as_it_was(file_format, rows):
    with rstream.open() as store:
        store.xadd_many("s", rows)
        assert imported(exported(store, file_format), file_format) == store.xrange("s")


@pytest.mark.parametrize("file_format", ["csv", "jsonl", "parquet"])
def test_value_that_looks_like_another_type_comes_back_as_it_was(store, file_format):
    store.xadd("s", {f"f{n}": value for n, value in enumerate(LOOKALIKES)})
    assert imported(exported(store, file_format), file_format) == store.xrange("s")


def test_file_carries_a_stream_on_any_back_end(anywhere, tmp_path):
    name = "out.csv.gz"
    rows = [{"n": n, "v": ""} if n % 3 else {"n": f"0{n}"} for n in range(600)]
    for row in rows:
        anywhere.client.xadd("s", row)
    summary = output_of("export", anywhere.address, "s", tmp_path / name, "--json")
    assert json.loads(summary) == {"exported": 600, "removed_meanwhile": 0}
    output_of("import", anywhere.address, "copy", tmp_path / name)
    assert anywhere.client.xrange("copy") == anywhere.client.xrange("s")


def test_spreadsheet_gets_numbers_as_numbers_and_no_formula(store):
    formulas = ["=1+1", "+A1", "-1+1", "@SUM(1)", "\t=1", "\r=1", " =1", "\uff1d1", "'=1"]
    harmless = ["-5", "+1.5", "-1e-3", "-", "a=b", "'tis"]
    store.xadd_many("s", [{"=name": value} for value in formulas + harmless])
    cells = [row[1] for row in csv.reader(io.StringIO(exported(store, "csv").decode(), newline=""))]
    assert cells == ["'=name", *("'" + each for each in formulas), *harmless]


def test_raw_export_gives_back_the_file_that_was_imported(local):
    text = "a,b\n'=1,=2\n007,\n"
    output_of("import", local.address, "s", "-", "--format", "csv", input=text)
    assert output_of("export", local.address, "s", "--format", "csv", "--raw") == text


def test_json_keeps_its_types(store):
    text = b'{"n":1.50,"zip":"007","o":{"a":[true]},"t":null}\n{"t":"x","n":-2,"zip":"10001"}\n'
    store.xadd_many("s", [fields for _, fields in imported(text, "jsonl")])
    assert exported(store, "jsonl", raw=True) == text


def test_parquet_has_types_where_they_lose_nothing(store):
    rows = [
        {"i": 1, "f": "426", "p": "1.50", "t": "2024-03-01T10:00:00Z", "b": b"\xff\0"},
        {"i": -2, "f": "23.7", "p": "2", "b": ""},
    ]
    store.xadd_many("s", rows * 3000 + [{"i": 3, "late": "x"}])
    data = exported(store, "parquet")
    types = ["string", "int64", "double", "string", "timestamp[ms, tz=UTC]", "binary", "string"]
    assert list(map(str, pq.read_schema(io.BytesIO(data)).types)) == types
    assert imported(data, "parquet") == store.xrange("s")


@pytest.mark.parametrize(
    ("file_format", "pairs", "message"),
    [
        ("csv", ["v", b"\xff"], "not UTF-8 text.*Parquet"),
        ("jsonl", ["v", b"\xff"], "not UTF-8 text.*Parquet"),
        ("csv", ["v", "a\0"], "NUL"),
        ("csv", ["", "a"], "cannot hold this name"),
        ("parquet", ["v", "1", "v", "2"], "comes twice"),
        ("parquet", [b"\xff", "1"], "name that is not UTF-8"),
        ("jsonl", ["_entry_id", "1"], "keeps this name"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_by_entry(store, file_format, pairs, message):
    store.xadd("s", {"ok": "a"}, id="1-0")
    store.execute_command("XADD", "s", "2-0", "ok", "b", *pairs)
    with pytest.raises(rstream.DataError, match=f"entry 2-0, field .*{message}"):
        exported(store, file_format)
    assert len(imported(exported(store, file_format, fields={b"ok"}), file_format)) == 2


def test_failed_export_leaves_the_old_file_and_a_good_one_its_permissions(local, tmp_path):
    (path := tmp_path / "out" / "s.csv.gz").parent.mkdir()
    path.write_text("old")
    path.chmod(0o600)
    local.client.xadd_many("s", [{"v": "a"}, {"v": "b"}, {"v": b"\xff"}], ids=[1, 2, 3])
    assert run_rstream("export", local.address, "s", path).returncode == 1
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "old")
    output_of("export", local.address, "s", path, "--min", 2, "--max", 2)
    assert gzip.decompress(path.read_bytes()) == b"_entry_id,v\n2-0,b\n"
    assert path.stat().st_mode & 0o777 == 0o600


def test_mistyped_store_or_stream_creates_nothing(local, tmp_path):
    assert "no store" in run_rstream("export", tmp_path / "typo", "s", tmp_path / "o.csv").stderr
    assert "no stream" in run_rstream("export", local.address, "typo", tmp_path / "o.csv").stderr
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_export_is_of_the_entries_that_were_there_when_it_began(store):
    store.xadd_many("s", [{"a": 1}, {"a": 2}], ids=[1, 2])
    job, file = Export(store, b"s", "csv"), io.BytesIO()
    job.survey(lambda: None)
    store.xadd("s", {"b": 3}, maxlen=2, approximate=False)
    job.write(file, lambda: None)
    assert (file.getvalue(), job.found, job.written) == (b"_entry_id,a\n2-0,2\n", 2, 1)


def test_json_lines_hold_only_standard_json(store):
    store.xadd("s", {"a": "[NaN]", "b": "-Infinity", "c": "[1.0]", "d": "1" * 20}, id="1-0")
    members = f'"a":"[NaN]","b":"-Infinity","c":[1.0],"d":"{"1" * 20}"'
    assert exported(store, "jsonl").decode() == '{"_entry_id":"1-0",' + members + "}\n"


def test_every_cell_is_guarded_as_it_would_be_alone(store):
    starts = [*map(chr, range(1, 128)), "\u2003", "\uff1d", "é"]
    texts = [start + rest for start in starts for rest in ("", "=", "1", "1e", "1.5e-3", "1+1")]
    store.xadd_many("s", [{"v": text} for text in texts])
    rows = csv.DictReader(io.StringIO(exported(store, "csv").decode(), newline=""))
    assert [row["v"] for row in rows] == list(map(guard, texts))


def test_large_values_are_read_a_few_at_a_time(store):
    store.xadd_many("s", [{"v": "x" * (1 << 20)}] * 24)
    lengths = [len(block) for block in read_blocks(Endpoint(store), b"s", "-", "+", None)]
    assert (sum(lengths), max(lengths) <= 8) == (24, True)
    for file_format in "csv", "jsonl", "parquet":
        file = io.BufferedReader(io.BytesIO(exported(store, file_format)))
        lengths = list(map(len, Source(name="f", format=file_format).batches(file)))
        assert (sum(lengths), max(lengths) <= 8) == (24, True)


def test_terminal_gets_no_control_characters(local):
    local.client.xadd("s", {"v": "\x1b[2J\x9b"}, id="1-0")
    shown = on_a_terminal("export", local.address, "s", "--format", "csv")
    assert shown == b"_entry_id,v\r\n1-0,\\x1b[2J\\u009b\r\n"


@pytest.mark.parametrize("file_format", ["jsonl", "parquet"])
def test_closed_pipe_ends_it_quietly(local, file_format):
    local.client.xadd_many("s", [{"n": n} for n in range(20_000)])
    with running_rstream("export", local.address, "s", "--format", file_format) as run:
        run.stdout.close()
        assert (run.stderr.read(), run.wait(PATIENCE)) == ("", 141)
