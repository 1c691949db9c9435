"""Folds the YAM's arms before their driver lets go of them."""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from rc_core.backend import Connection, RobotError
from rc_core.clock import now
from rc_core.embodiment import Vector
from rc_core.errors import UserError

if TYPE_CHECKING:
    from rc_embodiment_drivers.backends.i2rt_arm import Arm

SPEED = 0.4  # rad/s, so the longest straight way takes 9 s
MAX_LEAD = 0.2  # Both arms wait for a joint that is this many radians behind, and push no harder.
BLOCKED_TIME = 1.0  # seconds of such waiting, after which the other arm tries to fold alone
RECONNECT_TIMEOUT = 2.0  # seconds of waiting for an arm that is out of reach
_SAME = 1e-6  # radians

_log = logging.getLogger(__name__)


class Folding:
    """Leads the arms, in step, along a clear path from their targets to their resting poses.

    A path holds only for the arms that it was planned for, from where they were. So it is planned
    again whenever an arm is lost, found or blocked.
    """

    def __init__(self, arms: Sequence['Arm'], connection: Connection) -> None:
        """`arms` lacks any that never answered."""
        self._connection = connection
        self._period = 1 / connection.embodiment.control_rate
        names = connection.embodiment.joint_names
        self._joints = {
            arm: np.array([name.startswith(arm.side) for name in names]) for arm in arms
        }
        # An arm that never answered is taken to lie folded.
        self._pose = np.zeros(len(names))
        self._moving: list[Arm] = []
        self._blocked: set[Arm] = set()
        self._waypoints: deque[Vector] = deque()
        self._waiting_since = math.inf
        self._refusal = ''

    def run(self, timeout: float) -> None:
        """Return once the arms are folded, or have had `timeout` seconds."""
        started = reached_at = now()
        while unfolded := [arm for arm in self._joints if not arm.parked]:
            if now() > min(started + timeout, reached_at + RECONNECT_TIMEOUT):
                break
            in_reach = [arm for arm in self._joints if _in_reach(arm)]
            if not self._connection.external_stop_on():
                self._advance(in_reach)
            if any(arm in in_reach for arm in unfolded):
                reached_at = now()
            time.sleep(self._period)
        for arm in unfolded:
            _log.error('The %s arm is not folded, and now sinks: support it', arm.side)

    def _advance(self, in_reach: list['Arm']) -> None:
        if not self._waypoints:
            self._blocked.clear()
        free = [arm for arm in in_reach if arm not in self._blocked] or in_reach
        if free != self._moving or any(self._has_restarted(arm) for arm in free):
            self._plan(free)
        elif self._waypoints:
            self._step()

    def _has_restarted(self, arm: 'Arm') -> bool:
        """Whether its target is no longer the one that it got here."""
        return not _same(arm.stream.goal(), self._pose[self._joints[arm]])

    def _plan(self, moving: list['Arm']) -> None:
        self._moving, self._waiting_since = moving, math.inf
        self._waypoints.clear()
        goal = self._pose.copy()
        for arm, joints in self._joints.items():
            if arm in moving:
                # From its target, so that the fold starts without a jump whatever the arm reads.
                self._pose[joints], goal[joints] = arm.stream.goal(), arm.resting_pose()
            else:
                self._pose[joints] = goal[joints] = arm.stream.trusted()
        if _same(self._pose, goal):
            return
        try:
            self._waypoints.extend(self._clear_path(goal))
        except UserError as error:
            if str(error) != self._refusal:
                _log.error('The arms cannot fold, and hold for now: %s. Support them', error)
            self._refusal = str(error)

    def _clear_path(self, goal: Vector) -> list[Vector]:
        path = self._connection.clear_path(self._pose.copy(), goal)
        stuck = np.ones(len(goal), dtype=bool)
        for arm in self._moving:
            stuck[self._joints[arm]] = False
        if not all(_same(waypoint[stuck], goal[stuck]) for waypoint in path):
            raise UserError('an arm that cannot move is in the way of the other')
        return path

    def _step(self) -> None:
        way = self._waypoints[0] - self._pose
        steps = np.abs(way).max() / (SPEED * self._period)
        pose = self._pose + way / max(steps, 1)
        behind = {arm for arm in self._moving if self._is_behind(arm, pose)}
        if behind:
            self._waiting_since = min(self._waiting_since, now())
            if now() - self._waiting_since > BLOCKED_TIME:
                self._blocked = behind
            return
        self._pose, self._waiting_since = pose, math.inf
        if steps <= 1:
            self._waypoints.popleft()
        for arm in self._moving:
            # The next round finds an arm that was lost just now.
            with suppress(RobotError):
                arm.stream.move(pose[self._joints[arm]])

    def _is_behind(self, arm: 'Arm', pose: Vector) -> bool:
        joints, measured = self._joints[arm], arm.stream.trusted()
        lead, next_lead = np.abs(self._pose[joints] - measured), np.abs(pose[joints] - measured)
        # Not the gripper, which leads for as long as it holds something.
        return bool((next_lead > np.maximum(MAX_LEAD, lead))[:-1].any())


def _in_reach(arm: 'Arm') -> bool:
    try:
        arm.stream.read()
    except RobotError:
        return False
    return True


def _same(one: Vector, other: Vector) -> bool:
    return np.allclose(one, other, rtol=0, atol=_SAME)
