"""Paces one camera's frames on their way out, and says what is wrong if none come."""

import math
from collections.abc import Callable

from rc_core.backend import Frame

MAX_RATE = 30.0
SILENCE = 1.0


class Feed:
    """Publishes one camera's frames, and keeps its rate and its problem."""

    def __init__(
        self, rate: float, deliver: Callable[[Frame], None], now: Callable[[], float]
    ) -> None:
        self._period = 1 / min(rate, MAX_RATE)
        self._deliver = deliver
        self._now = now
        self._due = -math.inf
        self._delivered_at = -math.inf
        self._failure = ''
        self.frames = 0

    @property
    def problem(self) -> str:
        silent = self._now() - self._delivered_at > SILENCE
        return self._failure or ('no frames come' if silent else '')

    def offer(self, decode: Callable[[], Frame]) -> None:
        """A new frame, decoded only if it is wanted. `decode` raises ValueError if it cannot."""
        now = self._now()
        if now < self._due:
            return
        # With slack, so that a source at just this rate loses no frame to jitter.
        self._due = max(self._due + self._period, now + self._period / 4)
        try:
            frame = decode()
        except ValueError as error:
            self.fail(f'a frame cannot be read: {error}')
            return
        self._failure, self._delivered_at = '', now
        self.frames += 1
        self._deliver(frame)

    def fail(self, why: str) -> None:
        self._failure = why
