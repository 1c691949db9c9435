"""Predicts how the real robot will follow its commands, from how it has followed them."""

from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import Mask

# A joint that follows is this many radians from its command at most, beyond its usual lag.
_USUAL_SAG = 0.07


def usual_lag(robot: Embodiment) -> float:
    """The steps by which a joint may trail. A controller smooths for most of the braking time."""
    seconds = robot.vector('max_speed') / robot.vector('max_acceleration')
    braking_steps = robot.control_rate * seconds[robot.mask('arm')].max(initial=0)
    return max(float(braking_steps) * 2 / 3, 2.0)


@dataclass(frozen=True)
class Tracking:
    measured_before: Vector  # a step ago
    measured: Vector
    settled: Vector  # where it will be once the commands so far have had their usual effect
    lagging: Mask  # these joints are blocked or slow, and may stay where they are

    @classmethod
    def of(cls, command: Vector, measured: Vector, before: Vector, lag: float) -> 'Tracking':
        lead = command - measured
        most = lag * np.abs(measured - before)
        coming = np.clip(lead, -most, most)
        return cls(before, measured, measured + coming, np.abs(lead - coming) > _USUAL_SAG)
