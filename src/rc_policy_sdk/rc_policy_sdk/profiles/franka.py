"""Computes where a Franka's flange is, in the forms that DROID's models take."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from rc_core.embodiment import Vector, load_embodiment
from rc_core.hands import nominal_poses
from rc_policy_sdk.profiles.rotations import ROTATIONS, RotationName, to_matrix, to_roll_pitch_yaw

_GR00T_AXES = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])
_load_once = cache(load_embodiment)


def cartesian_pose(positions: Vector) -> Vector:
    """x, y and z in metres, then roll, pitch and yaw about the base's fixed axes."""
    (pose,) = nominal_poses(_load_once('droid'), positions)
    return np.append(pose[:3], to_roll_pitch_yaw(pose[3:]))


def gr00t_eef_9d(positions: Vector, reading: RotationName = 'roll_pitch_yaw') -> Vector:
    """The position, and two rows of the rotation that DROID's angles give under this reading."""
    pose = cartesian_pose(positions)
    axes = to_matrix(ROTATIONS[reading].read(pose[3:])) @ _GR00T_AXES
    return np.append(pose[:3], axes[:2])


POSES: dict[str, Callable[[Vector], Vector]] = {
    'cartesian_pose': cartesian_pose,
    'gr00t_eef_9d': gr00t_eef_9d,
    # Isaac-GR00T's own dataset converter misreads the angles so, unlike its pre-training.
    'gr00t_eef_9d_intrinsic': partial(gr00t_eef_9d, reading='intrinsic_xyz'),
}
