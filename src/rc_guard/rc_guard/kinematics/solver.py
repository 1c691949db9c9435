"""Measures the poses of a robot's hands, and turns rows of poses into rows of joints."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.hands import hands_of
from rc_core.poses import POSE_SIZE, Hand, PoseLayout, stepped
from rc_core.workspace import Mount
from rc_guard.kinematics.arm import REACH_TOLERANCE, Arm
from rc_guard.kinematics.library import mink, mujoco
from rc_guard.shape import JointMap, load_spec, mount_arms

# DROID's own solver is regularised by this much, so its policies ask for more than they are to get.
_STEP_DAMPING = {'droid': 0.01}
_MOST_LOST = 0.75  # of a step's shift, beyond which it counts as out of reach


@dataclass(frozen=True, eq=False)
class Solution:
    """Holds a row of joints for each row of poses."""

    rows: Vector
    out_of_reach: list[bool]


class Kinematics:
    """Serves one robot, to any thread. If the robot names no hand, `hands` is empty."""

    def __init__(self, robot: Embodiment, mounts: Mapping[str, Mount] | None = None) -> None:
        """`robot` has the site's limits, and `mounts` are those of its workspace."""
        self.hands = tuple(_mounted(hand, mounts or {}) for hand in hands_of(robot))
        self.layout = PoseLayout(robot.joint_names, self.hands)
        self._robot = robot
        self._range = robot.vector('lower'), robot.vector('upper')
        self._lock = threading.Lock()
        if not self.hands:
            return
        spec = load_spec(robot)
        if mounts:
            mount_arms(spec, robot, mounts)
        model = spec.compile()
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        self._joint_map = JointMap(model, robot)
        self._configuration = mink.Configuration(model)
        self._arms = [Arm(self._configuration, robot, hand) for hand in self.hands]

    def poses(self, positions: Vector) -> Vector:
        """Give each hand's pose, as hands x 7."""
        if not self.hands:
            return np.empty((0, POSE_SIZE))
        with self._lock:
            return self._poses(positions)

    def solve(self, rows: Vector, start: Vector, *, steps: bool) -> Solution:
        """Follow the rows from the joint positions `start`. Steps of poses give steps of joints.

        Raises a ValueError, which quotes nothing, for rows that cannot be run.
        """
        if fault := self.layout.fault(rows, steps):
            raise ValueError(fault)
        solved, out_of_reach = np.empty((len(rows), len(start))), []
        relative = self._robot.mask('arm') & steps
        positions = start
        with self._lock:
            for index, (poses, others) in enumerate(zip(*self.layout.split(rows), strict=True)):
                targets, whole = self._step_ends(poses, positions) if steps else (poses, True)
                row, reached = self._solve_row(targets, others, positions)
                solved[index] = np.where(relative, row - positions, row)
                out_of_reach.append(not (reached and whole))
                # A soft arm covers only part of a step before it is given the next.
                expected = positions + self._robot.step_share * (row - positions)
                positions = self._within_range(np.where(relative, expected, row))
        return Solution(solved, out_of_reach)

    def _step_ends(self, steps: Vector, start: Vector) -> tuple[Vector, bool]:
        """Also says whether damping left enough of each step, as it does not at full stretch."""
        poses, damping = self._poses(start), _STEP_DAMPING.get(self._robot.name)
        if not damping:
            return stepped(poses, steps), True
        damped = np.array(
            [arm.damped(step, damping) for arm, step in zip(self._arms, steps, strict=True)]
        )
        asked, lost = np.linalg.norm([steps[:, :3], (steps - damped)[:, :3]], axis=-1)
        whole = lost <= np.maximum(_MOST_LOST * asked, 2 * REACH_TOLERANCE)
        return stepped(poses, damped), bool(whole.all())

    def _solve_row(self, targets: Vector, others: Vector, start: Vector) -> tuple[Vector, bool]:
        row = start.copy()
        row[self.layout.others] = others
        self._configuration.update(self._joint_map(self._within_range(row)))
        reached = [arm.reach(target) for arm, target in zip(self._arms, targets, strict=True)]
        for arm in self._arms:
            row[arm.joints] = arm.angles
        return row, all(reached)

    def _within_range(self, row: Vector) -> Vector:
        """Place the joints that the policy moves itself as the monitor will."""
        placed = row.copy()
        placed[self.layout.others] = row.clip(*self._range)[self.layout.others]
        return placed

    def _poses(self, positions: Vector) -> Vector:
        self._configuration.update(self._joint_map(positions))
        return np.array([arm.pose() for arm in self._arms])


def _mounted(hand: Hand, mounts: Mapping[str, Mount]) -> Hand:
    mount = mounts.get(hand.name.removesuffix('_hand'))
    if mount is None:
        return hand
    half = mount.yaw / 2
    return replace(hand, base=(*mount.position, 0.0, 0.0, float(np.sin(half)), float(np.cos(half))))
