"""Decides, at each control step, how small each gap may get and how fast it may be passed."""

import numpy as np

from rc_core.embodiment import Vector
from rc_guard.guard import Guard
from rc_guard.sweep import Indices, lengths

# Beyond its clearance and this many metres more, a pair may move faster than its passing speed:
SLOW_ZONE = 0.002
# by as much as would close the rest of the gap in this many seconds.
APPROACH_TIME = 0.1
# A hand works just above the surface. So once it is this many metres beyond the slow zone, it may
# move along the surface by this many m/s faster than toward it.
_SKIMMING_HEIGHT, _SKIMMING_SPEED = 0.004, 0.3
# Within this many metres of a clearance, the measured pose counts as well as the command.
_MEASURED_RANGE = 0.03
# A hand on the surface is commanded this many metres lower than it is, at most.
_PRESS = 0.0005
# A hand that drags would jam and then spring free. So once its command is this many metres
# aside of where it was a step ago, it is lifted to its clearance, by so much a step.
_DRAG = 0.001
_LIFT = 0.001
_CREEPING_SPEED = 0.04  # m/s, until it has been lifted


class Margins:
    """The margins of one motion. A gap that starts too small may grow, and never shrinks."""

    def __init__(self, guard: Guard, start: Vector) -> None:
        self._guard = guard
        self._period = 1 / guard.robot.control_rate
        self._skims = guard.sink > 0
        self._measured_before = start
        self._kept = guard.floors_at(start, guard.clearance - guard.sink)
        self._clearance = guard.clearance
        self._passing_speed = guard.passing_speed
        self.floors = self._kept  # the least that each gap may be

    def update(self, position: Vector, measured: Vector) -> None:
        guard = self._guard
        sweep = guard.sweep(np.array([self._measured_before, position, measured]))
        self._measured_before = measured
        within = guard.clearance + _MEASURED_RANGE
        short = self._kept < guard.clearance - guard.sink
        pairs = np.flatnonzero((sweep.least_distances()[2] < within) | short)
        real = sweep.gaps(np.full_like(pairs, 2), pairs).distance
        near = (real < within[pairs]) | short[pairs]
        pairs, real = pairs[near], real[near]
        gaps = sweep.gaps(np.ones_like(pairs), pairs)
        commanded = gaps.distance

        # A robot that hangs or lags nearer to something than its command gets that much more room.
        self._clearance = guard.clearance.copy()
        self._clearance[pairs] += np.maximum(commanded - real, 0)
        self._kept[pairs] = np.maximum(self._kept[pairs], commanded)
        self._kept = np.minimum(self._kept, self._clearance - guard.sink)
        self.floors = self._kept + guard.sink
        self._passing_speed = guard.passing_speed

        sinks = self._skims[pairs]
        if sinks.any():
            hands, gaps = pairs[sinks], gaps[sinks]
            drags = lengths(np.cross(sweep.travel(gaps), gaps.normal)) > _DRAG
            lowest = np.where(drags, self._clearance[hands], real[sinks] - _PRESS)
            lowest = np.min([lowest, self._clearance[hands], gaps.distance + _LIFT], axis=0)
            self.floors[hands] = np.maximum(self._kept[hands], lowest)
            self._passing_speed = guard.passing_speed.copy()
            self._passing_speed[hands[gaps.distance < 0]] = _CREEPING_SPEED

    def allowed_travel(self, distance: Vector, pair: Indices | slice) -> Vector:
        """The metres that these pairs may move, in any direction, in a step that ends so close."""
        speed = self._passing_speed[pair] + self._spare(distance, pair) / APPROACH_TIME
        allowed: Vector = speed * self._period
        return allowed

    def counted_travel(
        self, travel: Vector, normal: Vector, distance: Vector, pair: Indices
    ) -> Vector:
        """The length that counts against the allowed travel. Opening a gap counts for nothing."""
        opening = (travel * normal).sum(axis=-1)
        sideways = lengths(travel - opening[..., None] * normal)
        allowed = self.allowed_travel(distance, pair)
        skimming = np.minimum(self._spare(distance, pair) / _SKIMMING_HEIGHT, 1) * self._skims[pair]
        sideways *= allowed / (allowed + skimming * _SKIMMING_SPEED * self._period)
        counted: Vector = np.hypot(np.minimum(opening, 0), sideways)
        return counted

    def _spare(self, distance: Vector, pair: Indices | slice) -> Vector:
        spare: Vector = np.maximum(distance - (self._clearance[pair] + SLOW_ZONE), 0)
        return spare
