"""Keeps the pose that the robot's controller aims at, since each step must count from there."""

from collections import deque

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import Mask, between
from rc_core.readings import Readings

# Radians: two goals that differ by less are the same, rounded by the device.
_SAME = 0.002
# Radians: a controller that restarts aims this near to where its joint has just been.
_NEAR = 0.03
_JUST_NOW = 0.15  # seconds
# A goal that the readings do not bear out is believed only after this many equal reports.
_STEADY_REPORTS = 3


def _within(one: Vector, other: Vector, distance: Vector | float) -> Mask:
    """Compare two poses joint by joint. An unknown position is near to nothing."""
    near: Mask = np.abs(one - other) <= distance
    return near


class ControllerGoal:
    """Follows what the backend reports of the controller's goal, as far as that can be true.

    The goal is the last command, unless the controller has missed that one or has restarted.
    A report that fits neither is disputed, and changes nothing.
    """

    def __init__(self, embodiment: Embodiment, readings: Readings, sag: float) -> None:
        """`sag` is how far this robot hangs below its commands, in radians."""
        self._readings = readings
        self._arm, self._base = embodiment.mask('arm'), embodiment.mask('base')
        self._longest_lead = np.where(self._arm, embodiment.vector('max_lead'), np.inf)
        self._slack = max(sag, _NEAR)
        self.pose: Vector = np.where(self._base, 0.0, np.nan)
        self.commanded: Mask = self._base  # the joints whose goal this driver has set
        self.disputed: Mask = ~self._base
        self.missed_commands = 0  # in a row
        self._last_report = self.pose  # that was believed
        self._reports: deque[Vector] = deque(maxlen=_STEADY_REPORTS)
        self._sent_since_report: list[Vector] = []
        self._pose_before_outage: Vector | None = None  # until the goal is known again

    @property
    def known(self) -> bool:
        return not self.disputed.any()

    def sent(self, pose: Vector) -> None:
        self.pose = pose
        self._sent_since_report.append(pose)
        self.commanded = np.ones_like(self._base)

    def lost(self) -> None:
        """Note that the robot has been out of reach, and may have restarted."""
        self._reports.clear()
        if self._pose_before_outage is None:
            self._pose_before_outage = self._readings.pose

    def hear(self, report: Vector | None) -> Mask:
        """Take in the goal that came with the newest reading. Return the joints that restarted."""
        report = np.where(self._base, self.pose, self._assume() if report is None else report)
        self._reports.append(report)
        same = _within(report, self.pose, _SAME)
        earlier = np.array([self._last_report, *self._sent_since_report])
        missed = ~same & _within(report, earlier, _SAME).any(axis=0)
        restarted: Mask = ~same & ~missed & self._could_restart_at(report)

        self.disputed = ~(same | missed | restarted)
        self.pose = np.where(missed | restarted, report, self.pose)
        self.commanded = self.commanded & ~restarted
        self._last_report = np.where(self.disputed, self._last_report, report)
        if self._sent_since_report:
            self.missed_commands = self.missed_commands + 1 if missed.any() else 0
            self._sent_since_report.clear()
        if self.known and self._readings.agree:
            self._pose_before_outage = None
        return restarted

    def _could_restart_at(self, report: Vector) -> Mask:
        """Tell which joints' readings bear out a goal that this driver did not send."""
        pose = self._readings.pose
        just_before = pose - self._readings.moved(_JUST_NOW)
        at_the_joint = _within(report, between(report, just_before, pose), _NEAR)

        # Another program, or this one before a crash, may have left a joint leading or pushing.
        unwatched = ~self.commanded | (self._pose_before_outage is not None)
        steady = np.ptp(self._reports, axis=0) <= _SAME
        steady &= len(self._reports) == _STEADY_REPORTS
        left_leading = unwatched & steady & _within(report, pose, self._longest_lead)
        believed: Mask = (at_the_joint | left_leading) & ~self._readings.doubted
        return believed

    def _assume(self) -> Vector:
        """Stand in for a backend that cannot tell.

        A controller keeps its last command. One that has had none, or whose arm is found elsewhere
        after an outage, aims at its own reading.
        """
        pose, before = self._readings.pose, self._pose_before_outage
        if before is not None:
            if not self._readings.agree:
                return np.full_like(pose, np.nan)
            believed = ~self._readings.doubted
            arm_moved = (self._arm & believed & ~_within(pose, self.pose, self._slack)).any()
            # A gripper that squeezes something is far from its goal, and must keep it.
            grip_moved = ~_within(pose, between(pose, before, self.pose), _NEAR)
            moved = np.where(self._arm, arm_moved, grip_moved)
            self.commanded = self.commanded & ~(moved & believed)
        return np.where(self.commanded, self.pose, pose)
