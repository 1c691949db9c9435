"""Checks whether a dataset was recorded on a card's robot.

Recorders disagree on names, so only what cannot be that robot is refused. The rest is noted.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rc_arena.datasets.info import INFO, Info
from rc_core.embodiment import Embodiment
from rc_core.errors import UserError


class _Usage(NamedTuple):
    """Lists what recorders write for a robot, besides its own name, size and rate."""

    robot_types: tuple[str, ...] = ()
    sizes: Sequence[int] = ()
    rates: tuple[float, ...] = ()


_USAGES = {
    # LeRobot drives the SO-100 and the SO-101 with one class.
    'so101': _Usage(('so100', 'sofollower')),
    # GR00T puts 9 values of the flange's pose beside the joints.
    'droid': _Usage(('franka', 'panda', 'fr3'), sizes=(17,), rates=(30,)),
    # With or without legs, waist and hands. The least is LeRobot's action: arms and a joystick.
    'g1': _Usage(sizes=range(18, 129), rates=(20, 50)),
}


def check_fit(info: Info, robot: Embodiment, fps: float | None) -> list[str]:
    """Raises a UserError with every misfit, or returns what a team's profile must allow for."""
    usage = _USAGES.get(robot.name, _Usage())
    faults: list[str] = []
    notes: list[str] = []

    stated = _letters_and_digits(info.robot_type or 'unknown')
    if stated == 'unknown':
        notes.append(f'{INFO} names no robot_type.')
    elif not any(name in stated for name in (_letters_and_digits(robot.name), *usage.robot_types)):
        faults.append(f'its robot_type in {INFO} is {info.robot_type!r}')

    if fps is not None and info.fps != fps:
        faults.append(f'it has {info.fps:g} frames a second, not the {fps:g} of --fps')
    elif info.fps not in (robot.control_rate, fps, *usage.rates):
        faults.append(
            f'it has {info.fps:g} frames a second, and the robot runs at {robot.control_rate:g} '
            f'(if that is meant, give --fps {info.fps:g})'
        )
    elif info.fps != robot.control_rate:
        notes.append(f"It has {info.fps:g} frames a second: a team's profile needs that `rate`.")

    for role, keys in info.vectors.items():
        size = sum(info.features[key].size for key in keys)
        if size == len(robot.joints):
            names = [name for key in keys for name in info.features[key].value_names]
            if fault := _misnamed(names, robot):
                faults.append(f'its {role} has {fault}: {", ".join(names)}')
        elif size in usage.sizes:
            notes.append(
                f'Its {role} has {size} values for {len(robot.joints)} joints: '
                "a team's profile must map them."
            )
        else:
            faults.append(f'its {role} has {size} values, for {len(robot.joints)} joints')

    cameras = [key.removeprefix('observation.images.') for key in info.keys_of('video', 'image')]
    if not cameras:
        faults.append('it has no camera')
    elif others := [camera for camera in cameras if camera not in robot.cameras]:
        notes.append(
            f"A site's cameras are {', '.join(robot.cameras)}: "
            f"a team's profile must map or leave out {', '.join(others)}."
        )

    if faults:
        raise UserError(f'it does not fit {robot.name}: {"; ".join(faults)}')
    return notes


def _misnamed(names: list[str], robot: Embodiment) -> str:
    """Goes by words alone, since some recorders count joints from 0 and some from 1."""
    given, joints = [_words(name) for name in names], [_words(name) for name in robot.joint_names]
    foreign_words = set().union(*given) - set().union(*joints)
    if {'x', 'y', 'z'} <= foreign_words:
        return 'a Cartesian pose in place of joints'
    matched = [
        max((joint for joint in joints if joint <= words), key=len, default=frozenset())
        for words in given
    ]
    if matched != joints and Counter(matched) == Counter(joints):
        return 'the joints in another order'
    return ''


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r'[a-z]+', name.lower()))


def _letters_and_digits(name: str) -> str:
    return re.sub(r'[^a-z0-9]', '', name.lower())
