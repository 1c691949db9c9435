"""Runs one motion through its limiter, a row at a time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.states import Cause, SlowMove
from rc_guard.constraints import CONSTRAINTS
from rc_safety_monitor.limiter import Limiter


class Motion:
    """Keeps a motion's queue of targets, its counts of steps and clamps, and why it ended."""

    def __init__(self, name: str, embodiment: Embodiment, limiter: Limiter, max_steps: int) -> None:
        self.name = name
        self.max_steps = max_steps
        self.limiter = limiter
        self.steps = 0
        self.clamps: Counter[str] = Counter()
        self.cause: Cause | None = None  # why it ended, once it has
        self.detail = ''
        self.purpose: SlowMove | None = None  # None for a rollout
        self.obstacle = ''  # what keeps a slow move from its end
        self.relative = False  # whether the rows are steps from the measured pose
        self._arm = embodiment.mask('arm')
        self._base = embodiment.mask('base')
        self._max_lead = embodiment.vector('max_lead')
        self._rows = np.empty((0, len(embodiment.joints)))
        self._out_of_reach: Sequence[bool] = ()
        self._target = limiter.position
        self._last_clamps: set[str] = set()

    @property
    def lead_limit(self) -> Vector:
        """Return how far each command may lead its joint. Lowering it relieves a motor."""
        return self.limiter.max_lead

    @lead_limit.setter
    def lead_limit(self, limit: Vector) -> None:
        self.limiter.max_lead = limit

    @property
    def finished(self) -> bool:
        return self.steps >= self.max_steps

    @property
    def queued(self) -> int:
        return len(self._rows)

    def enqueue(self, rows: Vector, *, relative: bool, out_of_reach: Sequence[bool] = ()) -> None:
        self._rows = rows[: self.max_steps - self.steps]
        self._out_of_reach = out_of_reach
        self.relative = relative

    def advance(self, measured: Vector) -> None:
        """Run the next row. With none, keep to the last target: waiting costs no step."""
        if not self.queued:
            self.limiter.halt_base()
            held_back = self.limiter.follow(self._target[None], measured).keys() & CONSTRAINTS
            # What the guard changes on the way to the last row counts once, for that row.
            self.clamps.update(held_back - self._last_clamps)
            self._last_clamps |= held_back
            return
        targets = self._targets(measured)
        self._last_clamps = set(self.limiter.follow(targets, measured))
        if any(self._out_of_reach[:1]):
            self._last_clamps.add('reach')
        self.clamps.update(self._last_clamps)
        # Waiting costs no step, so a distant last row must not buy a long free ride.
        position = self.limiter.position
        near = np.clip(targets[0], position - self._max_lead, position + self._max_lead)
        self._target = np.where(self._base, 0.0, near)
        self._rows, self._out_of_reach = self._rows[1:], self._out_of_reach[1:]
        self.steps += 1

    def sets_off(self, measured: Vector) -> bool:
        """Say whether the next row moves a robot at rest. Hurried holds would only spend steps."""
        base_is_moving = self.limiter.position[self._base].any()
        if not self.queued or not self.limiter.at_rest or base_is_moving:
            return False
        preview = self.limiter.copy()
        preview.follow(self._targets(measured), measured)
        return not preview.at_rest

    def _targets(self, measured: Vector) -> Vector:
        targets = self._rows[: self.limiter.horizon]
        if self.relative:
            return np.where(self._arm, measured + np.cumsum(targets, axis=0), targets)
        return targets

    def end(self, cause: Cause, detail: str) -> None:
        self.cause, self.detail = cause, detail
        self._rows = self._rows[:0]
