"""Decides, at each control step, how small each gap may get and how fast it may be passed."""

import numpy as np

from rc_core.embodiment import Vector
from rc_guard.guard import Guard
from rc_guard.sweep import Gaps, Indices, Sweep, cross, lengths
from rc_guard.tracking import Tracking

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
# A hand that something holds over this many metres above its command springs down when it slips
# off, and overshoots by up to this share of the way.
_HELD_UP, _OVERSHOOT = 0.003, 0.4
# The poses that each update looks at.
_BEFORE, _COMMANDED, _MEASURED, _SETTLED = range(4)


class Margins:
    """Tracks the margins of one motion. Each array has an entry for each pair."""

    def __init__(self, guard: Guard, start: Vector) -> None:
        self._guard = guard
        self._period = 1 / guard.robot.control_rate
        self._skims = guard.sink > 0
        # A gap that starts too small may grow, and never shrinks.
        self._kept = guard.floors_at(start, guard.clearance - guard.sink)
        self._usual_lead = np.zeros_like(start)
        self._clearance = guard.clearance
        self._passing_speed = guard.passing_speed
        self.floors = self._kept  # the least that each gap of the commanded path may be

    def update(self, command: Vector, tracking: Tracking) -> None:
        guard = self._guard
        before = tracking.measured_before + self._usual_lead
        sweep = guard.sweep(np.array([before, command, tracking.measured, tracking.settled]))
        gaps, measured = self._near_gaps(sweep)
        hands = self._skims[gaps.pair]

        # A robot that hangs or lags nearer to something than its command gets that much more room.
        extra = np.maximum(gaps.distance - measured, 0)
        extra[hands] += _OVERSHOOT * _held_up(sweep, gaps[hands])
        self._clearance = guard.clearance.copy()
        self._clearance[gaps.pair] += extra

        kept = self._kept.copy()
        kept[gaps.pair] = np.maximum(kept[gaps.pair], gaps.distance)
        self._kept = np.minimum(kept, self._clearance - guard.sink)
        self.floors = self._kept + guard.sink
        self._passing_speed = guard.passing_speed.copy()
        if hands.any():
            self._let_hands_rest(gaps[hands], measured[hands], sweep.travel(gaps[hands]))
        if not (gaps.distance[hands] < 0).any():
            # A servo's steady error is no dragging.
            self._usual_lead = 0.7 * self._usual_lead + 0.3 * (command - tracking.measured)

    def _near_gaps(self, sweep: Sweep) -> tuple[Gaps, Vector]:
        """The commanded gaps of the pairs that are near, and their measured distances."""
        guard = self._guard
        within = guard.clearance + _MEASURED_RANGE
        least = sweep.least_distances()
        always = self._kept < guard.clearance - guard.sink
        always |= self._skims & (least[_COMMANDED] < within)
        pairs = np.flatnonzero(always | (least[_MEASURED] < within))
        measured = sweep.gaps(np.full_like(pairs, _MEASURED), pairs).distance
        near = always[pairs] | (measured < within[pairs])
        return sweep.gaps(np.full_like(pairs[near], _COMMANDED), pairs[near]), measured[near]

    def _let_hands_rest(self, gaps: Gaps, measured: Vector, travel: Vector) -> None:
        """Lower the floors of hands that stand still over the surface, and lift those that drag."""
        hands, clearance = gaps.pair, self._clearance[gaps.pair]
        drags = lengths(cross(travel, gaps.normal)) > _DRAG
        wanted = np.where(drags, clearance, np.minimum(measured - _PRESS, clearance))
        self.floors[hands] = np.maximum(
            self._kept[hands], np.minimum(wanted, gaps.distance + _LIFT)
        )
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


def _held_up(sweep: Sweep, commanded: Gaps) -> Vector:
    """How far above their commands these hands will stay, in metres."""
    settled = sweep.gaps(np.full_like(commanded.pair, _SETTLED), commanded.pair).distance
    held_up: Vector = np.maximum(settled - commanded.distance - _HELD_UP, 0)
    return held_up
