"""The link to one ros2_control controller: its parameters, and its command topic."""

from typing import Any

from rclpy.node import Node

from rc_core.backend import RobotError
from rc_embodiment_drivers.backends.ros2_control_parameters import RemoteParameters
from rc_embodiment_drivers.backends.ros2_control_settings import JUDGED
from rc_runtime import qos


class Link:
    """A forward controller's commands carry no names, so its order is asked, never assumed."""

    def __init__(self, node: Node, name: str, kind: Any, topic: str, read_only: bool) -> None:
        self.name = name
        self.topic = f'{name}/{topic}'
        self.managed = False  # whether it runs in a controller manager, once it has answered
        self._node = node
        self._publisher = None
        if not read_only:
            self._publisher = node.create_publisher(kind, self.topic, qos.COMMAND)
        self._parameters = RemoteParameters(node, name, JUDGED)

    def settings(self) -> dict[str, Any]:
        """Its parameters. Raises RobotError unless it listens to us, and to nothing else."""
        if self._publisher is None:
            listeners = self._node.count_subscribers(self.topic)
        else:
            listeners = self._publisher.get_subscription_count()
        if not listeners:
            self._parameters.forget()
            raise RobotError(
                f'the controller {self.name} is not listening on {self.topic}: start its '
                "controller manager in the site's environment, and spawn the controller"
            )
        if self._publisher is not None and self._node.count_publishers(self.topic) > 1:
            raise RobotError(f'something else also publishes on {self.topic}')
        settings = self._parameters.get()
        if settings is None:
            raise RobotError(f'the controller {self.name} has not said which joints it has')
        if not settings.get('joints'):
            raise RobotError(f'the controller {self.name} has no `joints` parameter')
        self.managed = 'update_rate' in settings
        return settings

    def send(self, message: Any) -> None:
        if self._publisher is None:
            raise RobotError('the connection is read-only')
        self._publisher.publish(message)

    def close(self) -> None:
        self._parameters.close()
        if self._publisher is not None:
            self._node.destroy_publisher(self._publisher)
