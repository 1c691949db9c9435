"""The link to one ros2_control controller: which joints it has, and its command topic."""

from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from rc_core import clock
from rc_core.backend import RobotError
from rc_runtime import qos

_ASK_AGAIN_AFTER = 1.0


class Link:
    """A forward controller's commands carry no names, so its order is asked, never assumed."""

    def __init__(self, node: Node, name: str, kind: Any, topic: str, read_only: bool) -> None:
        self.name = name
        self._node = node
        self._topic = f'{name}/{topic}'
        self._forward = topic == 'commands'
        self._publisher = None
        if not read_only:
            self._publisher = node.create_publisher(kind, self._topic, qos.COMMAND)
        self._client = node.create_client(GetParameters, f'{name}/get_parameters')
        self._answer: Any = None
        self._asked_at = 0.0

    def joints(self) -> list[str]:
        """In the controller's order. Raises RobotError unless it is ready for our commands."""
        if self._publisher is None:
            listeners = self._node.count_subscribers(self._topic)
        else:
            listeners = self._publisher.get_subscription_count()
        if not (listeners and self._client.service_is_ready()):
            # It may come back with other joints.
            self._forget()
            raise RobotError(f'the controller {self.name} is not listening on {self._topic}')
        if self._publisher is not None and self._node.count_publishers(self._topic) > 1:
            raise RobotError(f'something else also publishes on {self._topic}')
        if self._answer is None or not self._answer.done():
            self._ask()
            raise RobotError(f'the controller {self.name} has not said which joints it has')
        values = self._answer.result().values
        if not values or not values[0].string_array_value:
            raise RobotError(f'the controller {self.name} has no `joints` parameter')
        if self._forward and values[1].string_value != 'position':
            raise RobotError(f'the controller {self.name} is not on the position interface')
        return list(values[0].string_array_value)

    def send(self, message: Any) -> None:
        if self._publisher is None:
            raise RobotError('the connection is read-only')
        self._publisher.publish(message)

    def close(self) -> None:
        self._node.destroy_client(self._client)
        if self._publisher is not None:
            self._node.destroy_publisher(self._publisher)

    def _ask(self) -> None:
        if self._answer is None or clock.now() - self._asked_at > _ASK_AGAIN_AFTER:
            self._forget()
            names = ['joints', 'interface_name'] if self._forward else ['joints']
            self._answer = self._client.call_async(GetParameters.Request(names=names))
            self._asked_at = clock.now()

    def _forget(self) -> None:
        if self._answer is not None:
            self._client.remove_pending_request(self._answer)
            self._answer = None
