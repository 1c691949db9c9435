"""Computes where a Franka's flange is, in the forms that DROID's models take."""

from collections.abc import Callable

import numpy as np

from rc_core.embodiment import Vector

_QUARTER = np.pi / 2
# Franka's modified Denavit-Hartenberg table (a, d, alpha), the same for the Panda and the FR3.
# The last d includes the flange: DROID reports `panda_link8`, not the gripper's tip.
_LINKS = (
    (0, 0.333, 0),
    (0, 0, -_QUARTER),
    (0, 0.316, _QUARTER),
    (0.0825, 0, _QUARTER),
    (-0.0825, 0.384, -_QUARTER),
    (0, 0, _QUARTER),
    (0.088, 0.107, _QUARTER),
)
_GR00T_AXES = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])


def _turn(axis: int, angle: float) -> Vector:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    turn = np.eye(3)
    turn[first, first] = turn[second, second] = np.cos(angle)
    turn[second, first], turn[first, second] = np.sin(angle), -np.sin(angle)
    return turn


def cartesian_pose(positions: Vector) -> Vector:
    """x, y and z in metres, then roll, pitch and yaw about the base's fixed axes."""
    place, axes = np.zeros(3), np.eye(3)
    for (a, d, alpha), angle in zip(_LINKS, positions[:7], strict=True):
        axes = axes @ _turn(0, alpha)
        place = place + axes @ (a, 0, d)
        axes = axes @ _turn(2, angle)
    roll = np.arctan2(axes[2, 1], axes[2, 2])
    # Undoing the roll leaves the yaw well defined even when the pitch is a right angle.
    level = axes @ _turn(0, -roll)
    pitch, yaw = np.arctan2(-level[2, 0], level[2, 2]), np.arctan2(-level[0, 1], level[1, 1])
    return np.array([*place, roll, pitch, yaw])


def gr00t_eef_9d(positions: Vector) -> Vector:
    """The position, and two rows of a rotation that composes the angles in GR00T's own order."""
    *place, roll, pitch, yaw = cartesian_pose(positions)
    axes = _turn(0, roll) @ _turn(1, pitch) @ _turn(2, yaw) @ _GR00T_AXES
    return np.array([*place, *axes[0], *axes[1]])


POSES: dict[str, Callable[[Vector], Vector]] = {
    'cartesian_pose': cartesian_pose,
    'gr00t_eef_9d': gr00t_eef_9d,
}
