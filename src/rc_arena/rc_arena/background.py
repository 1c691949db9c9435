"""Runs an arena's background tasks, so that no error in one of them ends the server."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from rc_arena.errors import describe

RETRY_SECONDS = 1.0
# A task cannot tell that it is well again, so its last error is shown for this long.
SHOWN_SECONDS = 60.0

_log = logging.getLogger('rc_arena')


class BackgroundTasks:
    """Starts each task again after an error, which it logs and keeps for the diagnostics."""

    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []
        self._failed_at: dict[str, float] = {}

    @property
    def failures(self) -> tuple[str, ...]:
        """Gives a sentence for each recent error. None of them names or quotes a policy."""
        oldest = time.monotonic() - SHOWN_SECONDS
        return tuple(failure for failure, at in self._failed_at.items() if at > oldest)

    def start(self, job: str, work: Callable[[], Awaitable[None]]) -> None:
        """Starts `work`, which runs for ever. `job` says what it does: 'fitting the boards'."""
        self._tasks.append(asyncio.create_task(self._keep_running(job, work), name=job))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep_running(self, job: str, work: Callable[[], Awaitable[None]]) -> None:
        own = asyncio.current_task()
        assert own
        while not own.cancelling():
            try:
                await work()
            # A task also gets a CancelledError when something that it awaits is cancelled.
            except (Exception, asyncio.CancelledError) as error:  # noqa: BLE001
                if own.cancelling():
                    return
                self._note(f'{job} failed, and is tried again: {describe(error)}')
            await asyncio.sleep(RETRY_SECONDS)

    def _note(self, failure: str) -> None:
        if failure not in self.failures:
            _log.error('A background task: %s', failure)
        self._failed_at[failure] = time.monotonic()
