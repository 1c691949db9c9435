"""Predicts how the real robot will follow its commands, from how it has followed them."""

from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import Mask

# A joint that follows is this far from its command at most, beyond its usual lag. A grip gets
# little, since it is often slow or closed on something.
_ARM_SAG, _GRIP_SAG = 0.07, 0.01
# An arm whose joints all lag by fewer seconds than this keeps to the path of its commands.
_PROMPT = 0.035
# A joint's lag is learnt over about this many radians of its latest travel.
_MEMORY = 0.3
# A joint that has moved by less than this many radians in a step has shown little of its lag.
_TELLING_STEP = 0.003


@dataclass(frozen=True)
class Tracking:
    """Says where the real robot is, and how it will follow its commands."""

    measured_before: Vector  # a step ago
    measured: Vector
    settled: Vector  # where it will be once the commands so far have had their usual effect
    stuck: Mask  # these joints are further behind than their lag explains, and may stay put
    lags: Vector  # the control steps by which each joint trails its commands
    prompt: bool  # whether the arm lags too little to leave the path of its commands


class Tracker:
    """Learns each joint's lag during one motion, by least squares of its lead on its speed."""

    def __init__(self, robot: Embodiment, start: Vector) -> None:
        self._arm = arm = robot.mask('arm')
        seconds = robot.vector('max_speed') / robot.vector('max_acceleration')
        braking_steps = robot.control_rate * seconds[arm].max(initial=0)
        # An arm's controller smooths its commands for most of its braking time.
        self._usual_lags = np.where(arm, max(braking_steps * 2 / 3, 2), 1)
        self._sag = np.where(arm, _ARM_SAG, _GRIP_SAG)
        self._sag[robot.mask('base')] = np.inf
        self._prompt_lag = _PROMPT * robot.control_rate
        self._measured = start
        self._lead_by_speed = self._speed_squared = np.zeros_like(start)

    def update(self, command: Vector, measured: Vector) -> Tracking:
        """Call once a step, with the command that the robot has been following."""
        before, self._measured = self._measured, measured
        lead, moved = command - measured, measured - before
        speed = np.abs(moved)
        remembered = np.exp(speed / -_MEMORY)
        self._lead_by_speed = remembered * self._lead_by_speed + lead * moved
        self._speed_squared = remembered * self._speed_squared + moved * moved
        lags = np.maximum(self._lead_by_speed, 0) / (self._speed_squared + _TELLING_STEP**2)
        lags *= self._arm

        most = np.maximum(self._usual_lags, lags) * speed
        coming = np.minimum(np.maximum(lead, -most), most)
        stuck = np.abs(lead - coming) > self._sag
        prompt = bool(lags.max() < self._prompt_lag)
        return Tracking(before, measured, measured + coming, stuck, lags, prompt)
