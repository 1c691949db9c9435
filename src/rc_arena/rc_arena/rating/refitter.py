"""Keeps the boards up to date with the ledger, in processes apart from the relay."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from rc_arena.ledger.changes import last_amendment, last_closure
from rc_arena.ledger.shifts import last_ending
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.rating.fit import BoardKey, Fit, FittedBoard
from rc_arena.settings import ArenaSettings
from rc_core.child_process import ChildError, ChildProcess

# Other processes write amendments, so the ledger is polled.
POLL_SECONDS = 0.5
RETRY_SECONDS = 5.0
FIT_DEADLINE = 600.0
# Failed boards rest for this many times as long as their last try took, up to FIT_DEADLINE.
REST_FACTOR = 10

_log = logging.getLogger('rc_arena')


class Refitter:
    """Fits the boards again when the ledger changes. What arrives during a fit goes into the next.

    A board that has failed is left to `retry_failed`, whose process holds up no other board.
    """

    def __init__(
        self, settings: ArenaSettings, writer: LedgerWriter, on_fit: Callable[[Fit], None]
    ) -> None:
        self.fit = Fit()
        self._ledger = str(settings.ledger.resolve())
        self._method = settings.method
        self._writer = writer
        self._on_fit = on_fit
        self._woken = asyncio.Event()
        self._sizes: dict[BoardKey, int] = {}  # each board's number of pairs, in their order
        self._boards: dict[BoardKey, FittedBoard] = {}
        self._fitted_rows: tuple[int, ...] | None = None
        self._reading_failure = ''

    @property
    def failure(self) -> str:
        """Says which boards have no current fit, and why."""
        if self._reading_failure:
            return f'the leaderboard is stale: {self._reading_failure}'
        return '; '.join(_describe(board) for board in self.fit.boards if board.failure)

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        self._fitted_rows = None
        with closing(_new_worker()) as worker:
            while True:
                self._woken.clear()
                newest = await self._writer.run(_newest_rows)
                if newest != self._fitted_rows:
                    await self._refit(worker, newest)
                with suppress(TimeoutError):
                    pause = RETRY_SECONDS if self._reading_failure else POLL_SECONDS
                    async with asyncio.timeout(pause):
                        await self._woken.wait()

    async def retry_failed(self) -> None:
        rest = 0.0
        while True:
            await asyncio.sleep(max(RETRY_SECONDS, min(rest, FIT_DEADLINE)))
            started = time.monotonic()
            with closing(_new_worker()) as worker:
                for key in list(filter(self._has_failed, self._sizes)):
                    await self._retry(worker, key)
            rest = REST_FACTOR * (time.monotonic() - started)

    async def _refit(self, worker: ChildProcess, newest: tuple[int, ...]) -> None:
        try:
            listing = await self._call(worker, 'list_boards')
        except ChildError as error:
            listing = {'failure': f'the fitting process {error}'}
        earlier, self._reading_failure = self._reading_failure, listing.get('failure', '')
        if self._reading_failure:
            if self._reading_failure != earlier:
                _log.error('The ledger could not be read for a fit: %s', self._reading_failure)
            return
        self._fitted_rows = newest
        self._sizes = {BoardKey(robot, kind): pairs for robot, kind, pairs in listing['boards']}
        for key, pairs in self._sizes.items():
            if not self._has_failed(key):
                await self._fit(worker, key, pairs)
        self._publish(listing['last_closure'])

    async def _retry(self, worker: ChildProcess, key: BoardKey) -> None:
        before = self._boards[key]
        await self._fit(worker, key, self._sizes.get(key, 0))
        after = self._boards[key]
        if (after.failure, after.pairs) != (before.failure, before.pairs):
            self._publish(self.fit.last_closure)
        if not after.failure:
            self._fitted_rows = None  # the ledger may have changed during this fit

    async def _fit(self, worker: ChildProcess, key: BoardKey, pairs: int) -> None:
        try:
            answer = await self._call(worker, 'fit_listed_board', *key, self._method)
            board = FittedBoard.model_validate_json(answer)
        except ChildError as error:
            board = FittedBoard.failed(key, self._method, pairs, f'the fitting process {error}')
        except ValueError:
            reason = 'the fit gave a figure that is not a number'
            board = FittedBoard.failed(key, self._method, pairs, reason)
        if board.failure and not self._has_failed(key):
            _log.error('A fit failed: %s', _describe(board))
        if board.failure and key in self._boards:
            # Pairs are still drawn from the last good fit.
            board = board.model_copy(update={'matchmaking': self._boards[key].matchmaking})
        self._boards[key] = board

    async def _call(self, worker: ChildProcess, function: str, *arguments: object) -> Any:
        answer = worker.call(function, self._ledger, *arguments, seconds=FIT_DEADLINE)
        return await asyncio.wrap_future(answer)

    def _has_failed(self, key: BoardKey) -> bool:
        return key in self._boards and bool(self._boards[key].failure)

    def _publish(self, closure: int) -> None:
        boards = tuple(self._boards[key] for key in self._sizes if key in self._boards)
        self.fit = Fit(last_closure=closure, boards=boards)
        self._on_fit(self.fit)


def _new_worker() -> ChildProcess:
    # Silent, because a warning could name a policy.
    return ChildProcess('rc_arena.rating.worker', silent=True)


def _newest_rows(ledger: Ledger) -> tuple[int, ...]:
    return last_closure(ledger), last_amendment(ledger), last_ending(ledger)


def _describe(board: FittedBoard) -> str:
    return f'the {board.kind} board of {board.embodiment} has no ranking: {board.failure}'
