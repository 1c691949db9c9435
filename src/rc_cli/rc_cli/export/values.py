"""Turns a rollout's steps into the states and actions of a profile."""

from dataclasses import replace

import numpy as np

from rc_core.embodiment import Embodiment, Vector, load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_core.hands import nominal_poses
from rc_core.models import parse
from rc_core.poses import step_between
from rc_policy_sdk.policy import Observation, Robot
from rc_policy_sdk.profiles.profile import Profile, load_profile
from rc_policy_sdk.profiles.translation import Translation

# The units in which LeRobot itself records a robot. Any other robot is exported in SI.
_USUAL_PROFILES = {'so101': 'so101_degrees'}


def default_profile(embodiment: str) -> Profile:
    """Return a profile that names no camera, so that each keeps the name that its site gave it."""
    if embodiment in _USUAL_PROFILES:
        return load_profile(_USUAL_PROFILES[embodiment]).changed(embodiment, cameras={})
    if embodiment not in shipped_embodiments():
        raise UserError(
            f'{embodiment} is no shipped robot: give a --profile whose `embodiment` is its file'
        )
    keys = {
        'format': 1,
        'embodiment': embodiment,
        'rate': load_embodiment(embodiment).control_rate,
        'units': 'radians',
        'gripper': {'closed': 0, 'open': 1},
        'action_space': 'joint_position',
        'cameras': {},
    }
    return parse(Profile, keys)


class Values:
    """Converts with the code that serves a model, so that training and serving agree."""

    def __init__(self, profile: Profile) -> None:
        self.embodiment = load_embodiment(profile.embodiment)
        self._robot = Robot.of(self.embodiment)
        # One row in must give one row out, whatever the rate of the profile's model.
        self._profile = profile.model_copy(update={'rate': self._robot.control_rate})
        if profile.poses:
            _check_poses_are_known(profile, self.embodiment)
        columns = profile.columns(self._robot.joint_names, self._robot.hands)
        self._action_columns = columns.find(p for parts in profile.actions.values() for p in parts)
        self._action_order = [columns.own.index(column) for column in self._action_columns]
        self._columns = columns

    @property
    def action_names(self) -> tuple[str, ...]:
        moving = ('base', 'arm') if self._profile.action_space == 'joint_velocity' else ('base',)
        return tuple(self._name(column, moving) for column in self._action_columns)

    @property
    def state_names(self) -> tuple[str, ...]:
        if not self._profile.state:
            return tuple(map(self._name, self._columns.own))
        translation = self._translation(self._robot, self._robot.home, self._robot.home)
        names: list[str] = []
        for key, parts in self._profile.state.items():
            try:
                names += map(self._name, self._columns.find(parts))
            except ValueError:  # constants, or the flange's pose
                names += [f'{key}.{n}' for n in range(len(translation.state(parts)))]
        return tuple(names)

    def convert(
        self, measured: Vector, targets: Vector, travel: tuple[Vector, Vector] | None
    ) -> tuple[Vector, Vector]:
        """Return the states and the actions. `travel` is the arm's own, if its site knew it."""
        lower, upper = travel or (None, None)
        robot = replace(self._robot, calibrated_lower=lower, calibrated_upper=upper)
        states, actions = [], []
        for positions, target in zip(measured, targets, strict=True):
            translation = self._translation(robot, positions, target)
            parts = [translation.state(own) for own in self._profile.state.values()]
            states.append(np.concatenate(parts or [translation.positions]))
            tail = translation.tail()
            assert tail is not None
            actions.append(tail[0, self._action_order])
        return np.array(states), np.array(actions)

    def _translation(self, robot: Robot, positions: Vector, target: Vector) -> Translation:
        """The target is given as the tail: a row that a model is shown as its own action."""
        profile, row = self._profile, target
        seen = Observation('', positions, {}, 0, robot)
        if profile.poses:
            now, goal = nominal_poses(self.embodiment, np.array([positions, target]))
            seen = replace(seen, poses=now)
            if profile.sends_poses:
                poses = step_between(now, goal) if profile.relative else goal
                row = robot.pose_layout.join(poses, target[robot.pose_layout.others])
        if profile.action_space == 'joint_velocity':
            row = np.where(self.embodiment.mask('arm'), target - positions, target)
        return Translation(profile, replace(seen, tail=row[None]))

    def _name(self, column: int, moving: tuple[str, ...] = ('base',)) -> str:
        """LeRobot calls a joint's position NAME.pos, and a velocity NAME.vel."""
        names = self._columns.names
        if column >= len(self._robot.joint_names):
            return f'{names[column]}.{column - names.index(names[column])}'
        return f'{names[column]}.{"vel" if self._robot.kinds[column] in moving else "pos"}'


def _check_poses_are_known(profile: Profile, robot: Embodiment) -> None:
    """A recording holds only joints, and neither a site's URDF nor where it mounted its arms."""
    if robot.name not in shipped_embodiments() or (robot.shape and robot.shape.urdf):
        raise UserError(f'the poses of {robot.name} cannot be exported: give a profile for joints')
    if profile.poses and profile.poses.origin == 'robot':
        raise UserError(
            "a recording does not say where a site's arms are mounted, so poses can be exported "
            'only with `origin: arm`'
        )
