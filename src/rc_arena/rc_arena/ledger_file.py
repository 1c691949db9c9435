"""Tells a ledger from a file of another kind, such as a results file."""

from pathlib import Path

_SQLITE = b'SQLite format 3\0'


def is_ledger(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() == '.db':  # even if it has lost its header
        return True
    with path.open('rb') as stream:
        return stream.read(len(_SQLITE)) == _SQLITE
