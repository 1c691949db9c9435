"""Works out where a soft arm would go, so that a policy gets the response that it was trained on.

With `d` the movement of a joint in one step of `T` seconds, and `u` the way to its target:

    d = k d + (1 - k) (T / lag) u, where k = exp(-T / inertia)

Friction then takes away what a `u` of `friction` would add, but at most half of `d`. So a target
that is held is reached in the end. A joint never swings past it, though the equation would.
"""

import math

import numpy as np

from rc_core.embodiment import Embodiment, Response, Vector
from rc_safety_monitor.giving_way import GivingWay

# Seconds by which a free arm may read behind its commands. A longer lead is a push on something.
_TRAILING = 0.5
# This share of a joint's measured speed is remembered a step later, since readings come unevenly.
_REMEMBERED = 0.6
# A joint that moves by less than this many radians a step, and is as near to its target, arrives.
_ARRIVED = 1e-4


class SoftArm:
    """Turns a policy's rows into the positions that the arm's joints go through."""

    def __init__(
        self, embodiment: Embodiment, response: Response, start: Vector, *, stiff: bool
    ) -> None:
        """A `stiff` arm is on a trajectory controller. Any other is as soft as it should be."""
        period = 1 / embodiment.control_rate
        self._arm = embodiment.mask('arm')
        self._kept = math.exp(-period / response.inertia)
        self._gain, self._friction = np.zeros_like(start), np.zeros_like(start)
        self._gain[self._arm] = (1 - self._kept) * np.minimum(np.divide(period, response.lag), 1)
        self._friction[self._arm] = self._gain[self._arm] * response.friction
        self._trailing_steps = _TRAILING / period
        self._measured = start
        self._speed = np.zeros_like(start)
        self._giving = GivingWay(embodiment, response.stiffness if stiff else 1.0, start)

    def hear(self, measured: Vector, command: Vector) -> None:
        """Call once a step, with the last command."""
        self._giving.hear(measured, command)
        self._speed = np.maximum(np.abs(measured - self._measured), _REMEMBERED * self._speed)
        self._measured = measured

    def push(self, position: Vector) -> Vector:
        """Return how far this command leads an arm that is held back, and does not just trail."""
        lead = position + self._giving.given - self._measured
        trailing = self._trailing_steps * self._speed
        return np.where(self._arm, lead - lead.clip(-trailing, trailing), 0.0)

    def course(self, rows: Vector, position: Vector, step: Vector, *, relative: bool) -> Vector:
        """Return a position for each row, from the last command and the step that led to it."""
        course, giving = np.empty_like(rows), self._giving
        position, step = position + giving.given, step + giving.given - giving.earlier
        for index, row in enumerate(rows):
            way = row if relative else row - position
            step = self._next(step, way)
            if not relative:
                step = np.where((step * way > 0) & (np.abs(step) > np.abs(way)), way, step)
            course[index] = position = position + step
        return np.where(self._arm, course - giving.next, rows)

    def _next(self, step: Vector, way: Vector) -> Vector:
        driven = self._kept * step + self._gain * way
        step = driven - (driven / 2).clip(-self._friction, self._friction)
        return np.where(np.maximum(np.abs(step), np.abs(way)) < _ARRIVED, way, step)
