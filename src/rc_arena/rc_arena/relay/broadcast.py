"""Lets any number of tasks wait for something to change."""

import asyncio


class Broadcast:
    def __init__(self) -> None:
        self._event = asyncio.Event()

    def announce(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    async def wait(self) -> None:
        """Waiters wake in the order in which they came."""
        await self._event.wait()
