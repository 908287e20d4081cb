"""Reading events from CSV and JSON Lines files, as people really save them."""

import gzip
import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rstream import DataError
from rstream.files import is_event_file, read_events
from rstream.files.batches import RowError, Table
from rstream.files.reading import Source

CLEAN = "user,price,note\n007,1.50,café\n8,NA,\n"
EVENTS = [
    {"user": "007", "price": "1.50", "note": "café"},
    {"user": "8", "price": "NA", "note": ""},
]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="events.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_events(path, **options))

    return write_and_read


SAVED_AS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Orders in March\n\n" + CLEAN,
    "padded title": "Orders in March,,\n,,\n" + CLEAN,
    "title with another delimiter": "Orders, March\n" + CLEAN.replace(",", ";"),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "quoted": '"user","price","note"\n"007","1.50","café"\n"8","NA",""\n',
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_csv_gives_the_same_events_however_it_was_saved(read, content):
    assert read(content) == EVENTS


def test_skipped_title_is_logged(read, caplog):
    read("Orders\n" + CLEAN)
    assert "line 1: skipped 'Orders'" in caplog.text


def test_decimal_commas_are_not_delimiters(read):
    assert read("a;b\n1,5;2,5\n") == [{"a": "1,5", "b": "2,5"}]


def test_single_column_keeps_other_delimiters_in_its_text(read):
    assert read("agent\nX11; Linux\ncurl\n") == [{"agent": "X11; Linux"}, {"agent": "curl"}]


def test_quoted_cell_may_be_long_and_span_lines(read):
    text = 'a, "b"\r\n' * 50_000
    assert read('id,text\n1,"{}"\n'.format(text.replace('"', '""'))) == [{"id": "1", "text": text}]


@pytest.mark.parametrize("content", ["", "\n\n", "user,price\n"])
def test_csv_without_rows_has_no_events(read, content):
    assert read(content) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3\n", "line 3: 1 cells, but the header on line 1 has 2"),
        ('a,b\n"1\n",2\n\n3,4,5\n', "line 5: 3 cells"),
        ("Orders, March\n" + CLEAN, "line 2: 3 cells, but the header on line 1 has 2"),
        ("\na,b,a\n1,2,3\n", "line 2: the header has two columns named 'a'"),
        ("a,,c\n1,2,3\n", "line 2: column 2 holds '2' but has no name"),
        (CLEAN + CLEAN, "line 4: repeats the header"),
        ('a,b\n1,"2\n3,4\n', "line 2: bad CSV"),
        (CLEAN.encode("cp1252"), "line 2: not utf-8 text"),
        (CLEAN.encode("utf-16"), "line 1: not utf-8 text"),
        (CLEAN.encode("utf-16-le"), "line 1: not utf-8 text"),
    ],
)
def test_bad_csv_is_refused_with_its_line_and_cause(read, content, message):
    with pytest.raises(DataError, match=f"events.csv, {message}"):
        read(content)


def test_another_encoding_can_be_named(read):
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == EVENTS


def test_json_lines_give_the_same_events_as_csv(read):
    content = "\ufeff" + "\r\n\r\n".join(map(json.dumps, EVENTS))
    assert read(content, "events.jsonl") == EVENTS


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ('"caf\\u00e9 \\ud83d\\ude00"', "café 😀"),
        ('"a\u2028b"', "a\u2028b"),
        ("true", "true"),
        ("null", "null"),
        ("1.50", "1.50"),
        ("-0", "-0"),
        ("1e400", "1e400"),
        ("123456789012345678901234567890", "123456789012345678901234567890"),
        (
            '{"z": [1.10, "1", null], "a": {"\\u00e9": "\\""}}',
            '{"z":[1.10,"1",null],"a":{"é":"\\""}}',
        ),
    ],
)
def test_json_value_is_kept_whole(read, written, stored):
    assert read(f'{{"v": {written}}}', "events.jsonl") == [{"v": stored}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": 1', "bad JSON at column 8"),
        ("[1]", "expected a JSON object"),
        ("{}", "expected a JSON object with at least one key"),
        ('{"a": {"b": 1, "b": 2}}', "the key 'b' appears twice"),
        ('{"a": "\\ud800"}', "a .u escape is half of a surrogate pair"),
        pytest.param('{"a":' + "[" * 10**6, "the JSON is nested too deeply", id="deep"),
    ],
)
def test_bad_json_is_refused_with_its_line_and_cause(read, line, message):
    with pytest.raises(DataError, match=f"events.jsonl, line 3: {message}"):
        read('{"a": 1}\n\n' + line, "events.jsonl")


def test_gzip_is_read_by_name(read):
    assert read(gzip.compress(CLEAN.encode()), "EVENTS.CSV.GZ") == EVENTS


@pytest.mark.parametrize("content", [CLEAN, gzip.compress(CLEAN.encode(), mtime=0)[:-9]])
def test_damaged_gzip_is_refused(read, content):
    with pytest.raises(DataError, match="bad gzip data"):
        read(content, "events.csv.gz")


def test_unknown_kind_of_file_is_refused(read):
    assert not is_event_file("events.xlsx")
    with pytest.raises(DataError, match=r"must end in \.csv"):
        read(CLEAN, "events.xlsx")


def test_events_come_before_the_file_has_been_read(tmp_path):
    path = tmp_path / "events.csv"
    path.write_bytes(b"a,b\n" + b"1,2\n" * 1000 + b"\xff")
    events = read_events(path)
    assert next(events) == {"a": "1", "b": "2"}
    with pytest.raises(DataError, match="line 1002"):
        list(events)


@pytest.mark.parametrize("size", range(1, 9))
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_and_their_lines_do_not_depend_on_where_chunks_end(read, monkeypatch, size, end):
    monkeypatch.setattr("rstream.files.lines._CHUNK_CHARACTERS", size)
    content = f'a,b{end}1,"x{end}y{end}"{end}{end}2,z{end}'
    assert read(content) == [{"a": "1", "b": f"x{end}y{end}"}, {"a": "2", "b": "z"}]
    with pytest.raises(DataError, match="line 7: 1 cells"):
        read(content + "3")


JSON_PIECES = [
    *(
        '"a"',
        '"\\u0061"',
        '"é\\n\\/\\u001F"',
        '"\\ud83d\\uDE00"',
        '"\\ud800"',
        '"\\x"',
        '"\t"',
        '"',
    ),
    *("\\", "1", "0", ".5", "-", "E+", "null", "tru", "NaN", "Infinity", '"a":', '{"a":1', "[1"),
    *(",", ":", "{", "}", "[", "]", " ", "\xa0"),
]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


class Number(str):
    pass


def as_python_reads(line):
    """Return the event by the standard library's parser, or None if the line is to be refused."""

    def unique(pairs):
        if len(dict(pairs)) < len(pairs):
            raise ValueError
        return dict(pairs)

    def compact(value):
        if isinstance(value, list):
            return f"[{','.join(map(compact, value))}]"
        if isinstance(value, dict):
            return "{" + ",".join(f"{compact(k)}:{compact(v)}" for k, v in value.items()) + "}"
        return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)

    numbers = dict.fromkeys(["parse_int", "parse_float", "parse_constant"], Number)
    try:
        members = json.loads(line.rstrip(), object_pairs_hook=unique, **numbers)
        compact(members).encode()
    except ValueError:
        return None
    return {k: v if isinstance(v, str) else compact(v) for k, v in members.items()}


def as_we_read(line):
    try:
        (batch,) = Source(name="f", format="jsonl").batches(io.BufferedReader(io.BytesIO(line)))
    except RowError:
        return None
    (event,) = batch.events()
    return event


def test_broken_json_is_refused_and_the_rest_read_as_by_the_standard_library():
    chance, accepted = random.Random(5), 0
    for _ in range(12_000):
        middle = "".join(chance.choices(JSON_PIECES, k=chance.randrange(1, 5)))
        line = chance.choice(['{"k":%s}', '{"a":[%s]}', '{"k":{"a":%s}}', '{"a":1%s']) % middle
        event = as_we_read(line.encode())
        assert event == as_python_reads(line), line
        accepted += event is not None
    assert accepted > 400


@given(st.dictionaries(st.text(), JSON_VALUES, min_size=1, max_size=3), st.booleans())
def test_any_object_is_read_as_by_the_standard_library(members, is_ascii):
    line = json.dumps(members, ensure_ascii=is_ascii)
    assert as_we_read(line.encode()) == as_python_reads(line) is not None


def test_repeated_key_is_found_among_many(read):
    members = ",".join(f'"{n}":0' for n in [*range(100_000), 7])
    with pytest.raises(DataError, match="the key '7' appears twice"):
        read('{"a":{' + members + "}}", "events.jsonl")


def outcome_of(text):
    source = Source(name="in.csv", format="csv", delimiter=",", header_line=1)
    events = []
    try:
        for batch in source.batches(io.BufferedReader(io.BytesIO(text.encode()))):
            events += zip(batch.lines, batch.events(), strict=True)
    except RowError as error:
        return events, error.line
    return events, None


@given(
    st.sampled_from(["a", "a,b", "a,,b"]),
    st.lists(st.sampled_from(["a", "b", " ", ",", "\n", "\r", "\r\n", "1,2\n", "1,,2\n"])),
)
def test_csv_is_read_the_same_with_a_quote_in_it_as_without(header, pieces):
    text = f"{header}\n{''.join(pieces)}"
    assert outcome_of(text) == outcome_of(text + '\n""')


def test_commas_in_a_tsv_file_are_text(read):
    assert read("a,b,c\tx\n1,2,3\ty\n", "in.tsv") == [{"a,b,c": "1,2,3", "x": "y"}]


@given(
    st.lists(
        st.tuples(*[st.sampled_from([..., None, "", 'a"\n', 0, 1.5])] * 3).filter(
            lambda values: values != (...,) * 3
        ),
        min_size=1,
    )
)
def test_objects_with_missing_keys_and_nulls_are_read_and_digested_as_any_others(rows):
    objects = [{k: v for k, v in zip("abc", row, strict=True) if v is not ...} for row in rows]
    text = "".join(f"{json.dumps(each)}\n" for each in objects)
    source = Source(name="in.jsonl", format="jsonl")
    (batch,) = source.batches(io.BufferedReader(io.BytesIO(text.encode())))
    events = [
        {k: v if isinstance(v, str) else json.dumps(v) for k, v in each.items()} for each in objects
    ]
    assert list(batch.events()) == events
    columns = {name: [event.get(name) for event in events] for name in "abc"}
    assert batch.spell() == Table(batch.lines, columns, is_sparse=True).spell()
