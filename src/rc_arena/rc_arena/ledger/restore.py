"""Puts a backup in a ledger's place, with the decisions that were made since."""

import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from rc_arena.ledger.backups import copy_ledger, draft_beside, verify
from rc_arena.ledger.writer import sole_use
from rc_core.errors import UserError
from rc_core.files import put_in_place

# What no site would send again, each after those that it refers to. Trials are left to the sites:
# half of one, from a damaged file, would be worse than none.
DECISIONS = (
    'organisations',
    'tokens',
    'revocations',
    'amendments',
    'pauses',
    'admissions',
    'orders',
    'sponsorships',
    'policies',
    'cards',
    'demonstrations',
    'campaigns',
    'checkpoints',
    'campaign_endings',
    'rollouts',
    'notes',
    'recordings',
    'labels',
    'reports',
)

_SUFFIXES = ('', '-wal', '-shm', '-journal')


@dataclass
class Recovery:
    """Reports what a restore carried over, and what it could not read."""

    carried: dict[str, int] = field(default_factory=dict)  # rows, by table
    unreadable: list[str] = field(default_factory=list)
    set_aside: Path | None = None


def put_back(backup: Path, ledger: Path, *, accept_loss: bool) -> Recovery:
    """The ledger's files are moved aside: SQLite would apply a stale -wal to the backup."""
    ledger, recovery = ledger.resolve(), Recovery()
    if backup.resolve() == ledger:
        raise UserError(f'{backup} is the ledger itself')
    with sole_use(ledger), draft_beside(ledger) as draft:
        copy_ledger(backup, draft)
        verify(draft, str(backup))
        try:
            with closing(sqlite3.connect(draft)) as new, new:
                _carry_over(ledger, new, recovery)
        except sqlite3.Error as error:
            raise UserError(f'cannot write beside {ledger}: {error}') from None
        if recovery.unreadable and not accept_loss:
            raise UserError(
                f'{ledger} is missing or damaged, so {describe_loss(recovery)}. '
                'Nothing was changed. To go on all the same, add --accept-loss'
            )
        if files := [file for end in _SUFFIXES if (file := Path(f'{ledger}{end}')).exists()]:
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


def _carry_over(ledger: Path, new: sqlite3.Connection, recovery: Recovery) -> None:
    """Without foreign keys, so that an exclusion awaits the pair that a site will send again."""
    keys, _ = _salvage(ledger, 'seal_keys', 'key')
    if keys and keys != new.execute('select key from seal_keys order by seq').fetchall():
        raise UserError(f"{ledger} is another arena's ledger than the backup's: move it away first")
    for table in DECISIONS:
        names = [name for _, name, *_ in new.execute(f'pragma table_info({table})')]
        columns = ', '.join(name for name in names if name != 'seq')
        held = set(new.execute(f'select {columns} from {table}'))
        rows, whole = _salvage(ledger, table, columns)
        for row in (row for row in rows if row not in held):
            try:
                new.execute(
                    f'insert into {table} ({columns}) values ({", ".join("?" * len(row))})', row
                )
            except sqlite3.IntegrityError:
                whole = False
            else:
                recovery.carried[table] = recovery.carried.get(table, 0) + 1
        if not whole:
            recovery.unreadable.append(table)


def _salvage(ledger: Path, table: str, columns: str) -> tuple[list[tuple[object, ...]], bool]:
    """The rows that can be read, and whether those are all."""
    rows: list[tuple[object, ...]] = []
    try:
        with closing(sqlite3.connect(f'{ledger.as_uri()}?mode=ro', uri=True)) as old:
            rows.extend(old.execute(f'select {columns} from {table} order by seq'))
    except sqlite3.Error:
        return rows, False
    return rows, True
