"""One armed motion, a rollout or a slow move: its queue of targets and its count of steps."""

import copy
import math
import uuid
from collections import Counter

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_safety_monitor.limiter import Limiter

SLOW_SPEED_SHARE = 0.25
SLOW_ARM_SPEED = 0.65
# The arm lags its commands, so a slow move lasts a little longer than its path.
SETTLING_TIME = 0.3
BLOCKED_TIME = 0.5
# A push this much gentler is borne this much longer.
GENTLE_SHARE = 0.25


class Motion:
    def __init__(self, name: str, embodiment: Embodiment, start: Vector, max_steps: int) -> None:
        self.name = name
        self.purpose = ''
        self.obstacle = ''
        self.max_steps = max_steps
        self.limiter = Limiter(embodiment, start)
        self.steps = 0
        self.clamps: Counter[str] = Counter()
        self.cause = ''
        self.detail = ''
        self._arm = embodiment.mask('arm')
        self._base = embodiment.mask('base')
        self._rows = np.empty((0, len(start)))
        self._relative = False
        self._target = self.limiter.position

        self._joint_names = embodiment.joint_names
        self._max_lead = embodiment.vector('max_lead')
        self._patience = BLOCKED_TIME * embodiment.control_rate
        self._stuck_at = start
        self._stuck_for = np.zeros(len(start))

    @classmethod
    def slow(cls, purpose: str, embodiment: Embodiment, path: list[Vector]) -> 'Motion':
        """Straight lines in joint space, through each pose of the path from its first."""
        rate = embodiment.control_rate
        speed = SLOW_SPEED_SHARE * np.minimum(
            embodiment.vector('max_step') * rate, embodiment.vector('max_speed')
        )
        speed = np.where(embodiment.mask('arm'), np.minimum(speed, SLOW_ARM_SPEED), speed)
        poses = np.where(embodiment.mask('base'), 0.0, path)
        arrivals = np.cumsum([0, *np.max(np.abs(np.diff(poses, axis=0)) / speed, axis=1)])
        times = np.arange(1, math.ceil((arrivals[-1] + SETTLING_TIME) * rate) + 1) / rate
        rows = np.column_stack([np.interp(times, arrivals, joint) for joint in poses.T])
        motion = cls(f'{purpose}-{uuid.uuid4().hex}', embodiment, poses[0], len(rows))
        motion.purpose = purpose
        motion.enqueue(rows, relative=False)
        return motion

    @property
    def finished(self) -> bool:
        return self.steps >= self.max_steps

    @property
    def queued(self) -> int:
        return len(self._rows)

    def enqueue(self, rows: Vector, *, relative: bool) -> None:
        self._rows = rows[: self.max_steps - self.steps]
        self._relative = relative

    def advance(self, measured: Vector) -> None:
        """Run the next row. With none, keep to the last target: waiting costs no step."""
        if not self.queued:
            self.limiter.halt_base()
            self.limiter.follow(self._target[None], measured)
            return
        targets = self._targets(measured)
        self.clamps += self.limiter.follow(targets, measured)
        # Waiting costs no step, so a distant last row must not buy a long free ride.
        position = self.limiter.position
        near = np.clip(targets[0], position - self._max_lead, position + self._max_lead)
        self._target = np.where(self._base, 0.0, near)
        self._rows = self._rows[1:]
        self.steps += 1

    def sets_off(self, measured: Vector) -> bool:
        """Whether the next row moves a robot at rest. Hurried holds would only spend its steps."""
        if not (self.queued and self.limiter.at_rest) or self.limiter.position[self._base].any():
            return False
        trial = copy.copy(self.limiter)
        trial.follow(self._targets(measured), measured)
        return not trial.at_rest

    def _targets(self, measured: Vector) -> Vector:
        targets = self._rows[: self.limiter.horizon]
        if self._relative:
            return np.where(self._arm, measured + np.cumsum(targets, axis=0), targets)
        return targets

    def blocked_joints(self, measured: Vector) -> list[str]:
        """Call once a step. A joint that lags is fine; one that lags and gains nothing is not."""
        error = self.limiter.position - measured
        gained = (measured - self._stuck_at) * np.sign(error)
        hard = self._max_lead / 2
        # Steps from the measured position never build up an error, so a gentler push counts too.
        push = hard * (GENTLE_SHARE if self._relative else 1)
        stuck = self._arm & (np.abs(error) > push) & (gained < push / 4)
        self._stuck_at = np.where(stuck, self._stuck_at, measured)
        self._stuck_for = stuck * (
            self._stuck_for + np.where(np.abs(error) > hard, 1, GENTLE_SHARE)
        )
        return [self._joint_names[i] for i in np.flatnonzero(self._stuck_for > self._patience)]

    def end(self, cause: str, detail: str) -> None:
        self.cause, self.detail = cause, detail
        self._rows = self._rows[:0]
