import time

import numpy as np

from rc_core.backend import RobotError
from rc_core.wire import MAX_CHUNK_STEPS
from rc_embodiment_drivers.gate import Gate
from rc_safety_monitor import watchdog
from rc_safety_monitor.chunks import Chunk
from rc_safety_monitor.monitor import Monitor


def until(condition, step=lambda: time.sleep(0.01), timeout=20):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, 'the condition never came true'
        step()


def problem(backend):
    """Why it cannot be read, if it cannot."""
    try:
        backend.read()
    except RobotError as error:
        return str(error)
    return ''


class Rig:
    """The real monitor and gate before a backend.

    Their clock counts ticks, so a busy machine slows a test down without tripping a timeout.
    """

    def __init__(self, device, gate=None):
        self.device, self.robot = device, device.embodiment
        self.time = 0.0
        self.backend = None if gate else device.connect()
        self.gate = gate or Gate(self.backend, self.robot, lambda: self.time)
        self.monitor = Monitor(self.robot, self.robot, lambda: self.time)
        self.until(lambda: not self.monitor.blockers())

    @property
    def measured(self):
        return self.monitor.watchdog.measured

    def tick(self):
        period = 1 / self.robot.control_rate
        time.sleep(period)
        self.time += period
        self.device.spin()
        gate, monitor = self.gate, self.monitor
        cameras = map(watchdog.camera, self.robot.cameras)
        for source in (watchdog.PANEL, watchdog.TRIAL_MANAGER, *cameras):
            monitor.watchdog.hear(source)
        if (positions := gate.poll()) is not None:
            monitor.watchdog.hear_joints(self.robot.joint_names, positions)
        monitor.watchdog.driver_problem = gate.problem
        if gate.fault:
            monitor.driver_fault(gate.motion, gate.fault == 'collision', gate.detail)
        command = monitor.tick()
        if command and command.positions is None:
            gate.hold(command.motion)
        elif command:
            gate.command(
                command.motion,
                self.robot.joint_names,
                command.positions.tolist(),
                command.slow_move,
            )

    def until(self, condition):
        until(condition, self.tick)

    def home(self):
        self.monitor.home()
        self.until(lambda: not self.monitor.moving)
        assert self.monitor.stop_reason == '', self.monitor.stop_reason

    def start(self, target, name='rollout'):
        self.monitor.arm(name, 800)
        rows = np.tile(target, MAX_CHUNK_STEPS)
        self.monitor.receive(Chunk(name, 'position', self.robot.joint_names, rows, 0, self.time))

    def finish(self):
        self.until(lambda: not self.monitor.moving)
        return self.monitor.report()['cause'], self.monitor.stop_reason

    def near(self, pose, tolerance=0.02):
        return np.abs(self.measured - pose).max() <= tolerance


def away_from_home(robot, distance):
    """A pose within the limits that moves each joint by another amount, and never the base."""
    home, lower, upper = (robot.vector(field) for field in ('home', 'lower', 'upper'))
    shares = np.linspace(0.4, 1, len(home)) * ~robot.mask('base')
    return home + np.where(upper - home > home - lower, distance, -distance) * shares
