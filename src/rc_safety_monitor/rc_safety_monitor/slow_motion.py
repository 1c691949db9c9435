"""Moves slowly along a path, and gives up when the commands get no further."""

import math
import uuid

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.states import SlowMove
from rc_safety_monitor.limiter import Limiter
from rc_safety_monitor.motion import Motion

SLOW_SPEED_SHARE = 0.25
SLOW_ARM_SPEED = 0.65
# The arm lags its commands, so a slow move lasts a little longer than its path.
SETTLING_TIME = 0.3
# The next row waits until every joint is this near to the last, so that no corner is cut.
_ON_PATH = 0.02
_PATIENCE = 2.0  # s without getting nearer
_NEARER = 1e-3  # the least gain that counts
# A move that is held up this near to its end has arrived: a sagging arm is given more room.
_NEAR_ENOUGH = 0.08


class SlowMotion(Motion):
    """Follows straight lines in joint space, through each pose of the path from its first."""

    def __init__(
        self, purpose: SlowMove, embodiment: Embodiment, limiter: Limiter, path: list[Vector]
    ) -> None:
        rows = _timed_rows(embodiment, path)
        super().__init__(f'{purpose}-{uuid.uuid4().hex}', embodiment, limiter, len(rows))
        self.purpose = purpose
        self.enqueue(rows, relative=False)
        # The guard may move the others: an arm gives way to its own opening gripper.
        poses = np.vstack([limiter.position, rows])
        self._travelling = np.ptp(poses, axis=0) > 0
        self._most_waiting = _PATIENCE * embodiment.control_rate
        self._nearest = math.inf
        self._waited = 0

    def advance(self, measured: Vector) -> None:
        self.limiter.follow(self._rows[: self.limiter.horizon], measured)
        behind = self._distance(self._rows[0])
        if behind <= _ON_PATH:
            self._rows = self._rows[1:]
            self.steps += 1
            self._nearest, self._waited = math.inf, 0
        elif behind < self._nearest - _NEARER:
            self._nearest, self._waited = behind, 0
        elif self._waited < self._most_waiting:
            self._waited += 1
        elif self._distance(self._rows[-1]) <= _NEAR_ENOUGH:
            self.steps = self.max_steps
        else:
            self.obstacle = self.limiter.obstacle or 'the robot does not follow'

    def _distance(self, row: Vector) -> float:
        return float(np.max(np.abs(row - self.limiter.position) * self._travelling))


def _timed_rows(embodiment: Embodiment, path: list[Vector]) -> Vector:
    """Return a row for each control step along the path."""
    rate = embodiment.control_rate
    speed = SLOW_SPEED_SHARE * np.minimum(
        embodiment.vector('max_step') * rate, embodiment.vector('max_speed')
    )
    speed = np.where(embodiment.mask('arm'), np.minimum(speed, SLOW_ARM_SPEED), speed)
    poses = np.where(embodiment.mask('base'), 0.0, path)
    legs = np.abs(np.diff(poses, axis=0))
    seconds_of_legs = np.max(legs / speed, axis=1)
    arrivals = np.cumsum([0, *seconds_of_legs])
    steps = math.ceil((arrivals[-1] + SETTLING_TIME) * rate)
    times = np.arange(1, steps + 1) / rate
    return np.column_stack([np.interp(times, arrivals, joint) for joint in poses.T])
