"""What a case's calls would cost with no store at all.

That is one copy of the bytes written, to memory or to a file; the sync, where one is promised; and
making the objects of the result, for which `marshal` stands as a plain decoder in C.
"""

import marshal
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import Any

from benchmarks.tables.survey.case import Case
from benchmarks.tables.survey.interfaces import Sink
from benchmarks.tables.survey.sides import Side

_sync = getattr(os, "fdatasync", os.fsync)


@contextmanager
def bare(
    case: Case, side: Side, results: Sequence[Any], sync: str | None
) -> Iterator[Callable[[Sink], None]]:
    """Yield a run that does only that."""
    if script := case.bare:

        def run_script(sink: Sink) -> None:
            for arguments in case.calls:
                sink(script(side, *arguments))

        yield run_script
        return
    written = [marshal.dumps(arguments) if case.writes else b"" for arguments in case.calls]
    steps = [
        ([data] * case.turns if data else [], _packed(result))
        for data, result in zip(written, results, strict=True)
    ]
    with TemporaryFile(buffering=0) as file:
        if sync == "always":  # so that no sync has to record a new size
            file.write(bytes(case.turns * sum(map(len, written))))
            _sync(file)
            file.seek(0)
        kept: list[bytearray] = []

        def go(sink: Sink) -> None:
            for writes, result in steps:
                for data in writes:
                    if sync is None:
                        kept.append(bytearray(data))
                        continue
                    file.write(data)
                    if sync == "always":
                        _sync(file)
                sink(marshal.loads(result))

        yield go


def durable_copy(size: int, directory: str) -> None:
    """Write so many bytes to a file in a new directory, and sync the file and both names."""
    with open(f"{directory}/copy", "wb", buffering=0) as file:
        file.write(bytes(size))
        _sync(file)
    for path in directory, os.path.dirname(directory):
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def _packed(result: Any) -> bytes:
    if hasattr(result, "__arrow_c_stream__"):  # columns, each of which is a name and one copy
        import pyarrow as pa

        table = pa.table(result)
        result = {name: bytes(table[name].nbytes) for name in table.column_names}
    return marshal.dumps(result)
