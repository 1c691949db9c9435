"""Load results from a file, a folder or a ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from rc_ranking import Results, ResultsError, Rollouts, read_results, read_trials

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
    with user_errors():
        return _read_ledger(Path(path)) if _is_ledger(Path(path)) else read_results(path)


def load_trials(path: Path) -> Results | Rollouts:
    """Like `load`, but a fine-tune file will do too."""
    with user_errors():
        return _read_ledger(path) if _is_ledger(path) else read_trials(path)


def _is_ledger(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open('rb') as stream:
        return stream.read(len(_SQLITE)) == _SQLITE


def _read_ledger(path: Path) -> Results:
    from rc_arena.results import read_results

    return read_results(path)
