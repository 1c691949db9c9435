"""Runs one motion through its limiter, a row at a time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.states import Cause, SlowMove
from rc_guard.constraints import CONSTRAINTS
from rc_safety_monitor.allowance import Allowance
from rc_safety_monitor.limiter import Limiter
from rc_safety_monitor.response import SoftArm


class Motion:
    """Keeps a motion's queue of targets, its counts of steps and clamps, and why it ended."""

    def __init__(
        self,
        name: str,
        embodiment: Embodiment,
        limiter: Limiter,
        max_steps: int,
        *,
        stiff: bool = False,
    ) -> None:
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
        self._allowance = Allowance(embodiment, limiter.position)
        response = embodiment.response
        self._soft_arm = response and SoftArm(embodiment, response, limiter.position, stiff=stiff)
        self._rows = np.empty((0, len(embodiment.joints)))
        self._out_of_reach: Sequence[bool] = ()
        self._target = limiter.position  # where the arm comes to rest if no row follows
        self._coasts = False  # whether a soft arm's joints then get no target at all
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
        """Run the next row. With none, finish what the steps so far have paid for."""
        if self._soft_arm:
            self._soft_arm.hear(measured, self.limiter.position)
        if not self.queued:
            self._wait(measured)
            return
        targets = self._targets(measured)
        self._last_clamps = set(self.limiter.follow(targets, measured))
        if any(self._out_of_reach[:1]):
            self._last_clamps.add('reach')
        self.clamps.update(self._last_clamps)
        self._spend_step(targets[0])

    def sets_off(self, measured: Vector) -> bool:
        """Say whether the next row moves a robot at rest. Hurried holds would only spend steps."""
        base_is_moving = self.limiter.position[self._base].any()
        if not self.queued or not self.limiter.at_rest or base_is_moving:
            return False
        preview = self.limiter.copy()
        preview.follow(self._targets(measured), measured)
        return not preview.at_rest

    def _spend_step(self, followed: Vector) -> None:
        """Drop the row that has run, and decide where the arm rests if no other follows."""
        limiter = self.limiter
        target = followed if self.relative else self._rows[0]
        # Going on to a step's target would make a slow policy's steps several times as long.
        self._coasts = self.relative and self._soft_arm is not None
        self._allowance.spend_step(target, limiter.position)
        paid_for = self._allowance.nearest_to(target, limiter.resting_pose)
        self._target = np.where(self._base, 0.0, paid_for)
        self._rows, self._out_of_reach = self._rows[1:], self._out_of_reach[1:]
        self.steps += 1

    def _wait(self, measured: Vector) -> None:
        self.limiter.halt_base()
        row = np.where(self._arm & self._coasts, 0.0, self._target)
        targets = self._answered(row[None], relative=self._coasts)
        held_back = self.limiter.follow(targets, measured).keys() & CONSTRAINTS
        # What the guard changes on the way to the last row counts once, for that row.
        self.clamps.update(held_back - self._last_clamps)
        self._last_clamps |= held_back

    def _targets(self, measured: Vector) -> Vector:
        rows = self._rows[: self.limiter.horizon]
        if self.relative and self._soft_arm:
            # Its steps count from the command, so a push would otherwise grow with every row.
            rows = rows - self._soft_arm.push(self.limiter.position)
        elif self.relative:
            return np.where(self._arm, measured + np.cumsum(rows, axis=0), rows)
        return self._answered(rows, relative=self.relative)

    def _answered(self, rows: Vector, *, relative: bool) -> Vector:
        """Return the positions with which the arm answers these rows, as far as the horizon."""
        if not self._soft_arm:
            return rows
        limiter = self.limiter
        after = np.where(self._arm & relative, 0.0, rows[-1])
        rows = np.vstack([rows, np.tile(after, (limiter.horizon - len(rows), 1))])
        return self._soft_arm.course(rows, limiter.position, limiter.step, relative=relative)

    def end(self, cause: Cause, detail: str) -> None:
        self.cause, self.detail = cause, detail
        self._rows = self._rows[:0]
