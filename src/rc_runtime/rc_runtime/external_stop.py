"""Listens to the site's external stop, from any kind of publisher."""

from rclpy.node import Node
from std_msgs.msg import Bool

from rc_runtime import qos, topics
from rc_runtime.polling import Polled


class ExternalStop:
    """Follows whether the external stop is on."""

    def __init__(self, node: Node) -> None:
        self._node = node
        # Twice, to hear both a best-effort publisher and a value that was latched earlier.
        self._inputs = [Polled(node, Bool, topics.EXTERNAL_STOP, q) for q in (qos.PULSE, qos.STATE)]
        self._on = False

    @property
    def publishers(self) -> int:
        return int(self._node.count_publishers(self._inputs[0].subscription.topic_name))

    def changes(self) -> list[bool]:
        """Every value since the last call, oldest first, so that a short pulse is not missed."""
        heard = [taken for polled in self._inputs for taken in polled.take()]
        values = [message.data for message, _ in sorted(heard, key=lambda taken: taken[1])]
        if values:
            self._on = values[-1]
        return values

    def is_on(self) -> bool:
        self.changes()
        return self._on
