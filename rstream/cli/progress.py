"""A progress bar on standard error, if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    total: int | None, *, is_wanted: bool = True
) -> Iterator[Callable[[int, str], None]]:
    """Give a function that takes how much of `total` is done, and a label."""
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda done, label: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, label: bar.update(task, completed=done, description=label)


@contextmanager
def bytes_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """The same for work that tells its own total, as `Store.backup` does."""
    with progress_bar(1000) as show:
        yield lambda done, total: show(1000 * done // max(total, 1), label)
