"""The driver node: one robot behind ActionChunk, whichever backend reaches it."""

from rclpy.node import Node
from sensor_msgs.msg import JointState

from rc_core import clock
from rc_core.backend import SIM_BACKEND, Simulation, open_backend
from rc_embodiment_drivers.gate import Gate
from rc_embodiment_drivers.simulation import wire_simulation
from rc_msgs.msg import ActionChunk, DriverState
from rc_runtime import qos, topics
from rc_runtime.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from rc_runtime.parameters import declare, declare_embodiment
from rc_runtime.process import run_node
from rc_runtime.scheduling import every


class DriverNode:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._embodiment = embodiment = declare_embodiment(node)
        name = declare(
            node, 'backend', SIM_BACKEND, 'How the robot is reached: an installed backend.'
        )
        self._backend = open_backend(name, embodiment)
        self._gate = Gate(self._backend, embodiment, clock.now)
        self._published: DriverState | None = None

        self._joints = node.create_publisher(JointState, topics.JOINT_STATES, qos.COMMAND)
        self._states = node.create_publisher(DriverState, topics.DRIVER_STATE, qos.STATE)
        node.create_subscription(ActionChunk, topics.DRIVER_COMMANDS, self._on_command, qos.COMMAND)
        if isinstance(self._backend, Simulation):
            wire_simulation(node, self._backend, embodiment)
        every(node, 0.5 / embodiment.control_rate, self._poll)
        publish_diagnostics(node, self._health)

    def close(self) -> None:
        self._gate.hold(self._gate.motion)
        self._backend.close()

    def _on_command(self, command: ActionChunk) -> None:
        if command.mode == ActionChunk.POSITION:
            self._gate.command(command.rollout_id, command.joint_names, command.values)
        else:
            self._gate.hold(command.rollout_id)

    def _poll(self) -> None:
        gate = self._gate
        if (positions := gate.poll()) is not None:
            joints = JointState(name=self._embodiment.joint_names, position=positions.tolist())
            joints.header.stamp = self._node.get_clock().now().to_msg()
            self._joints.publish(joints)
        state = DriverState(
            simulated=isinstance(self._backend, Simulation),
            rollout_id=gate.motion,
            fault=gate.fault,
            detail=gate.detail,
        )
        if state != self._published:
            self._published = state
            self._states.publish(state)
            if state.fault:
                self._node.get_logger().warning(f'Holding: {state.detail}')

    def _health(self) -> Health:
        if self._gate.unreadable:
            return Health(ERROR, f'the robot cannot be read: {self._gate.unreadable}')
        if self._gate.fault:
            return Health(WARN, f'holding: {self._gate.detail}')
        return Health(OK, 'connected')


def main() -> None:
    run_node('driver', DriverNode)


if __name__ == '__main__':
    main()
