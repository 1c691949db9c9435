"""Keeps all that a driver sends free of jumps, whatever it is told and whatever it reads."""

import math

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import between

# A late command and the next one may come together, so this many steps can be saved up.
_SAVED_STEPS = 2
_ROUNDING = 1e-9
# A command that moves away from the held pose uses up the gap by this share of its way.
_CLOSING = 0.25


class Takeover:
    """Joins a motion, which starts at the measured pose, to the pose that is being held.

    A joint under a load hangs below its command, and would sink again if it were sent its reading.
    So it keeps its command until the motion moves it, and never goes beyond the two.
    """

    def __init__(self, first_command: Vector, gap: Vector) -> None:
        """`gap` leads from the first command to the held pose."""
        self._last = first_command
        self._gap = gap

    def goal(self, command: Vector) -> Vector:
        toward = (command - self._last) * np.sign(self._gap)
        closed = np.where(toward > 0, toward, -_CLOSING * toward)
        self._gap = between(self._gap - closed * np.sign(self._gap), 0.0, self._gap)
        self._last = command
        return command + self._gap


class StepLimit:
    """Keeps each pose within a step of the last, so that poses in a bunch buy no speed."""

    def __init__(self, embodiment: Embodiment) -> None:
        self._rate = embodiment.control_rate
        self._arm = embodiment.mask('arm')
        self._base = embodiment.mask('base')
        self._max_step = np.minimum(
            embodiment.vector('max_step'), embodiment.vector('max_speed') / self._rate
        )
        self._saved = np.zeros_like(self._max_step)
        self._stepped_at = -math.inf

    def step(self, last: Vector, goal: Vector, now: float) -> Vector:
        """The pose to send after `last`, on the way to `goal`."""
        earned = self._max_step * self._rate * (now - self._stepped_at)
        self._saved = np.minimum(self._saved + earned, _SAVED_STEPS * self._max_step)
        self._stepped_at = now
        allowed = np.clip(self._saved, 0, self._max_step) + _ROUNDING
        # A base may slow down at once.
        slowed = np.clip(goal, np.minimum(last, 0), np.maximum(last, 0))
        start = np.where(self._base, slowed, last)
        way = goal - start
        share = allowed / np.maximum(np.abs(way), allowed)
        # Together, so that the arm stays on the line that the safety monitor has checked.
        share[self._arm] = share[self._arm].min(initial=1.0)
        self._saved -= np.abs(share * way)
        return np.where(share < 1, start + share * way, goal)
