"""The DROID set-up of config/droid.yaml, as the test node plays it over real DDS."""

import itertools
import json
import os
import time
from pathlib import Path

import numpy as np
import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor

from harness.controller import Robot
from rc_core.backend import backend_options
from wire_fakes.device import Device

CONFIG = Path(__file__).parents[4] / 'config' / 'droid.yaml'
CLOSED = 0.7929

_numbers = itertools.count()


class FakeDroid(Device):
    def __init__(self, report_period=0.05, use_fqn=True, **changes):
        # Its own names, so that nothing left of an earlier test is taken for a rival.
        self.prefix = f'/cell_{os.getpid()}_{next(_numbers)}'
        options = yaml.safe_load(CONFIG.read_text())['backend_options'] | changes
        options = json.loads(json.dumps(options).replace('"/', f'"{self.prefix}/'))
        super().__init__('ros2_control', 'droid', options)
        checked = backend_options(self.backend, options)
        self._names = checked.robot_names(self.embodiment)
        self.robot = Robot.at_home(
            self.embodiment, checked, report_period=report_period, use_fqn=use_fqn
        ).start()
        context = self.robot.node.context
        self.node = rclpy.create_node('driver', namespace=f'{self.prefix}/site', context=context)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)

    @property
    def changes(self):
        return sum(controller.accepted for controller in self.robot.controllers.values())

    @property
    def largest_jump(self):
        return max(controller.largest_jump for controller in self.robot.controllers.values())

    def spin(self):
        time.sleep(0.005)
        for _ in range(24):
            self._executor.spin_once(timeout_sec=0)

    def pose(self):
        *arm, knuckle = (self.robot.positions()[name] for name in self._names)
        return np.array([*arm, 1 - knuckle / CLOSED])

    def place(self, pose):
        self.robot.catch_up()
        by_name = dict(zip(self._names, [*pose[:-1], (1 - pose[-1]) * CLOSED], strict=True))
        for controller in self.robot.controllers.values():
            controller.place(by_name)

    def unplug(self):
        """A manager deactivates the controllers of hardware that it cannot read."""
        for controller in self.robot.controllers.values():
            controller.deactivate()
        self.robot.silent.update(self.options['joint_states'])

    def plug(self):
        self.robot.silent.clear()
        for controller in self.robot.controllers.values():
            controller.state = 'active'

    def switch_off(self):
        self.disconnect()
        self.node.destroy_node()
        self._executor.shutdown()
        self.robot.close()
