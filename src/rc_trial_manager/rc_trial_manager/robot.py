"""Connects the rollout runner to the safety monitor, the policy bridge and a simulator's scene."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Empty

from rc_core.embodiment import JointLimits
from rc_core.models import parse
from rc_core.problems import BlockedError, NotAtHomeError, StoppedError, from_message, not_running
from rc_core.records import Ending
from rc_core.states import Mode
from rc_msgs.action import RunRollout
from rc_msgs.msg import SafetyState
from rc_msgs.srv import Arm, CheckHome, Disarm, ResetScene, SceneIsSet
from rc_runtime import qos, topics
from rc_runtime.latest import Latest
from rc_runtime.services import Caller
from rc_runtime.tasks import pose_message
from rc_trial_manager.rollout import MonitorReport
from rc_trial_manager.runner import RolloutRunner

_ARM, _DISARM, _RESET_SCENE = 'safety_monitor/arm', 'safety_monitor/disarm', 'driver/reset_scene'
_CHECK_HOME, _SCENE_IS_SET = 'safety_monitor/check_home', 'policy_bridge/scene_is_set'
# Freeing the arm is not among these: it belongs to the Stop before it.
_SLOW_MOVES = (Mode.HOMING, Mode.PARKING, Mode.OPENING)


class RosRobot:
    """Implements the runner's Robot over ROS."""

    runner: RolloutRunner  # given by the node, once it has been made with this robot

    def __init__(self, node: Node, simulated: bool) -> None:
        self._simulated = simulated
        scene = {_RESET_SCENE: ResetScene} if simulated else {}
        self._caller = Caller(node, {_ARM: Arm, _DISARM: Disarm, _CHECK_HOME: CheckHome, **scene})
        self._bridge = ActionClient(node, RunRollout, 'policy_bridge/run_rollout')
        self._bridge_caller = Caller(node, {_SCENE_IS_SET: SceneIsSet})
        self._safety = Latest(
            node, SafetyState, topics.SAFETY_STATE, qos.STATE, 1.0, self._on_safety
        )
        # The monitor keeps only its first reason, so its state hides a Stop that follows a fault.
        node.create_subscription(Empty, topics.STOP, lambda _: self.runner.on_stop(), qos.EVENT)
        node.create_subscription(Bool, topics.EXTERNAL_STOP, self._on_external_stop, qos.PULSE)
        self._wanted = ''  # the rollout that the bridge should be running
        self._goal: Any = None
        self._start_poses = node.create_publisher(JointState, topics.START_POSE, qos.STATE)
        self._home: list[float] = []

    @property
    def has_bridge(self) -> bool:
        return self._bridge.server_is_ready() and self._bridge_caller.ready

    def use_start_pose(self, pose: Mapping[str, float]) -> None:
        """Put a pose in force. Its topic is latched, so a restarted safety monitor gets it too."""
        if list(pose.values()) != self._home:
            self._home = list(pose.values())
            self._start_poses.publish(JointState(name=list(pose), position=self._home))

    def check_start_pose(self, pose: Mapping[str, float], on_answer: Callable[[str], None]) -> None:
        """Ask the safety monitor why the arm cannot start there. A blank answer means it can."""
        self._caller.call(
            _CHECK_HOME, lambda reply: on_answer(reply.message), home=pose_message(pose)
        )

    def require_ready(self) -> None:
        """Refuse a step that could only end in a fault, so that it costs no attempt."""
        state = self._safety.get()
        if state is None or not self._caller.ready:
            raise BlockedError(not_running('safety monitor or the driver'))
        if not self.has_bridge:
            raise BlockedError(not_running('policy bridge'))
        if state.stop_reason:
            raise StoppedError(state.stop_reason)
        if state.blockers:
            raise BlockedError(*from_message(state.blockers, state.blocker_kinds))
        if not state.at_home or list(state.home) != self._home:
            raise NotAtHomeError

    def close(self) -> None:
        self._bridge.destroy()

    def load(self, rollout_id: str, ticket: str) -> None:
        def on_feedback(message: Any) -> None:
            told = message.feedback
            self.runner.on_bridge(rollout_id, told.calls, loaded=told.loaded, ready=told.ready)

        self._wanted = rollout_id
        goal = RunRollout.Goal(rollout_id=rollout_id, ticket=ticket, home=self._home)
        future = self._bridge.send_goal_async(goal, on_feedback)
        future.add_done_callback(partial(self._on_goal, rollout_id))

    def set_scene(self, rollout_id: str, seed: int) -> None:
        def tell_bridge() -> None:
            on_reply = partial(self._accepted, rollout_id)
            self._bridge_caller.call(_SCENE_IS_SET, on_reply, rollout_id=rollout_id)

        def on_reset(reply: Any) -> None:
            if self._accepted(rollout_id, reply):
                tell_bridge()

        if self._simulated:
            self._caller.call(_RESET_SCENE, on_reset, seed=seed)
        else:
            tell_bridge()

    def arm(self, rollout_id: str, max_steps: int) -> None:
        def on_armed(reply: Any) -> None:
            if self._accepted(rollout_id, reply):
                self.runner.on_armed(rollout_id, [parse(JointLimits, j) for j in reply.limits])

        self._caller.call(
            _ARM, on_armed, rollout_id=rollout_id, max_steps=max_steps, home=self._home
        )

    def disarm(self, rollout_id: str) -> None:
        # No reply is needed: it is asked again for as long as the monitor shows that it is armed.
        self._caller.call(_DISARM, lambda _: None, rollout_id=rollout_id)

    def unload(self) -> None:
        self._wanted = ''
        if self._goal:
            self._goal.cancel_goal_async()
            self._goal = None

    def _accepted(self, rollout_id: str, reply: Any) -> bool:
        if not reply.success:
            self.runner.on_ending(rollout_id, Ending.SITE_FAULT, reply.message)
        return bool(reply.success) and rollout_id == self._wanted

    def _on_goal(self, rollout_id: str, future: Any) -> None:
        goal = future.result()
        if rollout_id != self._wanted:
            goal.cancel_goal_async()
            return
        self._goal = goal
        goal.get_result_async().add_done_callback(partial(self._on_result, rollout_id))

    def _on_result(self, rollout_id: str, future: Any) -> None:
        result = future.result().result
        self.runner.on_bridge(rollout_id, result.calls)
        if result.ending:
            self.runner.on_ending(rollout_id, Ending(result.ending), result.detail)

    def _on_external_stop(self, stop: Bool) -> None:
        if stop.data:
            self.runner.on_stop()

    def _on_safety(self, state: SafetyState) -> None:
        self.runner.on_monitor(parse(MonitorReport, state.rollout), state.mode == Mode.ARMED)
        self.runner.on_surface(None if math.isnan(state.surface_height) else state.surface_height)
        if state.mode in _SLOW_MOVES:
            self.runner.on_slow_move()
