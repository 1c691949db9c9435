"""Tells the readings that a joint can have reached from those that it cannot."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import Mask, beyond, joint_list

# A robot that was silent for longer than this many seconds may be back anywhere.
OUTAGE = 0.25
# Further outside its limits than this many radians, a joint is miscalibrated or in other units.
OUTSIDE_TOLERANCE = 0.2
# For this many seconds a command still explains a reading, since readings may be late.
MEMORY = 0.5

# How far a reading may leave the way to its commands: at once, and for each second since the last.
_JUMP, _JUMP_SPEED = 0.1, 2.0
# Likewise at rest, where a hand may move the arm, and its readings may come in bursts.
_RESTING_JUMP, _RESTING_JUMP_SPEED = 0.2, 1.0
# An object flicks a light finger aside, so a grip may jump further by this share of its range.
_GRIP_SHARE = 0.3
# A held joint drifts if it goes _DRIFT away without ever covering _BY_HAND within MEMORY.
_DRIFT, _BY_HAND = 0.15, 0.05
# A doubted reading is believed again this near to where its joint must be. It allows for sag.
_RETURN = 0.08
# A robot that has just come back may begin with wrong readings, until this many agree.
_AGREEING = 3


class Readings:
    """The pose to believe. A doubted joint keeps its last believable reading.

    A joint may head for its commands at any speed, as one does that was blocked or read late.
    It stays doubted until its reading is back, or the robot has been out of reach.
    """

    def __init__(self, embodiment: Embodiment, now: Callable[[], float]) -> None:
        self._embodiment = embodiment
        self._now = now
        self._arm = embodiment.mask('arm')
        self._base = embodiment.mask('base')
        lower, upper = embodiment.vector('lower'), embodiment.vector('upper')
        self._lower, self._upper = lower, upper
        self._slack = np.where(self._base, np.inf, ~self._arm * _GRIP_SHARE * (upper - lower))
        self.pose: Vector = np.full(len(lower), np.nan)
        self.doubted: Mask = np.zeros(len(lower), dtype=bool)
        self._last_reading = self.pose
        self._expected = self.pose  # where a resting or a doubted joint must be
        self._heard_at = -math.inf
        self._agreeing = 0
        self._poses: deque[tuple[float, Vector]] = deque()
        self._commands: deque[tuple[float, Vector]] = deque()

    @property
    def problem(self) -> str:
        if not self.doubted.any():
            return ''
        return (
            f'the reading of {joint_list(self._embodiment, self.doubted)} cannot be right: '
            'unless it comes back, check the joint and then restart the robot or the site'
        )

    @property
    def age(self) -> float:
        return self._now() - self._heard_at

    @property
    def far_outside(self) -> Mask:
        outside = np.abs(beyond(self.pose, self._lower, self._upper)) > OUTSIDE_TOLERANCE
        return outside & ~self._base

    def commanded(self, positions: Vector) -> None:
        self._commands.append((self._now(), positions))
        self._forget_old(self._commands)
        self._expected = positions
        if self._agreeing:
            self._agreeing = _AGREEING

    def hear(self, reading: Vector) -> None:
        self._forget_old(self._commands)
        resting = not self._commands or self._now() - self._commands[-1][0] > MEMORY
        if resting and not self.doubted.any():
            # A silence is no proof of an outage, so it must not clear a doubt.
            self.lost()
        if self._agreeing == 0:
            self._start_from(reading)
        elif self._agreeing == _AGREEING:
            self._judge(reading, resting)
        elif self._jumped(reading, resting).any() or self.far_outside.any():
            self._start_from(reading)
        else:
            self._agreeing += 1
            self.pose = self._expected = reading
        self._last_reading, self._heard_at = reading, self._now()
        self._poses.append((self._heard_at, self.pose))
        self._forget_old(self._poses)

    def lost(self) -> None:
        """Note that the robot is out of reach. After OUTAGE, its next readings are believed."""
        if self.age > OUTAGE:
            self._agreeing = 0
            self._commands.clear()
            self._poses.clear()

    def doubt(self, joints: Mask, expected: Vector) -> None:
        """Doubt these joints until they read as expected."""
        self.doubted = self.doubted | joints
        self._expected = np.where(joints, expected, self._expected)

    def moved(self, seconds: float) -> Vector:
        """How far each joint went in this time, at most MEMORY, before its last reading."""
        earlier = (pose for at, pose in self._poses if self._heard_at - at <= seconds)
        return self.pose - next(earlier, self.pose)

    def off_course(self, reading: Vector, start: Vector) -> Vector:
        """How far the reading lies beyond the way from `start` to the recent commands, signed."""
        way = np.array([start, *(command for _, command in self._commands)])
        return beyond(reading, way.min(axis=0), way.max(axis=0))

    def _start_from(self, reading: Vector) -> None:
        self._agreeing = 1
        self.pose = self._expected = reading
        self.doubted = np.zeros_like(self.doubted)
        self._poses.clear()

    def _judge(self, reading: Vector, resting: bool) -> None:
        by_hand = np.abs(self.moved(MEMORY)) > _BY_HAND
        wrong = self._jumped(reading, resting)
        if resting and self._commands:
            wrong |= self._arm & ~by_hand & self._drifted(reading)
        self.doubted = np.where(self.doubted, ~self._returned(reading), wrong)
        self.pose = np.where(self.doubted, self.pose, reading)
        free = by_hand | ~self._arm | (not resting) | (not self._commands)
        self._expected = np.where(free & ~self.doubted, reading, self._expected)

    def _jumped(self, reading: Vector, resting: bool) -> Mask:
        if resting:
            # A hand that has been moving the joint may go on doing so.
            reach = _RESTING_JUMP + _RESTING_JUMP_SPEED * self.age + np.abs(self.moved(MEMORY))
        else:
            reach = np.full(len(reading), _JUMP + _JUMP_SPEED * self.age)
        jumped: Mask = np.abs(self.off_course(reading, self.pose)) > reach + self._slack
        return jumped

    def _drifted(self, reading: Vector) -> Mask:
        # A hand that has just set off has not yet shown its speed.
        gradual: Mask = np.abs(reading - self.pose) < _BY_HAND
        far: Mask = np.abs(self.off_course(reading, self._expected)) > _DRIFT
        return gradual & far

    def _returned(self, reading: Vector) -> Mask:
        # A blocked joint is not at its command, and only the jump back shows that it reads true.
        jumped = np.abs(reading - self._last_reading) > _JUMP
        on_course = np.abs(self.off_course(reading, self.pose)) <= _RETURN
        returned: Mask = (np.abs(reading - self._expected) <= _RETURN) | (jumped & on_course)
        return returned

    def _forget_old(self, entries: deque[tuple[float, Vector]]) -> None:
        """Keep the entries within MEMORY of now, and always the newest."""
        while len(entries) > 1 and self._now() - entries[0][0] > MEMORY:
            entries.popleft()
