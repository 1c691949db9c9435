"""Checks whether a dataset was recorded on a card's robot.

Recorders disagree on names, so only what cannot be that robot is refused. The rest is noted.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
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
    # MolmoAct2's converter gives the YAM its own name.
    'yam': _Usage(('molmoactdualarm',)),
    # With or without legs, waist and hands. The least is LeRobot's action: arms and a joystick.
    'g1': _Usage(sizes=range(18, 129), rates=(20, 50)),
}


def check_fit(info: Info, robot: Embodiment, fps: float | None) -> list[str]:
    """Raises a UserError with every misfit, or returns what a team's profile must allow for."""
    faults = robot_faults(info, robot, roles=info.vectors)
    notes = [] if _robot_type(info) else [f'{INFO} names no robot_type.']

    if fps is not None and info.fps != fps:
        faults.append(f'it has {info.fps:g} frames a second, not the {fps:g} of --fps')
    elif info.fps not in (robot.control_rate, fps, *_USAGES.get(robot.name, _Usage()).rates):
        faults.append(
            f'it has {info.fps:g} frames a second, and the robot runs at {robot.control_rate:g} '
            f'(if that is meant, give --fps {info.fps:g})'
        )
    elif info.fps != robot.control_rate:
        notes.append(f"It has {info.fps:g} frames a second: a team's profile needs that `rate`.")

    for role in info.vectors:
        if (size := _size(info, role)) != len(robot.joints):
            notes.append(
                f'Its {role} has {size} values for {len(robot.joints)} joints: '
                "a team's profile must map them."
            )

    if not info.keys_of('video', 'image'):
        faults.append('it has no camera')
    if faults:
        raise UserError(f'it does not fit {robot.name}: {"; ".join(faults)}')
    return notes


def robot_faults(info: Info, robot: Embodiment, roles: Iterable[str]) -> list[str]:
    """Lists what shows that the dataset is another robot's. `roles` are `state` or `action`."""
    usage, faults = _USAGES.get(robot.name, _Usage()), []
    known = _letters_and_digits(robot.name), *usage.robot_types
    if (stated := _robot_type(info)) and not any(name in stated for name in known):
        faults.append(f'its robot_type in {INFO} is {info.robot_type!r}')
    for role in roles:
        if (size := _size(info, role)) == len(robot.joints):
            names = [name for key in info.vectors[role] for name in info.features[key].value_names]
            if fault := _misnamed(names, robot):
                faults.append(f'its {role} has {fault}: {", ".join(names)}')
        elif size not in usage.sizes:
            faults.append(f'its {role} has {size} values, for {len(robot.joints)} joints')
    return faults


def _robot_type(info: Info) -> str:
    stated = _letters_and_digits(info.robot_type or '')
    return '' if stated == 'unknown' else stated


def _size(info: Info, role: str) -> int:
    return sum(info.features[key].size for key in info.vectors[role])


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
