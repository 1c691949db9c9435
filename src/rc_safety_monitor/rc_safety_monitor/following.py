"""Judges whether the arm does what it is told during one motion."""

from collections import deque

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import SLACK, Mask, joint_list
from rc_core.readings import MEMORY, Readings
from rc_safety_monitor.motion import Motion
from rc_safety_monitor.stalls import GAIN, Stalls

# Seconds for which a joint may gain nothing at its full lead, which is this share of `max_lead`.
BLOCKED_TIME = 0.5
FULL_LEAD = 0.9
# A slow move has no task to do, so it stops at this share.
SLOW_LEAD = 0.5
# Seconds for which every reading may stay exactly the same while several joints are told to move.
# From rest it takes longer, since readings may be late.
FROZEN_TIME, FROZEN_TIME_FROM_REST = 0.24, 0.45
# An arm that creeps at under this many rad/s, as a soft one does into its target, is as if at rest.
_CREEPING = 0.02
# A joint is told to move once its lead has grown by this many radians.
_TOLD = 0.06
# Once the readings have been the same for this many seconds, no lead grows beyond this share.
_WARY_TIME, _WARY_LEAD = 0.09, 0.55
# Radians that a joint may go unasked while the commands are steps, and so go along with it.
STRAY = 0.2
# A joint was asked to move if its command led it by this share of the way that it then went.
_ASKED_SHARE = 0.25


class Following:
    """Relieves a stalled motor in a rollout, and finds the joints for which the arm must stop."""

    def __init__(self, embodiment: Embodiment, motion: Motion, readings: Readings) -> None:
        self._embodiment = embodiment
        self._motion = motion
        self._readings = readings
        self._period = 1 / embodiment.control_rate
        self._arm = embodiment.mask('arm')
        self._max_lead = embodiment.vector('max_lead')
        start = readings.pose
        self._stalls = Stalls(embodiment, start)
        self._rows: deque[Vector] = deque()
        self._target = start
        self._last = self._blocked_at = self._command_when_frozen = start
        self._blocked_for = np.zeros_like(start)
        self._strayed = np.zeros_like(start)
        self._frozen_for = 0.0
        self._from_rest = True
        self._wary = False

    def expect(self, rows: Vector) -> None:
        """Note the rows that the motion has just been given."""
        self._rows = deque(rows)

    def check(self) -> str:
        """Call before each step. Returns why the arm must stop, if it must."""
        motion, measured = self._motion, self._readings.pose
        command = motion.limiter.position
        astray = self._astray(command, measured)
        stuck = self._blocked(command, measured) | self._frozen(command, measured)
        self._last = measured
        lead_limit = self._max_lead
        if not motion.purpose:
            if self._rows:
                self._target = self._rows.popleft() + (measured if motion.relative else 0.0)
            working = bool((np.abs(self._readings.moved(MEMORY))[self._arm] > GAIN).any())
            self._stalls.update(
                command,
                measured,
                self._target,
                relative=motion.relative,
                working=working,
                waiting=not motion.queued,
            )
            lead_limit = self._stalls.lead_limit
            stuck |= self._stalls.lifeless
        if self._wary:
            # A controller that has dropped out would catch up by the whole lead when it returns.
            short = np.maximum(np.abs(command - measured), _WARY_LEAD * self._max_lead)
            lead_limit = np.where(self._arm, np.minimum(lead_limit, short), lead_limit)
        motion.lead_limit = lead_limit
        if astray.any():
            self._readings.doubt(astray, command)
            joints = joint_list(self._embodiment, astray)
            return f'{joints} moved unasked: pushed, or its reading drifts'
        if stuck.any():
            return f'{joint_list(self._embodiment, stuck)} did not follow: blocked, or unplugged'
        return ''

    def _blocked(self, command: Vector, measured: Vector) -> Mask:
        """A joint that lags is fine; one that lags by all that it may and gains nothing is not."""
        lead = command - measured
        full = np.abs(lead) > self._max_lead * (SLOW_LEAD if self._motion.purpose else FULL_LEAD)
        stuck = self._arm & full & ((measured - self._blocked_at) * np.sign(lead) < GAIN)
        self._blocked_at = np.where(stuck, self._blocked_at, measured)
        self._blocked_for = stuck * (self._blocked_for + self._period)
        blocked: Mask = self._blocked_for > BLOCKED_TIME
        return blocked

    def _frozen(self, command: Vector, measured: Vector) -> Mask:
        """A controller that has dropped out, or old readings that are passed off as new."""
        moved = np.abs(measured - self._last)[self._arm].max(initial=0)
        if moved:
            self._frozen_for, self._command_when_frozen = 0.0, command
            self._from_rest = bool(moved < _CREEPING * self._period)
        else:
            self._frozen_for += self._period
        led_on = np.abs(command - measured) - np.abs(self._command_when_frozen - measured)
        ignored = self._arm & (led_on > _TOLD)
        if not ignored.any():
            # An arm that is told to stand still reads the same with good reason.
            self._from_rest |= self._frozen_for > 0 and self._motion.limiter.at_rest
            self._frozen_for = min(self._frozen_for, FROZEN_TIME / 4)
        # One joint alone may be against an obstacle, and a short lead does no harm when it ends.
        far = np.abs(command - measured) > SLOW_LEAD * self._max_lead
        self._wary = self._frozen_for > _WARY_TIME and ignored.sum() > 1
        patience = FROZEN_TIME_FROM_REST if self._from_rest else FROZEN_TIME
        dropped_out = self._wary and self._frozen_for > patience and (ignored & far).any()
        return np.where(dropped_out, ignored, False)

    def _astray(self, command: Vector, measured: Vector) -> Mask:
        """The joints whose readings lead the commands away, through a step or the lead clamp."""
        moved = measured - self._last
        asked = (command - self._last) * np.sign(moved) > _ASKED_SHARE * np.abs(moved)
        unasked = np.where(asked, 0.0, self._readings.off_course(measured, self._last))
        # Any other movement wears the sum down, so that only a lasting stray counts.
        worn = np.abs(moved - unasked)
        self._strayed += unasked - np.clip(self._strayed, -worn, worn)
        dragging = np.abs(command - measured) > FULL_LEAD * self._max_lead
        allowed = np.where(dragging, SLACK, STRAY if self._motion.relative else np.inf)
        astray: Mask = self._arm & (np.abs(self._strayed) > allowed)
        return astray
