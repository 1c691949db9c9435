"""The simulated Franka under the trajectory controller's law, as droid.launch.py drives one."""

from pathlib import Path

import numpy as np
import yaml

from harness.controller import Spline
from rc_embodiment_drivers.backends.ros2_control_path import Planner
from rc_sim.engine import mujoco
from rc_sim.scene import TIMESTEP
from rc_sim.world import World

CONFIG = Path(__file__).parents[2] / 'config/ros2_control/fr3.yaml'
GAINS = yaml.safe_load(CONFIG.read_text())['/**']['arm_controller']['ros__parameters']['gains']
P, D = np.array([[gain['p'], gain['d']] for gain in GAINS.values()]).T


class StiffArm(World):
    """Each joint's torque is p times its error from the trajectory, plus d times its speed's."""

    def __init__(self, embodiment):
        super().__init__(embodiment)
        self.model.actuator_gainprm[:7, 0] = P
        self.model.actuator_biasprm[:7, 1:3] = -np.column_stack([P, D])
        self._planner = Planner(embodiment.joints[:7], self._period)
        self._trajectory = Spline(self._goal[:7])

    def command(self, positions):
        super().command(positions)
        now = self.data.time
        path = self._planner.plan(positions[:7], now)
        self._trajectory.replace(now, path.times, path.positions, path.velocities)

    def advance(self, seconds):
        for _ in range(round(seconds / TIMESTEP)):
            position, speed, _ = self._trajectory.sample(self.data.time)
            self._joints.aim(np.append(position + D / P * speed, self._goal[7]))
            mujoco.mj_step(self.model, self.data)
