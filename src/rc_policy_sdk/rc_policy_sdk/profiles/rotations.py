"""Converts between unit quaternions and the forms in which models write a rotation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.poses import (
    IDENTITY,
    conjugate,
    from_rotation_vector,
    multiply,
    rotate,
    to_rotation_vector,
    unit,
)

RotationName = Literal[
    'roll_pitch_yaw',
    'intrinsic_xyz',
    'rotation_vector',
    'quaternion_xyzw',
    'quaternion_wxyz',
    'matrix_rows',
    'matrix_columns',
    'none',
]
_SHORTEST = 0.01


@dataclass(frozen=True)
class RotationForm:
    """Reads and writes one form, along the last axis of an array."""

    size: int
    read: Callable[[Vector], Vector]  # gives quaternions
    write: Callable[[Vector], Vector]
    in_angles: bool = False


def to_matrix(quaternion: Vector) -> Vector:
    return rotate(quaternion[..., None, :], np.eye(3)).swapaxes(-1, -2)


def from_roll_pitch_yaw(angles: Vector) -> Vector:
    """Turn about the fixed x, y and z, in that order, as ROS and DROID do."""
    roll, pitch, yaw = (from_rotation_vector(angles * axis) for axis in np.eye(3))
    return multiply(yaw, multiply(pitch, roll))


def to_roll_pitch_yaw(quaternion: Vector) -> Vector:
    axes = to_matrix(quaternion)
    roll = np.arctan2(axes[..., 2, 1], axes[..., 2, 2])
    # Undoing the roll leaves the yaw well defined even when the pitch is a right angle.
    level = to_matrix(multiply(quaternion, from_rotation_vector(roll[..., None] * [-1, 0, 0])))
    pitch = np.arctan2(-level[..., 2, 0], level[..., 2, 2])
    return np.stack([roll, pitch, np.arctan2(-level[..., 0, 1], level[..., 1, 1])], axis=-1)


def _direction(vectors: Vector) -> Vector:
    """A model's rotation is never exact, but one of no length names no rotation at all."""
    if (np.linalg.norm(vectors, axis=-1) < _SHORTEST).any():
        raise UserError('the model returned a rotation of no length (poses.rotation)')
    return unit(vectors)


def _from_columns(values: Vector) -> Vector:
    x = _direction(values[..., :3])
    z = _direction(np.cross(x, values[..., 3:]))
    axes = np.stack([x, np.cross(z, x), z], axis=-1)
    # Four times the quaternion's outer product with itself. Its largest row is the surest.
    trace = np.trace(axes, axis1=-2, axis2=-1)
    skew = axes - axes.swapaxes(-1, -2)
    outer = np.empty((*trace.shape, 4, 4))
    outer[..., :3, :3] = axes + axes.swapaxes(-1, -2) + (1 - trace)[..., None, None] * np.eye(3)
    outer[..., 3, :3] = outer[..., :3, 3] = skew[..., [2, 0, 1], [1, 2, 0]]
    outer[..., 3, 3] = 1 + trace
    surest = np.diagonal(outer, axis1=-2, axis2=-1).argmax(axis=-1)
    return unit(np.take_along_axis(outer, surest[..., None, None], axis=-2)[..., 0, :])


def _to_rows(quaternion: Vector) -> Vector:
    return to_matrix(quaternion)[..., :2, :].reshape(*quaternion.shape[:-1], 6)


def _positive(quaternion: Vector) -> Vector:
    return np.asarray(quaternion * np.copysign(1, quaternion[..., 3:]))


ROTATIONS: dict[RotationName, RotationForm] = {
    'roll_pitch_yaw': RotationForm(3, from_roll_pitch_yaw, to_roll_pitch_yaw, in_angles=True),
    'intrinsic_xyz': RotationForm(
        3,
        lambda angles: conjugate(from_roll_pitch_yaw(-angles)),
        lambda turn: -to_roll_pitch_yaw(conjugate(turn)),
        in_angles=True,
    ),
    'rotation_vector': RotationForm(3, from_rotation_vector, to_rotation_vector, in_angles=True),
    'quaternion_xyzw': RotationForm(4, _direction, _positive),
    'quaternion_wxyz': RotationForm(
        4,
        lambda values: _direction(np.roll(values, -1, axis=-1)),
        lambda turn: np.roll(_positive(turn), 1, axis=-1),
    ),
    'matrix_rows': RotationForm(6, lambda values: conjugate(_from_columns(values)), _to_rows),
    'matrix_columns': RotationForm(6, _from_columns, lambda turn: _to_rows(conjugate(turn))),
    'none': RotationForm(
        0,
        lambda values: np.broadcast_to(IDENTITY[3:], (*values.shape[:-1], 4)),
        lambda turn: turn[..., :0],
    ),
}
