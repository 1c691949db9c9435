"""Polls fast topics, since waking rclpy's executor costs about a millisecond a message."""

import time
from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile

from rc_core import clock


def unspun_group(owner: object) -> MutuallyExclusiveCallbackGroup:
    """Make a group that executors leave alone, because `owner` keeps it busy."""
    group = MutuallyExclusiveCallbackGroup()
    group.add_entity(owner)
    group.beginning_execution(owner)
    return group


class Polled:
    """Leaves a topic's messages in DDS, up to the profile's depth, until its owner takes them."""

    def __init__(
        self, node: Node, kind: Any, topic: str, profile: QoSProfile, *, raw: bool = False
    ) -> None:
        self.subscription = node.create_subscription(
            kind, topic, lambda _: None, profile, callback_group=unspun_group(self), raw=raw
        )
        self._depth = profile.depth
        self._taken_at = clock.now()

    def take(self) -> Iterator[tuple[Any, float]]:
        """Each waiting message, oldest first, and when it came."""
        subscription = self.subscription
        earliest, self._taken_at = self._taken_at, clock.now()
        for _ in range(self._depth):
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
            if taken is None:
                return
            message, info = taken
            # DDS notes the receipt by the date, which is believed only between two takes.
            age = time.time() - info['received_timestamp'] / 1e9
            yield message, max(earliest, clock.now() - max(age, 0))


class Sampled(Polled):
    """Gives a topic's newest message while it is fresh. Those in between are never deserialized."""

    def __init__(
        self, node: Node, kind: Any, topic: str, profile: QoSProfile, max_age: float
    ) -> None:
        super().__init__(node, kind, topic, profile)
        self._max_age = max_age
        self._newest: tuple[Any, float] = (None, 0.0)

    def get(self, since: float = 0.0) -> Any:
        """None if there is none, it is stale, or it came before `since`."""
        for taken in self.take():
            self._newest = taken
        message, came_at = self._newest
        return message if came_at >= max(since, clock.now() - self._max_age) else None
