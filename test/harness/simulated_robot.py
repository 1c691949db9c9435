"""The real monitor and gate before a simulated robot, on a clock that counts ticks."""

from collections import deque

import numpy as np

from rc_core.backend import Reading, RobotError
from rc_core.embodiment import load_embodiment
from rc_embodiment_drivers.gate import Gate
from rc_safety_monitor import watchdog
from rc_safety_monitor.chunks import Chunk
from rc_safety_monitor.monitor import Monitor
from rc_sim.world import World


class SimulatedRobot:
    """Is the gate's backend, so its readings and its controller can be made to fail.

    It has no guard and reports no collision, so that nothing else covers for a fault.
    """

    def __init__(self, name, sag=0.0):
        self.robot = robot = load_embodiment(name).model_copy(update={'shape': None})
        self.period = 1 / robot.control_rate
        self.arm, self.home = robot.mask('arm'), robot.vector('home')
        self.world = World(robot)
        self.time, self.sag = 0.0, sag
        self.distort = lambda positions: positions
        self.reachable = self.obeys = True
        self.hot = ()
        self.loses_command = lambda: False
        self.path = [self.pose]  # the true pose at each tick
        self.sent = [self.home + sag * self.arm]
        self.gate = Gate(self, robot, lambda: self.time)
        self.monitor = Monitor(robot, robot.standing_still(), lambda: self.time)
        self.run(0.3)

    @property
    def pose(self):
        return self.world.read().positions

    def read(self):
        if not self.reachable:
            raise RobotError('it is switched off')
        return Reading(self.distort(self.pose), overheated=self.hot)

    def command(self, positions):
        self.sent.append(positions)
        if self.reachable and self.obeys:
            self.world.command(positions - self.sag * self.arm)

    hold = command

    def delay_readings(self, seconds):
        waiting = deque(maxlen=round(seconds / self.period) + 1)

        def late(positions):
            waiting.append(positions)
            return waiting[0]

        self.distort = late

    def tick(self):
        gate, monitor = self.gate, self.monitor
        self.time += self.period
        self.world.advance(self.period)
        self.path.append(self.pose)
        if (positions := gate.poll()) is not None:
            monitor.watchdog.hear_joints(self.robot.joint_names, positions)
        cameras = map(watchdog.camera, self.robot.cameras)
        for source in (watchdog.PANEL, watchdog.TRIAL_MANAGER, *cameras):
            monitor.watchdog.hear(source)
        monitor.watchdog.driver_problem = gate.problem
        if gate.fault:
            monitor.driver_fault(gate.motion, False, gate.detail)
        command = monitor.tick()
        if command and command.positions is None:
            gate.hold(command.motion)
        elif command and not self.loses_command():
            gate.command(command.motion, self.robot.joint_names, command.positions)

    def run(self, seconds):
        for _ in range(round(seconds / self.period)):
            self.tick()

    def finish(self):
        while self.monitor.moving or not self.gate.settled:
            self.tick()

    def send(self, rows, mode='position'):
        """Ignored, as by the monitor, while rows are queued."""
        report, names = self.monitor.report(), self.robot.joint_names
        values = np.ravel(rows)
        self.monitor.receive(
            Chunk(report['rollout_id'], mode, names, values, report['steps'], self.time)
        )
