"""Load results from a file, a folder or a ledger."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import click

from rc_ranking import Results, ResultsError, read_results

Loaded = TypeVar('Loaded')
_SQLITE = b'SQLite format 3\0'


@contextmanager
def user_errors() -> Iterator[None]:
    """Show bad results as one message."""
    try:
        yield
    except ResultsError as error:
        raise click.ClickException(str(error)) from None


def load(path: str | Path) -> Results:
    """Pairs from a CSV file, a workbook, a RoboArena dump folder or a ledger."""
    return load_with(read_results, Path(path))


def load_with(read: Callable[[Path], Loaded], path: Path) -> Loaded | Results:
    """A ledger's pairs, or what `read` makes of any other file."""
    with user_errors():
        return _read_ledger(path) if _is_ledger(path) else read(path)


def _is_ledger(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open('rb') as stream:
        return stream.read(len(_SQLITE)) == _SQLITE


def _read_ledger(path: Path) -> Results:
    from rc_arena.results import read_results

    return read_results(path)
