"""No call leaves anything behind, whether it succeeds, is refused or runs out of memory."""

from ast import literal_eval

import pytest

import rstream
from support.every_call import CALLS, INTERFACES
from support.interpreter import run_python
from support.leaks import QUIET_HEAP, SEES_C_HEAP

GOOD_CALLS = sum(map(len, CALLS.values()))


@pytest.fixture
def evaluate(monkeypatch, scratch):
    """A function that runs a program in a process of its own, and returns what that prints."""
    monkeypatch.chdir(scratch)
    for name, value in QUIET_HEAP.items():
        monkeypatch.setenv(name, value)
    return lambda program: literal_eval(run_python(program))


@pytest.mark.parametrize("interface", INTERFACES)
def test_calls_leak_nothing(interface, evaluate):
    leaks, worked = evaluate(f"from support.every_call import survey; print(survey({interface!r}))")
    assert leaks == {}
    assert worked >= (GOOD_CALLS if interface.startswith("store") else GOOD_CALLS * 2 // 3)


def test_every_public_method_is_called():
    public = {name for name in dir(rstream.Store) if not name.startswith("_")}
    assert public - CALLS.keys() == {"client", "pipeline"}  # which are interfaces


@pytest.mark.parametrize(
    ("mistake", "count"),
    [
        ("pythonapi.Py_IncRef(py_object(arguments[0]['field']))", "references to the arguments"),
        ("pythonapi.Py_IncRef(py_object(object()))", "Python blocks"),
        ("os.dup(1)", "descriptors"),
        pytest.param(
            "CDLL(None).malloc(1)",
            "bytes of C heap",
            marks=pytest.mark.skipif(not SEES_C_HEAP, reason="needs glibc 2.33"),
        ),
    ],
)
def test_the_smallest_leak_is_seen(mistake, count, evaluate):
    assert count in evaluate(
        "import os; from ctypes import *; from support.leaks import find_leaks\n"
        "arguments = [{'field': bytes(5)}]\n"  # a constant may be immortal
        f"print(find_leaks(lambda: {mistake}, arguments))"
    )
