"""Ends whatever push is left when a motion is over."""

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import RELIEF_TIME, SLACK, Mask, between, gives_way
from rc_core.readings import Readings

# A joint is still arriving if it has gained _ARRIVING radians in _ARRIVING_TIME seconds.
_ARRIVING, _ARRIVING_TIME = 0.02, 0.21
# Radians: a command that leads by less pushes too little to matter.
_NO_PUSH = 0.004
# Radians: a smaller step would only follow the noise of the readings.
_NO_STEP = 0.001
# Stiction adds to a sag, so only this many times the sag is surely a push.
_BEYOND_SAG = 1.5
# Seconds without a step after which late readings have shown all that there is to see.
_SETTLING_TIME = 0.5
# Seconds after which the pose stays as it is, whatever the readings do.
_LONGEST = 5.0


class Hold:
    """Takes each joint's command back from the last one to the joint's reading.

    It waits for a joint that is still arriving, so the arm is not thrown backward. A joint that
    gives way gets its last command again: it sags, carries a load, or reads wrongly.
    """

    def __init__(
        self, embodiment: Embodiment, readings: Readings, command: Vector, joints: Mask, sag: float
    ) -> None:
        """Only `joints` are relieved. `sag` is how far this robot hangs below its commands."""
        self._readings = readings
        self._period = 1 / embodiment.control_rate
        self._arm = embodiment.mask('arm')
        self._max_change = embodiment.vector('max_acceleration') * self._period**2
        # No command leads by more, so a reading that is further away shows no push.
        self._longest_lead = embodiment.vector('max_lead') + embodiment.vector('max_step')
        self._sag = np.where(self._arm, sag, 0.0)
        self._command = command
        # A doubted reading stands still, and is the truth only if the joint stood still before.
        sagging = np.abs(command - readings.pose) <= self._sag
        strayed = np.abs(readings.strayed) > SLACK
        self._waiting = joints & ~(readings.doubted & (self._arriving() | sagging | strayed))
        self._found_at = command  # each joint's reading when its relief began
        self._step: Vector = np.zeros_like(command)
        self._time = self._still_for = 0.0
        self.gave_way: Mask = np.zeros_like(joints)

    @property
    def done(self) -> bool:
        settled = self._still_for > _SETTLING_TIME and not self._waiting.any()
        return settled or self._time > _LONGEST

    def advance(self, last: Vector) -> Vector:
        """The pose to send a control period after `last`."""
        measured, command = self._readings.pose, self._command
        arrived = self._waiting & ~self._arriving()
        apart = np.abs(command - measured)
        pushing = arrived & (apart > _NO_PUSH) & (apart <= self._longest_lead)
        self._found_at = np.where(pushing, measured, self._found_at)
        self._waiting = self._waiting & ~arrived

        lead = np.abs(command - self._found_at)
        retreat = (self._found_at - measured) * np.sign(command - self._found_at)
        # A joint that pushed harder than it can sag may sink by its sag as the push ends.
        sank = (lead > _BEYOND_SAG * self._sag) & (retreat <= self._sag)
        self.gave_way |= self._arm & ~sank & gives_way(lead, np.abs(command - last), retreat)

        relieved = between(measured, self._found_at, command)
        way = np.where(self.gave_way, command, relieved) - last
        pace = lead * self._period / RELIEF_TIME
        step = np.where(np.abs(way) > _NO_STEP, np.clip(way, -pace, pace), 0.0)
        # It may stop at once, but gathers speed only within the acceleration limit.
        lowest = np.minimum(self._step, 0) - self._max_change
        self._step = np.clip(step, lowest, np.maximum(self._step, 0) + self._max_change)

        self._time += self._period
        self._still_for = 0.0 if self._step.any() else self._still_for + self._period
        return last + self._step

    def _arriving(self) -> Mask:
        toward = np.sign(self._command - self._readings.pose)
        arriving: Mask = self._readings.moved(_ARRIVING_TIME) * toward > _ARRIVING
        return arriving
