"""Any call may be the first on a store whose files `rstream.asyncio.open` has left unopened."""

import pytest

from support.interpreter import run_python

PROGRAM = """
import shutil
from pathlib import Path

import rstream.asyncio
from support.every_call import CALLS, INTERFACES, attempt, fill


def first_call_works(connect, method, args, options):
    def make_call():
        with connect(store) as (target, complete):
            complete(getattr(target, method)(*args, **options))

    for path in "store", "copy":
        shutil.rmtree(path, ignore_errors=True)
    shutil.copytree("original", "store")
    with rstream.asyncio.open("store", sync="always").store as store:
        return attempt(make_call)


with rstream.open("original", sync="never") as original:
    fill(original)
if DAMAGED:
    Path("original/checkpoint").write_bytes(bytes(8192))
for connect in {connect for _, connect in INTERFACES.values()}:
    print(sum(first_call_works(connect, method, *calls[0]) for method, calls in CALLS.items()))
"""


@pytest.mark.parametrize("damaged", [False, True], ids=["sound", "damaged"])
def test_first_call_works_or_raises_through_every_interface(damaged, monkeypatch, scratch):
    monkeypatch.chdir(scratch)
    worked = list(map(int, run_python(f"DAMAGED = {damaged}\n{PROGRAM}").split()))
    assert max(worked) < 5 if damaged else min(worked) > 45
