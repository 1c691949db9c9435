"""Copies a ledger while its arena runs, and makes sure that the copy is sound."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rc_arena.ledger.schema import EMPTY_BACKUP, LEDGER_FORMAT
from rc_arena.ledger.store import Ledger, snapshot
from rc_arena.ledger.trials import read_seal_key
from rc_core.errors import UserError
from rc_core.files import create_private, put_in_place

_UNSOUND_DOWNLOAD = (
    'the copy is not a sound ledger, so it was not kept: run `colosseum arena backup` on the '
    "arena's machine to see whether its ledger is damaged"
)


def back_up(ledger: Path, destination: Path) -> None:
    with new_backup(destination, source=ledger) as draft:
        copy_ledger(ledger, draft)


def copy_ledger(ledger: Path, copy: Path) -> None:
    """Copy one moment of a ledger to a single file, in its own version. It holds up no writer."""
    with (
        closing(LEDGER_FORMAT.open_as_stored(ledger)) as db,
        LEDGER_FORMAT.explaining(ledger, 'copy'),
        closing(sqlite3.connect(copy)) as target,
    ):
        db.conn.backup(target)
        target.execute('pragma journal_mode = delete')


def keep_empty_backup(ledger: Ledger, path: Path) -> None:
    """Keep the key of the seals apart, so that sites can fill a ledger again that is all lost."""
    backup = Path(EMPTY_BACKUP.format(path=path))
    with suppress(UserError), snapshot(backup) as kept:
        if read_seal_key(kept) == read_seal_key(ledger):
            return
    with draft_beside(backup) as draft:
        with closing(sqlite3.connect(draft)) as copy, copy:
            copy.execute('begin')
            schema = 'select sql from sqlite_master where sql is not null order by rowid'
            for (statement,) in ledger.execute(schema).fetchall():
                copy.execute(statement)
            for table in (LEDGER_FORMAT.migrations.migrations_table, 'seal_keys'):
                for row in ledger.execute(f'select * from {table}'):
                    copy.execute(f'insert into {table} values ({", ".join("?" * len(row))})', row)
        put_in_place(draft, backup)


@contextmanager
def new_backup(destination: Path, source: Path | None = None) -> Iterator[Path]:
    """Yield a file to fill, which gets its name only once it is verified and on the disk."""
    if os.path.lexists(destination):
        raise UserError(f'{destination} exists, and is left as it is: name another file')
    with draft_beside(destination) as draft:
        yield draft
        if not is_sound(draft):
            raise LEDGER_FORMAT.damaged(source) if source else UserError(_UNSOUND_DOWNLOAD)
        create_private(destination, b'')  # fails if the name was taken meanwhile
        put_in_place(draft, destination)


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """Yield an empty file, which is private since a ledger tells who runs in the open trials."""
    try:
        with tempfile.TemporaryDirectory('.partial', f'.{path.name}.', path.parent) as folder:
            create_private(draft := Path(folder, 'ledger.db'), b'')
            yield draft
    except OSError as error:
        raise UserError(f'cannot write in {path.parent}: {error.strerror}') from None


def is_sound(path: Path) -> bool:
    try:
        with closing(LEDGER_FORMAT.open_as_stored(path)) as db:
            return bool(db.execute('pragma integrity_check(1)').fetchone() == ('ok',))
    except (sqlite3.Error, UserError):
        return False
