"""Tells the readings that a joint can have reached from those that it cannot."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import Mask, between, beyond, joint_list

# A robot that was silent for longer than this many seconds may be back anywhere.
OUTAGE = 0.25
# Further outside its limits than this many radians, a joint is miscalibrated or in other units.
OUTSIDE_TOLERANCE = 0.2
# For this many seconds a command still explains a reading, since readings may be late.
MEMORY = 0.5

# How far a reading may leave the way to its commands: at once, and for each second since the last.
_JUMP, _JUMP_SPEED = 0.1, 2.0
# Likewise at rest, where a hand may move the arm, and its readings may come in bursts.
_RESTING_JUMP, _HAND_SPEED = 0.2, 2.0
# An object flicks a light finger aside, so a grip may jump further by this share of its range.
_GRIP_SHARE = 0.3
# A held joint drifts if it goes _DRIFT away, and the arm has not covered _BY_HAND within MEMORY.
_DRIFT, _BY_HAND = 0.15, 0.05
# A doubted reading is believed again this near to where its joint must be. It allows for sag.
_RETURN = 0.08
# A robot that has just come back may begin with wrong readings, until this many agree.
_AGREEING = 3

CURE = 'mend its encoder or horn first, and only then restart the site'


class Readings:
    """Keeps the pose to believe. A doubted joint keeps its last believable reading.

    A joint may head for its commands at any speed, as one does that was blocked or read late.
    It stays doubted until its reading is back, even if the robot is out of reach meanwhile.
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
        self.last_reading = self.pose  # believed or not
        # How much of each joint's distance from its command it has gone unasked, signed.
        self.strayed: Vector = np.zeros(len(lower))
        self._guided = False  # whether a hand has moved the arm since the last command
        self.expected = self.pose  # where a resting or a doubted joint must be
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
            f'if you moved it by hand, move it back or restart the site. If not, {CURE}'
        )

    @property
    def age(self) -> float:
        return self._now() - self._heard_at

    @property
    def agree(self) -> bool:
        """Whether enough readings have agreed since the robot was last out of reach."""
        return self._agreeing == _AGREEING

    @property
    def far_outside(self) -> Mask:
        outside = np.abs(beyond(self.pose, self._lower, self._upper)) > OUTSIDE_TOLERANCE
        return outside & ~self._base

    def commanded(self, positions: Vector) -> None:
        """Note a command, toward which a joint may then move at any speed."""
        self._commands.append((self._now(), positions))
        self._forget_old(self._commands)
        self.expected, self._guided = positions, False
        if self._agreeing:
            self._agreeing = _AGREEING

    def hear(self, reading: Vector) -> None:
        """Take in a reading, and doubt each joint that cannot have got there."""
        self._forget_old(self._commands)
        resting = not self._commands or self._now() - self._commands[-1][0] > MEMORY
        if resting:
            self.lost()
        before = self.pose
        if self.agree:
            self._judge(reading, resting)
        else:
            self._settle(reading, resting)
        self._count_stray(before)
        self.last_reading, self._heard_at = reading, self._now()
        self._poses.append((self._heard_at, self.pose))
        self._forget_old(self._poses)

    def lost(self) -> None:
        """Note that the robot is out of reach. After OUTAGE, a joint may be back anywhere."""
        if self.age > OUTAGE:
            self._agreeing = 0
            self._commands.clear()
            self._poses.clear()

    def doubt(self, joints: Mask, expected: Vector) -> None:
        """Doubt these joints until they read as expected."""
        self.doubted = self.doubted | joints
        self.expected = np.where(joints, expected, self.expected)

    def moved(self, seconds: float) -> Vector:
        """How far each joint went in this time, at most MEMORY, before its last reading."""
        earlier = (pose for at, pose in self._poses if self._heard_at - at <= seconds)
        return self.pose - next(earlier, self.pose)

    def span(self) -> Vector:
        """How far apart each joint's readings of the last MEMORY seconds lie."""
        return np.asarray(np.ptp([pose for _, pose in self._poses], axis=0))

    def off_course(self, reading: Vector, start: Vector) -> Vector:
        """How far the reading lies beyond the way from `start` to the recent commands, signed."""
        if not self._commands:
            return reading - start
        commands = np.array([command for _, command in self._commands])
        lowest, highest = commands.min(axis=0), commands.max(axis=0)
        return beyond(reading, np.minimum(start, lowest), np.maximum(start, highest))

    def _settle(self, reading: Vector, resting: bool) -> None:
        """Believe a robot that has just come back, but for the joints that were in doubt."""
        trusted = np.where(self.doubted, self.pose, reading)
        if not self._agreeing or self._jumped(trusted, resting).any() or self.far_outside.any():
            self._agreeing = 0
            self._poses.clear()
        self._agreeing += 1
        self.pose = trusted
        self.expected = np.where(self.doubted, self.expected, reading)

    def _judge(self, reading: Vector, resting: bool) -> None:
        """Doubt the joints that jumped or drifted, and believe those that have come back."""
        wrong = self._jumped(reading, resting)
        held = resting and bool(self._commands)
        if held:
            # A hand moves some joints fast and others slowly, and may end very gently.
            self._guided |= bool(np.linalg.norm(self.moved(MEMORY)[self._arm]) > _BY_HAND)
        held = held and not self._guided
        if held:
            wrong |= self._arm & self._drifted(reading)
        self.doubted = np.where(self.doubted, ~self._returned(reading), wrong)
        self.pose = np.where(self.doubted, self.pose, reading)
        self.expected = np.where(self.doubted | (self._arm & held), self.expected, reading)

    def _count_stray(self, before: Vector) -> None:
        """Add what each joint has just moved unasked, and take off what it has moved back."""
        if not self._commands or np.isnan(before).any():
            self.strayed = np.zeros_like(self.strayed)
            return
        moved = self.pose - before
        back = moved * self.strayed < 0
        strayed = self.strayed + np.where(back, moved, self.off_course(self.pose, before))
        self.strayed = between(strayed, 0.0, self.pose - self._commands[-1][1])

    def _jumped(self, reading: Vector, resting: bool) -> Mask:
        """Tell which joints left their course by more than they can since the last reading."""
        if not resting:
            reach = _JUMP + _JUMP_SPEED * self.age
            jumped: Mask = np.abs(self.off_course(reading, self.pose)) > reach + self._slack
            return jumped
        # From every recent pose, so that several jumps in a row add up to no more than a hand does.
        times, poses = zip((self._heard_at, self.pose), *self._poses, strict=True)
        reaches = _RESTING_JUMP + _HAND_SPEED * (self._now() - np.array(times))
        gone = np.abs(self.off_course(reading, np.array(poses)))
        return np.asarray((gone > reaches[:, None] + self._slack).any(axis=0))

    def _drifted(self, reading: Vector) -> Mask:
        """Tell which held joints have crept away, more slowly than a hand would move them."""
        # A hand that has just set off has not yet shown its speed.
        gradual: Mask = np.abs(reading - self.pose) < _BY_HAND
        far: Mask = np.abs(self.off_course(reading, self.expected)) > _DRIFT
        return gradual & far

    def _returned(self, reading: Vector) -> Mask:
        """Tell which doubted joints read where they must be again."""
        # A blocked joint is not at its command, and only the jump back shows that it reads true.
        jumped = np.abs(reading - self.last_reading) > _JUMP
        on_course = np.abs(self.off_course(reading, self.pose)) <= _RETURN
        returned: Mask = (np.abs(reading - self.expected) <= _RETURN) | (jumped & on_course)
        return returned

    def _forget_old(self, entries: deque[tuple[float, Vector]]) -> None:
        """Keep the entries within MEMORY of now, and always the newest."""
        while len(entries) > 1 and self._now() - entries[0][0] > MEMORY:
            entries.popleft()
