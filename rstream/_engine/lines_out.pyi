from collections.abc import Callable, Iterable, Sequence
from typing import Any, final

from typing_extensions import Self

@final
class PairLines:
    def __new__(
        cls,
        pattern: bytes,
        spell: Callable[[bytes], str],
        *,
        plain: bytes,
        quote: bytes = b"",
        bare_names: Iterable[bytes] = (),
        bare_value: bytes | None = None,
    ) -> Self: ...
    def write(self, entries: Iterable[Sequence[Any]]) -> bytes: ...

@final
class CsvLines:
    def __new__(
        cls, delimiter: bytes, guard: Callable[[str], str], *, special: bytes, suspect: bytes
    ) -> Self: ...
    def write(self, columns: list[list[Any]]) -> bytes: ...
