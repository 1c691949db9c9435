"""Turns a stream of positions into trajectories that stay smooth however they are timed.

Each trajectory starts where the last one has got to, and ends at rest on the newest position. So a
late command, or none at all, leaves the arm braking toward a pose that the monitor has allowed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from rc_core.embodiment import Joint, Vector

# By how many seconds the time that a message takes to reach its controller may vary.
DELIVERY_JITTER = 0.01
# A robot that was out of reach for longer may have been restarted, and is left as it is.
_SETTLE_WITHIN = 0.25


@dataclass(frozen=True)
class Trajectory:
    times: Vector  # seconds from its arrival
    positions: Vector  # points x joints
    velocities: Vector


class Planner:
    def __init__(self, joints: Sequence[Joint], period: float) -> None:
        self._speed = np.array([min(joint.max_speed, joint.max_step / period) for joint in joints])
        self._acceleration = np.array([joint.max_acceleration for joint in joints])
        # A message that is d late finds the arm v d off its plan, and the controller makes that up
        # before the first point, t away, with an extra 6 v d / t^2. Here that is half a limit.
        braking_time = float(np.max(self._speed / self._acceleration))
        self._lead_in = max(2 * period, math.sqrt(12 * DELIVERY_JITTER * braking_time))
        self._sent: CubicHermiteSpline | None = None
        self._sent_at = 0.0
        self._arm = np.array([joint.kind == 'arm' for joint in joints])
        self._braking_for: Vector | None = None

    def plan(self, goal: Vector, measured: Vector, now: float) -> Trajectory:
        # At rest it may not be where we left it: a controller can be restarted.
        position, velocity = self._under_way(now) or (measured, np.zeros_like(measured))
        self._braking_for = None
        path = self._fastest(position, velocity, goal)
        self._sent_at = now
        self._sent = CubicHermiteSpline(
            [0, *path.times], [position, *path.positions], [velocity, *path.velocities]
        )
        return path

    def hold(self, pose: Vector, measured: Vector, now: float) -> Trajectory:
        """An arm in motion only brakes: it would pass this pose, and have to come back."""
        if (state := self._under_way(now)) is None:
            return self.plan(pose, measured, now)
        position, velocity = state
        rest = position + velocity * np.abs(velocity) / (2 * self._acceleration)
        path = self.plan(np.where(self._arm, rest, pose), measured, now)
        self._braking_for = pose
        return path

    def settle(self, measured: Vector, now: float) -> Trajectory | None:
        """Once it has braked, hold it where it really is, so that it leans on no obstacle."""
        if self._braking_for is None or self._under_way(now):
            return None
        if self._sent is not None and now - self._sent_at > self._sent.x[-1] + _SETTLE_WITHIN:
            return None
        return self.plan(np.where(self._arm, measured, self._braking_for), measured, now)

    def _under_way(self, now: float) -> tuple[Vector, Vector] | None:
        if self._sent is None or now - self._sent_at >= self._sent.x[-1]:
            return None
        return self._sent(now - self._sent_at), self._sent(now - self._sent_at, 1)

    def _fastest(self, position: Vector, velocity: Vector, goal: Vector) -> Trajectory:
        """Each joint changes speed, cruises and brakes, past its goal and back if it must."""
        limit = self._acceleration
        way = np.where(goal - position >= velocity * np.abs(velocity) / (2 * limit), 1.0, -1.0)
        distance, start = way * (goal - position), way * velocity
        peak = np.sqrt(np.maximum(limit * distance + start**2 / 2, 0))
        peak = np.clip(peak, 1e-9, self._speed)
        change, brake = np.abs(peak - start) / limit, peak / limit
        cruise = np.maximum(distance - (start + peak) * change / 2 - peak * brake / 2, 0) / peak

        spacing = self._lead_in / 2
        beyond = max(float(np.max(change + cruise + brake)) - self._lead_in, 0)
        times = self._lead_in + spacing * np.arange(math.ceil(beyond / spacing) + 1)
        changed = np.minimum(times[:, None], change)
        cruised = np.clip(times[:, None] - change, 0, cruise)
        braked = np.clip(times[:, None] - change - cruise, 0, brake)
        push = np.sign(peak - start) * limit
        gone = (start + push * changed / 2) * changed + peak * (cruised + braked)
        positions = position + way * (gone - limit * braked**2 / 2)
        velocities = way * (start + push * changed - limit * braked)
        # Exactly, because the controller rejects a trajectory that ends in motion.
        positions[-1], velocities[-1] = goal, 0.0
        return Trajectory(times, positions, velocities)
