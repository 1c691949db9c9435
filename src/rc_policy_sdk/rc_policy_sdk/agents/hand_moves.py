"""Turns a model's `move` of its hands into rows of poses, in the convention of its profile."""

import numpy as np
from pydantic import Field

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import Model, Number, unknown
from rc_core.poses import (
    IDENTITY,
    PoseLayout,
    between,
    step_between,
    stepped,
    to_rotation_vector,
)
from rc_policy_sdk.agents import moves
from rc_policy_sdk.policy import Observation
from rc_policy_sdk.profiles.pose_conversion import PoseConversion
from rc_policy_sdk.profiles.pose_format import PoseFormat
from rc_policy_sdk.profiles.profile import Profile

# For a hand's shift, in metres, and its turn, in radians. The safety monitor may slow it further.
_SPEEDS = np.array([0.2, 0.8])
_ACCELERATIONS = np.array([0.5, 2.0])
# A hand that ends further than this from its target did not get there.
_MISSED = np.array([0.02, 0.15])
_LONGEST_SHIFT = 1.5  # m
_LARGEST_VALUE = 1e6


class HandTarget(Model):
    """Holds where one hand is to go. What it leaves out stays."""

    position: tuple[Number, Number, Number] | None = None
    rotation: tuple[Number, ...] | None = None


class HandMove(moves.Move):
    """Holds the arguments of the tool `move`, for a model that moves hands."""

    hands: dict[str, HandTarget] = Field(default_factory=dict)
    targets: dict[str, Number] = Field(default_factory=dict)


def check_profile(profile: Profile, robot: Embodiment) -> None:
    """Refuse what an agent would ignore, since it reads of a profile only its poses and cameras."""
    if not profile.sends_poses:
        raise UserError(
            "an agent's profile is for poses: for joints, give --embodiment and no --profile"
        )
    assert profile.poses
    gripper = profile.gripper
    unused = {
        'units': profile.units != 'radians',
        'gripper': gripper and (gripper.closed, gripper.open, gripper.threshold) != (0, 1, None),
        'rate': profile.rate != robot.control_rate,
        'poses.shift_step': profile.poses.shift_step,
        **{key: getattr(profile, key) for key in ('signs', 'offsets', 'steps', 'image', 'state')},
    }
    for key, given in unused.items():
        if given:
            raise UserError(
                f"an agent cannot use this profile's {key}: it has joints in SI and the robot's "
                f'own rate, so extend a profile such as so101_agent'
            )


class HandMoves:
    """Plans one turn's move, from the last targets of the hands that reached theirs."""

    def __init__(self, profile: Profile, observation: Observation, targets: Vector | None) -> None:
        assert profile.poses
        robot, measured = observation.robot, observation.poses
        if not robot.hands:
            raise ValueError(f"this site's {robot.embodiment} names no hand")
        self.form: PoseFormat = profile.poses
        self.relative = profile.relative
        self._robot, self._measured = robot, measured
        self._layout = PoseLayout(robot.joint_names, robot.hands)
        targets = measured if targets is None else targets
        self._misses = _distances(measured, targets)
        self._missed = (self._misses > _MISSED).any(axis=1)
        self.start = np.where(self._missed[:, None], measured, targets)

    def state(self) -> list[str]:
        lines = []
        poses = PoseConversion(self.form, self._robot.hands, self._measured).state()
        for index, (hand, pose) in enumerate(zip(self._robot.hands, poses, strict=True)):
            line = f'{hand.name}: position {_spelled(pose[:3])}'
            if self.form.form.size:
                line += f', rotation {_spelled(pose[3:])}'
            if self._missed[index]:
                shift, turn = self._misses[index]
                line += (
                    f'. It stopped {shift:.3f} m and {turn:.2f} rad from its target, which is '
                    'out of reach or blocked'
                )
            lines.append(line)
        return lines

    def hold(self, joints: Vector) -> Vector:
        return self._layout.join(self.start, joints[self._layout.others])

    def plan(self, move: HandMove, joints: Vector) -> tuple[Vector, Vector, Vector]:
        """Give the rows, and the targets of the joints and of the hands at their end."""
        for hand in self._robot.hands:
            for name in move.targets.keys() & hand.joints:
                raise UserError(f'{name} follows {hand.name}: move that under hands')
        if not (move.hands or move.targets or move.seconds):
            raise UserError('name a hand in hands or a joint in targets, or give seconds to wait')
        goal = self._goal(move)
        distances = _distances(self.start, goal)
        if distances[:, 0].max() > _LONGEST_SHIFT:
            raise UserError(f'that is far out of reach: give positions in {self.form.lengths}')
        seconds = moves.easing_seconds(distances, _SPEEDS, _ACCELERATIONS).max()
        rows, shares = moves.plan_within(move, self._robot, joints, seconds)
        poses = between(self.start, goal, shares)
        return self._layout.join(poses, rows[:, self._layout.others]), rows[-1], goal

    def _goal(self, move: HandMove) -> Vector:
        hands, names = self._robot.hands, [hand.name for hand in self._robot.hands]
        conversion = PoseConversion(self.form, hands, self.start)
        if self.relative:
            values = conversion.steps_to_model(np.tile(IDENTITY, (1, len(hands), 1)))[0]
        else:
            values = conversion.targets_to_model(self.start)
        size = self.form.form.size
        for name, target in move.hands.items():
            if name not in names:
                raise UserError(unknown('hand', name, names))
            own = values[names.index(name)]
            if target.position is not None:
                own[:3] = target.position
            if target.rotation is not None:
                if len(target.rotation) != size:
                    raise UserError(f'a rotation has {size} numbers, not {len(target.rotation)}')
                own[3:] = target.rotation
        if np.abs(values).max() > _LARGEST_VALUE:
            raise UserError('a number is far too large')
        if self.relative:
            return stepped(self.start, conversion.steps_to_robot(values[None])[0])
        return conversion.targets_to_robot(values)


def _distances(start: Vector, end: Vector) -> Vector:
    """Give hands x 2: metres and radians."""
    step = step_between(start, end)
    return np.asarray(np.linalg.norm([step[:, :3], to_rotation_vector(step[:, 3:])], axis=-1).T)


def _spelled(values: Vector) -> str:
    return '[' + ', '.join(f'{value + 0:.3f}' for value in values.round(3)) + ']'
