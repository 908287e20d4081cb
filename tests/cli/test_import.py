"""`rstream import`: every row goes in once, whatever happens on the way."""

import gzip
import json
import signal
import subprocess
import sys
from datetime import date, datetime, time, timezone
from decimal import Decimal
from time import sleep

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rstream import DataError, StreamFullError
from rstream.files.batches import Table
from rstream.files.importing import Import, Tally
from rstream.files.numbering import Numbering
from rstream.monitoring import Sampler
from support.cli import RSTREAM, on_a_terminal, output_of, run_rstream, running_rstream
from support.serving import serving
from support.waiting import PATIENCE, wait_until


def rows(start, stop):
    return "".join(f"{n},{'x' * 50}\n" for n in range(start, stop))


def numbers(side):
    return [int(fields[b"n"]) for _, fields in side.client.xrange("s")]


def ids(side):
    return [id.decode() for id, _ in side.client.xrange("s")]


@pytest.fixture
def load(tmp_path):
    """A function that writes a file and imports it into the stream "s"."""

    def load(side, content, *options, name="in.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return run_rstream("import", side.address, "s", tmp_path / name, *options)

    return load


def add_in_process(client, *batches):
    tally = Tally()
    tables = (Table(range(1, len(each) + 1), {"n": list(map(str, each))}) for each in batches)
    Import(client, b"s", Numbering(), tally, path=b"", again=False).add_all(tables, lambda: None)
    return tally


def test_rerun_after_repairing_a_bad_row_adds_just_the_rest(anywhere, load):
    result = load(anywhere, f"n,v\n{rows(0, 2500)}oops\n{rows(2501, 2600)}", "--json")
    assert result.returncode == 1
    assert "in.csv, line 2502: 1 cells" in result.stderr
    assert "rows up to line 2501, and none after it" in result.stderr
    summary = {"imported": 2500, "skipped": 0, "complete": False, "bad_line": 2502}
    assert json.loads(result.stdout) == summary
    assert numbers(anywhere) == list(range(2500))

    resaved = f"\ufeffn,v\n{rows(0, 2600)}".replace("\n", "\r\n").replace(",", ";")
    result = load(anywhere, resaved, name="repaired.csv")
    assert result.stdout == "rows imported: 100; skipped, as an earlier run imported them: 2,500\n"
    assert numbers(anywhere) == list(range(2600))


def test_json_lines_resume_although_the_repair_changes_how_they_are_read(local, load):
    lines = [f'{{"n": {n}, "v": "a\\n"}}\n' for n in range(5)]
    assert load(local, "".join([*lines[:3], "{\n", lines[4]]), name="in.jsonl").returncode == 1
    assert load(local, "".join(lines), name="in.jsonl").returncode == 0
    assert numbers(local) == list(range(5))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_rerun_after_a_signal_neither_repeats_nor_skips(local, number, code):
    arguments = ("import", local.address, "s", "-", "--format", "csv")
    with running_rstream(*arguments, stdin=subprocess.PIPE) as run:
        run.stdin.write("n,v\n" + rows(0, 40_000))
        run.stdin.flush()
        wait_until(lambda: local.client.xlen("s"))
        run.send_signal(number)
        assert run.wait(PATIENCE) == code
    assert 0 < local.client.xlen("s") < 50_000
    output_of(*arguments, input="n,v\n" + rows(0, 50_000))
    assert numbers(local) == list(range(50_000))


def test_two_runs_at_once_add_each_row_once(local, tmp_path):
    (path := tmp_path / "in.csv").write_text("n,v\n" + rows(0, 50_000))
    arguments = ("import", local.address, "s", path)
    with running_rstream(*arguments) as one, running_rstream(*arguments) as other:
        assert 0 in {one.wait(PATIENCE), other.wait(PATIENCE)}
    assert numbers(local) == list(range(50_000))


def test_rows_that_a_full_stream_refused_do_not_count_as_imported(store):
    store.xgroup_create("s", "g", mkstream=True)
    store.set_retention("s", maxlen=2, unacked="reject")
    with pytest.raises(StreamFullError):
        add_in_process(store, [0, 1, 2, 3])
    store.set_retention("s", maxlen=100)
    store.xadd_many("s", [{"n": -1}] * 2)
    assert add_in_process(store, [0], [1, 2, 3]) == Tally(imported=2, skipped=2, last_line=3)
    assert [int(fields[b"n"]) for _, fields in store.xrange("s")] == [0, 1, -1, -1, 2, 3]


def test_server_with_a_full_stream_keeps_only_the_rows_before_the_refusal(local):
    local.client.xgroup_create("s", "g", mkstream=True)
    local.client.set_retention("s", max_bytes=500, unacked="reject")
    content = f"n,v\n0,a\n1,{'x' * 1000}\n2,c\n"
    with serving(local.address, "--bind", "127.0.0.1", "--port", 0) as served:
        arguments = ("import", served.url, "s", "-", "--format", "csv")
        assert "STREAMFULL" in run_rstream(*arguments, input=content).stderr
        assert numbers(local) == [0]
        local.client.set_retention("s", maxlen=100)
        output_of(*arguments, input=content)
    assert numbers(local) == [0, 1, 2]


def test_each_file_is_remembered_until_the_stream_is_deleted(store):
    runs = [[1, 2], [3], [1, 2], [3, 4]]
    assert [add_in_process(store, each).imported for each in runs] == [2, 1, 0, 1]
    store.xtrim("s", maxlen=0)
    assert add_in_process(store, [1, 2]).imported == 0
    assert store.xlen("rstream:import:{0}:s") == 2
    store.delete("s")
    assert [add_in_process(store, each).imported for each in ([5, 6, 7, 8], [1, 2])] == [4, 2]
    store.delete("s")
    store.xadd_many("s", [{"n": 0}] * 10, ids=[f"{2**50}-*"] * 10)
    assert add_in_process(store, [1, 2]).imported == 2


@pytest.mark.parametrize("kept", [10, 9, 5, 0])
@pytest.mark.parametrize("ids", ["*", "1-*", f"{2**50}-*"])
def test_rows_are_never_skipped_for_a_stream_that_was_deleted_and_refilled(store, ids, kept):
    add_in_process(store, [1, 2])
    sleep(0.002)  # a receipt cannot tell its own millisecond from before
    store.delete("s")
    store.xadd_many("s", [{"n": 0}] * 10, ids=[ids] * 10)
    store.xtrim("s", maxlen=kept, approximate=False)
    if kept == 10 or (kept == 9 and ids != "1-*"):
        assert add_in_process(store, [1, 2]).imported == 2
    else:
        with pytest.raises(DataError, match="may have been deleted"):
            add_in_process(store, [1, 2])


def test_stream_that_others_wrote_to_and_trimmed_is_resumed_when_vouched_for(anywhere, load):
    load(anywhere, "n,v\n1,a\n")
    anywhere.client.xadd("s", {"n": 7}, id=f"{2**50}-0", maxlen=1, approximate=False)
    assert "--same-stream" in load(anywhere, "n,v\n1,a\n2,b\n").stderr
    assert load(anywhere, "n,v\n1,a\n2,b\n", "--same-stream").returncode == 0
    assert load(anywhere, "n,v\n1,a\n2,b\n3,c\n").returncode == 0
    assert numbers(anywhere) == [7, 2, 3]


@pytest.mark.parametrize("edited", ["n,v\n7,a\n1,b\n", "n,v\n7,c\n0,a\n1,b\n", "n,w\n0,a\n1,b\n"])
def test_file_edited_at_its_start_is_not_added_twice(local, load, edited):
    load(local, "n,v\n0,a\n1,b\n")
    result = load(local, edited)
    assert (result.returncode, numbers(local)) == (1, [0, 1])
    assert "--new-file" in result.stderr


def test_new_file_under_an_old_name_is_added_once(local, load):
    for content in "n,v\n0,a\n", "n,v\n1,b\n", "n,v\n1,b\n2,c\n", "n,v\n0,a\n":
        assert load(local, content, "--new-file").returncode == 0
    assert numbers(local) == [0, 1, 2]


def test_change_to_imported_rows_is_refused_until_asked_again(local, load):
    changed = "n,v\n0,a\n7,b\n2,c\n"
    load(local, "n,v\n0,a\n1,b\nbad\n")
    result = load(local, changed)
    assert (result.returncode, numbers(local)) == (1, [0, 1])
    assert "--again" in result.stderr
    load(local, changed + "bad\n", "--again")
    load(local, changed + "3,d\n", "--again")
    assert local.client.xlen("s") == 2 + 4


def test_times_become_ids_and_a_late_row_needs_a_decision(anywhere, load):
    content = "n,t\n0,1.0015\n1,1.001\n2,3\n3,2\n4,4\n"
    options = ("--time-column", "t", "--time-unit", "s")
    result = load(anywhere, content, *options)
    assert "line 5: '2' in 't' is earlier" in result.stderr
    assert "--allow-late" in result.stderr
    load(anywhere, content, *options, "--allow-late")
    assert ids(anywhere) == ["1001-0", "1001-1", "3000-0", "3000-1", "4000-0"]
    assert anywhere.client.xrange("s")[3][1] == {b"n": b"3", b"t": b"2"}


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("Orders, March\na,b,c\n1,é,3\n", ["--header-line", "2"]),
        ("a,b,c\n1,é,3\n".encode("cp1252"), ["--encoding", "cp1252"]),
        ("a:b:c\n1:é:3\n4,5\n", ["--delimiter", ":"]),
    ],
)
def test_unclear_file_is_refused_with_the_flag_that_reads_it(local, load, content, flags):
    assert flags[0] in load(local, content).stderr
    local.client.delete("s")
    load(local, content, *flags)
    assert local.client.xrange("s")[0][1] == {b"a": b"1", b"b": "é".encode(), b"c": b"3"}


def test_first_row_of_numbers_is_not_taken_for_a_header(local, load):
    assert "--columns" in load(local, "0,1.5\n1,2.5\n").stderr
    load(local, "0,1.5\n1,2.5\n", "--columns", "n,v")
    assert numbers(local) == [0, 1]


def test_ids_of_an_export_must_rise_unless_new_ones_are_wanted(local, load):
    local.client.xadd("s", {"n": 0}, id="9-0")
    assert "line 2: the ID 5-0 is not above 9-0" in load(local, "_entry_id,n\n5-0,1\n").stderr
    load(local, "_entry_id,n\n5-0,1\n", "--new-ids")
    assert [fields for _, fields in local.client.xrange("s")] == [{b"n": b"0"}, {b"n": b"1"}]


@pytest.mark.parametrize("bad", ["5-1", "5-0", "4-9", "", "7", "7-0 7-1", f"{2**64}-0"])
def test_bad_id_stops_the_import_at_its_line(bad):
    table = Table([2, 3, 4], {"_entry_id": ["5-1", bad, "9-0"], "n": ["a", "b", "c"]})
    batch, chosen, failure = Numbering().apply(table, (0, 0))
    assert (list(batch.events()), chosen.tolist(), failure.line) == ([{"n": "a"}], [(5, 1)], 3)


def test_parquet_of_any_type_comes_through_a_gzipped_pipe(local):
    columns = {
        "int": ([-5, None], b"-5"),
        "float": ([2.0, None], b"2.0"),
        "decimal": ([Decimal("1.50"), None], b"1.50"),
        "flag": ([True, None], b"true"),
        "day": ([date(2024, 3, 1), None], b"2024-03-01"),
        "at": ([datetime(2024, 3, 1, tzinfo=timezone.utc), None], b"2024-03-01T00:00:00.000000Z"),
        "time": ([time(1, 2), None], b"01:02:00.000000"),
        "blob": ([b"\xff\0", None], b"\xff\0"),
        "nested": ([{"a": [1, None]}, None], b'{"a":[1,null]}'),
        "label": (pa.array(["007", ""]).dictionary_encode(), b"007"),
    }
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({name: each[0] for name, each in columns.items()}), sink)
    data = gzip.compress(sink.getvalue().to_pybytes())
    output_of("import", local.address, "s", "-", "--format", "parquet", input=data, text=False)
    first = {name.encode(): each[1] for name, each in columns.items()}
    assert [fields for _, fields in local.client.xrange("s")] == [first, {b"label": b""}]


@pytest.mark.parametrize(
    ("name", "options", "code", "message"),
    [
        ("missing.csv", [], 1, "No such file"),
        ("in.txt", [], 2, "--format"),
        ("in.txt", ["--format", "parquet"], 1, "bad Parquet"),
        ("in.txt", ["--format", "csv", "--encoding", "hex"], 2, "not an encoding"),
        ("in.txt", ["--format", "csv", "--timezone", "Mars/Base"], 2, "not a zone"),
    ],
)
def test_mistake_is_explained_and_creates_no_store(tmp_path, name, options, code, message):
    (tmp_path / "in.txt").write_text("a\n1\n")
    result = run_rstream("import", tmp_path / "new", "s", tmp_path / name, *options)
    assert result.returncode == code
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "new").exists()


def test_missing_pyarrow_is_named(tmp_path):
    (tmp_path / "in.parquet").touch()
    program = f"import sys; sys.modules['pyarrow'] = None; {RSTREAM[-1]}"
    command = [sys.executable, "-c", program, "import", "new", "s", "in.parquet"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr.startswith("rstream: this needs pyarrow: run `pip install")


def test_terminal_gets_a_progress_bar(local, tmp_path):
    (tmp_path / "in.csv").write_text("n\n1\n")
    assert b"100%" in on_a_terminal("import", local.address, "s", tmp_path / "in.csv")


def test_receipts_are_not_monitored_as_a_stream(store):
    add_in_process(store, [1])
    assert list(Sampler(store).sample().streams) == [b"s"]


def test_row_of_an_export_with_no_field_left_stops_the_import(local, load):
    result = load(local, "_entry_id,n,v,_empty_fields\n1-0,1,,\n2-0,,b,\n3-0,,,\n")
    assert "line 4: has an ID but no field" in result.stderr
    assert local.client.xrange("s") == [(b"1-0", {b"n": b"1"}), (b"2-0", {b"v": b"b"})]
