"""Every sample in README.md and docs/*.md runs and gives what it states, and every link leads on.

For the author of a page (`pytest tests/manual -k guide` runs one):

A page is followed from top to bottom in an empty directory. Its `python` blocks share one fresh
process, so the first must import what the page uses. Each command of its `sh` blocks must succeed.
Blocks in other languages are not run.

Stating results
    A comment that starts like a value, after an expression or a `print`, is compared with it:
    `store.xlen("orders")  # 1`. An `output` block is compared with all that the sample before it
    printed. In both, `...` stands for any text, and an ID from the clock for any other.

What does not end by itself
    `Worker.run()` returns once it is idle. A command such as `rstream serve` (see `ENDLESS`) is
    started, seen to settle and stay alive, and stopped; with a final `&` it runs until the page
    ends. `make` commands get a dry run. A shell has `rstream`, `python` and `PROGRAMS`.

Addresses
    Each `redis://` or `redis+cluster://` host becomes an empty private server. A port after
    `--port` becomes a free one, also in later URLs and `redis-cli -p`. Any other address, and a
    path outside the directory, fails the test without being used.

Notes, as HTML comments just before a block
    <!-- sample: file orders.csv -->    saves the block for a later sample, instead of running it
    <!-- sample: exit 1 -->             its last command ends with this code
    <!-- sample: skip, the reason -->   for the rare one that cannot run in a test
    <!-- sample: setup
    Python that the reader need not see, such as filling a store. It needs no block.
    -->
"""

import socket
from urllib.parse import unquote, urlsplit

import pytest

from support.pages import PAGES, ROOT, anchors, links, samples
from support.sample_reader import follow


def name(page):
    return page.name


def broken_links(page):
    for link in links(page):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if url.scheme:
            continue
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=name)
def test_samples_run_and_give_what_they_state(page, tmp_path):
    follow(page, tmp_path)


def test_few_samples_are_excused():
    found = [sample for page in PAGES for sample in samples(page)]
    assert sum(sample.skip is not None for sample in found) <= len(found) / 10


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name)
def test_links_and_anchors_resolve(page):
    assert list(broken_links(page)) == []


def test_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {ROOT / urlsplit(link).path for link in links(readme)}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```python\nimport rstream\nrstream.nothing\n```", "AttributeError"),
        ("```python\n1 + 1  # 3\n```", "the value is 2"),
        ("```python\nfor x in []:\n    print(x)  # 1\n```", "never ran"),
        ("```python\nprint('a')\n```\n```output\nb\n```", "the output is"),
        ("```sh\ncat missing | sort\n```", "ended with 1"),
        ("```sh\nrstream serve --no-such-option\n```", "ended:"),
        ("```sh\nmake nothing\n```", "No rule"),
        ("```bash\nrstream --help\n```", "mark it as python or sh"),
        ("<!-- sample: skip -->\n```sh\nls\n```", "and its text"),
        ("<!-- sample: file app.py -->\n```python\n1\n```", "no later sample"),
    ],
)
def test_a_wrong_sample_is_noticed(tmp_path, text, complaint):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError, match=complaint):
        follow(tmp_path / "page.md", tmp_path)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```python\nimport socket\nsocket.create_connection(('127.0.0.1', %d))\n```", "not give"),
        ("```sh\ncurl http://127.0.0.1:%d/\n```", "no server here"),
        ("```sh\ncurl 127.0.0.1:%d\n```", "http:// URL"),
        ("```sh\nredis-cli -h 127.0.0.1 -p %d PING\n```", "start it with"),
    ],
)
def test_a_sample_does_not_reach_a_server_that_it_was_not_given(tmp_path, text, complaint):
    with socket.create_server(("127.0.0.1", 0)) as bystander:
        (tmp_path / "page.md").write_text(text % bystander.getsockname()[1])
        with pytest.raises(AssertionError, match=complaint):
            follow(tmp_path / "page.md", tmp_path)
        bystander.setblocking(False)
        with pytest.raises(BlockingIOError):
            bystander.accept()


def test_a_wrong_link_is_noticed(tmp_path):
    (tmp_path / "page.md").write_text("# A `b`, c\n[1](#a-b-c) [2](page.md#d) ![3](gone.png)")
    assert list(broken_links(tmp_path / "page.md")) == ["page.md#d", "gone.png"]
