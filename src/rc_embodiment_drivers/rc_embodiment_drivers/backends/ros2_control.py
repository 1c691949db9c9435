"""Drives a robot through ros2_control's topics, in the embodiment's order and units."""

from functools import partial

import numpy as np
from rclpy.duration import Duration
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from rc_core import clock
from rc_core.backend import COMMAND_TIMEOUT, Connection, Reading, RobotError
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_embodiment_drivers.backends.ros2_control_clients import OtherClients
from rc_embodiment_drivers.backends.ros2_control_curves import Trajectory
from rc_embodiment_drivers.backends.ros2_control_link import Link
from rc_embodiment_drivers.backends.ros2_control_managers import Managers
from rc_embodiment_drivers.backends.ros2_control_options import Ros2ControlOptions
from rc_embodiment_drivers.backends.ros2_control_path import MAX_DELAY, Planner
from rc_embodiment_drivers.backends.ros2_control_settings import (
    continuous_faults,
    forward_faults,
    trajectory_faults,
)
from rc_embodiment_drivers.backends.ros2_control_sources import CURE, first_hand_publishers
from rc_embodiment_drivers.backends.ros2_control_states import JointStates
from rc_runtime import qos, topics
from rc_runtime.polling import Polled

_MAX_COLLISION_TEXT = 200
# Seconds. A late position is still right, so this only keeps the driver from timing out.
_MAX_FORWARD_DELAY = COMMAND_TIMEOUT / 2
# Sources may share a topic, and one at 1 kHz must not overwrite a slow one between two reads.
_STATES = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


class Ros2ControlBackend:
    """Reads joint states, and sends each controller the commands of its own joints."""

    Options = Ros2ControlOptions
    embodiments: tuple[str, ...] = ()

    def __init__(self, connection: Connection) -> None:
        self._embodiment = embodiment = connection.embodiment
        self._node = node = connection.node
        options: Ros2ControlOptions = connection.options
        options.check_fit(embodiment)
        if (own := node.resolve_topic_name(topics.JOINT_STATES)) in options.joint_states:
            raise UserError(
                f'backend_options.joint_states: the site itself publishes {own}; '
                "give the site a `namespace` that is not the robot's"
            )
        self._names = options.robot_names(embodiment)
        travels = [options.grippers.get(name) for name in embodiment.joint_names]
        self._zero = np.array([travel.closed if travel else 0.0 for travel in travels])
        self._scale = np.array(
            [travel.open - travel.closed if travel else 1.0 for travel in travels]
        )

        self._states = JointStates(self._names, clock.now)
        self._state_topics = {
            topic: Polled(node, JointState, topic, _STATES) for topic in options.joint_states
        }
        self._subscriptions = [polled.subscription for polled in self._state_topics.values()]
        if options.collision_topic:
            self._subscriptions.append(
                node.create_subscription(
                    String, options.collision_topic, self._on_collision, qos.PULSE
                )
            )
        link = partial(Link, node, read_only=connection.read_only)
        self._forward = [
            link(n, Float64MultiArray, 'commands', _MAX_FORWARD_DELAY)
            for n in options.forward_controllers
        ]
        self._links = [
            *(
                link(n, JointTrajectory, 'joint_trajectory', MAX_DELAY)
                for n in options.trajectory_controllers
            ),
            *self._forward,
        ]
        self._managers = Managers(node, [link.name for link in self._links])
        self._other_clients = [OtherClients(node, n) for n in options.trajectory_controllers]
        self._subscriptions += [clients.subscription for clients in self._other_clients]
        self._planners: dict[tuple[int, ...], Planner] = {}
        self._collision = ''
        # The last command, for as long as every controller has been active and ours alone since.
        self._goal: Vector | None = None

    def read(self) -> Reading:
        # Taken first: one that cannot be reported now must not be blamed on a later motion.
        collision, self._collision = self._collision, ''
        for topic, polled in self._state_topics.items():
            for state, came_at in polled.take():
                stamp = state.header.stamp.sec * 10**9 + state.header.stamp.nanosec
                self._states.hear(topic, state.name, state.position, stamp, came_at)
        routes = self._routes()
        pose = self._states.pose({topic: self._publishers(topic) for topic in self._state_topics})
        measured = (pose - self._zero) / self._scale
        for link, joints in routes.items():
            if link not in self._forward:
                self._planner(joints).hear(measured[joints], clock.now())
        return Reading(measured, collision, goal=self._goal)

    def command(self, positions: Vector) -> None:
        for link, joints in self._routes().items():
            self._send(link, joints, positions)
        self._goal = positions

    def hold(self, positions: Vector) -> None:
        # Every trajectory ends at rest, so a hold needs no other kind.
        self._managers.listen()
        problems = []
        # One lost controller must not keep the others from holding.
        for link in self._links:
            try:
                self._send(link, self._joints_of(link), positions)
            except RobotError as error:
                problems.append(str(error))
        self._goal = None if problems else positions
        if problems:
            raise RobotError('; '.join(problems))

    def close(self) -> None:
        for link in self._links:
            link.close()
        self._managers.close()
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _on_collision(self, report: String) -> None:
        self._collision = report.data[:_MAX_COLLISION_TEXT] or 'the robot reported a collision'

    def _publishers(self, topic: str) -> int:
        """Count a topic's publishers. Raises RobotError unless each reads the robot itself."""
        names = first_hand_publishers(self._node, topic, [link.topic for link in self._links])
        all_managed = all(link.managed for link in self._links)
        for name in names:
            if all_managed and not self._managers.knows(name):
                raise RobotError(
                    f'{topic} comes from {name}, which runs in no controller manager and so may '
                    f'repeat old readings as new: {CURE}'
                )
            self._managers.check_active(name, managed=all_managed)
        return len(names)

    def _joints_of(self, link: Link) -> list[int]:
        """In the controller's order. Raises RobotError unless it would move as it is told to."""
        settings = link.settings()
        joints = {}
        for name in settings['joints']:
            if name not in self._names:
                raise RobotError(
                    f'the controller {link.name} has the joint {name}, which is neither in the '
                    'embodiment nor in backend_options.joint_names'
                )
            joints[name] = self._embodiment.joints[self._names.index(name)]
        if link in self._forward:
            faults = list(forward_faults(settings, self._embodiment.control_rate))
        else:
            faults = list(trajectory_faults(settings, joints))
        if link.on_velocity:
            faults += continuous_faults(link.description.continuous_joints() & set(joints))
        if faults:
            raise RobotError(f'the controller {link.name} ' + '. It also '.join(faults))
        self._managers.check_active(link.name, managed=link.managed)
        link.check_in_time()
        return [self._names.index(name) for name in joints]

    def _routes(self) -> dict[Link, list[int]]:
        self._managers.listen()
        routes = {}
        problems = []
        # Each is asked even if another fails, so that they connect side by side.
        for link in self._links:
            try:
                routes[link] = self._joints_of(link)
            except RobotError as error:
                problems.append(error)
        for clients in self._other_clients:
            try:
                clients.check()
            except RobotError as error:
                problems.append(error)
        if problems:
            self._goal = None
            raise problems[0]
        self._managers.check_full_speed()
        for index, name in enumerate(self._names):
            owners = [link.name for link, joints in routes.items() if index in joints]
            if len(owners) != 1:
                found = ' and '.join(owners) or 'none'
                raise RobotError(f'{name} needs exactly one controller, and has {found}')
        return routes

    def _send(self, link: Link, joints: list[int], positions: Vector) -> None:
        if link in self._forward:
            values = (self._zero + self._scale * positions)[joints].tolist()
            link.send(lambda: Float64MultiArray(data=values))
            return
        planner, goal = self._planner(joints), positions[joints]
        link.send(
            lambda: self._message(link, joints, planner.plan(goal, clock.now())),
            instead=lambda: self._message(link, joints, planner.plan_blind(goal, clock.now())),
        )

    def _planner(self, joints: list[int]) -> Planner:
        if (key := tuple(joints)) not in self._planners:
            limits = [self._embodiment.joints[index] for index in joints]
            self._planners[key] = Planner(limits, 1 / self._embodiment.control_rate)
        return self._planners[key]

    def _message(self, link: Link, joints: list[int], path: Trajectory) -> JointTrajectory:
        zero, scale = self._zero[joints], self._scale[joints]
        points = [
            JointTrajectoryPoint(
                positions=(zero + scale * position).tolist(),
                velocities=(scale * velocity).tolist(),
                time_from_start=Duration(seconds=float(time)).to_msg(),
            )
            for time, position, velocity in zip(
                path.times, path.positions, path.velocities, strict=True
            )
        ]
        if link.on_velocity:
            points.insert(0, _seamless_start(len(joints), link.cycle))
        # No stamp means "on arrival", so the two computers' clocks need not agree.
        return JointTrajectory(joint_names=[self._names[i] for i in joints], points=points)


def _seamless_start(joint_count: int, cycle: float) -> JointTrajectoryPoint:
    """Make a first point that hides the cycle which upstream skips at each new trajectory.

    Upstream integrates it from its own state, over two cycles. The acceleration falls to zero
    meanwhile, so the speed changes by only one cycle's worth.
    """
    return JointTrajectoryPoint(
        accelerations=[0.0] * joint_count, time_from_start=Duration(seconds=cycle).to_msg()
    )
