"""Opens a ledger, and gives this folder's query modules their few ways to read and append."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from rc_arena import clock
from rc_arena.ledger.dating import last_closure_by
from rc_arena.ledger.schema import LEDGER_FORMAT
from rc_core.errors import UserError
from rc_core.models import M
from rc_ranking import ResultsError

Row = dict[str, Any]

_JSON_COLUMNS = {
    *('cameras', 'conditions', 'home'),
    *('conditions_met', 'limits', 'clamps', 'scene_difference'),
}
# Beside closures, what changes the results or the pages. None of it lifts a blind.
_LATER_NEWS = ('expiries', 'amendments', 'campaign_endings', 'recordings', 'labels', 'reports')


class Ledger:
    """Wraps an open ledger. It blocks, and is for one thread at a time.

    Outside this folder, use only `transaction`, `probe` and the query modules.
    """

    def __init__(self, db: Database) -> None:
        self.db = db

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all or nothing. Within another transaction, it is part of that one."""
        if self.db.conn.in_transaction:
            yield
            return
        # The write lock comes first: a transaction that has read could not wait for it.
        self.db.execute('begin immediate')
        with self.db.conn:
            yield

    def execute(self, sql: str, **values: object) -> sqlite3.Cursor:
        """Run a statement with named parameters. A list is bound as JSON, for `json_each`."""
        return self.db.execute(sql, {name: _bound(value) for name, value in values.items()})

    def query(self, sql: str, **values: object) -> list[Row]:
        cursor = self.execute(sql, **values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def value(self, sql: str, **values: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        row = self.execute(sql, **values).fetchone()
        return row[0] if row else None

    def rows(self, table: str, **equal: object) -> list[Row]:
        """Return the rows that have these values, oldest first, with their JSON decoded."""
        where = ' and '.join(f'{column} = :{column}' for column in equal) or 'true'
        rows = self.query(f'select * from {table} where {where} order by seq', **equal)
        for row in rows:
            for column in _JSON_COLUMNS.intersection(row):
                row[column] = row[column] and json.loads(row[column])
        return rows

    def append(self, table: str, row: Mapping[str, object]) -> None:
        row = {'recorded_at': timestamp(clock.now()), **row}
        # Not `Table.insert`, which reads the schema for every row.
        marks = ', '.join('?' * len(row))
        values = [_bound(value) for value in row.values()]
        self.db.execute(f'insert into {table} ({", ".join(row)}) values ({marks})', values)

    def newest(self, table: str) -> int:
        """Return the `seq` of a table's newest row, or 0."""
        return int(self.value(f'select max(seq) from {table}') or 0)

    def probe(self) -> None:
        """Make a commit that reaches the disk, and changes nothing."""
        with self.transaction():
            self.db.execute('pragma user_version = 0')

    def tables(self) -> list[str]:
        """Return the names of the append-only tables, from the file's own schema."""
        return [table.name for table in self.db.tables if 'recorded_at' in table.columns_dict]


def as_model(model: type[M], row: Mapping[str, object]) -> M:
    """Build a record from those of a row's columns that are its fields."""
    return model.model_validate({field: row[field] for field in model.model_fields if field in row})


def timestamp(moment: datetime) -> str:
    """Write a moment as `recorded_at` does."""
    return moment.astimezone(timezone.utc).isoformat(timespec='milliseconds')


@contextmanager
def snapshot(
    path: Path | str, at: datetime | None = None, *, see_held: bool = False
) -> Iterator[Ledger]:
    """Open one moment of a ledger for reading, even while its arena writes: now, or `at`.

    `see_held` names the trials of open shifts. It is for the draws, and never for what is shown.
    """
    path = Path(path)
    with closing(LEDGER_FORMAT.open_for_reading(path)) as db:
        try:
            with LEDGER_FORMAT.explaining(path, 'read'):
                ledger = Ledger(db)
                if at:
                    _hide_rows_after(ledger, at)
                if at or see_held:
                    _repeat_views(db, see_held=see_held)
                with db.atomic():
                    yield ledger
        except ResultsError as error:
            raise UserError(f'cannot read the ledger {path}: {error}') from None


@contextmanager
def writing(path: Path, *, create: bool = False) -> Iterator[Ledger]:
    """Open a ledger for an organiser's command, which may write beside a running arena."""
    if create:
        LEDGER_FORMAT.create_if_absent(path)
    db = LEDGER_FORMAT.open_for_writing(path, owner=False)
    with closing(db), LEDGER_FORMAT.explaining(path, 'write to'):
        yield Ledger(db)


def _hide_rows_after(ledger: Ledger, moment: datetime) -> None:
    """Put temporary views in front of the tables, so that every query sees that moment.

    A trial's other rows stay: without its closure or expiry it is open, and shows nowhere. Hidden
    by their own stamps, some could go missing from a closed trial.
    """
    db = ledger.db
    # A view cannot have parameters.
    then, now = db.quote(timestamp(moment)), db.quote(timestamp(clock.now()))
    shown = dict.fromkeys(_LATER_NEWS, f'(recorded_at <= {then} or recorded_at > {now})')
    # These count only if they came before their closure was public, so they are part of it.
    shown['amendments'] += " or action in ('strike', 'prefer')"
    shown['closures'] = f'seq <= {last_closure_by(db, moment)}'
    for table, condition in shown.items():
        db.execute(f'create temp view {table} as select * from main.{table} where {condition}')


def _repeat_views(db: Database, *, see_held: bool) -> None:
    """Make the views temporary too, since the file's own read only what is in the file."""
    for view in db.views:
        temporary = view.schema.replace('CREATE VIEW', 'create temp view', 1)
        # A shift is as it stands now, or a look at the past could make it seem idle.
        if view.name != 'held_trials':
            db.execute(temporary)
        elif see_held:
            db.execute(f'{temporary} limit 0')


def _bound(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value
