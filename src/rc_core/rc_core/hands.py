"""Lists a robot's hands, and gives the shipped robots' forward kinematics without MuJoCo.

A site measures poses on the robot's shape, in `rc_guard`. The chains here are for those who have no
shape: a policy's process, and whatever makes up an observation. A test holds the two equal.
"""

from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.poses import (
    IDENTITY,
    POSE_SIZE,
    Hand,
    compose,
    from_rotation_vector,
    make_pose,
    unit,
)

_Point = tuple[float, float, float]
_X, _Y, _Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
_Z_ALONG_X = (0, 1, 0, 1)
# Stands in for the pose of a hand that only a URDF describes.
_MADE_UP_POSE = (0.3, 0.0, 0.3, 0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True)
class _Chain:
    """Leads from an arm's base to its hand. With every joint at zero, no link is turned."""

    hinges: dict[str, tuple[_Point, _Point]]  # the shift from the hinge before, and the axis
    tip: Vector  # the hand's pose from the last hinge
    base: tuple[float, ...] = IDENTITY
    carried_by: int = 0  # its first hinges, which a policy moves itself

    def pose(self, names: tuple[str, ...], positions: Vector) -> Vector:
        pose = np.array(self.base)
        for name, (shift, axis) in self.hinges.items():
            turn = positions[..., names.index(name), None] * unit(np.array(axis, dtype=np.float64))
            pose = compose(pose, make_pose(shift, from_rotation_vector(turn)))
        return compose(pose, self.tip)


# The flange, `panda_link8`, which is what DROID records.
_FRANKA = _Chain(
    {
        'joint1': ((0, 0, 0.333), _Z),
        'joint2': ((0, 0, 0), _Y),
        'joint3': ((0, 0, 0.316), _Z),
        'joint4': ((0.0825, 0, 0), (0, -1, 0)),
        'joint5': ((-0.0825, 0, 0.384), _Z),
        'joint6': ((0, 0, 0), (0, -1, 0)),
        'joint7': ((0.088, 0, 0), (0, 0, -1)),
    },
    make_pose((0, 0, -0.107), (1, 0, 0, 0)),
)
# `gripper_frame_link` of TheRobotStudio's URDF, which LeRobot's kinematics use.
_SO101 = _Chain(
    {
        'shoulder_pan': ((0.03884, 0, 0.0624), (0, 0, -1)),
        'shoulder_lift': ((0.0304, 0, 0.0542), _Y),
        'elbow_flex': ((0.028, 0, 0.11257), _Y),
        'wrist_flex': ((0.1349, 0, 0.0052), _Y),
        'wrist_roll': ((0.0611, -0.00018, 0), (-1, 0, 0)),
    },
    compose(
        make_pose((0, 0, 0), from_rotation_vector(np.array([0.04868, 0, 0]))),
        make_pose((0.09813, -0.00022, -0.0079), _Z_ALONG_X),
    ),
)


def _yam(side: str, sign: int) -> _Chain:
    """End between the fingertips, as the tool of I2RT's station does."""
    hinges = (
        ((0, 0, 0.068), _Z),
        ((0.02, 0, 0.0455), _Y),
        ((-0.264, 0, 0), (0, -1, 0)),
        ((0.245, 0, 0.06), (0, -1, 0)),
        ((0.074, 0, 0.0405), (0, 0, -1)),
        ((0.0356, 0, -0.0405), _X),
    )
    return _Chain(
        {f'{side}_joint{number}': hinge for number, hinge in enumerate(hinges, 1)},
        make_pose((0.14465, 0, 0), _Z_ALONG_X),
        base=(0.0, 0.305 * sign, *IDENTITY[2:]),
    )


def _g1(side: str, sign: int) -> _Chain:
    """End 5 cm past the last joint of the wrist, as Unitree's teleoperation does."""
    return _Chain(
        {
            'waist_yaw': ((0, 0, 0), _Z),
            'waist_roll': ((-0.00396, 0, 0.044), _X),
            'waist_pitch': ((0, 0, 0), _Y),
            f'{side}_shoulder_pitch': (
                (0.00396, 0.10022 * sign, 0.24778),
                (0, 0.96125, 0.27569 * sign),
            ),
            f'{side}_shoulder_roll': ((0, 0.04034 * sign, -0.00282), _X),
            f'{side}_shoulder_yaw': ((0, 0.00624 * sign, -0.1032), _Z),
            f'{side}_elbow': ((0.01578, 0, -0.08052), _Y),
            f'{side}_wrist_roll': ((0.1, 0.00189 * sign, -0.01), _X),
            f'{side}_wrist_pitch': ((0.038, 0, 0), _Y),
            f'{side}_wrist_yaw': ((0.046, 0, 0), _Z),
        },
        make_pose((0.05, 0, 0), IDENTITY[3:]),
        carried_by=3,
    )


_SIDES = {'left': 1, 'right': -1}
_SHIPPED = {
    'droid': {'hand': _FRANKA},
    'so101': {'hand': _SO101},
    'yam': {f'{side}_hand': _yam(side, sign) for side, sign in _SIDES.items()},
    'g1': {f'{side}_hand': _g1(side, sign) for side, sign in _SIDES.items()},
}


def _chains(robot: Embodiment) -> dict[str, _Chain]:
    if robot.shape is None or robot.shape.urdf:
        return {}
    chains, names = _SHIPPED.get(robot.name, {}), set(robot.joint_names)
    return chains if all(names >= chain.hinges.keys() for chain in chains.values()) else {}


def hands_of(robot: Embodiment) -> tuple[Hand, ...]:
    """List the hands as they are at a site that has not moved their arms. There may be none."""
    if chains := _chains(robot):
        return tuple(
            Hand(name, tuple(chain.hinges)[chain.carried_by :], chain.base)
            for name, chain in chains.items()
        )
    named = robot.shape.hands if robot.shape else {}
    arm_joints = [joint.name for joint in robot.joints if joint.kind == 'arm']
    listed = [joint for hand in named.values() for joint in hand.joints]
    for name, hand in named.items():
        if name in robot.joint_names:
            raise UserError(f'shape.hands: {name} is the name of a joint, so choose another')
        for joint in hand.joints:
            if joint not in arm_joints:
                raise UserError(f'shape.hands.{name}: {unknown("arm joint", joint, arm_joints)}')
            if listed.count(joint) > 1:
                raise UserError(
                    f'shape.hands: {joint} is listed twice. Leave out a joint that carries '
                    'several hands, and let the policy move it'
                )
    return tuple(Hand(name, hand.joints) for name, hand in named.items())


def require_hands(robot: Embodiment) -> tuple[Hand, ...]:
    if hands := hands_of(robot):
        return hands
    raise UserError(
        f'{robot.name} cannot run poses, since its embodiment file names no hand: under `shape`, '
        'give a `urdf` and `hands: {hand: {link: LINK, joints: [JOINT, ...]}}`'
    )


def nominal_poses(robot: Embodiment, positions: Vector) -> Vector:
    """Give ... x hands x 7 for ... x joints. A hand in a URDF gets a made-up pose."""
    if chains := _chains(robot):
        poses = [chain.pose(robot.joint_names, positions) for chain in chains.values()]
        return np.stack(poses, axis=-2)
    return np.full((*positions.shape[:-1], len(hands_of(robot)), POSE_SIZE), _MADE_UP_POSE)
