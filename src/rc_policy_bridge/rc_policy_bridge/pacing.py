"""Estimates how many steps a call takes, and so when an overlapping policy must be asked."""

import math
from collections import deque

# A policy is asked once this few rows are left, as by LeRobot's default `queue_threshold`.
REFILL_STEPS = 30
# Or sooner, so that its reply comes this long before the last row, toward which the arm brakes.
SPARE_SECONDS = 0.5
REMEMBERED_CALLS = 10

_ROUNDING = 1e-6


class Pacing:
    """Times a rollout's calls, from the observation until the chunk is ready for the monitor."""

    def __init__(self, control_rate: float) -> None:
        self._rate = control_rate
        self._first: float | None = None
        self._recent: deque[float] = deque(maxlen=REMEMBERED_CALLS)

    @property
    def delay(self) -> int:
        """Return the steps of the slowest recent call. The cold first one counts only alone."""
        seconds = max(self._recent, default=self._first or 0.0)
        return math.ceil(seconds * self._rate - _ROUNDING)

    @property
    def refill_steps(self) -> int:
        return max(REFILL_STEPS, self.delay + math.ceil(SPARE_SECONDS * self._rate))

    def note_call(self, seconds: float) -> None:
        if self._first is None:
            self._first = seconds
        else:
            self._recent.append(seconds)
