"""Compares a start pose with the range of the states that a model was trained on."""

from pathlib import Path

import numpy as np

from rc_core.datasets.start_poses import outside_demonstrations
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_policy_sdk.bridges.checkpoints import STATE
from rc_policy_sdk.bridges.weight_files import read_json
from rc_policy_sdk.policy import Robot
from rc_policy_sdk.profiles.conversion import Conversion
from rc_policy_sdk.profiles.profile import Profile, joint_indices

_ADVICE = (
    '`colosseum dataset start-pose` prints a `home:` that fits them. Give it here as --pose, and '
    "put it in the site's config, the task or the card."
)


def dataset_range(folder: Path) -> Vector:
    """Returns the least and the greatest state of a LeRobot dataset."""
    file = folder / 'meta' / 'stats.json'
    if not file.exists():
        raise UserError(f'{folder} has no meta/stats.json: --dataset takes a LeRobot v3.0 dataset')
    try:
        state = read_json(file)[STATE]
        return np.asarray_chkfinite([state['min'], state['max']], np.float64).reshape(2, -1)
    except (LookupError, TypeError, ValueError):
        raise UserError(f'{file} gives no finite `min` and `max` of {STATE}') from None


def start_pose_note(robot: Embodiment, start: Vector, profile: Profile, states: Vector) -> str:
    """Returns '' if `start` lies within `states`, which are in the profile's units."""
    joints = _joints_of_columns(robot, profile, states.shape[1])
    if joints is None:
        return (
            'The start pose was not compared with the demonstrations: the profile does not say '
            f'which joints the {states.shape[1]} values of their state are.'
        )
    values = np.full((len(states), len(robot.joints)), np.nan)
    values[:, joints] = states
    demonstrated = Conversion(profile.as_positions(), Robot.of(robot)).unclipped(values)
    outside = outside_demonstrations(robot, start, demonstrated)
    return outside and f'{outside} {_ADVICE}'


def _joints_of_columns(robot: Embodiment, profile: Profile, width: int) -> list[int] | None:
    if profile.sends_poses:
        return None
    parts = [part for parts in profile.state.values() for part in parts] or ['all']
    try:
        joints = joint_indices(parts, robot.joint_names)
    except ValueError:  # its state has a constant or a hand's pose
        return None
    return joints if len(joints) == width else None
