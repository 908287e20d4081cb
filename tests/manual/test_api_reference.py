"""docs/api.md has every public name, and the signature of each that users call."""

import inspect
import re

import pytest
import redis

import rstream
import rstream.asyncio
import rstream.redis_py
from support.pages import ROOT

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
MADE_BY_USERS = "Worker", "Message", "Partitioned", "Connection", "AsyncConnection"
FROM_REDIS_PY = redis.UnixDomainSocketConnection, redis.Connection()  # the second has `port`


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def spelling(name, thing):
    """`name(a, b="x")` for what can be called, as the page writes it, and else the bare name."""
    if not callable(thing):
        return f"`{name}`"
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(thing).parameters.values()
        if each.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`".replace("'", '"')


def members(kind, *known):
    return {
        name: getattr(kind, name)
        for name in dir(kind)
        if not name.startswith("_") and not any(hasattr(other, name) for other in known)
    }


@pytest.mark.parametrize("module", [rstream, rstream.asyncio, rstream.redis_py])
def test_every_public_name_is_there(module):
    text = PAGE if module is rstream else section(module.__name__)
    wanted = []
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.isclass(thing) and name not in MADE_BY_USERS:
            wanted.append(f"{name}`")
        else:
            wanted.append(spelling(name, thing))
    assert [each for each in wanted if each not in text] == []


@pytest.mark.parametrize(
    ("title", "kind", "known"),
    [
        ("Store", rstream.Store, []),
        ("Store", rstream.Client, []),
        ("Store", rstream.ColumnBatch, []),
        ("Pipeline", rstream.Pipeline, [rstream.Store]),
        ("Workers", rstream.Worker, []),
        ("Workers", rstream.Message, []),
        ("Workers", rstream.Partitioned, []),
        ("rstream.asyncio", rstream.asyncio.Store, [rstream.Store]),
        ("rstream.asyncio", rstream.asyncio.Pipeline, [rstream.Pipeline]),
        ("rstream.asyncio", rstream.asyncio.Client, [rstream.Client]),
        ("rstream.redis_py", rstream.redis_py.Connection, FROM_REDIS_PY),
    ],
)
def test_every_method_is_there_with_its_signature(title, kind, known):
    wanted = [spelling(*member) for member in members(kind, *known).items()]
    assert [each for each in wanted if each not in section(title)] == []


def test_no_method_of_a_store_is_there_that_does_not_exist():
    listed = re.findall(r"^\| `(\w+)\(", section("Store"), re.MULTILINE)
    assert set(listed) - set(dir(rstream.Store)) == set()
