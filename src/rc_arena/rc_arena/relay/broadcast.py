"""Lets any number of tasks wait for something to change."""

import asyncio


class Broadcast:
    """Wakes every waiting task at each announcement."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def announce(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    async def wait(self) -> None:
        """Waiters wake in the order in which they came."""
        await self._event.wait()
