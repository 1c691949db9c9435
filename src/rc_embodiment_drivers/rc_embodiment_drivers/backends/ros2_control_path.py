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
from rc_embodiment_drivers.backends.median_filter import WINDOW, MedianFilter
from rc_embodiment_drivers.backends.ros2_control_curves import (
    CommandedPath,
    State,
    Trajectory,
    fastest,
    peak_accelerations,
)

# By how many seconds the time that a message takes to reach its controller may vary.
DELIVERY_JITTER = 0.01
# A robot that was out of reach for longer may have been restarted, and is left as it is.
_OUT_OF_REACH = 0.25
# By how many radians a believed reading may lie off the way from the last one to the plan.
_READING_TOLERANCE = 0.02
# How much faster than the commands came the arm may follow them, to make up for late ones.
_CATCHING_UP = 1.1
# Braking on a bend needs up to this many times max_acceleration. A late message adds to the first
# piece of a trajectory.
_MOST_ACCELERATION = 2.0
_JITTER_SHARE = 0.5
# A bend that needs more is rounded off, by points that are this many times further apart.
_STRETCHES = (1.0, 1.2, 1.45, 1.75, 2.1, 2.5)


class _Progress:
    """Follows how far along its plan each joint has really come.

    A joint that is held up lies between where it last was and where it is being sent. A reading
    anywhere else is not believed.
    """

    def __init__(self, start: Vector) -> None:
        self._reached = start
        self._believed = np.zeros(len(start), dtype=bool)

    def hear(self, reading: Vector, planned: Vector) -> None:
        lowest = np.minimum(self._reached, planned) - _READING_TOLERANCE
        highest = np.maximum(self._reached, planned) + _READING_TOLERANCE
        self._believed = (lowest <= reading) & (reading <= highest)
        self._reached = np.where(self._believed, reading, self._reached)

    def position(self, planned: Vector) -> Vector:
        """Where each joint is, or where it was sent if its reading is not believed."""
        return np.where(self._believed, self._reached, planned)


class Planner:
    def __init__(self, joints: Sequence[Joint], period: float) -> None:
        self._period = period
        self._speed = np.array([min(joint.max_speed, joint.max_step / period) for joint in joints])
        self._acceleration = np.array([joint.max_acceleration for joint in joints])
        # A message that is d late finds the arm v d off its plan, and the controller makes that up
        # before the first point, t away, with an extra 6 v d / t^2.
        braking_time = float(np.max(self._speed / self._acceleration))
        smooth_enough = math.sqrt(6 * DELIVERY_JITTER * braking_time / _JITTER_SHARE)
        self._lead_in = max(2 * period, smooth_enough)
        # No command of a running motion is further than this from the one before it.
        self._reach = self._speed * max(period, COMMAND_TIMEOUT)
        self._step = 1.01 * self._speed * period
        self._arm = np.array([joint.kind == 'arm' for joint in joints])

        self._sent: CubicHermiteSpline | None = None
        self._sent_at = self._heard_at = -math.inf
        self._left_at: Vector | None = None  # where the controller comes to rest, if that is known
        self._path: CommandedPath | None = None  # None unless a motion is under way
        self._schedule: CubicHermiteSpline | None = None  # the place on the path, over time
        self._progress = _Progress(np.zeros(len(joints)))
        self._readings = MedianFilter()
        self._readings_at_rest = 0
        self._to_hold: Vector | None = None  # the pose of a hold, until the arm has settled

    def plan(self, goal: Vector, now: float) -> Trajectory:
        """Head for a command, by way of the earlier ones."""
        start = self._state(goal, now)
        if self._path is None or self._left_at is None:
            self._progress = _Progress(start[0])
        if self._path is None or not self._under_way(now):
            self._path, self._schedule = CommandedPath(start[0], self._period, self._speed), None
        self._path.extend(goal, min(now - self._sent_at, COMMAND_TIMEOUT))
        self._to_hold = None
        trajectory = self._follow(self._path, start, now, stop=False)
        return self._send(start, trajectory or self._direct(start, goal), now)

    def hold(self, pose: Vector, now: float) -> Trajectory:
        """Brake. An arm in motion would pass this pose, and have to come back to it."""
        position, velocity = start = self._state(pose, now)
        if self._left_at is None:
            self._progress = _Progress(position)
        trajectory = None
        if self._path is not None and self._under_way(now):
            trajectory = self._follow(self._path, start, now, stop=True)
        if trajectory is None:
            rest = position + velocity * np.abs(velocity) / (2 * self._acceleration)
            trajectory = self._direct(start, np.where(self._arm, rest, pose))
        self._path, self._to_hold = None, pose
        return self._send(start, trajectory, now)

    def settle(self, measured: Vector, now: float) -> Trajectory | None:
        """Take in a reading. After braking, go where the arm really is, to lean on no obstacle."""
        if now - max(self._heard_at, self._sent_at) > _OUT_OF_REACH:
            self._left_at = None
            self._readings.clear()
        self._heard_at = now
        self._readings.add(measured)
        if self._left_at is None or self._readings.value is None:
            return None
        planned, _ = start = self._state(self._left_at, now)
        self._progress.hear(self._readings.value, planned)
        self._readings_at_rest = 0 if self._under_way(now) else self._readings_at_rest + 1
        # Until then, the filter still holds readings from the way there.
        if self._to_hold is None or self._readings_at_rest < WINDOW:
            return None
        goal = np.where(self._arm, self._progress.position(planned), self._to_hold)
        self._to_hold = None
        return self._send(start, self._direct(start, goal), now)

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

    def _follow(
        self, path: CommandedPath, start: State, now: float, *, stop: bool
    ) -> Trajectory | None:
        """Go along the path to its end, or stop on it. None if it bends too sharply for that."""
        place, pace = np.zeros(1), np.zeros(1)
        if self._schedule is not None:
            elapsed = min(now - self._sent_at, self._schedule.x[-1])
            place = np.minimum(self._schedule(elapsed), path.end)
            pace = np.maximum(self._schedule(elapsed, 1), 0)
        path.forget_before(place[0])
        speeds = np.maximum(path.top_speeds(), 1e-3 * self._speed)
        top_pace = np.minimum(self._speed / speeds, _CATCHING_UP).min(keepdims=True)
        braking = (self._acceleration / speeds).min(keepdims=True)
        # A path has no room beyond its end.
        braking = np.maximum(braking, pace**2 / (2 * np.maximum(path.end - place, 1e-6)))
        goal = place + pace**2 / (2 * braking) if stop else np.array([path.end])
        for stretch in _STRETCHES:
            schedule = fastest((place, pace), goal, top_pace, braking, stretch * self._lead_in)
            self._schedule = schedule.spline((place, pace))
            trajectory = path.timed(schedule)
            shares = peak_accelerations(trajectory.spline(start)) / self._acceleration
            shares[0] += _JITTER_SHARE / stretch**2
            if shares.max() <= _MOST_ACCELERATION:
                return trajectory
        return None

    def _direct(self, start: State, goal: Vector) -> Trajectory:
        return fastest(start, goal, self._speed, self._acceleration, self._lead_in)

    def _send(self, start: State, trajectory: Trajectory, now: float) -> Trajectory:
        self._sent, self._sent_at = trajectory.spline(start), now
        self._left_at = trajectory.positions[-1]
        return trajectory
