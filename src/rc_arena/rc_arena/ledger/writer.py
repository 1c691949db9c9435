"""Owns the ledger for a running arena, and keeps its disk off the event loop."""

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from rc_arena.ledger.backups import keep_empty_backup
from rc_arena.ledger.changes import outside_writes
from rc_arena.ledger.schema import LEDGER_FORMAT
from rc_arena.ledger.store import Ledger
from rc_core.errors import UserError
from rc_core.storage import flocked, is_damage

T = TypeVar('T')

POLL_SECONDS = 0.5

_log = logging.getLogger('rc_arena')


class LedgerWriter:
    """Runs a live arena's reads and writes of the ledger, in order, on one thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._damage_told = False
        with ExitStack() as stack:
            stack.enter_context(sole_use(path, create=True))
            db = stack.enter_context(closing(LEDGER_FORMAT.open_for_writing(path)))
            self._ledger = Ledger(db)
            try:
                keep_empty_backup(self._ledger, path)
            except (UserError, sqlite3.Error) as error:  # a full disk must not keep an arena down
                _log.error("The ledger's empty backup could not be written: %s", error)
            self._thread = stack.enter_context(ThreadPoolExecutor(1, 'ledger'))
            self._resources = stack.pop_all()

    def run(self, job: Callable[[Ledger], T]) -> asyncio.Future[T]:
        """Queue a job. Jobs run in order, whether or not they are awaited."""
        return asyncio.wrap_future(self._thread.submit(self._do, job))

    async def follow(self, refresh: Callable[[], Awaitable[None]]) -> None:
        """Refresh whenever an organiser's command has written, but not after a job of `run`."""
        seen = None
        while True:
            version = await self.run(outside_writes)
            if version != seen:
                await refresh()
                seen = version
            await asyncio.sleep(POLL_SECONDS)

    def close(self) -> None:
        """Finish the jobs that are waiting, and let the ledger go."""
        self._resources.close()

    def _do(self, job: Callable[[Ledger], T]) -> T:
        try:
            return job(self._ledger)
        except sqlite3.Error as error:
            if is_damage(error) and not self._damage_told:
                self._damage_told = True
                _log.error('%s', LEDGER_FORMAT.damaged(self._path))
            raise


@contextmanager
def sole_use(path: Path, *, create: bool = False) -> Iterator[None]:
    """Hold the locks that an arena holds on its ledger. Close every connection before leaving.

    One is on a lock file and one on the ledger itself, so that either file may be deleted.
    """
    with ExitStack() as stack:
        try:
            if path.is_dir():
                raise UserError(f'the ledger must be a file, and {path} is a directory')
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(f'{path.resolve()}.lock').acquire(blocking=False))
            if create:
                LEDGER_FORMAT.create_if_absent(path)
            if path.exists():
                stack.enter_context(flocked(path))
        except (Timeout, BlockingIOError):
            raise UserError(f'another arena is using the ledger {path}: stop it first') from None
        except OSError as error:
            raise UserError(f'cannot open the ledger {path}: {error.strerror}') from None
        yield
