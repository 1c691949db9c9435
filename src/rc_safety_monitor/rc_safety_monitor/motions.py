"""Makes each kind of motion for one robot in its workspace."""

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.workspace import Workspace
from rc_safety_monitor.motion import Motion


class Motions:
    def __init__(self, robot: Embodiment, limited: Embodiment, workspace: Workspace | None) -> None:
        self._robot = robot
        self._limited = limited

    def problems(self) -> list[str]:
        return []

    def rollout(self, name: str, start: Vector, max_steps: int) -> Motion:
        return Motion(name, self._limited, start, max_steps)

    def home(self, start: Vector) -> Motion:
        return Motion.slow('homing', self._limited, [start, self._robot.vector('home')])

    def park(self, start: Vector) -> Motion:
        return Motion.slow('parking', self._limited, [start, self._limited.parking_pose])

    def open_gripper(self, start: Vector) -> Motion:
        robot = self._limited
        opened = np.where(robot.mask('gripper'), robot.vector('upper'), robot.vector('home'))
        goal = np.where(robot.mask('gripper', 'finger'), opened, start)
        return Motion.slow('opening', robot, [start, goal])

    def back_off(self, path: list[Vector]) -> Motion:
        return Motion.slow('backing-off', self._limited, path)
