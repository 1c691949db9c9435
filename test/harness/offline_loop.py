"""The real monitor and gate before a simulated world, on a clock that counts ticks."""

import numpy as np

from rc_embodiment_drivers.gate import COLLISION, Gate
from rc_safety_monitor import watchdog
from rc_safety_monitor.chunks import Chunk
from rc_safety_monitor.monitor import Monitor


class OfflineLoop:
    """Is the gate's backend, once a subclass has given it `read`, `command` and `hold`."""

    def __init__(self, robot, world):
        self.robot, self.world = robot, world
        self.period = 1 / robot.control_rate
        self.time = 0.0
        self.loses_command = lambda: False

    def start(self, limited, workspace=None):
        """Begin with a new gate and a new monitor."""
        self.gate = Gate(self, self.robot, lambda: self.time)
        self.monitor = Monitor(self.robot, limited, lambda: self.time, workspace)
        self.run(0.3)

    def advance(self):
        self.time += self.period
        self.world.advance(self.period)

    def tick(self):
        gate, monitor = self.gate, self.monitor
        self.advance()
        if (positions := gate.poll()) is not None:
            monitor.watchdog.hear_joints(self.robot.joint_names, positions)
        cameras = map(watchdog.camera, self.robot.cameras)
        for source in (watchdog.PANEL, watchdog.TRIAL_MANAGER, *cameras):
            monitor.watchdog.hear(source)
        monitor.watchdog.driver_problem = gate.problem
        if gate.fault:
            monitor.driver_fault(gate.motion, gate.fault == COLLISION, gate.detail)
        command = monitor.tick()
        if command and command.positions is None:
            gate.hold(command.motion)
        elif command and not self.loses_command():
            gate.command(
                command.motion, self.robot.joint_names, command.positions, command.slow_move
            )

    def run(self, seconds):
        for _ in range(round(seconds / self.period)):
            self.tick()

    def finish(self):
        while self.monitor.moving or not self.gate.settled:
            self.tick()

    @property
    def wants_chunk(self):
        return self.monitor.mode == 'armed' and not self.monitor.report()['queued']

    def send(self, rows, mode='position'):
        """Ignored, as by the monitor, while rows are queued."""
        report, names = self.monitor.report(), self.robot.joint_names
        values = np.ravel(rows)
        self.monitor.receive(
            Chunk(report['rollout_id'], mode, names, values, report['steps'], self.time)
        )
