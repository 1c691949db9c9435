"""Relieves a motor that pushes and gains nothing."""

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
        self._period = 1 / embodiment.control_rate
        self._arm = embodiment.mask('arm')
        self._max_lead = embodiment.vector('max_lead')
        self.lead_limit = self._max_lead
        # The joints whose readings have not changed at all through a push, a rest and a hard push.
        self.lifeless: Mask = np.zeros_like(self._arm)
        self._relieved = np.zeros_like(self._arm)
        self._strain = np.zeros_like(start)  # seconds of pushing
        self._rested = np.zeros_like(start)  # seconds
        self._stuck_at = start
        self._stalled_at = np.full_like(start, np.nan)  # while the reading has not changed since
        self._lead = np.zeros_like(start)  # signed, when its relief began
        self._stalled_target = start
        self._carried = np.zeros_like(start)  # the lead that a joint needs to hold its load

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
        lead = command - measured
        flexed = np.abs(measured - self._stalled_at) > _FLEX
        self._stalled_at = np.where(flexed, np.nan, self._stalled_at)
        # Or a target that runs on and on would end every rest.
        target = np.clip(target, measured - self._max_lead, measured + self._max_lead)
        self._end_relief(lead, measured, command, waiting)
        self._try_again(target)
        self._count_strain(lead, measured, relative, working)

        stalled = (self._strain > PATIENCE) & ~self._relieved
        # Stiction may hide a light push from the reading. Steps can make no harder one.
        hard = (np.abs(lead) > self._max_lead / 2) | relative
        self.lifeless = stalled & hard & ~np.isnan(self._stalled_at)
        self._stalled_target = np.where(stalled, target, self._stalled_target)
        self._stalled_at = np.where(stalled, measured, self._stalled_at)
        self._stuck_at = np.where(stalled, measured, self._stuck_at)
        self._lead = np.where(stalled, lead, self._lead)
        self._strain = np.minimum(self._strain, PATIENCE)
        self._relieved |= stalled
        self._rested = np.where(self._relieved, self._rested + self._period, 0.0)

        easing = np.abs(self._lead) * (1 - self._rested / RELIEF_TIME)
        # The command follows a joint that springs back a little, but no reading beyond that.
        limit = np.maximum(easing, 0) + np.maximum(self._retreat(measured) - GAIN, 0)
        limit = np.minimum(np.maximum(limit, _RELIEVED_LEAD), self._max_lead)
        self.lead_limit = np.where(self._relieved, limit, self._max_lead)

    def _retreat(self, measured: Vector) -> Vector:
        retreat: Vector = (self._stuck_at - measured) * np.sign(self._lead)
        return retreat

    def _end_relief(self, lead: Vector, measured: Vector, command: Vector, waiting: bool) -> None:
        size, retreat = np.abs(self._lead), self._retreat(measured)
        given = size + self._retreat(command)
        carrying = self._relieved & gives_way(size, given, retreat)
        self._carried = np.where(carrying, size, self._carried)
        self._strain = np.where(carrying, 0.0, self._strain)
        turned = (lead * np.sign(self._lead) < -_RELIEVED_LEAD / 2) & (self._rested > RELIEF_TIME)
        # A push that is only left over from the last chunk is not tried again.
        rested = (self._rested > REST) & (not waiting)
        self._relieved &= ~(carrying | turned | rested | (retreat < -GAIN))

    def _try_again(self, target: Vector) -> None:
        further = (target - self._stalled_target) * np.sign(self._lead) > _FURTHER
        most = np.where(self._relieved & further, PATIENCE - _NEW_TRY, np.inf)
        self._strain = np.minimum(self._strain, most)
        self._relieved &= ~further

    def _count_strain(self, lead: Vector, measured: Vector, relative: bool, working: bool) -> None:
        size = np.abs(lead)
        most, share = (STEP_PUSH, STEP_PUSH_SHARE) if relative else (SLACK, 0.5)
        push = np.minimum(most, self._max_lead * share)
        self._carried = np.where(size < self._carried / 8, 0.0, self._carried)
        pushing = self._arm & ~self._relieved & (size > self._carried + push)
        gained = pushing & ((measured - self._stuck_at) * np.sign(lead) > GAIN)
        rate = np.where(size > self._max_lead / 2, _HARD, 1.0) * (_WORKING if working else 1.0)
        # A rest that is cut short makes up for only its share of the push.
        recovery = np.where(self._relieved, -PATIENCE / REST, _PAUSED)
        strain = self._strain + np.where(pushing, rate, recovery) * self._period
        self._strain = np.where(gained, 0.0, np.maximum(strain, 0))
        free = (self._strain == 0) & ~self._relieved
        self._stuck_at = np.where(free, measured, self._stuck_at)
