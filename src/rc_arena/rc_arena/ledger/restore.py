"""Puts a backup in a ledger's place, with the decisions that were made since."""

import sqlite3
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from sqlite_utils import Database

from rc_arena.ledger.backups import copy_ledger, draft_beside, is_sound
from rc_arena.ledger.schema import migrations
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.trials import TRIAL_TABLES
from rc_arena.ledger.writer import sole_use
from rc_core.errors import UserError
from rc_core.files import put_in_place
from rc_core.storage import DamagedError, companions

Cells = tuple[object, ...]


@dataclass
class Recovery:
    """Reports what a restore carried over, and what it could not read."""

    carried: dict[str, int] = field(default_factory=dict)  # rows, by table
    unreadable: list[str] = field(default_factory=list)
    set_aside: Path | None = None


def put_back(backup: Path, ledger: Path, *, accept_loss: bool) -> Recovery:
    """Migrate a copy of the backup, add the ledger's decisions to it, and swap the two."""
    ledger, recovery = ledger.resolve(), Recovery()
    if backup.resolve() == ledger:
        raise UserError(f'{backup} is the ledger itself')
    with sole_use(ledger), draft_beside(ledger) as draft:
        try:
            copy_ledger(backup, draft)
            sound = is_sound(draft)
        except DamagedError:
            sound = False
        if not sound:
            raise UserError(f'{backup} is not a sound ledger: give another backup')
        try:
            with closing(Database(draft)) as db:
                migrations.apply(db)
                _carry_over(ledger, Ledger(db), recovery)
        except sqlite3.Error as error:
            raise UserError(f'cannot write beside {ledger}: {error}') from None
        if recovery.unreadable and not accept_loss:
            raise UserError(
                f'{ledger} is missing or damaged, so {describe_loss(recovery)}. '
                'Nothing was changed. To go on all the same, add --accept-loss'
            )
        # All of its files go, or SQLite would apply a stale WAL to the backup.
        if files := [file for file in (ledger, *companions(ledger)) if file.exists()]:
            prefix = f'replaced-{datetime.now(timezone.utc):%Y%m%dT%H%M%SZ}-'
            recovery.set_aside = Path(tempfile.mkdtemp('', prefix, ledger.parent))
            for file in files:
                file.rename(recovery.set_aside / file.name)
        put_in_place(draft, ledger)
    return recovery


def describe_loss(recovery: Recovery) -> str:
    words = f'what was added since the backup to {", ".join(recovery.unreadable)} is lost'
    if 'revocations' in recovery.unreadable:
        words += '; tokens that were revoked since work again, until you revoke them again'
    return words


def _carry_over(path: Path, new: Ledger, recovery: Recovery) -> None:
    """Append what the backup lacks, with no check of foreign keys.

    So an exclusion awaits the trial that a site will send again.
    """
    keys, _ = _salvage(path, 'select key from seal_keys order by seq')
    if keys and keys != new.execute('select key from seal_keys order by seq').fetchall():
        raise UserError(f"{path} is another arena's ledger than the backup's: move it away first")
    with closing(Database(sqlite3.connect(''))) as db, new.transaction():
        old = Ledger(db)
        unreadable = _rebuild_decisions(path, old)
        for table in _decision_tables(new):
            select, insert = _statements(new, table)
            held = set(new.execute(select))
            missing = [row for row in old.execute(select) if row not in held]
            added = _insert_each(new, insert, missing)
            if added:
                recovery.carried[table] = added
            if table in unreadable or added < len(missing):
                recovery.unreadable.append(table)


def _rebuild_decisions(path: Path, rebuilt: Ledger) -> set[str]:
    """Copy the readable decisions to an empty ledger of the same version, and migrate that.

    Returns the tables that could not be read whole.
    """
    applied, _ = _salvage(path, f'select name from {migrations.migrations_table}')
    later = [each.name for each in migrations.pending(rebuilt.db) if (each.name,) not in applied]
    migrations.apply(rebuilt.db, stop_before=later if applied else None)
    unreadable = set()
    with rebuilt.transaction():
        for table in _decision_tables(rebuilt):
            select, insert = _statements(rebuilt, table)
            rows, whole = _salvage(path, select)
            if _insert_each(rebuilt, insert, rows) < len(rows) or not whole:
                unreadable.add(table)
    migrations.apply(rebuilt.db)
    return unreadable


def _decision_tables(ledger: Ledger) -> list[str]:
    """Leave trials to the sites: half of one, from a damaged file, would be worse than none."""
    return [table for table in ledger.tables() if table not in {*TRIAL_TABLES, 'seal_keys'}]


def _statements(ledger: Ledger, table: str) -> tuple[str, str]:
    """Return how to read a table's rows without their `seq`, and how to append one."""
    names = [column.name for column in ledger.db.table(table).columns if column.name != 'seq']
    columns, marks = ', '.join(names), ', '.join('?' * len(names))
    select = f'select {columns} from {table} order by seq'
    return select, f'insert into {table} ({columns}) values ({marks})'


def _insert_each(ledger: Ledger, insert: str, rows: list[Cells]) -> int:
    """Return how many of the rows were taken. The others conflict with rows that are there."""
    taken = 0
    for row in rows:
        with suppress(sqlite3.IntegrityError):
            ledger.db.execute(insert, row)
            taken += 1
    return taken


def _salvage(path: Path, select: str) -> tuple[list[Cells], bool]:
    """Return the rows that can be read, and whether those are all."""
    rows: list[Cells] = []
    try:
        with closing(sqlite3.connect(f'{path.as_uri()}?mode=ro', uri=True)) as old:
            rows.extend(old.execute(select))
    except sqlite3.Error:
        return rows, False
    return rows, True
