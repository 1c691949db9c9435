"""Tells the arena's own stalls and lost connections from those of a policy or a site."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from rc_core.errors import UserError

# A site sends a pulse after each idle second.
PULSE_OVERDUE = 1.5
# Keepalive gives a connection up after 20 s without an answer, and TCP may take as long again to
# resume after a silence. So only a silence of this length can cost a policy its connection.
LONG_SILENCE = 10.0
# Keepalive has then found every dead connection.
AFTERMATH = 45.0
# Pings are 10 s apart, so the connections that one outage breaks are found dead within this.
LOST_TOGETHER = 15.0

_MAX_PULSES_A_SECOND = 10
_PULSES_IN_A_BURST = 100
_SHORTEST_WAIT = 0.01


class PulseClock:
    """Times a policy by the pulses of its rollout's site.

    While the site's pulses are not heard, the arena may be deaf to the policy too.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._opened = self._heard = clock()
        self._pulses = 0
        self._unheard = 0.0
        self._long_silence_ended = -math.inf

    def hear(self, *, pulse: bool) -> None:
        """Called for each of the site's messages."""
        now = self._clock()
        overdue = self._overdue(now)
        self._unheard += overdue
        if overdue > LONG_SILENCE:
            self._long_silence_ended = now
        self._heard = now
        self._pulses += pulse
        if self._pulses > _PULSES_IN_A_BURST + (now - self._opened) * _MAX_PULSES_A_SECOND:
            raise UserError(f'a site may send {_MAX_PULSES_A_SECOND} pulses a second')

    def now(self) -> float:
        """The clock on which a policy is timed. It stands while a pulse is overdue."""
        now = self._clock()
        return now - self._unheard - self._overdue(now)

    @property
    def lost_touch(self) -> bool:
        """Whether a silence may have cost the policy its connection."""
        now = self._clock()
        return self._overdue(now) > LONG_SILENCE or now - self._long_silence_ended < AFTERMATH

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """As `asyncio.timeout`, on this clock."""
        due, later = self.now() + seconds, asyncio.get_running_loop().call_later
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            left = due - self.now()
            if left > 0 and self._overdue(self._clock()) < AFTERMATH:
                timer = later(max(left, _SHORTEST_WAIT), check)
            else:
                limit.reschedule(0)

        async with asyncio.timeout(None) as limit:
            timer = later(seconds, check)
            try:
                yield
            finally:
                timer.cancel()

    def _overdue(self, now: float) -> float:
        return max(0.0, now - self._heard - PULSE_OVERDUE) if self._pulses else 0.0


class Outages:
    """Detects the arena's own outages.

    When most organisations lose a connection at once, the fault lies with the arena.
    """

    def __init__(self) -> None:
        self.on_outage: Callable[[], None] = lambda: None
        self._streams: Counter[str] = Counter()
        self._lost_at: dict[str, float] = {}

    @contextmanager
    def stream(self, organisation: str) -> Iterator[None]:
        self._streams[organisation] += 1
        try:
            yield
        finally:
            self._streams[organisation] -= 1
            now = self._lost_at[organisation] = time.monotonic()
            lost = {name for name, when in self._lost_at.items() if now - when < LOST_TOGETHER}
            if len(lost) > max(1, len(lost.union(+self._streams)) / 2):
                self._lost_at.clear()
                self.on_outage()
