"""Opens the versioned SQLite files that must lose nothing: the ledger and a site's journal."""

import sqlite3
from pathlib import Path

from sqlite_utils import Database, Migrations

from rc_core.errors import UserError


def open_database(path: Path, migrations: Migrations, *, read_only: bool = False) -> Database:
    """Open a file for use by one thread at a time. A commit returns once it is on the disk.

    The names of the applied migrations are the format's version. A writer creates the file and
    brings it up to date.
    """
    try:
        if not read_only:
            path.parent.mkdir(parents=True, exist_ok=True)
        uri = f'{path.resolve().as_uri()}?mode={"ro" if read_only else "rwc"}'
        db = Database(sqlite3.connect(uri, uri=True, timeout=30, check_same_thread=False))
        applied = migrations.applied(db)
        foreign = set(db.table_names()) - {migrations.migrations_table}
        if not applied and (foreign or read_only):
            raise UserError(f'{path} is not a {migrations.name}')
        known = {migration.name for migration in migrations.pending(Database(memory=True))}
        if any(migration.name not in known for migration in applied):
            raise UserError(f'{path} was written by a newer robocolosseum-ros: upgrade to open it')
        if not read_only:
            db.enable_wal()
            db.execute('pragma synchronous = full')
            db.execute('pragma foreign_keys = on')
            migrations.apply(db)
    except (OSError, sqlite3.Error) as error:
        raise UserError(f'cannot open the {migrations.name} {path}: {error}') from None
    return db
