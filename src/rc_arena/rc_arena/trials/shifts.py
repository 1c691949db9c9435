"""Tracks the operators' shifts in a single lab's running arena."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress

from rc_arena.ledger import shifts
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.members.pool import PolicyPool

IDLE_CHECKS = 10.0  # seconds apart


class Shifts:
    """Tells each site how many trials are held back, and ends shifts on request or when idle."""

    def __init__(
        self, writer: LedgerWriter, pool: PolicyPool, on_change: Callable[[], Awaitable[None]]
    ) -> None:
        """`on_change` is awaited after any shift has ended, whoever ended it."""
        self._writer = writer
        self._pool = pool
        self._on_change = on_change
        self._held: dict[str, int] = {}
        self._last_ending = 0

    def held(self, site: str) -> int:
        return self._held.get(site, 0)

    async def end(self, site: str, unblind: bool, operator: str) -> None:
        cause: shifts.Cause = 'unblinded' if unblind else 'ended'
        await self._writer.run(
            lambda ledger: shifts.end_shifts(ledger, cause, 'site', site, operator)
        )
        await self.refresh()

    async def refresh(self) -> None:
        held, last_ending = await self._writer.run(_read)
        if held != self._held:
            self._held = held
            self._pool.slots.changes.announce()
        if last_ending != self._last_ending:
            await self._on_change()
            self._last_ending = last_ending

    async def run(self) -> None:
        while True:
            await asyncio.sleep(IDLE_CHECKS)
            await self.refresh()


def _read(ledger: Ledger) -> tuple[dict[str, int], int]:
    with suppress(sqlite3.Error):  # the disk may be full
        shifts.end_idle_shifts(ledger)
    return shifts.count_held(ledger), shifts.last_ending(ledger)
