"""Works out the torques that carry the weight of the G1's arms."""

from collections.abc import Sequence

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_guard.engine import mujoco
from rc_guard.shape import load_spec

# From Unitree's g1_body29_hand14.urdf, for the link after each joint of the left arm: its mass in
# kg, and its centre of mass in metres from that joint at the zero pose. The last has the open hand.
_LINKS = {
    'shoulder_pitch': (0.718, (0.0, 0.0377, -0.0013)),
    'shoulder_roll': (0.643, (-0.0002, 0.0073, -0.0632)),
    'shoulder_yaw': (0.734, (0.0108, -0.0029, -0.072)),
    'elbow': (0.6, (0.065, 0.0044, -0.0101)),
    'wrist_roll': (0.085, (0.0171, 0.0005, 0.0)),
    'wrist_pitch': (0.484, (0.023, -0.0011, -0.0011)),
    'wrist_yaw': (0.781, (0.0988, -0.0045, -0.0001)),
}
# N m: a little over what any pose needs, and at most 40% of what the motors can give.
_MOST_ARM_TORQUE, _MOST_WRIST_TORQUE = 10.0, 2.0


class Gravity:
    """Gives each of these joints its torque, with the pelvis upright. The waist's is zero."""

    def __init__(self, robot: Embodiment, joints: Sequence[str]) -> None:
        self._model = model = load_spec(robot.model_copy(update={'shape': None})).compile()
        self._data = mujoco.MjData(model)
        self._joints = [model.joint(name).id for name in joints]
        self._most = np.zeros(len(joints))
        model.body_mass[:] = 0
        for side, mirror in (('left', (1, 1, 1)), ('right', (1, -1, 1))):
            for joint, (mass, centre) in _LINKS.items():
                link = model.body(model.joint(f'{side}_{joint}').bodyid[0])
                link.mass, link.ipos, link.sameframe = mass, np.multiply(centre, mirror), 0
                most = _MOST_WRIST_TORQUE if 'wrist' in joint else _MOST_ARM_TORQUE
                self._most[joints.index(f'{side}_{joint}')] = most
        mujoco.mj_setConst(model, self._data)

    def torques(self, angles: Vector) -> Vector:
        model, data = self._model, self._data
        data.qpos[self._joints] = angles
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_rne(model, data, 0, data.qfrc_bias)
        torques: Vector = np.nan_to_num(data.qfrc_bias[self._joints]).clip(-self._most, self._most)
        return torques
