"""Defines hands, the rows that hold their poses, and the arithmetic of poses.

A pose is x, y and z in metres, then a unit quaternion as x, y, z and w. Each function takes one
pose or any array of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rc_core.embodiment import Vector

POSE_SIZE = 7
IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)

# Beyond these, a value is in other units than metres, and not merely out of reach.
MAX_DISTANCE = 5.0  # m from the base
MAX_SHIFT = 1.0  # m in one step
_QUATERNION_TOLERANCE = 0.1


@dataclass(frozen=True)
class Hand:
    """Describes an end effector."""

    name: str
    joints: tuple[str, ...]  # those that a site moves to reach a pose
    base: tuple[float, ...] = IDENTITY  # the pose of its arm's own base, in the robot's base frame
    home: tuple[float, ...] = ()  # its pose at the robot's home; known where a policy is told of it


class PoseLayout:
    """Lays out a row: a pose for each hand, then each joint that no hand lists, in order."""

    def __init__(self, joint_names: Sequence[str], hands: Sequence[Hand]) -> None:
        self.hands = tuple(hands)
        listed = {name for hand in hands for name in hand.joints}
        self.others = [index for index, name in enumerate(joint_names) if name not in listed]
        self.other_names = tuple(joint_names[index] for index in self.others)
        self._pose_columns = POSE_SIZE * len(hands)
        self.width = self._pose_columns + len(self.others)

    def split(self, rows: Vector) -> tuple[Vector, Vector]:
        """Give the poses, as ... x hands x 7, and the other joints' values."""
        poses = rows[..., : self._pose_columns]
        shape = (*rows.shape[:-1], len(self.hands), POSE_SIZE)
        return poses.reshape(shape), rows[..., self._pose_columns :]

    def join(self, poses: Vector, others: Vector) -> Vector:
        flat = poses.reshape(*poses.shape[:-2], self._pose_columns)
        return np.concatenate([flat, others], axis=-1)

    def fault(self, rows: Vector, steps: bool) -> str | None:
        """Say why these rows cannot be run, in words that quote none of them."""
        if not self.hands:
            return 'it holds poses, and this robot names no hand'
        if not np.isfinite(rows).all():
            return 'it holds a value that is not finite'
        poses, _ = self.split(rows)
        for index, hand in enumerate(self.hands):
            own = poses[..., index, :]
            if np.abs(own[..., :3]).max(initial=0) > (MAX_SHIFT if steps else MAX_DISTANCE):
                return f'{hand.name} is sent so far that its units cannot be metres'
            length = np.linalg.norm(own[..., 3:].clip(-2, 2), axis=-1)
            if np.abs(length - 1).max(initial=0) > _QUATERNION_TOLERANCE:
                return f'the rotation of {hand.name} is not a unit quaternion'
        return None


def make_pose(position: ArrayLike, quaternion: ArrayLike) -> Vector:
    """Join positions and quaternions. Either may be one for all."""
    place, turn = np.asarray(position, np.float64), np.asarray(quaternion, np.float64)
    poses = np.empty((*np.broadcast_shapes(place.shape[:-1], turn.shape[:-1]), POSE_SIZE))
    poses[..., :3], poses[..., 3:] = place, unit(turn)
    return poses


def unit(vectors: Vector) -> Vector:
    return np.asarray(vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True)))


def capped(vectors: Vector, length: float) -> Vector:
    """Shorten each vector that is longer than this."""
    own = np.sqrt((vectors**2).sum(axis=-1, keepdims=True))
    return np.asarray(vectors * length / np.maximum(own, length))


def multiply(first: Vector, second: Vector) -> Vector:
    """Give the quaternion that turns by `second`, and then by `first`, about fixed axes."""
    if first.shape != second.shape:
        first, second = np.broadcast_arrays(first, second)
    (a, b, c, d), (x, y, z, w) = first.T, second.T
    return np.array(
        [
            d * x + a * w + b * z - c * y,
            d * y - a * z + b * w + c * x,
            d * z + a * y - b * x + c * w,
            d * w - a * x - b * y - c * z,
        ]
    ).T


def conjugate(quaternion: Vector) -> Vector:
    return np.asarray(quaternion * np.array([-1.0, -1.0, -1.0, 1.0]))


def rotate(quaternion: Vector, vector: Vector) -> Vector:
    axis, w = quaternion[..., :3], quaternion[..., 3:]
    return np.asarray(vector + 2 * np.cross(axis, np.cross(axis, vector) + w * vector))


def from_rotation_vector(vector: Vector) -> Vector:
    half = np.sqrt((vector**2).sum(axis=-1, keepdims=True)) / 2
    return np.concatenate([vector * np.sinc(half / np.pi) / 2, np.cos(half)], axis=-1)


def to_rotation_vector(quaternion: Vector) -> Vector:
    """Give the shorter way round, as its axis times its angle in radians."""
    axis, w = quaternion[..., :3], quaternion[..., 3:]
    sine = np.sqrt((axis**2).sum(axis=-1, keepdims=True))
    angle = 2 * np.arctan2(sine, np.abs(w))
    return np.asarray(axis * np.copysign(angle, w) / np.maximum(sine, 1e-300))


def compose(frame: Vector, pose: Vector) -> Vector:
    """Give `pose`, which counts from `frame`, in the frame from which `frame` counts."""
    turn = frame[..., 3:]
    return make_pose(frame[..., :3] + rotate(turn, pose[..., :3]), multiply(turn, pose[..., 3:]))


def inverse(pose: Vector) -> Vector:
    back = conjugate(pose[..., 3:])
    return make_pose(-rotate(back, pose[..., :3]), back)


def stepped(pose: Vector, step: Vector) -> Vector:
    """Shift a pose and turn it about itself, both along the base frame's axes."""
    return make_pose(pose[..., :3] + step[..., :3], multiply(step[..., 3:], pose[..., 3:]))


def step_between(start: Vector, end: Vector) -> Vector:
    """Give the step that `stepped` takes from `start` to `end`."""
    turn = multiply(end[..., 3:], conjugate(start[..., 3:]))
    return make_pose(end[..., :3] - start[..., :3], turn)


def between(start: Vector, end: Vector, share: Vector | float) -> Vector:
    """Go this share of the way, in a straight line and about one axis."""
    step, part = step_between(start, end), np.asarray(share)[..., None]
    turn = from_rotation_vector(part * to_rotation_vector(step[..., 3:]))
    return stepped(start, make_pose(part * step[..., :3], turn))
