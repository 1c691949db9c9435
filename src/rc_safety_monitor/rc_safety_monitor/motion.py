"""One armed motion, a rollout or a homing move: its queue of targets and its count of steps."""

import math
from collections import Counter

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_safety_monitor.limiter import Limiter

HOMING_SPEED_SHARE = 0.25


class Motion:
    def __init__(self, name: str, embodiment: Embodiment, start: Vector, max_steps: int) -> None:
        self.name = name
        self.max_steps = max_steps
        self.limiter = Limiter(embodiment, start)
        self.steps = 0
        self.clamps: Counter[str] = Counter()
        self.cause = ''
        self.detail = ''
        self._grippers = embodiment.grippers
        self._rows = np.empty((0, len(start)))
        self._relative = False
        self._target = start.copy()

    @classmethod
    def homing(cls, name: str, embodiment: Embodiment, start: Vector) -> 'Motion':
        """A slow, straight line in joint space."""
        home = embodiment.vector('home')
        full_step = np.minimum(
            embodiment.vector('max_step'), embodiment.vector('max_speed') / embodiment.control_rate
        )
        steps = math.ceil(np.max(np.abs(home - start) / (HOMING_SPEED_SHARE * full_step)))
        # The arm lags its commands, so the move lasts a little longer than its line.
        settling = round(0.3 * embodiment.control_rate)
        line = np.linspace(start, home, steps + 1)[1:]
        motion = cls(name, embodiment, start, steps + settling)
        motion.enqueue(np.vstack([line, np.tile(home, (settling, 1))]), relative=False)
        return motion

    @property
    def queued(self) -> int:
        return len(self._rows)

    def enqueue(self, rows: Vector, *, relative: bool) -> None:
        self._rows = rows[: self.max_steps - self.steps]
        self._relative = relative

    def advance(self, measured: Vector) -> None:
        """Run the next row. With none, keep to the last target: waiting costs no step."""
        if not self.queued:
            self.limiter.follow(self._target[None], measured)
            return
        targets = self._rows[: self.limiter.horizon]
        if self._relative:
            targets = np.where(self._grippers, targets, measured + np.cumsum(targets, axis=0))
        self.clamps += self.limiter.follow(targets, measured)
        self._target = targets[0]
        self._rows = self._rows[1:]
        self.steps += 1

    def end(self, cause: str, detail: str) -> None:
        self.cause, self.detail = cause, detail
        self._rows = self._rows[:0]
