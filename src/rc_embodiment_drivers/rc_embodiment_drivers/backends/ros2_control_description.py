"""Finds the continuous joints in the URDF that a controller manager is given."""

from posixpath import dirname, join
from xml.etree.ElementTree import ParseError, fromstring

from rclpy.node import Node
from std_msgs.msg import String

from rc_core.backend import RobotError
from rc_runtime import qos
from rc_runtime.polling import Polled


class Description:
    """Listens to `robot_description` in a controller's namespace, as its manager does."""

    def __init__(self, node: Node, controller: str) -> None:
        self._node = node
        self._topic = join(dirname(controller), 'robot_description')
        self._messages = Polled(node, String, self._topic, qos.STATE)
        self._continuous: set[str] | None = None

    def continuous_joints(self) -> set[str]:
        """Raise RobotError if no URDF has come."""
        for message, _ in self._messages.take():
            try:
                joints = fromstring(message.data).findall("joint[@type='continuous']")
                self._continuous = {joint.get('name', '') for joint in joints}
            except ParseError:
                self._continuous = None
        if self._continuous is None:
            raise RobotError(f'no URDF comes on {self._topic}: start robot_state_publisher there')
        return self._continuous

    def close(self) -> None:
        self._node.destroy_subscription(self._messages.subscription)
