"""Keeps the fit up to date with the ledger, in a process apart from the relay."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress

from rc_arena.errors import describe
from rc_arena.ledger.changes import last_amendment, last_closure
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.rating.fit import Fit
from rc_arena.settings import ArenaSettings
from rc_core.child_process import ChildError, ChildProcess

# Other processes write amendments, so the ledger is polled.
POLL_SECONDS = 0.5
RETRY_SECONDS = 5.0
FIT_DEADLINE = 600.0


class Refitter:
    """Has the worker process fit the ledger again when it changes.

    Whatever arrives during one fit is taken in by the next.
    """

    def __init__(
        self, settings: ArenaSettings, writer: LedgerWriter, on_fit: Callable[[Fit], None]
    ) -> None:
        self.fit = Fit()  # the last that succeeded
        self.failure = ''
        self._settings = settings
        self._writer = writer
        self._on_fit = on_fit
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        fitted = None
        # Silent, because a warning could name a policy.
        with closing(ChildProcess('rc_arena.rating.boards:fit_as_json', silent=True)) as worker:
            while True:
                self._woken.clear()
                try:
                    newest = await self._writer.run(
                        lambda ledger: (last_closure(ledger), last_amendment(ledger))
                    )
                    if newest != fitted or self.failure:
                        self._accept(await self._ask_worker(worker))
                        fitted = newest
                except ChildError as error:
                    self.failure = f'its process {error}'
                except (ValueError, sqlite3.Error) as error:
                    self.failure = describe(error)
                with suppress(TimeoutError):
                    async with asyncio.timeout(RETRY_SECONDS if self.failure else POLL_SECONDS):
                        await self._woken.wait()

    def _accept(self, fit: Fit) -> None:
        self.failure = fit.failure
        if not fit.failure:
            self.fit = fit
            self._on_fit(fit)

    async def _ask_worker(self, worker: ChildProcess) -> Fit:
        ledger, method = str(self._settings.ledger.resolve()), self._settings.method
        answer = await asyncio.wrap_future(worker.call(ledger, method, seconds=FIT_DEADLINE))
        return Fit.model_validate_json(answer)
