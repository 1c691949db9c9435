"""Corrects a step by a linear model of the gaps on its braking path."""

from dataclasses import dataclass, replace

import numpy as np

from rc_core.embodiment import Vector
from rc_core.pushes import Mask
from rc_guard.braking import Braking
from rc_guard.courses import Route
from rc_guard.guard import TOLERANCE
from rc_guard.margins import Margins
from rc_guard.projection import project
from rc_guard.sweep import Gaps, Indices, Sweep

# Steering keeps the point of contact and the link's direction as near as it can to what was asked.
# These are the metres that count as much as a radian of that direction, of a joint, and of a grip.
_DIRECTION_WEIGHT, _JOINT_WEIGHT, _GRIP_WEIGHT = 0.3, 0.06, 1.0
_SPEED_AIMED_AT = 0.93
_SHARES = np.array([1, 0.7, 0.5, 0.3, 0.15, 0.07, 0.03, 0])
_NOTHING = 1e-9


@dataclass(frozen=True)
class Proposal:
    """Holds the limiter's choice for one step. All but `position` count from the position."""

    position: Vector
    target: Vector
    unhurried: Vector  # the step toward the target, if there were no limit on acceleration
    step: Vector
    lowest: Vector  # of the steps that the limits allow
    highest: Vector
    braking: Vector


@dataclass(frozen=True)
class NearGaps:
    """Holds a linear model of some gaps on a braking path, a row for each."""

    steps: Vector  # how far along the path it lies
    pair: Indices
    at_rest: Vector  # the distance that the model gives if the robot does not move
    normal: Vector
    moving: Vector
    turning: Vector
    opening: Vector  # m that the gap opens for a unit of each joint
    drift: Vector  # m a step that the point moves there besides, as lagging joints catch up

    @classmethod
    def of(cls, sweep: Sweep, gaps: Gaps, route: Route) -> 'NearGaps':
        """`sweep` has the poses of the route."""
        now, before = gaps.pose, gaps.pose - 1
        steps, path, shares = route.steps[now], route.path[now], route.shares[now]
        moving, turning = sweep.jacobians(gaps)
        speeds = (route.poses[now] - route.poses[before]) / (steps - route.steps[before])[:, None]
        catching_up = speeds - shares * (path - route.path[before])
        drift = (moving @ catching_up[..., None])[..., 0]
        moving, turning = moving * shares[:, None], turning * shares[:, None]
        opening = (gaps.normal[:, None] @ moving)[:, 0]
        at_rest = gaps.distance - (opening * path).sum(axis=1)
        return cls(steps, gaps.pair, at_rest, gaps.normal, moving, turning, opening, drift)

    def __add__(self, other: 'NearGaps') -> 'NearGaps':
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return NearGaps(*map(np.concatenate, columns))

    def after(self, step: Vector) -> 'NearGaps':
        return replace(self, at_rest=self.at_rest + self.opening @ step)


@dataclass(frozen=True)
class Corrector:
    """Steers a step that comes too close along the obstacle, and slows one that passes too fast."""

    near: NearGaps
    proposal: Proposal
    margins: Margins
    braking: Braking
    arm: Mask  # the joints that may be steered

    def too_close(self, step: Vector) -> Mask:
        return self._lacking(step) > TOLERANCE / 2

    def corrected(self, step: Vector, too_close: Mask) -> Vector:
        if too_close.any():
            step = self._steered(step, self._toward_target(too_close), too_close)
        slowed = self._slowed(step)
        # Slowing also slows a step that must open a gap.
        if (slowed != step).any() and (too_close := self.too_close(slowed)).any():
            return self._steered(slowed, slowed, too_close)
        return slowed

    def _lacking(self, step: Vector) -> Vector:
        lacking: Vector = self.margins.floors[self.near.pair] - self._distances(step)
        return lacking

    def _distances(self, step: Vector) -> Vector:
        opened = self.near.opening * self.braking.gone(step, self.near.steps)
        distances: Vector = self.near.at_rest + opened.sum(axis=-1)
        return distances

    def _joints_of(self, gaps: Mask) -> Mask:
        joints: Mask = np.abs(self.near.moving[gaps]).max(axis=(0, 1)) > _NOTHING
        return joints

    def _toward_target(self, too_close: Mask) -> Vector:
        """One share of the way for all joints, since clipping each by itself would bend it."""
        proposal = self.proposal
        away = self.arm & self._joints_of(too_close) & (np.abs(proposal.target) > _NOTHING)
        share = np.min(proposal.unhurried[away] / proposal.target[away], initial=1.0)
        return np.where(self.arm, share * proposal.target, proposal.step)

    def _steered(self, step: Vector, wanted: Vector, too_close: Mask) -> Vector:
        """The step nearest to the wanted one that keeps every gap. Other limbs keep `step`."""
        near, proposal = self.near, self.proposal
        # A grip may be held back, but never driven: it could drop what it holds.
        lowest = np.minimum(np.where(self.arm, proposal.lowest, proposal.step), proposal.braking)
        highest = np.maximum(np.where(self.arm, proposal.highest, proposal.step), proposal.braking)
        free = self._joints_of(too_close) & (highest - lowest > _NOTHING)
        if not free.any():
            return step
        effects = np.concatenate(
            [near.moving[too_close], _DIRECTION_WEIGHT * near.turning[too_close]]
        )
        effects = (effects.reshape(-1, len(step)) * self.arm)[:, free]
        weights = np.where(self.arm[free], _JOINT_WEIGHT, _GRIP_WEIGHT)
        metric = effects.T @ effects / too_close.sum() + np.diag(weights**2)

        lasting = np.minimum(np.maximum(self.braking.lasts(step), 1), near.steps[:, None])
        rows = (near.opening * lasting)[:, free]
        least = self._lacking(step) + rows @ step[free]
        steered = step.copy()
        steered[free] = project(wanted[free], metric, rows, least, (lowest[free], highest[free]))
        return steered

    def _slowed(self, step: Vector) -> Vector:
        """The step, taken as far toward braking as it must be for no gap to be passed too fast."""
        too_fast = self._excess_travel(step) > 0
        if not too_fast.any():
            return step
        slowest = np.where(self._joints_of(too_fast), self.proposal.braking, step)
        steps = slowest + _SHARES[:, None, None] * (step - slowest)
        excess = self._excess_travel(steps)[:, too_fast].max(axis=1)
        if not (excess <= 0).any():
            return slowest
        enough = int(np.argmax(excess <= 0))
        between = [enough, max(enough - 1, 0)]
        share = np.interp(0, excess[between], _SHARES[between])
        slowed: Vector = slowest + share * (step - slowest)
        return slowed

    def _excess_travel(self, step: Vector) -> Vector:
        """For each gap, the metres by which this step, or each of a stack, would pass too fast."""
        near = self.near
        last = self.braking.gone(step, near.steps) - self.braking.gone(step, near.steps - 1)
        moved = near.drift + (near.moving @ last[..., None])[..., 0]
        distances = self._distances(step)
        travel = self.margins.counted_travel(moved, near.normal, distances, near.pair)
        allowed = self.margins.allowed_travel(distances, near.pair)
        excess: Vector = travel - _SPEED_AIMED_AT * allowed
        return excess
