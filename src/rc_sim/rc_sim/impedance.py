"""Makes the simulated Franka as soft as DROID's impedance controller makes the real one."""

import numpy as np

from rc_core.embodiment import Vector
from rc_sim.engine import mujoco

_JOINTS = 7  # the model's first joints and servos, and the gripper's come next
# DROID's spring and damper at the flange: along each axis in N/m and N s/m, then about each.
_STIFFNESS = np.array([400.0, 400.0, 400.0, 15.0, 15.0, 15.0])
_DAMPING = np.array([37.0, 37.0, 37.0, 2.0, 2.0, 2.0])
# The setpoints are smoothed at this many rad/s, so that their acceleration is finite.
_SMOOTHING = 70.0
# The share of its stroke that the gripper covers in a second, as in DROID's recordings.
_GRIPPER_SPEED = 1.2
_ROUNDING = 1e-9


class Impedance:
    """Pulls the arm toward its setpoints, and gives it the torque that their motion needs.

    So only contact deflects the arm. How it trails a policy's targets is the safety monitor's job.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self._flange = model.body('hand').id
        self._gains = model.actuator_gainprm[:_JOINTS, 0]
        self._dampers = -model.actuator_biasprm[:_JOINTS, 2]
        self._grip_step = _GRIPPER_SPEED * np.ptp(model.joint('gripper').range) * model.opt.timestep
        self._jacobian = np.zeros((6, model.nv))
        self._acceleration, self._inertial = np.zeros(model.nv), np.zeros(model.nv)
        self._start()

    def _start(self) -> None:
        self._seen: Vector = self._data.qpos[: _JOINTS + 1].copy()
        self._position, self._grip = self._seen[:_JOINTS], float(self._seen[_JOINTS])
        self._speed: Vector = np.zeros(_JOINTS)

    def _start_again_if_placed(self) -> None:
        """Forget the smoothed setpoints of an arm that was placed, and did not move there."""
        pose, speed = self._data.qpos[: _JOINTS + 1], self._data.qvel[: _JOINTS + 1]
        if np.abs(pose - speed * self._model.opt.timestep - self._seen).max() > _ROUNDING:
            self._start()
        self._seen = pose.copy()

    def adjust_servos(self) -> None:
        self._start_again_if_placed()
        model, data, arm = self._model, self._data, slice(_JOINTS)
        ahead = data.ctrl[arm] - self._position
        self._acceleration[arm] = _SMOOTHING**2 * ahead - 2 * _SMOOTHING * self._speed
        speed = self._speed + self._acceleration[arm] * model.opt.timestep

        mujoco.mj_jacBody(model, data, self._jacobian[:3], self._jacobian[3:], self._flange)
        mujoco.mj_mulM(model, data, self._inertial, self._acceleration)
        jacobian = self._jacobian[:, arm]
        wrench = _STIFFNESS * (jacobian @ (self._position - data.qpos[arm]))
        wrench += _DAMPING * (jacobian @ (self._speed - data.qvel[arm]))
        needed = (self._inertial + data.qfrc_bias - data.qfrc_passive)[arm]
        # Through the servos, so that the motors' torque limits hold.
        torque = wrench @ jacobian + needed + self._dampers * speed
        data.ctrl[arm] = self._position + torque / self._gains
        self._position, self._speed = self._position + speed * model.opt.timestep, speed

        self._grip += min(max(data.ctrl[_JOINTS] - self._grip, -self._grip_step), self._grip_step)
        data.ctrl[_JOINTS] = self._grip
