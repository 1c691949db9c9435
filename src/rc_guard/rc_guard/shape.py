"""Loads a robot's shape: convex solids on its links, in its base frame."""

from pathlib import Path

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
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
    """
    if robot.shape and robot.shape.urdf:
        return load_urdf(robot).spec
    shipped = _SHIPPED / f'{robot.name}.xml'
    if not shipped.is_file():
        raise UserError(f'shape.urdf: give the path of the URDF of {robot.name}')
    return mujoco.MjSpec.from_file(str(shipped))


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
