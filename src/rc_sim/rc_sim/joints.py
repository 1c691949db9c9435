"""Converts between an embodiment's joints and the model's."""

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_sim.engine import mujoco


class Joints:
    """Reads and aims the model's joints. A gripper's 0 to 1 spans its joint's range.

    A base is three velocities in the robot's own frame: forward, left and turn. In the model it
    is two slides along the table's axes and a hinge, each with a velocity servo.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, embodiment: Embodiment) -> None:
        self._data = data
        joints = [model.joint(name) for name in embodiment.joint_names]
        self._qpos = np.array([joint.qposadr[0] for joint in joints])
        self._dofs = np.array([joint.dofadr[0] for joint in joints])
        self._servos = np.array([model.actuator(name).id for name in embodiment.joint_names])
        lower, upper = np.array([joint.range for joint in joints]).T
        grippers = embodiment.mask('gripper')
        self._zero = np.where(grippers, lower, 0.0)
        self._scale = np.where(grippers, upper - lower, 1.0)
        self._base = np.flatnonzero(embodiment.mask('base'))

        data.qpos[self._qpos] = self._zero + self._scale * embodiment.vector('home')
        for follower, leader in zip(model.eq_obj1id, model.eq_obj2id, strict=True):
            data.joint(follower).qpos = data.joint(leader).qpos

    def read(self) -> Vector:
        values = (self._data.qpos[self._qpos] - self._zero) / self._scale
        values[self._base] = self._data.qvel[self._dofs[self._base]]
        return self._turned(values, -1)

    def aim(self, setpoint: Vector) -> None:
        self._data.ctrl[self._servos] = self._turned(self._zero + self._scale * setpoint, 1)

    def per_joint(self, per_dof: Vector) -> Vector:
        """A row of a Jacobian, for a unit of each of the embodiment's joints."""
        return self._turned(per_dof[self._dofs] * self._scale, -1)

    def return_base(self) -> None:
        self._data.qpos[self._qpos[self._base]] = 0

    def _turned(self, values: Vector, direction: int) -> Vector:
        """Turns the base's values, in place: 1 into the table's frame, and -1 out of it."""
        if self._base.size:
            forward, left, turn = self._base
            yaw = direction * self._data.qpos[self._qpos[turn]]
            turned = complex(values[forward], values[left]) * np.exp(1j * yaw)
            values[forward], values[left] = turned.real, turned.imag
        return values
