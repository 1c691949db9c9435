"""Keeps the fit up to date with the ledger, in a process apart from the relay."""

import asyncio
import os
import signal
import sqlite3
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress

from rc_arena.errors import describe
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.rating.fit import Fit
from rc_arena.settings import ArenaSettings

# Other processes write amendments, so the ledger is polled.
POLL_SECONDS = 0.5
RETRY_SECONDS = 5.0
FIT_DEADLINE = 600.0

_MAX_FIT_BYTES = 256 * 1024 * 1024
_WORKER_ENVIRONMENT = dict.fromkeys(
    ('OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'MKL_NUM_THREADS', 'PYTHONSAFEPATH'), '1'
)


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
        self._worker: Process | None = None

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        fitted = None
        try:
            while True:
                self._woken.clear()
                try:
                    newest = await self._writer.run(
                        lambda ledger: (ledger.newest('closures'), ledger.newest('amendments'))
                    )
                    if newest != fitted or self.failure:
                        async with asyncio.timeout(FIT_DEADLINE):
                            self._accept(await self._ask_worker())
                        fitted = newest
                except (OSError, EOFError, ValueError, sqlite3.Error) as error:
                    self.failure = describe(error)
                    await self._end_worker()
                with suppress(TimeoutError):
                    async with asyncio.timeout(RETRY_SECONDS if self.failure else POLL_SECONDS):
                        await self._woken.wait()
        finally:
            await self._end_worker()

    def _accept(self, fit: Fit) -> None:
        self.failure = fit.failure
        if not fit.failure:
            self.fit = fit
            self._on_fit(fit)

    async def _ask_worker(self) -> Fit:
        if self._worker is None or self._worker.returncode is not None:
            self._worker = await self._spawn()
        assert self._worker.stdin is not None
        assert self._worker.stdout is not None
        self._worker.stdin.write(b'\n')
        return Fit.model_validate_json(await self._worker.stdout.readuntil())

    async def _spawn(self) -> Process:
        # The mask is inherited, which covers the time until the worker ignores SIGINT itself.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return await asyncio.create_subprocess_exec(
                *(sys.executable, '-m', 'rc_arena.rating.worker'),
                *(self._settings.ledger.resolve(), self._settings.method),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,  # a warning could name a policy
                env=os.environ | _WORKER_ENVIRONMENT,
                limit=_MAX_FIT_BYTES,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    async def _end_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(ProcessLookupError):
                worker.kill()
            await worker.wait()
