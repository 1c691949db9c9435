"""Keeps the newest message on a topic, for as long as it is fresh."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from rc_core import clock


class Latest:
    """Subscribes to a topic, and gives its newest message to any thread."""

    def __init__(
        self,
        node: Node,
        kind: Any,
        topic: str,
        profile: QoSProfile,
        max_age: float,
        on_message: Callable[[Any], None] | None = None,
    ) -> None:
        self._max_age = max_age
        self._on_message = on_message
        self._newest: tuple[Any, float] | None = None
        node.create_subscription(kind, topic, self._receive, profile)

    def get(self) -> Any:
        """The message, or None if there is none or it is stale."""
        newest = self._newest  # read once, so that any thread may call this
        if newest is None:
            return None
        message, came_at = newest
        return message if clock.now() - came_at <= self._max_age else None

    def _receive(self, message: Any) -> None:
        self._newest = (message, clock.now())
        if self._on_message:
            self._on_message(message)
