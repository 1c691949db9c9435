"""Turns a dataset's first frames into poses of a robot, through a profile's units."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rc_arena.datasets.first_frames import MODALITY, FirstFrames, read_first_frames
from rc_core.datasets.start_poses import ANGLE_MARGIN, outside_demonstrations
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.start_pose import as_config, pose_from_reading
from rc_policy_sdk.policy import Robot
from rc_policy_sdk.profiles.conversion import Conversion
from rc_policy_sdk.profiles.profile import Profile, joint_indices, load_profile, shipped_profiles

# Real arms travel a little past our limits, but not by this share of a joint's range.
_MOST_BEYOND_LIMITS = 0.15
# An arm that starts with all of its joints this close to zero was recorded in radians.
_LARGEST_RADIANS = 2 * np.pi


def first_poses(first: FirstFrames, robot: Embodiment, profile: Profile | None) -> Vector:
    """Give each episode's first pose in SI, with NaN for a joint that the dataset lacks.

    Without a profile, the dataset is taken to be in SI. Raises a UserError if the units cannot be
    the dataset's.
    """
    if profile and profile.sends_poses:
        raise UserError(
            "the profile is for poses of a hand: give one for the joints' positions, in the "
            "dataset's units"
        )
    poses = values = _in_joint_order(first, robot, profile)
    if profile:
        poses = Conversion(profile.as_positions(), Robot.of(robot)).unclipped(values)
        largest = np.nan_to_num(np.abs(values[:, robot.mask('arm')])).max(initial=0)
        if profile.units != 'radians' and ANGLE_MARGIN < largest <= _LARGEST_RADIANS:
            raise UserError(
                f'no joint of the arm starts beyond {largest:.2g}, so the dataset seems to be in '
                f"radians, and not in the profile's {profile.units}"
            )
    poses = np.where(robot.mask('base'), np.nan, poses)
    lower, upper, usual = robot.vector('lower'), robot.vector('upper'), np.median(poses, axis=0)
    far_out = np.maximum(lower - usual, usual - upper) > _MOST_BEYOND_LIMITS * (upper - lower)
    if far_out.any():
        i = int(far_out.argmax())
        raise UserError(
            f'{robot.joint_names[i]} starts at {np.median(values[:, i]):.4g}, which would be '
            f'{usual[i]:.3g} in SI, far outside {lower[i]:g} to {upper[i]:g}: '
            "the profile's units cannot be the dataset's"
        )
    return poses


def _in_joint_order(first: FirstFrames, robot: Embodiment, profile: Profile | None) -> Vector:
    names = robot.joint_names
    values = np.full((len(first.states), len(names)), np.nan)
    for key, parts in (profile.state if profile else {}).items():
        try:
            joints = joint_indices(parts, names)
        except ValueError:  # a constant or the flange's pose
            continue
        if key in first.parts and first.parts[key].shape[1] == len(joints):
            values[:, joints] = first.parts[key]
    if not np.isnan(values).all():
        return values
    if first.states.shape != values.shape:
        raise UserError(
            f'its state has {first.states.shape[1]} values for {len(names)} joints, so it needs a '
            f"{MODALITY} that names its parts as the profile's `state` does"
        )
    return first.states


def typical_start(first: FirstFrames, poses: Vector, robot: Embodiment) -> tuple[str, list[str]]:
    """Give the `home:` of the most typical episode, and notes on it.

    It is one episode's pose, because an average of two poses may be one that the arm cannot take.
    """
    offsets = np.abs(poses - np.median(poses, axis=0))
    chosen = int(np.nansum(offsets, axis=1).argmin())
    pose = poses[chosen]
    notes = [f'This is the first frame of episode {first.episodes[chosen]}, of {len(poses)}.']
    home = {name: at for name, at in pose_from_reading(robot, pose).items() if not np.isnan(at)}
    for name, recorded in zip(robot.joint_names, pose, strict=True):
        if name in home and abs(home[name] - recorded) > 0.001:
            notes.append(f'{name} starts at {recorded:.3f}, and is set to its limit, {home[name]}.')
    apart = np.nan_to_num(np.abs(poses - pose)[:, robot.mask('arm')]).max(axis=1, initial=0)
    if (usual := np.median(apart)) > ANGLE_MARGIN:
        notes.append(f'The episodes start in different poses, usually {usual:.2f} rad from this.')
    return as_config(home), notes


def start_pose_note(folder: Path, robot: Embodiment, home: Vector, profile: str | None) -> str:
    """Say if `home` lies outside the first frames, or could not be compared with them."""
    try:
        readings = dict(_readings(read_first_frames(folder, robot), robot, profile))
    except UserError as error:
        return f'The start pose was not compared with its first frames: {error}.'
    if not readings:
        return 'The start pose was not compared with its first frames: give its units as --profile.'
    found = {name: outside_demonstrations(robot, home, poses) for name, poses in readings.items()}
    if not all(found.values()):
        return ''
    name = next(iter(found))
    guess = '' if profile else f' That is in the units of {name}; give --profile if they differ.'
    return (
        f'{found[name]}{guess} `colosseum dataset start-pose` prints a `home:` for the card '
        'that fits them.'
    )


def _readings(
    first: FirstFrames, robot: Embodiment, profile: str | None
) -> Iterator[tuple[str, Vector]]:
    """Without a profile, try each shipped one and SI, and keep those that give possible poses."""
    if profile:
        yield profile, first_poses(first, robot, load_profile(profile))
        return
    # Those for no particular model come first, to be named in the note.
    names = sorted(shipped_profiles(), key=lambda name: not name.startswith(robot.name))
    shipped = {name: load_profile(name) for name in names}
    candidates = {name: own for name, own in shipped.items() if own.embodiment == robot.name}
    for name, candidate in [*candidates.items(), ('SI', None)]:
        try:
            yield name, first_poses(first, robot, candidate)
        except UserError:
            continue
