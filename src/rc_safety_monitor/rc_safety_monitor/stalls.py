"""Relieves a motor that pushes and gains nothing."""

from typing import NamedTuple

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import RELIEF_TIME, SLACK, Mask, gives_way

# Steps from the measured position build up no lead, so with them this share of `max_lead` pushes,
# or this many radians.
STEP_PUSH_SHARE, STEP_PUSH = 1 / 8, 0.06
# A joint that has gained this many radians is following its commands.
GAIN = 0.03
# Seconds of pushing that are borne, and seconds of rest after them.
PATIENCE = 2.0
REST = 4.0
# A target that goes this many radians beyond the stalled one ends the rest, for a try of at least
# this many seconds of pushing.
_FURTHER, _NEW_TRY = 0.1, 1.0
# A push with over half of `max_lead` counts double. One counts a quarter while the arm moves on, as
# it does in drawing a drawer. A pause makes up for a quarter of its length.
_HARD, _WORKING, _PAUSED = 2.0, 0.25, -0.25
# Radians: the lead of a relieved joint, which is enough to show which way the policy asks.
_RELIEVED_LEAD = 0.002
# Radians: a live joint flexes by more than this as a push comes and goes.
_FLEX = 1e-5


class Stalls:
    """Watches one rollout. After each `update`, `lead_limit` is how far a command may lead."""

    def __init__(self, embodiment: Embodiment, start: Vector) -> None:
        self._arm = embodiment.mask('arm')
        self._max_lead = embodiment.vector('max_lead')
        period = 1 / embodiment.control_rate
        self._motors = {
            int(index): _Motor(float(self._max_lead[index]), period, float(start[index]))
            for index in np.flatnonzero(self._arm)
        }
        self.lead_limit = self._max_lead
        # The joints whose readings have not changed at all through a push, a rest and a hard push.
        self.lifeless: Mask = np.zeros_like(self._arm)

    def update(
        self,
        command: Vector,
        measured: Vector,
        target: Vector,
        *,
        relative: bool,
        working: bool,
        waiting: bool,
    ) -> None:
        """Call once a step. The arm is `working` if it moves, and `waiting` for a next chunk."""
        # Or a target that runs on and on would end every rest.
        target = target.clip(measured - self._max_lead, measured + self._max_lead)
        joints = np.column_stack([command, measured, target]).tolist()
        self.lead_limit, self.lifeless = self._max_lead.copy(), np.zeros_like(self._arm)
        for index, motor in self._motors.items():
            motor.update(_Joint(*joints[index]), relative, working, waiting)
            self.lead_limit[index], self.lifeless[index] = motor.lead_limit, motor.lifeless


class _Joint(NamedTuple):
    """Holds one joint at one step, in radians."""

    command: float
    measured: float
    target: float

    @property
    def lead(self) -> float:
        return self.command - self.measured


class _Motor:
    """Watches one arm joint, which is relieved once it has pushed for too long."""

    def __init__(self, max_lead: float, period: float, start: float) -> None:
        self._max_lead = max_lead
        self._period = period
        self.lead_limit = max_lead
        self.lifeless = False
        self._strain = 0.0  # seconds of pushing
        self._stuck_at = start  # where that pushing began
        self._carried = 0.0  # the lead that the joint needs to hold its load
        self._stall: _Joint | None = None  # while the joint is relieved of it
        self._rested = 0.0  # seconds
        self._unchanged_reading: float | None = None  # since the last stall

    def update(self, now: _Joint, relative: bool, working: bool, waiting: bool) -> None:
        unchanged = self._unchanged_reading
        if unchanged is not None and abs(now.measured - unchanged) > _FLEX:
            self._unchanged_reading = None
        if self._stall:
            self._consider_ending_relief(now, self._stall, waiting)
        self._count_strain(now, relative, working)

        self.lifeless = False
        if self._strain > PATIENCE:
            # Stiction may hide a light push from the reading. Steps can make no harder one.
            hard = relative or self._is_hard(now.lead)
            self.lifeless = hard and self._unchanged_reading is not None
            self._stall, self._strain = now, PATIENCE
            self._stuck_at = self._unchanged_reading = now.measured

        if self._stall:
            self._rested += self._period
            self.lead_limit = self._relieved_lead(now, self._stall)
        else:
            self._rested, self.lead_limit = 0.0, self._max_lead

    def _is_hard(self, lead: float) -> bool:
        return abs(lead) > self._max_lead / 2

    def _relieved_lead(self, now: _Joint, stall: _Joint) -> float:
        easing = abs(stall.lead) * max(1 - self._rested / RELIEF_TIME, 0)
        # The command follows a joint that springs back a little, but no reading beyond that.
        retreat = _along(stall.lead, stall.measured - now.measured)
        limit = easing + max(retreat - GAIN, 0)
        return min(max(limit, _RELIEVED_LEAD), self._max_lead)

    def _consider_ending_relief(self, now: _Joint, stall: _Joint, waiting: bool) -> None:
        retreat = _along(stall.lead, stall.measured - now.measured)
        given = _along(stall.lead, stall.command - now.command)
        carrying = gives_way(np.array(abs(stall.lead)), np.array(given), np.array(retreat))
        pulls_back = _along(stall.lead, now.lead) < -_RELIEVED_LEAD / 2
        turned = pulls_back and self._rested > RELIEF_TIME
        # A push that is only left over from the last chunk is not tried again.
        rested = self._rested > REST and not waiting
        came_free = retreat < -GAIN
        if carrying:
            self._stall, self._strain, self._carried = None, 0.0, abs(stall.lead)
        elif turned or rested or came_free:
            self._stall = None
        elif _along(stall.lead, now.target - stall.target) > _FURTHER:
            self._stall, self._strain = None, min(self._strain, PATIENCE - _NEW_TRY)

    def _count_strain(self, now: _Joint, relative: bool, working: bool) -> None:
        if abs(now.lead) < self._carried / 8:
            self._carried = 0.0
        most, share = (STEP_PUSH, STEP_PUSH_SHARE) if relative else (SLACK, 0.5)
        pushing = abs(now.lead) > self._carried + min(most, self._max_lead * share)
        if self._stall:
            # A rest that is cut short makes up for only its share of the push.
            self._add_strain(-PATIENCE / REST)
        elif not pushing:
            self._add_strain(_PAUSED)
        elif _along(now.lead, now.measured - self._stuck_at) > GAIN:
            self._strain = 0.0
        else:
            weight = _HARD if self._is_hard(now.lead) else 1.0
            self._add_strain(weight * _WORKING if working else weight)
        if self._strain == 0 and not self._stall:
            self._stuck_at = now.measured

    def _add_strain(self, rate: float) -> None:
        self._strain = max(self._strain + rate * self._period, 0.0)


def _along(push: float, way: float) -> float:
    """The way, counted in the direction of the push."""
    return way if push > 0 else -way
