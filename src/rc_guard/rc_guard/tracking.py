"""Predicts how the real robot will follow its commands, from how it has followed them."""

from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import Mask

# A joint that follows is this far from its command at most, beyond its usual lag. A grip gets
# little, since it is often slow or closed on something.
_ARM_SAG, _GRIP_SAG = 0.07, 0.01


@dataclass(frozen=True)
class Tracking:
    measured_before: Vector  # a step ago
    measured: Vector
    settled: Vector  # where it will be once the commands so far have had their usual effect
    lagging: Mask  # these joints are blocked or slow, and may stay where they are


class Tracker:
    def __init__(self, robot: Embodiment) -> None:
        arm = robot.mask('arm')
        seconds = robot.vector('max_speed') / robot.vector('max_acceleration')
        braking_steps = robot.control_rate * seconds[arm].max(initial=0)
        # An arm's controller smooths its commands for most of its braking time.
        self._lag_steps = np.where(arm, max(braking_steps * 2 / 3, 2), 1)
        self._sag = np.where(arm, _ARM_SAG, _GRIP_SAG)
        self._sag[robot.mask('base')] = np.inf

    def predict(self, command: Vector, measured: Vector, before: Vector) -> Tracking:
        lead = command - measured
        most = self._lag_steps * np.abs(measured - before)
        coming = np.clip(lead, -most, most)
        return Tracking(before, measured, measured + coming, np.abs(lead - coming) > self._sag)
