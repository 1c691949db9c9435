"""Opens the versioned SQLite files that must lose nothing: the ledger and a site's journal.

A file's version is the list of the migrations that were applied to it.
"""

import fcntl
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database, Migrations

from rc_core.errors import UserError
from rc_core.files import put_in_place

# How long a connection waits for another one's write, and a migration for others to leave.
BUSY_SECONDS = 30.0
MIGRATION_WAIT_SECONDS = 10.0


class DamagedError(UserError):
    """Says that a file is damaged, and what to do about it."""


def is_damage(error: BaseException) -> bool:
    return _error_name(error).startswith(('SQLITE_CORRUPT', 'SQLITE_NOTADB'))


def companions(path: Path) -> list[Path]:
    """Return the files that SQLite keeps beside a database, whether or not they exist."""
    return [Path(f'{path.resolve()}{suffix}') for suffix in ('-wal', '-shm', '-journal')]


@contextmanager
def flocked(path: Path) -> Iterator[None]:
    """Lock a database's own file, which outlasts a deleted lock file, or raise BlockingIOError.

    Close its connections before leaving: closing any descriptor of it drops SQLite's own locks.
    """
    with path.open('rb') as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@dataclass(frozen=True)
class FileFormat:
    """Creates, checks, migrates and opens the files of one format.

    A connection is for one thread at a time, and its commits return once they are on the disk.
    """

    migrations: Migrations
    remedy: str  # what to do about a damaged file, in which {path} stands for it

    def damaged(self, path: Path) -> DamagedError:
        remedy = self.remedy.format(path=path)
        return DamagedError(f'the {self.migrations.name} {path} is damaged or cut short. {remedy}')

    @contextmanager
    def explaining(self, path: Path, action: str) -> Iterator[None]:
        """Turn a failure of SQLite or of the disk into one message."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if is_damage(error):
                raise self.damaged(path) from None
            raise UserError(f'cannot {action} the {self.migrations.name} {path}: {error}') from None

    def create_if_absent(self, path: Path) -> None:
        """Create the file whole or not at all, so that an empty one is always a damaged one."""
        path = path.resolve()
        if path.exists():
            return
        with self.explaining(path, 'create'), ExitStack() as stack:
            path.parent.mkdir(parents=True, exist_ok=True)
            folder = os.open(path.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)  # another process may be creating it too
            if path.exists():
                return
            drafts = tempfile.TemporaryDirectory('.partial', f'.{path.name}.', path.parent)
            draft = Path(stack.enter_context(drafts), path.name)
            with closing(_connect(draft, 'mode=rwc')) as db:
                db.execute('pragma synchronous = off')
                self.migrations.apply(db)
                db.enable_wal()
            for orphan in companions(path):  # SQLite would apply it to the new file
                orphan.unlink(missing_ok=True)
            put_in_place(draft, path)

    def open_for_writing(self, path: Path, *, owner: bool = True) -> Database:
        """Bring a file up to date, and open it. Only one connection at a time may be its owner.

        The owner checks every page first, and is the only one that checkpoints. Before 3.51.3,
        SQLite can lose commits if one connection starts a checkpoint just as another resets the
        WAL (sqlite.org/wal.html#walresetbug). A WAL is reset only when all of it is checkpointed,
        and that is never so when the only checkpointer has just committed.
        """
        with self.explaining(path, 'open'), ExitStack() as stack:
            with closing(self._open_checked(path, 'mode=rw')) as stored:
                outdated = bool(self.migrations.pending(stored))
                if owner or outdated:
                    self.require_sound(stored, path)
            if outdated:
                self._migrate(path)
            db = stack.enter_context(closing(_connect(path, 'mode=rw')))
            _make_durable(db)
            db.execute('pragma foreign_keys = on')
            if not owner:
                db.execute('pragma wal_autocheckpoint = 0')
            stack.pop_all()
        return db

    def open_for_reading(self, path: Path) -> Database:
        """Open a file without changing it. An older one is read through a migrated copy."""
        with self.explaining(path, 'read'), ExitStack() as stack:
            stored = self.open_as_stored(path)
            if not self.migrations.pending(stored):
                return stored
            with closing(stored):
                # SQLite keeps a nameless database in a private file, which goes with it.
                copy = stack.enter_context(closing(Database(sqlite3.connect(''))))
                stored.conn.backup(copy.conn)
            self.migrations.apply(copy)
            stack.pop_all()
        return copy

    def open_as_stored(self, path: Path) -> Database:
        """Open a file for reading, in whichever version it has."""
        with self.explaining(path, 'read'):
            wal, shared_memory, _ = companions(path)
            if shared_memory.exists() or os.access(wal.parent, os.W_OK):
                return self._open_checked(path, 'mode=ro')
            # Nobody has it open, and the files that readers share cannot be made in this folder.
            if wal.exists():
                return self._open_checked(path, 'mode=ro&vfs=unix-none', exclusive=True)
            return self._open_checked(path, 'mode=ro&immutable=1')

    def require_sound(self, db: Database, path: Path) -> None:
        if db.execute('pragma quick_check(1)').fetchone() != ('ok',):
            raise self.damaged(path)

    def _open_checked(self, path: Path, options: str, *, exclusive: bool = False) -> Database:
        name = self.migrations.name
        if not path.is_file():
            raise UserError(f'there is no {name} at {path}')
        if not path.stat().st_size:  # SQLite would take it for a new file, and delete its WAL
            raise self.damaged(path)
        with ExitStack() as stack:
            db = stack.enter_context(closing(_connect(path, options, exclusive=exclusive)))
            if not db.table_names():
                raise self.damaged(path)
            applied = {migration.name for migration in self.migrations.applied(db)}
            if not applied:
                raise UserError(f'{path} is not a {name}')
            known = {migration.name for migration in self.migrations.pending(Database(memory=True))}
            if applied - known:
                raise UserError(
                    f'{path} was written by a newer robocolosseum-ros: upgrade to open it'
                )
            stack.pop_all()
        return db

    def _migrate(self, path: Path) -> None:
        """Apply each migration in one transaction, and never beneath another program."""
        try:
            alone = _connect(path, 'mode=rw', exclusive=True, seconds=MIGRATION_WAIT_SECONDS)
            with closing(alone) as db:
                _make_durable(db)
                self.migrations.apply(db)
        except sqlite3.OperationalError as error:
            if not _error_name(error).startswith('SQLITE_BUSY'):
                raise
            raise UserError(
                f'the {self.migrations.name} {path} must be upgraded, and another program has it '
                'open, such as an older robocolosseum-ros: stop that first'
            ) from None


def _connect(
    path: Path, options: str, *, exclusive: bool = False, seconds: float = BUSY_SECONDS
) -> Database:
    uri = f'{path.resolve().as_uri()}?{options}'
    connection = sqlite3.connect(uri, uri=True, timeout=seconds, check_same_thread=False)
    if exclusive:
        connection.execute('pragma locking_mode = exclusive')
    return Database(connection)


def _make_durable(db: Database) -> None:
    db.enable_wal()
    db.execute('pragma synchronous = full')


def _error_name(error: BaseException) -> str:
    return str(getattr(error, 'sqlite_errorname', ''))
