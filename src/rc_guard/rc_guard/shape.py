"""Loads a robot's shape: convex solids on its links, in its base frame."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.workspace import Mount
from rc_guard.engine import mujoco
from rc_guard.urdf.load import load_urdf

_SHIPPED = Path(__file__).with_name('shapes')


def load_spec(robot: Embodiment) -> mujoco.MjSpec:
    """Read the robot's shape as a MuJoCo spec, which follows these rules.

    - The world's frame is the robot's base frame, and every geom is a solid of the robot.
    - Each joint of the embodiment but a base's has a hinge or a slide of the same name. An angle is
      the model's own, and a gripper's 0 to 1 spans its joint's range.
    - Any other joint follows one of those, by a joint equality of the first degree.
    - An exclude names two bodies that need no check against each other.
    - Each hand has a site of the same name.
    - In a shipped shape, each arm that has a base of its own begins at a body NAME_base.
    """
    if robot.shape and robot.shape.urdf:
        return load_urdf(robot).spec
    shipped = _SHIPPED / f'{robot.name}.xml'
    if not shipped.is_file():
        raise UserError(f'shape.urdf: give the path of the URDF of {robot.name}')
    return mujoco.MjSpec.from_file(str(shipped))


def separate_bases(robot: Embodiment) -> dict[str, str]:
    """Name the base's body of each arm that a site may mount where it likes, by the arm's name."""
    if robot.shape is None or robot.shape.urdf:
        return {}
    bodies = [body.name for body in load_spec(robot).worldbody.bodies]
    bases = {name.removesuffix('_base'): name for name in bodies if name.endswith('_base')}
    return bases if len(bases) > 1 else {}


def mount_arms(spec: mujoco.MjSpec, robot: Embodiment, mounts: Mapping[str, Mount]) -> None:
    """Move each arm of the robot's spec to its mount."""
    if robot.shape and robot.shape.urdf:
        raise UserError(f'mounts: the URDF of {robot.name} places its arms, so move them there')
    bases = separate_bases(robot)
    if not bases:
        raise UserError(
            f'mounts: {robot.name} has one base, from which all lengths count: leave this key out'
        )
    for name in mounts:
        if name not in bases:
            raise UserError(f'mounts: {unknown("arm", name, bases)}')
    for name, body in bases.items():
        if name not in mounts:
            raise UserError(f'mounts: give the position of every arm, also of {name}')
        position, yaw = mounts[name].position, mounts[name].yaw
        frame = spec.worldbody.add_frame(
            pos=position, quat=(np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))
        )
        spec.body(body).set_frame(frame)


class JointMap:
    """Turns poses, in the embodiment's order and units, into a model's joint positions."""

    def __init__(self, model: mujoco.MjModel, robot: Embodiment) -> None:
        self.zero = np.zeros(model.nq)
        self.matrix = np.zeros((len(robot.joints), model.nq))
        for index, joint in enumerate(robot.joints):
            if joint.kind != 'base':
                own = model.joint(joint.name)
                lower, upper = own.range if joint.kind == 'gripper' else (0.0, 1.0)
                self.zero[own.id], self.matrix[index, own.id] = lower, upper - lower
        for follower, leader, (offset, factor, *_) in zip(
            model.eq_obj1id, model.eq_obj2id, model.eq_data, strict=True
        ):
            self.zero[follower] = offset + factor * self.zero[leader]
            self.matrix[:, follower] = factor * self.matrix[:, leader]

    def __call__(self, poses: Vector) -> Vector:
        positions: Vector = self.zero + poses @ self.matrix
        return positions
