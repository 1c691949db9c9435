"""Turns a stream of positions into trajectories that stay smooth however they are timed.

Each trajectory starts where the last one has got to, follows the path of the commands, which is
what the monitor has checked, and ends at rest on the newest one. So a late command, or none at all,
leaves the arm braking on that path. A reading counts only where the commands bear it out.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from rc_core.backend import COMMAND_TIMEOUT
from rc_core.embodiment import Joint, Vector
from rc_core.readings import OUTAGE
from rc_embodiment_drivers.backends.median_filter import MedianFilter
from rc_embodiment_drivers.backends.ros2_control_curves import (
    CommandedPath,
    State,
    Trajectory,
    fastest,
    peak_accelerations,
)

# By how many seconds the time that a message takes to reach its controller usually varies.
DELIVERY_JITTER = 0.01
# A trajectory that is later than this no longer fits the controller's state.
MAX_DELAY = 0.025
# How much faster than the commands came the arm may follow them, to make up for late ones.
_CATCHING_UP = 1.1
# The share of its speed limit that a joint may need to get back onto the path.
_MOST_SPEED = 1.03
# Braking on a bend needs up to this many times max_acceleration. A late message adds to the first
# piece of a trajectory.
_MOST_ACCELERATION = 2.0
_JITTER_SHARE = 0.5
# A bend that needs more is rounded off, by points that are this many times further apart.
_STRETCHES = (1.0, 1.2, 1.45, 1.75, 2.1, 2.5)


class Planner:
    """Plans one controller's next trajectory from each command, within the joints' limits."""

    def __init__(self, joints: Sequence[Joint], period: float) -> None:
        self._period = period
        self._speed = np.array([min(joint.max_speed, joint.max_step / period) for joint in joints])
        self._acceleration = np.array([joint.max_acceleration for joint in joints])
        # A message that is d late finds the arm v d off its plan, and the controller makes that up
        # before the first point, t away, with an extra 6 v d / t^2.
        braking_time = float(np.max(self._speed / self._acceleration))
        smooth_enough = math.sqrt(6 * DELIVERY_JITTER * braking_time / _JITTER_SHARE)
        self._lead_in = max(2 * period, smooth_enough)
        # A cubic of this many seconds brakes from any state within the limits.
        self._blind_time = 2 * max(braking_time, self._lead_in)
        # An arm that is further behind, in seconds of commands, would go on too long after a stop.
        self._most_behind = braking_time + period + COMMAND_TIMEOUT / 2
        # No command of a running motion is further than this from the one before it.
        self._reach = self._speed * max(period, COMMAND_TIMEOUT)
        self._step = 1.01 * self._speed * period

        self._sent: CubicHermiteSpline | None = None
        self._sent_at = self._heard_at = -math.inf
        self._left_at: Vector | None = None  # where the controller comes to rest, if that is known
        self._path: CommandedPath | None = None
        self._schedule: CubicHermiteSpline | None = None  # the place on the path, over time
        self._readings = MedianFilter()

    def hear(self, measured: Vector, now: float) -> None:
        """Take in a reading, which serves only to find a controller that may have been moved."""
        if now - max(self._heard_at, self._sent_at) > OUTAGE:
            self._left_at = None
            self._readings.clear()
        self._heard_at = now
        self._readings.add(measured)

    def plan(self, goal: Vector, now: float) -> Trajectory:
        """Head for a command, by way of the earlier ones."""
        start = self._state(goal, now)
        if self._path is None or not self._under_way(now):
            self._path, self._schedule = CommandedPath(start[0], self._period, self._speed), None
        self._path.extend(goal, min(now - self._sent_at, COMMAND_TIMEOUT))
        trajectory = self._follow(self._path, start, now)
        if trajectory is None:
            trajectory = fastest(start, goal, self._speed, self._acceleration, self._lead_in)
        self._sent, self._sent_at, self._left_at = trajectory.spline(start), now, goal
        return trajectory

    def plan_blind(self, goal: Vector, now: float) -> Trajectory:
        """Come to rest on the last command, however late the controller takes this."""
        trajectory = Trajectory(np.array([self._blind_time]), goal[None], np.zeros((1, len(goal))))
        self._sent, self._sent_at = trajectory.spline(self._state(goal, now)), now
        self._path = None
        return trajectory

    def _under_way(self, now: float) -> bool:
        return self._sent is not None and now - self._sent_at < self._sent.x[-1]

    def _state(self, command: Vector, now: float) -> State:
        """The controller's state. It rests where it was left, unless the command is far away."""
        if self._sent is not None and self._under_way(now):
            return self._sent(now - self._sent_at), self._sent(now - self._sent_at, 1)
        position, reading = command, self._readings.value
        if reading is not None:
            # A motion's first command is within a step of the arm.
            position = np.where(np.abs(command - reading) <= self._step, reading, command)
        if self._left_at is not None:
            unmoved = np.abs(command - self._left_at) <= self._reach
            position = np.where(unmoved, self._left_at, position)
        return position, np.zeros_like(position)

    def _follow(self, path: CommandedPath, start: State, now: float) -> Trajectory | None:
        """Go along the path to its end. None if the limits do not allow that."""
        place, pace = np.zeros(1), np.zeros(1)
        if self._schedule is not None:
            elapsed = min(now - self._sent_at, self._schedule.x[-1])
            place = np.minimum(self._schedule(elapsed), path.end)
            pace = np.maximum(self._schedule(elapsed, 1), 0)
        place = np.maximum(place, path.end - self._most_behind)
        path.forget_before(place[0])
        speeds = np.maximum(path.top_speeds(), 1e-3 * self._speed)
        top_pace = np.minimum(self._speed / speeds, _CATCHING_UP).min(keepdims=True)
        braking = (self._acceleration / speeds).min(keepdims=True)
        # A path has no room beyond its end.
        braking = np.maximum(braking, pace**2 / (2 * np.maximum(path.end - place, 1e-6)))
        goal = np.array([path.end])
        for stretch in _STRETCHES:
            schedule = fastest((place, pace), goal, top_pace, braking, stretch * self._lead_in)
            self._schedule = schedule.spline((place, pace))
            trajectory = path.timed(schedule)
            shares = peak_accelerations(trajectory.spline(start)) / self._acceleration
            shares[0] += _JITTER_SHARE / stretch**2
            first_speeds = np.abs(trajectory.positions[0] - start[0]) / trajectory.times[0]
            too_fast = (first_speeds > _MOST_SPEED * self._speed).any()
            if shares.max() <= _MOST_ACCELERATION and not too_fast:
                return trajectory
        return None
