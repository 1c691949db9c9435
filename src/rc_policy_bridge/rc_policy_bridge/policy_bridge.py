"""Runs the policy bridge node, which sends observations to the relay and chunks to the monitor."""

from collections.abc import Sequence
from contextlib import suppress

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from rc_core import clock
from rc_core.client.connection import open_channel
from rc_core.proto.v1 import robot_pb2, site_pb2
from rc_core.records import Ending
from rc_msgs.action import RunRollout
from rc_msgs.msg import ActionChunk, SafetyState
from rc_msgs.srv import SceneIsSet
from rc_policy_bridge.exchange import CHUNK_MODES, Exchange
from rc_policy_bridge.hands import Hands
from rc_policy_bridge.observations import Observer
from rc_policy_bridge.relay import RelayStream
from rc_runtime import qos, topics
from rc_runtime.diagnostics import OK, WARN, Health, publish_diagnostics
from rc_runtime.parameters import (
    declare_arena,
    declare_embodiment,
    declare_limits,
    declare_workspace,
)
from rc_runtime.process import run_node
from rc_runtime.scheduling import Inbox, every
from rc_runtime.services import serve

# A frame that arrives sooner after the scene was set may still show the scene before.
CAMERA_DELAY = 0.15

# Frames are compressed this long before a chunk's last step, so that the observation need not wait.
HEAD_START = 0.009

# Just after a start, the other nodes may have found the driver before this one has.
DISCOVERY_TIMEOUT = 5.0

# While an operator waits for Start.
LOADING_PERIOD = 0.025

_UNSOLVABLE = 'the arena passed on a chunk that cannot be run'


class _Run:
    """Runs one goal, and provides the ports of its Exchange."""

    def __init__(self, bridge: 'PolicyBridgeNode', goal: ServerGoalHandle) -> None:
        self._bridge = bridge
        self._stream: RelayStream | None = None
        self._open_by = clock.now() + DISCOVERY_TIMEOUT
        self._observed: Sequence[float] = ()  # the positions in the newest observation
        self.goal = goal
        self.result = Future(executor=bridge.node.executor)
        robot = bridge.embodiment
        self.exchange = Exchange(self, len(robot.joints), clock.now, robot.control_rate)

    @property
    def opened(self) -> bool:
        return self._stream is not None

    def try_to_open(self) -> None:
        if self.opened:
            return
        bridge, request = self._bridge, self.goal.request
        try:
            robot = bridge.observer.robot(request.home)
        except ValueError as error:
            if clock.now() > self._open_by:
                self.exchange.end(Ending.SITE_FAULT, str(error))
            return
        opening = site_pb2.FromSite.Open(
            ticket=request.ticket, rollout_id=request.rollout_id, robot=robot
        )
        self._stream = RelayStream(bridge.channel, opening, self._on_relay)

    def _on_relay(self, message: site_pb2.ToSite | None) -> None:
        """Solve poses on the stream's thread, so that a long chunk holds up no heartbeat."""
        bridge = self._bridge
        if message and message.HasField('chunk'):
            try:
                chunk = bridge.hands.in_joints(message.chunk, self._observed)
            except ValueError:  # the relay checks poses, so it should have refused these
                bridge.inbox.post(self.exchange.end, Ending.ARENA_FAULT, _UNSOLVABLE)
                return
            message = site_pb2.ToSite(chunk=chunk)
        bridge.inbox.post(self.exchange.on_relay, message)

    def observe(self, call: int, step: int) -> None:
        assert self._stream is not None
        observation = self._bridge.observer.observation(call, step, self.exchange.image_size)
        observation.delay = self.exchange.pacing.delay
        self._observed = list(observation.positions)
        self._stream.send(observation)

    def execute(self, chunk: robot_pb2.Chunk, first_step: int) -> None:
        bridge = self._bridge
        message = ActionChunk(
            rollout_id=self.goal.request.rollout_id,
            mode=CHUNK_MODES.get(chunk.mode, ''),
            joint_names=bridge.embodiment.joint_names,
            values=list(chunk.values),
            out_of_reach=list(chunk.out_of_reach),
            first_step=first_step,
            monitor_clock=bridge.monitor_clock,
        )
        message.header.stamp = bridge.node.get_clock().now().to_msg()
        bridge.chunks.publish(message)

    def finish(self, ending: Ending | None, detail: str) -> None:
        if self._stream:
            self._stream.close()
        self._bridge.run = None
        words = ending.value if ending else ''
        self.result.set_result(
            RunRollout.Result(ending=words, detail=detail, calls=self.exchange.calls)
        )


class PolicyBridgeNode:
    """Serves the action `run_rollout`, one goal at a time."""

    def __init__(self, node: Node) -> None:
        self.node = node
        # A policy is told the site's limits, so that it can keep within them.
        self.embodiment = declare_limits(node, declare_embodiment(node))
        self.channel = open_channel(declare_arena(node))
        workspace, _ = declare_workspace(node, self.embodiment)
        self.hands = Hands(self.embodiment, workspace.mounts)
        self.observer = Observer(node, self.embodiment, self.hands)
        self.inbox = Inbox(node)
        self.run: _Run | None = None
        self.monitor_clock = 0.0
        # By rollout, for the newest only. It may be told before the rollout's goal has come.
        self._scene_set_at: dict[str, float] = {}

        self.chunks = node.create_publisher(ActionChunk, topics.POLICY_CHUNKS, qos.COMMAND)
        node.create_subscription(SafetyState, topics.SAFETY_STATE, self._on_safety, qos.STATE)
        self._server = ActionServer(
            node,
            RunRollout,
            '~/run_rollout',
            self._execute,
            # So that a cancel is heard while a goal is awaited. There is still only one thread.
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        serve(node, SceneIsSet, '~/scene_is_set', self._on_scene_set)
        self._head_start = every(
            node, max(1 / self.embodiment.control_rate - HEAD_START, 0.001), self._compress_ahead
        )
        self._head_start.cancel()
        every(node, topics.HEARTBEAT_PERIOD, self._check_run)
        self._loading = every(node, LOADING_PERIOD, self._follow_loading)
        publish_diagnostics(node, self._health)

    def close(self) -> None:
        if self.run:
            self.run.exchange.end(Ending.SITE_FAULT, 'the policy bridge was shut down')
        self._server.destroy()
        self.channel.close()

    async def _execute(self, goal: ServerGoalHandle) -> RunRollout.Result:
        if self.run:
            self.run.exchange.end(Ending.SITE_FAULT, 'a newer rollout took its place')
        self.run = run = _Run(self, goal)
        self._loading.reset()
        run.try_to_open()
        result = await run.result
        if goal.is_cancel_requested:
            goal.canceled()
        elif result.ending in (Ending.SITE_FAULT, Ending.ARENA_FAULT):
            goal.abort()
        else:
            goal.succeed()
        return result

    def _on_scene_set(self, request: SceneIsSet.Request) -> None:
        self._scene_set_at = {request.rollout_id: clock.now()}
        self._loading.reset()

    def _on_safety(self, state: SafetyState) -> None:
        self.monitor_clock = state.clock
        report = state.rollout
        if self.run and report.rollout_id == self.run.goal.request.rollout_id:
            if report.queued == 1:
                self._head_start.reset()
            self.run.exchange.on_monitor(
                armed=state.mode == SafetyState.ARMED,
                ended=bool(report.cause),
                steps=report.steps,
                queued=report.queued,
            )

    def _compress_ahead(self) -> None:
        self._head_start.cancel()
        if self.run:
            with suppress(ValueError):  # the observation itself will say so
                self.observer.images(self.run.exchange.image_size)

    def _is_ready(self, run: _Run) -> bool:
        set_at = self._scene_set_at.get(run.goal.request.rollout_id)
        if set_at is None or not run.exchange.ready:
            return False
        return self.observer.has_frames_since(set_at + CAMERA_DELAY)

    def _awaits_scene(self, run: _Run) -> bool:
        return run.opened and run.goal.request.rollout_id not in self._scene_set_at

    def _follow_loading(self) -> None:
        if self.run:
            self.run.try_to_open()
        if not self.run or self._is_ready(self.run) or self._awaits_scene(self.run):
            self._loading.cancel()
            self._check_run()

    def _check_run(self) -> None:
        if not self.run:
            return
        goal, exchange = self.run.goal, self.run.exchange
        if goal.is_cancel_requested:
            exchange.end(None)
            return
        ready = self._is_ready(self.run)
        goal.publish_feedback(
            RunRollout.Feedback(loaded=exchange.ready, ready=ready, calls=exchange.calls)
        )
        exchange.check_deadlines()

    def _health(self) -> Health:
        try:
            self.observer.robot()
        except ValueError as error:
            return Health(WARN, str(error))
        return Health(OK, 'in a rollout' if self.run else 'idle')


def main() -> None:
    run_node('policy_bridge', PolicyBridgeNode)


if __name__ == '__main__':
    main()
