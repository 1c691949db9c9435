"""Changes a control step until it, and the braking path behind it, meet every constraint.

Braking from an accepted step was checked with that step. So braking is always safe, and is what
happens when no better step is found. A step that comes too close is steered along the obstacle,
and one that passes too fast is slowed.
"""

import math
from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Vector
from rc_guard.guard import TOLERANCE, Guard
from rc_guard.margins import Margins
from rc_guard.projection import project
from rc_guard.sweep import Gaps, Indices, Sweep, lengths

# These three bound the time that a tick takes.
_CORRECTIONS = 3
_MOST_GAPS = 20
_MOST_POSES = 16
# Steering keeps the point of contact and the link's direction as near as it can to what was asked.
# These are the metres that count as much as a radian of that direction, of a joint, and of a grip.
_DIRECTION_WEIGHT, _JOINT_WEIGHT, _GRIP_WEIGHT = 0.1, 0.03, 0.5
_SPEED_AIMED_AT = 0.93
_SHARES = np.array([1, 0.7, 0.5, 0.3, 0.15, 0.07, 0.03, 0])


@dataclass(frozen=True)
class Proposal:
    """The limiter's choice for one control step. All but `position` count from the position."""

    position: Vector
    target: Vector
    unhurried: Vector  # the step toward the target, if there were no limit on acceleration
    step: Vector
    lowest: Vector  # of the steps that the limits allow
    highest: Vector
    braking: Vector


@dataclass(frozen=True)
class _NearGaps:
    """A linear model of some gaps on the braking path, a row for each."""

    steps: Indices  # how far along the path it lies
    pair: Indices
    at_rest: Vector  # the distance that the model gives if the robot does not move
    normal: Vector
    moving: Vector
    turning: Vector
    opening: Vector  # m that the gap opens for a unit of each joint

    def __add__(self, other: '_NearGaps') -> '_NearGaps':
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return _NearGaps(*map(np.concatenate, columns))


class Steering:
    """Guards the steps of one motion."""

    def __init__(self, guard: Guard, start: Vector) -> None:
        self._guard = guard
        robot = guard.robot
        self._max_change = robot.vector('max_acceleration') / robot.control_rate**2
        self._arm = robot.mask('arm')
        self._shaped = ~robot.mask('base')
        self._margins = Margins(guard, start)
        self.obstacle = ''  # in words, what last changed a step

    def steer(self, proposal: Proposal, measured: Vector) -> tuple[Vector, set[str]]:
        """The step to take, and the names of the constraints that changed it."""
        step = proposal.step
        changed_by: set[str] = set()
        if not step[self._shaped].any():
            return step, changed_by
        self._margins.update(proposal.position, measured)
        model, poses = None, 0
        for corrections in range(_CORRECTIONS + 1):
            path = self._braking_path(step)
            sweep = self._guard.sweep(proposal.position + path)
            gaps, slack = self._measure(sweep)
            if not (slack < 0).any():
                return step, changed_by
            changed_by |= set(self._guard.constraint[gaps.pair[slack < 0]].tolist())
            self.obstacle = self._guard.describe(gaps.pair[slack.argmin()], 'would hit')
            poses += len(path)
            if corrections == _CORRECTIONS or (corrections and poses > _MOST_POSES):
                break
            near = self._linearise(sweep, gaps[np.argsort(slack)[:_MOST_GAPS]], path)
            model = model + near if model else near
            step = self._corrected(step, model, proposal)
        return np.where(self._shaped, proposal.braking, proposal.step), changed_by

    def _braking_path(self, step: Vector) -> Vector:
        """Where the robot is now, after this step, and after each step of braking from it."""
        count = math.ceil(np.max((np.abs(step) / self._max_change)[self._shaped]))
        return self._gone(step, np.arange(max(count, 1) + 1))

    def _gone(self, step: Vector, steps: Indices) -> Vector:
        """How far each joint has gone after so many steps, if it brakes after the first."""
        size = np.abs(step)
        moving = np.minimum(steps[:, None], np.ceil(size / self._max_change))
        gone: Vector = np.sign(step) * moving * (size - self._max_change * (moving - 1) / 2)
        return gone

    def _measure(self, sweep: Sweep) -> tuple[Gaps, Vector]:
        """The gaps that could break a constraint, and the metres that each has to spare."""
        least = sweep.least_distances()[1:]
        everything = np.arange(least.shape[1])
        too_fast = sweep.most_travel() > self._margins.allowed_travel(least, everything)
        pose, pair = np.nonzero((least < self._margins.floors) | too_fast)
        gaps = sweep.gaps(pose + 1, pair)
        room = gaps.distance - self._margins.floors[pair] + TOLERANCE
        travel = _unwelcome(sweep.travel(gaps), gaps.normal)
        return gaps, np.minimum(room, self._margins.allowed_travel(gaps.distance, pair) - travel)

    def _linearise(self, sweep: Sweep, gaps: Gaps, path: Vector) -> _NearGaps:
        moving, turning = sweep.jacobians(gaps)
        opening = (gaps.normal[:, None] @ moving)[:, 0]
        at_rest = gaps.distance - np.sum(opening * path[gaps.pose], axis=1)
        return _NearGaps(gaps.pose, gaps.pair, at_rest, gaps.normal, moving, turning, opening)

    def _corrected(self, step: Vector, near: _NearGaps, proposal: Proposal) -> Vector:
        steered = self._steered(step, near, proposal, hurried=True)
        slowed = self._slowed(steered, near, proposal)
        # Slowing also slows a step that must open a gap.
        return slowed if slowed is steered else self._steered(slowed, near, proposal, hurried=False)

    def _steered(
        self, step: Vector, near: _NearGaps, proposal: Proposal, *, hurried: bool
    ) -> Vector:
        """The step that keeps every gap, nearest to the target if hurried, and else to `step`."""
        distance = near.at_rest + np.sum(near.opening * self._gone(step, near.steps), axis=1)
        lacking = self._margins.floors[near.pair] - distance
        too_close = lacking > TOLERANCE / 2
        if not too_close.any():
            return step
        moving, turning = near.moving[too_close], near.turning[too_close]
        free = np.abs(moving).max(axis=(0, 1)) > 1e-9
        arm = self._arm & free
        effects = np.concatenate([moving, _DIRECTION_WEIGHT * turning]).reshape(-1, len(step)) * arm
        weights = np.where(arm, _JOINT_WEIGHT, _GRIP_WEIGHT)
        metric = effects.T @ effects / len(moving) + np.diag(weights**2)

        wanted = step
        if hurried:
            # One share for all joints, since clipping each would bend the way to the target.
            away = arm & (np.abs(proposal.target) > 1e-9)
            share = np.min(proposal.unhurried[away] / proposal.target[away], initial=1.0)
            wanted = np.where(arm, share * proposal.target, proposal.step)
        # A grip may be held back, but never driven: it could drop what it holds.
        lowest = np.minimum(np.where(arm, proposal.lowest, proposal.step), proposal.braking)
        highest = np.maximum(np.where(arm, proposal.highest, proposal.step), proposal.braking)
        free &= highest - lowest > 1e-9
        if not free.any():
            return step

        lasting = np.clip(np.ceil(np.abs(step) / self._max_change), 1, near.steps[:, None])
        rows = (near.opening * lasting)[:, free]
        least, bounds = lacking + rows @ step[free], (lowest[free], highest[free])
        steered = step.copy()
        steered[free] = project(wanted[free], metric[free][:, free], rows, least, bounds)
        return steered

    def _slowed(self, step: Vector, near: _NearGaps, proposal: Proposal) -> Vector:
        """The step, taken as far toward braking as it must be for no gap to be passed too fast."""
        too_fast = self._excess_travel(step[None], near)[0] > 0
        if not too_fast.any():
            return step
        involved = np.abs(near.moving[too_fast]).max(axis=(0, 1)) > 1e-9
        slowest = np.where(involved, proposal.braking, step)
        steps = slowest + _SHARES[:, None] * (step - slowest)
        excess = self._excess_travel(steps, near)[:, too_fast].max(axis=1)
        if not (excess <= 0).any():
            return slowest
        enough = int(np.argmax(excess <= 0))
        between = [enough, max(enough - 1, 0)]
        share = np.interp(0, excess[between], _SHARES[between])
        slowed: Vector = slowest + share * (step - slowest)
        return slowed

    def _excess_travel(self, steps: Vector, near: _NearGaps) -> Vector:
        """For each of these steps and each gap, the metres by which it would pass too fast."""
        gone = self._gone(steps[:, None], near.steps)
        last = gone - self._gone(steps[:, None], near.steps - 1)
        distance = near.at_rest + np.sum(near.opening * gone, axis=2)
        travel = _unwelcome((near.moving @ last[..., None])[..., 0], near.normal)
        excess: Vector = travel - _SPEED_AIMED_AT * self._margins.allowed_travel(
            distance, near.pair
        )
        return excess


def _unwelcome(travel: Vector, normal: Vector) -> Vector:
    """The length of a movement, without the part that opens the gap."""
    opening = np.maximum(np.sum(travel * normal, axis=-1, keepdims=True), 0)
    return lengths(travel - opening * normal)
