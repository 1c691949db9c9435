"""Runs the safety monitor as a node, which is the only way to a driver."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from rc_core import clock, saved_surface
from rc_core.embodiment import LIMIT_UNITS
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.problems import BlockedError, Problem, ProblemKind, listed
from rc_core.start_pose import WithStartPose, as_config, full_pose, pose_from_reading, pose_vector
from rc_core.states import Mode
from rc_msgs.msg import ActionChunk, Clamps, DriverState, JointLimits, RolloutReport, SafetyState
from rc_msgs.srv import Arm, CheckHome, Disarm, SetSurface
from rc_runtime import qos, topics
from rc_runtime.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from rc_runtime.external_stop import ExternalStop
from rc_runtime.parameters import (
    declare,
    declare_embodiment,
    declare_home,
    declare_limits,
    declare_workspace,
)
from rc_runtime.polling import Polled
from rc_runtime.process import PRIORITY, run_node, use_real_time_priority
from rc_runtime.scheduling import every
from rc_runtime.services import serve
from rc_runtime.tasks import pose_message
from rc_safety_monitor import watchdog
from rc_safety_monitor.chunks import Chunk
from rc_safety_monitor.monitor import Command, Monitor
from rc_safety_monitor.surface import SurfaceSetting

STATE_PERIOD = 0.1
LOOK_PERIOD = 0.09
_NO_DRIVER = Problem('no signal from the driver', ProblemKind.SILENT_DEVICE)

# Of a serialized Image: past its header, whose stamp always changes, and short of its padding.
_PIXELS = slice(256, -4)


class SafetyMonitorNode:
    """Connects a Monitor to the site's topics and services."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._robot = robot = declare_embodiment(node)
        self._limited = declare_limits(node, robot)
        configured, folder = declare_workspace(node, robot)
        workspace = saved_surface.in_force(configured, robot, folder)
        self._monitor = monitor = Monitor(robot, self._limited, clock.now, workspace)
        self._site_home = declare_home(node, self._limited)
        monitor.motions.use_start_pose(pose_vector(robot, self._site_home))
        self._surface = SurfaceSetting(monitor, robot, configured, folder)
        monitor.motions.unconfirmed = declare(
            node, 'unconfirmed', '', 'What the user must confirm before the robot may move.'
        )
        monitor.driver_brakes = declare(
            node, 'driver_brakes', False, 'Whether the arm can brake by its last command.'
        )
        self._published: tuple[object, ...] = ()
        self._published_at = 0.0
        self._logged_stop = ''
        monitor.watchdog.driver_problem = _NO_DRIVER

        self._commands = node.create_publisher(ActionChunk, topics.DRIVER_COMMANDS, qos.COMMAND)
        self._states = node.create_publisher(SafetyState, topics.SAFETY_STATE, qos.STATE)
        node.create_subscription(Empty, topics.STOP, lambda _: monitor.stop(), qos.EVENT)
        node.create_subscription(ActionChunk, topics.POLICY_CHUNKS, self._on_chunk, qos.COMMAND)
        node.create_subscription(DriverState, topics.DRIVER_STATE, self._on_driver, qos.STATE)
        node.create_subscription(JointState, topics.START_POSE, self._on_start_pose, qos.STATE)
        self._joints = Polled(node, JointState, topics.JOINT_STATES, qos.SENSOR)
        self._external_stop = ExternalStop(node)
        self._heartbeats = {
            watchdog.PANEL: Polled(node, Empty, topics.PANEL_HEARTBEAT, qos.COMMAND),
            watchdog.TRIAL_MANAGER: Polled(node, Empty, topics.MANAGER_HEARTBEAT, qos.COMMAND),
        }
        self._cameras = {
            name: Polled(node, Image, topics.camera(name), qos.SENSOR, raw=True)
            for name in robot.cameras
        }
        self._looked_at = 0.0

        serve(node, Arm, '~/arm', self._arm)
        serve(node, Disarm, '~/disarm', lambda request: monitor.disarm(request.rollout_id))
        serve(node, Trigger, '~/home', partial(self._plan, monitor.home))
        serve(node, Trigger, '~/park', partial(self._plan, monitor.park))
        serve(node, CheckHome, '~/check_home', self._check_home)
        serve(node, SetSurface, '~/set_surface', self._set_surface)
        serve(node, Trigger, '~/reset', lambda _: monitor.reset())
        serve(node, Trigger, '~/open_gripper', lambda _: monitor.open_gripper())
        serve(node, Trigger, '~/back_off', lambda _: monitor.back_off())
        self._timer = every(node, 1 / robot.control_rate, self._tick)
        publish_diagnostics(node, self._health)
        use_real_time_priority(node, PRIORITY + 1)

    def close(self) -> None:
        self._monitor.abort('the safety monitor was shut down')
        while self._monitor.moving:
            time.sleep(1 / self._limited.control_rate)
            self._tick()

    def _take_joints(self) -> None:
        topic = self._joints.subscription.topic_name
        self._monitor.watchdog.joint_sources = self._node.count_publishers(topic)
        for state, _ in self._joints.take():
            self._monitor.watchdog.hear_joints(state.name, state.position)

    def _take_slow_sources(self) -> None:
        """Take heartbeats and frames. Just after a tick, their copying delays nothing."""
        if clock.now() - self._looked_at < LOOK_PERIOD:
            return
        self._looked_at = clock.now()
        self._monitor.watchdog.stop_sources = self._external_stop.publishers
        for source, heartbeats in self._heartbeats.items():
            for _ in heartbeats.take():
                self._monitor.watchdog.hear(source)
        for name, camera in self._cameras.items():
            for image, _ in camera.take():
                self._monitor.watchdog.hear_frame(name, image[_PIXELS])

    def _arm(self, request: Arm.Request) -> dict[str, object]:
        self._monitor.arm(request.rollout_id, request.max_steps, request.home)
        fields = {'name', *LIMIT_UNITS}
        limits = [JointLimits(**joint.model_dump(include=fields)) for joint in self._limited.joints]
        return {'limits': limits}

    def _on_start_pose(self, pose: JointState) -> None:
        if tuple(pose.name) == self._robot.joint_names and len(pose.position) == len(pose.name):
            self._monitor.motions.use_start_pose(np.array(pose.position))
            self._published = ()

    def _check_home(self, request: CheckHome.Request) -> dict[str, object]:
        monitor = self._monitor
        if monitor.mode is Mode.ARMED or (request.from_arm and monitor.moving):
            raise UserError('the arm is in motion. Wait until it holds still.')
        if not request.from_arm:
            asked = parse(WithStartPose, request).home
        elif problems := monitor.watchdog.problems(freeing=True):
            raise BlockedError(*problems)
        else:
            asked = pose_from_reading(self._limited, monitor.watchdog.measured)
            self._node.get_logger().info(f"The arm's pose, for a config: {as_config(asked)}")
        pose = full_pose(self._limited, self._site_home, asked)
        monitor.motions.plan_start(pose_vector(self._limited, pose))
        return {'home': pose_message(pose)}

    def _plan(self, begin: Callable[[], None], _: Trigger.Request) -> None:
        begin()
        # Or what came during a long search for a path would seem to be missing at the next tick.
        self._take_slow_sources()

    def _set_surface(self, request: SetSurface.Request) -> None:
        self._surface.set(None if request.from_hand else request.height)
        self._node.get_logger().info(f'The surface is now at {self._surface.height:.3f} m')
        self._published = ()

    def _on_chunk(self, chunk: ActionChunk) -> None:
        self._monitor.receive(
            Chunk(
                chunk.rollout_id,
                chunk.mode,
                chunk.joint_names,
                chunk.values,
                chunk.first_step,
                chunk.monitor_clock,
                chunk.out_of_reach,
            )
        )
        if self._monitor.may_tick_early:
            self._timer.reset()
            self._tick()

    def _on_driver(self, state: DriverState) -> None:
        if self._monitor.watchdog.driver_problem is _NO_DRIVER and state.rollout_id:
            self._monitor.note_earlier_motion()
        problem = Problem(state.problem, ProblemKind(state.problem_kind))
        self._monitor.watchdog.driver_problem = problem if state.problem else None
        if state.fault:
            collided = state.fault == DriverState.COLLISION
            self._monitor.driver_fault(state.rollout_id, collided, state.detail)

    def _tick(self) -> None:
        monitor = self._monitor
        self._take_joints()
        for on in self._external_stop.changes():
            monitor.set_external_stop(on)
        if command := monitor.tick():
            self._send(command)
        self._publish_state()
        self._take_slow_sources()
        if monitor.stop_reason != self._logged_stop:
            self._logged_stop = monitor.stop_reason
            if monitor.stop_reason:
                self._node.get_logger().warning(f'Stopped: {monitor.stop_reason}')

    def _send(self, command: Command) -> None:
        message = ActionChunk(rollout_id=command.motion, mode=ActionChunk.HOLD)
        message.header.stamp = self._node.get_clock().now().to_msg()
        if command.positions is not None:
            message.mode = command.slow_move or ActionChunk.POSITION
            message.joint_names = self._limited.joint_names
            message.values = command.positions.tolist()
        self._commands.publish(message)

    def _publish_state(self) -> None:
        monitor = self._monitor
        now = clock.now()
        report = monitor.report()
        # The count of steps alone is no news; a new chunk is, as are a chunk's last two steps.
        ending_at = report.get('steps') if report.get('queued') in (0, 1) else None
        news = (monitor.mode, monitor.moving, ending_at, monitor.planned_steps)
        if news == self._published and now - self._published_at < STATE_PERIOD:
            return
        self._published, self._published_at = news, now
        blockers, height = monitor.blockers(), self._surface.height
        self._states.publish(
            SafetyState(
                mode=monitor.mode,
                stop_reason=monitor.stop_reason,
                blockers=[blocker.text for blocker in blockers],
                blocker_kinds=[blocker.kind for blocker in blockers],
                at_home=monitor.at_home,
                can_back_off=monitor.can_back_off,
                guarded=self._robot.shape is not None,
                surface_adjustable=self._surface.adjustable,
                surface_height=math.nan if height is None else height,
                rollout=RolloutReport(**report, clamps=Clamps(**monitor.clamps())),
                clock=now,
                home=monitor.motions.start_pose.tolist(),
            )
        )

    def _health(self) -> Health:
        monitor = self._monitor
        values = {'mode': monitor.mode, 'ignored chunks': monitor.ignored_chunks}
        if monitor.stop_reason:
            return Health(ERROR, f'stopped: {monitor.stop_reason}', values)
        if blockers := monitor.blockers():
            return Health(WARN, listed(blockers), values)
        return Health(OK, monitor.mode, values)


def main() -> None:
    run_node('safety_monitor', SafetyMonitorNode)


if __name__ == '__main__':
    main()
