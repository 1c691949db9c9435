"""Owns the ledger for a running arena, and keeps its disk off the event loop."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from rc_arena.ledger.schema import migrations
from rc_arena.ledger.store import Ledger
from rc_core.errors import UserError
from rc_core.storage import open_database

T = TypeVar('T')

POLL_SECONDS = 0.5


def sole_use(path: Path) -> AbstractContextManager[object]:
    """Takes the lock that an arena holds on its ledger."""
    try:
        if path.is_dir():
            raise UserError(f'the ledger must be a file, and {path} is a directory')
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(f'{path.resolve()}.lock').acquire(blocking=False)
    except Timeout:
        raise UserError(f'another arena is using the ledger {path}: stop it first') from None
    except OSError as error:
        raise UserError(f'cannot open the ledger {path}: {error.strerror}') from None


class LedgerWriter:
    """Runs a live arena's reads and writes of the ledger, in order, on one thread."""

    def __init__(self, path: Path) -> None:
        with ExitStack() as stack:
            stack.enter_context(sole_use(path))
            self._ledger = Ledger(stack.enter_context(closing(open_database(path, migrations))))
            self._thread = stack.enter_context(ThreadPoolExecutor(1, 'ledger'))
            self._resources = stack.pop_all()

    def run(self, job: Callable[[Ledger], T]) -> asyncio.Future[T]:
        """Jobs run in order, whether or not they are awaited."""
        return asyncio.wrap_future(self._thread.submit(job, self._ledger))

    async def follow(self, tables: Sequence[str], refresh: Callable[[], Awaitable[None]]) -> None:
        """Refresh whenever the tables grow: an organiser's commands write from another process."""
        seen = None
        while True:
            with suppress(sqlite3.Error):  # the refitter reports a ledger that cannot be read
                newest = await self.run(lambda ledger: [ledger.newest(name) for name in tables])
                if newest != seen:
                    await refresh()
                    seen = newest
            await asyncio.sleep(POLL_SECONDS)

    def close(self) -> None:
        """Finishes the jobs that are waiting."""
        self._resources.close()
