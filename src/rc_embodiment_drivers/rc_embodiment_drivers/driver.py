"""Runs the driver node, which puts any backend's robot behind the ActionChunk message."""

import json
import time
from functools import partial

from rclpy.node import Node
from sensor_msgs.msg import JointState

from rc_core import clock
from rc_core.backend import (
    SIM_BACKEND,
    Backend,
    Calibrated,
    Connection,
    Simulation,
    backend_options,
    find_backend,
)
from rc_core.embodiment import Embodiment
from rc_core.problems import Problem
from rc_core.states import SlowMove
from rc_embodiment_drivers.clear_paths import clear_path
from rc_embodiment_drivers.gate import Gate
from rc_embodiment_drivers.simulation import wire_simulation
from rc_msgs.msg import ActionChunk, DriverState
from rc_runtime import qos, topics
from rc_runtime.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from rc_runtime.external_stop import ExternalStop
from rc_runtime.parameters import declare, declare_embodiment, declare_workspace
from rc_runtime.process import run_node, use_real_time_priority, use_simulation_priority
from rc_runtime.scheduling import every

BRAKING_TIME = 2.0


def connect(node: Node, embodiment: Embodiment, *, read_only: bool = False) -> Backend:
    name = declare(node, 'backend', SIM_BACKEND, 'How the robot is reached.')
    options = declare(node, 'backend_options', '{}', "The backend's options, as a JSON object.")
    checked = backend_options(name, json.loads(options))
    planner = partial(clear_path, embodiment, *declare_workspace(node, embodiment))
    connection = Connection(embodiment, checked, node, read_only, ExternalStop(node).is_on, planner)
    backend: Backend = find_backend(name)(connection)
    return backend


class DriverNode:
    """Wires the gate to the site's topics, and publishes joint states and the driver's state."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._embodiment = embodiment = declare_embodiment(node)
        self._backend = connect(node, embodiment)
        self._gate = Gate(self._backend, embodiment, clock.now)
        self._state = DriverState(simulated=isinstance(self._backend, Simulation))
        if isinstance(self._backend, Calibrated):
            lower, upper = self._backend.calibrated_range()
            self._state.calibrated_lower, self._state.calibrated_upper = (
                lower.tolist(),
                upper.tolist(),
            )
        self._published: tuple[object, ...] = ()
        self._leaving: Problem | None = None

        self._joints = node.create_publisher(JointState, topics.JOINT_STATES, qos.COMMAND)
        self._states = node.create_publisher(DriverState, topics.DRIVER_STATE, qos.STATE)
        self._commands = node.create_subscription(
            ActionChunk, topics.DRIVER_COMMANDS, self._on_command, qos.COMMAND
        )
        if isinstance(self._backend, Simulation):
            wire_simulation(node, self._backend, embodiment)
            # After the cameras' threads have started, so that rendering does not inherit it.
            use_simulation_priority()
        else:
            use_real_time_priority(node)
        every(node, 0.2, self._check_commanders)
        every(node, 0.5 / embodiment.control_rate, self._poll)
        publish_diagnostics(node, self._health)

    def close(self) -> None:
        # Told this, the safety monitor brakes, which is gentler than a hold from full speed.
        self._leaving = Problem('the driver is shutting down')
        deadline = clock.now() + BRAKING_TIME
        while self._gate.moving and clock.now() < deadline:
            self._node.executor.spin_once(timeout_sec=0.05)
        self._gate.hold(self._gate.motion)
        # Or a robot that keeps its last command would go on pushing.
        deadline = clock.now() + BRAKING_TIME
        while not self._gate.settled and clock.now() < deadline:
            time.sleep(1 / self._embodiment.control_rate)
            self._gate.poll()
        self._backend.close()

    def _check_commanders(self) -> None:
        # A message does not say who sent it, so with two senders none can be trusted.
        senders = self._node.get_publishers_info_by_topic(self._commands.topic_name)
        names = [(sender.node_namespace, sender.node_name) for sender in senders]
        if names == [(self._node.get_namespace(), 'safety_monitor')]:
            self._gate.refuse('')
        elif names:
            self._gate.refuse('something other than the safety monitor publishes driver commands')
        else:
            self._gate.refuse('the driver has not found the safety monitor')

    def _on_command(self, command: ActionChunk) -> None:
        self._check_commanders()
        if command.mode == ActionChunk.POSITION:
            self._gate.command(command.rollout_id, command.joint_names, command.values)
        elif command.mode in tuple(SlowMove):
            move = SlowMove(command.mode)
            self._gate.command(command.rollout_id, command.joint_names, command.values, move)
        else:
            self._gate.hold(command.rollout_id)

    def _poll(self) -> None:
        gate = self._gate
        if (positions := gate.poll()) is not None:
            joints = JointState(name=self._embodiment.joint_names, position=positions.tolist())
            joints.header.stamp = self._node.get_clock().now().to_msg()
            self._joints.publish(joints)
        problem = self._leaving or gate.problem
        news = (problem, gate.motion, gate.fault, gate.detail)
        if news != self._published:
            state = self._state
            if gate.fault and (gate.motion, gate.fault) != (state.rollout_id, state.fault):
                self._node.get_logger().warning(f'Holding: {gate.detail}')
            self._published = news
            state.problem, state.problem_kind = (
                (problem.text, problem.kind) if problem else ('', '')
            )
            state.rollout_id, state.fault, state.detail = gate.motion, gate.fault, gate.detail
            self._states.publish(state)

    def _health(self) -> Health:
        if self._gate.problem:
            return Health(ERROR, self._gate.problem.text)
        if self._gate.fault:
            return Health(WARN, f'holding: {self._gate.detail}')
        return Health(OK, 'connected')


def main() -> None:
    run_node('driver', DriverNode)


if __name__ == '__main__':
    main()
