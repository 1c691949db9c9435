"""Copies a ledger while its arena runs, and makes sure that the copy is sound."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rc_arena.ledger.schema import open_existing
from rc_core.errors import UserError
from rc_core.files import create_private, put_in_place


def back_up(ledger: Path, destination: Path) -> None:
    with new_backup(destination) as draft:
        copy_ledger(ledger, draft)


def copy_ledger(ledger: Path, copy: Path) -> None:
    """One moment of it, as a single file. A reader holds up no writer."""
    with closing(open_existing(ledger)) as db:
        try:
            with closing(sqlite3.connect(copy)) as target:
                db.conn.backup(target)
                target.execute('pragma journal_mode = delete')
        except sqlite3.Error as error:
            raise UserError(f'cannot copy the ledger {ledger}: {error}') from None


@contextmanager
def new_backup(destination: Path) -> Iterator[Path]:
    """Yields a file to fill, which gets its name only once it is verified and on the disk."""
    if os.path.lexists(destination):
        raise UserError(f'{destination} exists, and is left as it is: name another file')
    with draft_beside(destination) as draft:
        yield draft
        verify(draft, 'the copy')
        create_private(destination, b'')  # fails if the name was taken meanwhile
        put_in_place(draft, destination)


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """Private, since a ledger tells who runs in the open pairs."""
    try:
        with tempfile.TemporaryDirectory('.partial', f'.{path.name}.', path.parent) as folder:
            create_private(draft := Path(folder, 'ledger.db'), b'')
            yield draft
    except OSError as error:
        raise UserError(f'cannot write in {path.parent}: {error.strerror}') from None


def verify(path: Path, called: str) -> None:
    try:
        with closing(open_existing(path)) as db:
            (finding,) = db.execute('pragma integrity_check(1)').fetchone()
    except (sqlite3.Error, UserError) as error:
        finding = str(error)
    if finding != 'ok':
        raise UserError(f'{called} is not a sound ledger: {" ".join(finding.split())}')
