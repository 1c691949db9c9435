"""A simulated robot whose readings and controller can be made to fail."""

from collections import deque

import numpy as np

from harness.offline_loop import OfflineLoop
from rc_core.backend import Reading, RobotError
from rc_core.embodiment import load_embodiment
from rc_sim.world import World


class Servos:
    """A world of joints alone, which lag, hang under loads, stick, and stop at obstacles."""

    def __init__(self, robot):
        self.positions = self.goal = robot.vector('home')
        self.load = np.zeros_like(self.goal)  # rad
        self.stiction = 0.0  # rad
        self.obstacle = np.full_like(self.goal, np.inf)
        self.limp = False

    def read(self):
        return Reading(self.positions, goal=self.goal)

    def command(self, positions):
        self.goal = positions

    def advance(self, seconds):
        error = self.goal - self.load - self.positions
        error -= np.clip(error, -self.stiction, self.stiction)
        if not self.limp:
            gained = error * (1 - np.exp(-seconds / 0.06))
            self.positions = np.minimum(self.positions + gained, self.obstacle)


class SimulatedRobot(OfflineLoop):
    """It has no guard and reports no collision, so that nothing else covers for a fault."""

    def __init__(self, name, sag=0.0, world=None):
        robot = load_embodiment(name).model_copy(update={'shape': None})
        super().__init__(robot, (world or World)(robot))
        self.arm, self.home = robot.mask('arm'), robot.vector('home')
        self.sag = self._sag_of_last_command = sag
        self.distort = lambda positions: positions
        self.reachable = self.obeys = True
        self.report_goal = lambda goal: goal  # or None, or a wrong one
        self.hot = ()
        self.path = [self.pose]  # the true pose at each tick
        self.sent = [self.home + sag * self.arm]
        self.start(robot.standing_still())

    @property
    def pose(self):
        return self.world.read().positions

    def read(self):
        if not self.reachable:
            raise RobotError('it is switched off')
        goal = self.report_goal(self.world.read().goal + self._sag_of_last_command * self.arm)
        return Reading(self.distort(self.pose), overheated=self.hot, goal=goal)

    def command(self, positions):
        self.sent.append(positions)
        if self.reachable and self.obeys:
            self.world.command(positions - self.sag * self.arm)
            self._sag_of_last_command = self.sag

    hold = command

    def drop_out(self, seconds):
        """It cannot be read for this long, and keeps its goal."""
        self.reachable = False
        self.run(seconds)
        self.reachable = True

    def restart_controller(self):
        """It forgets its goal, and holds the arm where it is."""
        self.world.command(self.pose)

    def delay_readings(self, seconds):
        waiting = deque(maxlen=round(seconds / self.period) + 1)

        def late(positions):
            waiting.append(positions)
            return waiting[0]

        self.distort = late

    def advance(self):
        super().advance()
        self.path.append(self.pose)
