"""A test node that behaves as ros2_control 4.46 and ros2_controllers 4.42 did on mock hardware.

Its robot follows perfectly. As a process, with the harness on PYTHONPATH, it is the robot and the
topic cameras of a site's config, at their home pose:

    python -m harness.controller SITE.yaml [--cameras]
"""

import argparse
import os
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from posixpath import basename, dirname, join

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from harness import wait_for
from rc_cli.deploy.config import read_site_config
from rc_core.backend import backend_options
from rc_core.embodiment import load_embodiment
from rc_runtime import qos
from rc_runtime.images import to_message
from rc_runtime.process import PRIORITY, ExitRequest, use_real_time_priority
from rc_runtime.scheduling import every

STATE_RATE = 50
UPDATE_RATE = 1000
# What Fast DDS makes of a subscription with the system's defaults.
SYSTEM_DEFAULT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def seconds(stamp):
    return stamp.sec + stamp.nanosec * 1e-9


def rejection(message, joints, integrates=False):
    """Why joint_trajectory_controller would drop this; or ''.

    `integrates` is its `allow_integration_in_goal_trajectories`.
    """
    points, size = message.points, len(message.joint_names)
    if size != len(joints) or not set(message.joint_names) <= set(joints):
        return 'joints do not match'
    if not points:
        return 'no points'
    if any(abs(velocity) > np.finfo(np.float32).eps for velocity in points[-1].velocities):
        return 'ends in motion'
    times = [seconds(point.time_from_start) for point in points]
    if (start := seconds(message.header.stamp)) and start + times[-1] < time.time():
        return 'ends in the past'
    if (np.diff(times) <= 0).any():
        return 'times do not increase'
    for point in points:
        sizes = {len(point.positions), len(point.velocities), len(point.accelerations)}
        if sizes - {0} != {size} or not (point.positions or integrates):
            return 'sizes do not match'
        if point.effort:
            return 'has efforts'
    return ''


def trajectory_settings(joints):
    """Upstream's defaults, except for those that the docs tell a user to set."""
    settings = {
        'command_interfaces': ['effort'],
        'interpolate_from_desired_state': True,
        'open_loop_control': False,
        'allow_integration_in_goal_trajectories': False,
        'interpolation_method': 'splines',
        'cmd_timeout': 0.0,
        'constraints.goal_time': 0.0,
        'speed_scaling.initial_scaling_factor': 1.0,
        'speed_scaling.state_interface': '',
        'speed_scaling.command_interface': '',
    }
    for joint in joints:
        settings[f'gains.{joint}.p'] = 600.0
        settings[f'gains.{joint}.ff_velocity_scale'] = 0.0
        settings[f'constraints.{joint}.trajectory'] = 0.0
    return settings


class Spline:
    """The desired state of joint_trajectory_controller, whose cycle lasts `cycle` seconds."""

    def __init__(self, position, cycle=1 / UPDATE_RATE):
        self._cycle = cycle
        self._start, self._scaling = 0.0, 1.0
        self._times = np.full(1, -np.inf)
        self._positions = np.array([position], dtype=float)
        self._velocities = np.zeros_like(self._positions)

    def replace(self, now, times, positions, velocities, *, from_desired=True, scaling=1.0):
        position, velocity, _ = self.sample(now)
        if from_desired:
            # Upstream dates its last command a cycle early, and so skips a cycle.
            begins = -self._cycle
        else:
            # Its mock hardware, on the position interface, reports no velocity.
            begins, velocity = 0.0, np.zeros_like(velocity)
        self._start, self._scaling = now, scaling
        self._times = np.array([begins, *times])
        self._positions = np.array([position, *positions])
        self._velocities = np.array([velocity, *velocities])

    def take(self, now, message, joints, **settings):
        """Replace the trajectory by a message's, whose first point may have only accelerations."""
        order = [message.joint_names.index(joint) for joint in joints]
        points = [point for point in message.points if point.positions]
        position, velocity, acceleration = self.sample(now)
        self.replace(
            now,
            [seconds(point.time_from_start) for point in points],
            np.array([point.positions for point in points])[:, order],
            np.array([point.velocities for point in points])[:, order],
            **settings,
        )
        first = message.points[0]
        if not first.positions:
            # Upstream integrates it from its last command, which is a cycle old.
            position, velocity = (
                position - velocity * self._cycle,
                velocity - acceleration * self._cycle,
            )
            span = self._cycle + seconds(first.time_from_start)
            gain = (acceleration + np.array(first.accelerations)[order]) / 2 * span
            self._times[0] = span - 2 * self._cycle
            self._positions[0] = position + (velocity + gain / 2) * span
            self._velocities[0] = velocity + gain

    def sample(self, now):
        """Position, velocity and acceleration, on the cubic between two points."""
        now = (now - self._start) * self._scaling
        i = np.searchsorted(self._times, now, side='right')
        if i == len(self._times):
            return self._positions[-1], self._velocities[-1], np.zeros_like(self._positions[-1])
        t, span = now - self._times[i - 1], self._times[i] - self._times[i - 1]
        (p0, p1), (v0, v1) = self._positions[i - 1 : i + 1], self._velocities[i - 1 : i + 1]
        c2 = (3 * (p1 - p0) - (2 * v0 + v1) * span) / span**2
        c3 = (2 * (p0 - p1) + (v0 + v1) * span) / span**3
        return (
            p0 + v0 * t + c2 * t**2 + c3 * t**3,
            v0 + 2 * c2 * t + 3 * c3 * t**2,
            2 * c2 + 6 * c3 * t,
        )


class Controller:
    def __init__(self, node, kind, start):
        self.node, self.joints = node, list(start)
        self.accepted, self.rejected = 0, []
        self.accepted_at = []
        self.largest_jump = 0.0
        self.trajectory = None  # the last that it accepted
        self.state = 'active'
        self._lock = threading.Lock()  # a test reads positions while the node's thread commands
        self.place(start)
        settings = {'joints': self.joints, 'update_rate': UPDATE_RATE}
        if kind == 'trajectory':
            settings |= trajectory_settings(self.joints)
            topic = (JointTrajectory, '~/joint_trajectory', self._on_trajectory)
        else:
            settings['interface_name'] = kind
            topic = (Float64MultiArray, '~/commands', self._on_commands)
        node.declare_parameters('', list(settings.items()))
        self.subscription = node.create_subscription(*topic, SYSTEM_DEFAULT)

    def deactivate(self):
        """It stops dead, goes on subscribing, and holds this pose once it is active again."""
        self.state = 'inactive'
        self.place(self.positions())

    @contextmanager
    def starved(self):
        """It takes no message and answers no request, as on a busy computer. Its arm moves on."""
        group = self.node.default_callback_group
        group.add_entity(self)
        wait_for(lambda: group.beginning_execution(self), 'an idle controller')
        try:
            yield
        finally:
            group.ending_execution(self)

    def place(self, pose):
        self._spline = Spline([pose[joint] for joint in self.joints])

    def positions(self):
        with self._lock:
            return dict(zip(self.joints, self._spline.sample(time.monotonic())[0], strict=True))

    def _on_trajectory(self, message):
        setting = self.node.get_parameter
        integrates = setting('allow_integration_in_goal_trajectories').value
        if self._accepts(rejection(message, self.joints, integrates)):
            self.trajectory = message
            order = [message.joint_names.index(joint) for joint in self.joints]
            first = next(point for point in message.points if point.positions)
            self._note_jump(np.array(first.positions)[order])
            with self._lock:
                self._spline.take(
                    time.monotonic(),
                    message,
                    self.joints,
                    from_desired=setting('interpolate_from_desired_state').value,
                    scaling=setting('speed_scaling.initial_scaling_factor').value,
                )

    def _on_commands(self, message):
        fits = len(message.data) == len(self.joints) and np.isfinite(message.data).all()
        if self._accepts('' if fits else 'wrong size, or not finite'):
            self._note_jump(message.data)
            self._spline = Spline(message.data)

    def _note_jump(self, target):
        jump = np.abs(np.subtract(target, list(self.positions().values()))).max()
        self.largest_jump = max(self.largest_jump, jump)

    def _accepts(self, why_not):
        if why_not:
            self.rejected.append(why_not)
            self.node.get_logger().error(f'Rejected: {why_not}')
            return False
        if self.state != 'active':
            return False
        self.accepted_at.append(time.monotonic())
        self.accepted += 1
        return True


class Manager:
    """Tells of its controllers and hardware on /diagnostics, as the controller manager does."""

    def __init__(self, node, period, use_fqn):
        self.node = node
        self.controllers = {}  # by short name; None for a broadcaster
        self.hardware = {'System': 'active'}
        self._title = node.get_fully_qualified_name() if use_fqn else node.get_name()
        node.declare_parameter('diagnostic_updater.period', period)
        self._publisher = node.create_publisher(DiagnosticArray, '/diagnostics', 1)
        self.timer = node.create_timer(period, self.report)

    def report(self):
        states = {name: c.state if c else 'active' for name, c in self.controllers.copy().items()}
        hardware = self.hardware if 'active' in self.hardware.values() else {}
        statuses = [
            DiagnosticStatus(
                name=f'{self._title}: {subject} Activity',
                hardware_id='ros2_control',
                values=[KeyValue(key=f'{name}.state', value=word) for name, word in words.items()],
            )
            for subject, words in [('Controllers', states), ('Hardware Components', hardware)]
        ]
        self._publisher.publish(DiagnosticArray(status=statuses))


class Robot:
    """Controllers, broadcasters and cameras, added before `start`, on a thread of their own."""

    def __init__(self, report_period=0.05, use_fqn=True):
        self._reporting = (report_period, use_fqn)
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._closing = False
        self.node = self.add_node('/test_robot')
        self.controllers = {}
        self.managers = {}  # by namespace
        self.silent = set()  # topics on which nothing is published for now

    @classmethod
    def at_home(cls, embodiment, options, **reporting):
        """Arm joints are shared among the trajectory controllers, the rest among the others."""
        robot, home = cls(**reporting), {}
        for joint, name in zip(embodiment.joints, options.robot_names(embodiment), strict=True):
            grip = options.grippers.get(joint.name)
            home[name] = (
                grip.closed + (grip.open - grip.closed) * joint.home if grip else joint.home
            )
        names = np.array(list(home))
        smooth = embodiment.mask('arm') | (not options.forward_controllers)
        smooth &= bool(options.trajectory_controllers)
        for kind, controllers, joints in [
            ('trajectory', options.trajectory_controllers, names[smooth]),
            ('position', options.forward_controllers, names[~smooth]),
        ]:
            shares = np.array_split(joints, len(controllers)) if controllers else []
            for name, share in zip(controllers, shares, strict=True):
                # Backwards, so that nothing works by sharing the embodiment's order.
                robot.add_controller(
                    name, kind, {joint: home[joint] for joint in share.tolist()[::-1]}
                )
        shares = np.array_split(list(robot.controllers), len(options.joint_states))
        for topic, share in zip(options.joint_states, shares, strict=True):
            robot.add_broadcaster(topic, share.tolist())
        return robot

    @property
    def rejected(self):
        return [why for controller in self.controllers.values() for why in controller.rejected]

    def positions(self):
        return {k: v for c in self.controllers.values() for k, v in c.positions().items()}

    def add_node(self, full_name):
        namespace, _, name = full_name.rpartition('/')
        node = rclpy.create_node(name, namespace=namespace or '/', context=self._context)
        self._executor.add_node(node)
        return node

    def manager_of(self, name):
        namespace = dirname(name)
        if namespace not in self.managers:
            node = self.add_node(join(namespace, 'controller_manager'))
            self.managers[namespace] = Manager(node, *self._reporting)
        return self.managers[namespace]

    def add_controller(self, name, kind, start):
        """`kind` is 'trajectory', or a forward controller's interface."""
        self.controllers[name] = Controller(self.add_node(name), kind, start)
        self.manager_of(name).controllers[basename(name)] = self.controllers[name]

    def add_broadcaster(self, topic, controllers, node=None):
        """Without a node, it runs in the manager of the first of these controllers."""
        if node is None:
            name = join(dirname(controllers[0]), 'joint_state_broadcaster')
            loaded = self.manager_of(name).controllers
            if basename(name) in loaded:
                name += f'_{len(loaded)}'
            loaded[basename(name)] = None
            node = self.add_node(name)
        publisher = node.create_publisher(JointState, topic, qos.EVENT)

        def state():
            pose = {k: v for c in controllers for k, v in self.controllers[c].positions().items()}
            return JointState(name=list(pose), position=list(pose.values()))

        self._stream(publisher, STATE_RATE, state)

    def add_camera(self, topic, width=640, height=480, rate=30):
        publisher = self.node.create_publisher(Image, topic, qos.SENSOR)
        noise = np.random.default_rng(0).integers(0, 64, (height, width, 3), dtype=np.uint8)
        images = [to_message(noise + 16 * shade) for shade in range(7)]

        def next_image():
            images.append(images.pop(0))
            return images[0]

        self._stream(publisher, rate, next_image)

    def catch_up(self):
        """Return once all that this process has sent it has been handled."""
        for _ in range(3):
            wait_for(self._executor.create_task(lambda: None).done, 'the test node')

    def start(self):
        self._thread.start()
        return self

    def close(self):
        self._closing = True
        self._thread.join()
        for node in self._executor.get_nodes():
            node.destroy_node()
        self._executor.shutdown()
        rclpy.shutdown(context=self._context, uninstall_handlers=False)

    def _stream(self, publisher, rate, make):
        def publish():
            if publisher.topic_name not in self.silent:
                message = make()
                message.header.stamp = self.node.get_clock().now().to_msg()
                publisher.publish(message)

        every(self.node, 1 / rate, publish)

    def _spin(self):
        # As the launch files do for a controller manager.
        with suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(PRIORITY))
        while not self._closing:
            self._executor.spin_once(timeout_sec=0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config', type=Path)
    parser.add_argument('--cameras', action='store_true', help='publish 640x480 frames at 30 Hz')
    arguments = parser.parse_args()
    config = read_site_config(arguments.config)
    options = backend_options(config.backend, config.backend_options)
    exit_request = ExitRequest()
    robot = Robot.at_home(load_embodiment(config.embodiment), options)
    if arguments.cameras:
        for source in config.cameras.values():
            robot.add_camera(source.topic)
    use_real_time_priority(robot.start().node)
    while not exit_request.made:
        time.sleep(0.1)
    robot.close()
    raise SystemExit(bool(robot.rejected))


if __name__ == '__main__':
    main()
