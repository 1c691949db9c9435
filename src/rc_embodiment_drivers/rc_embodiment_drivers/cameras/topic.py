"""Reads a camera that some other ROS driver publishes, raw or compressed."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image

from rc_embodiment_drivers.cameras.feed import Feed
from rc_runtime.images import decompress, to_rgb
from rc_runtime.scheduling import every

_KINDS: dict[str, Any] = {
    'sensor_msgs/msg/Image': (Image, to_rgb),
    'sensor_msgs/msg/CompressedImage': (CompressedImage, decompress),
}


class TopicCamera:
    """Converts the images of one topic, and passes them to a feed."""

    def __init__(self, node: Node, topic: str, feed: Feed) -> None:
        self._node = node
        self._topic = topic
        self._feed = feed
        self._subscription: Any = None
        self._matched: tuple[object, ...] = ()
        every(node, 0.25, self._match_publisher)

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._matched = None, ()

    def _match_publisher(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        if len(publishers) != 1:
            count = f'{len(publishers)} nodes publish' if publishers else 'nothing publishes'
            self._refuse(f'{count} on {self._topic}')
        elif (kind := publishers[0].topic_type) not in _KINDS:
            self._refuse(f'{self._topic} carries {kind}, not images')
        elif (wanted := (kind, publishers[0].qos_profile.reliability)) != self._matched:
            self.close()
            self._matched = wanted
            self._feed.fail('')
            message, decode = _KINDS[kind]
            self._subscription = self._node.create_subscription(
                message,
                self._topic,
                lambda data: self._feed.offer(lambda: decode(deserialize_message(data, message))),
                # As reliable as the publisher: with best effort, one lost packet loses a frame.
                QoSProfile(depth=1, reliability=wanted[1]),
                raw=True,
            )

    def _refuse(self, why: str) -> None:
        self.close()
        self._feed.fail(why)
