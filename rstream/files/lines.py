"""The lines of a text file, numbered, checked, and read many at a time."""

import gzip
import io
import zlib
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

from rstream.files.batches import RowError

MOST_CHARACTERS = 512 << 20  # in a line or a cell: no entry is larger
GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)

_CHUNK_CHARACTERS = 512 << 10


class Lines:
    """An iterator that also gives whole chunks. A bad line raises when its turn comes."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        # Escaping puts off a decoding error until its line is known.
        self._file = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
        self._not_text = f"not {encoding} text; name its encoding with --encoding, or save as UTF-8"
        self._ahead: deque[str] = deque()
        self._problem: str | None = None  # of the line after those ahead
        self.number = 0  # of the last line taken

    def close(self) -> None:
        """Leave the file open, for its owner."""
        self._file.detach()

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        if not self._fill():
            raise StopIteration
        self.number += 1
        return self._ahead.popleft()

    def peek(self, most: int | None = None) -> list[str]:
        """Return what is left of the chunk, or the next one. It is empty only at the end."""
        self._fill()
        return list(islice(self._ahead, most))

    def take_chunk(self) -> range:
        """Pass over all that `peek` returns, and return the numbers of those lines."""
        first = self.number + 1
        self.number += len(self._ahead)
        self._ahead.clear()
        return range(first, self.number + 1)

    def _fill(self) -> bool:
        if not self._ahead and self._problem is None:
            try:
                self._read_chunk()
            except UnicodeError:
                self._problem = self._not_text
            except GZIP_ERRORS as error:
                self._problem = f"bad gzip data here or further on: {error}"
        if not self._ahead and self._problem is not None:
            raise RowError(self.number + 1, self._problem)
        return bool(self._ahead)

    def _read_chunk(self) -> None:
        text = self._file.read(_CHUNK_CHARACTERS)
        lines = io.StringIO(text, newline="").readlines()
        if len(text) == _CHUNK_CHARACTERS and not text.endswith("\n"):
            rest = self._file.readline(MOST_CHARACTERS)
            if len(rest) == MOST_CHARACTERS:
                self._problem = "the line is longer than an entry may be, which is 512 MiB"
                del lines[-1]
            elif text.endswith("\r") and rest not in ("\n", ""):
                lines.append(rest)
            else:
                lines[-1] += rest
        if lines and not self.number:
            lines[0] = lines[0].removeprefix("\ufeff")
        if not (_is_text(text) and all(map(_is_text, lines[-1:]))):
            self._problem = self._not_text
            del lines[next((i for i, line in enumerate(lines) if not _is_text(line)), len(lines)) :]
        self._ahead.extend(lines)


def _is_unicode(text: str) -> bool:
    """Tell whether `text` is free of lone surrogates, which have no UTF-8 form."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _is_text(text: str) -> bool:
    return "\0" not in text and (text.isascii() or _is_unicode(text))
