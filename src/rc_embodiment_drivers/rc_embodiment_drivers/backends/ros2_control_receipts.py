"""Finds out when a controller has taken a command."""

import time

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from rc_core import clock
from rc_runtime.polling import unspun_group

_LOOK_PERIOD = 0.0005


class Receipts:
    """Follows each command with an empty request for the controller's parameters.

    The threads that answer it also take the commands, and they take commands first.
    """

    def __init__(self, node: Node, controller: str) -> None:
        self._node = node
        self._client = node.create_client(
            GetParameters, f'{controller}/get_parameters', callback_group=unspun_group(self)
        )
        self._request = 0  # its number
        self._asked_at = 0.0

    @property
    def ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def ask(self) -> None:
        self._asked_at = clock.now()
        with self._client.handle:
            self._request = self._client.handle.send_request(GetParameters.Request())

    def wait(self, deadline: float) -> float | None:
        """Return when the answer came, or None if it had not come by the deadline."""
        while True:
            overdue = clock.now() > deadline
            if (came_at := self._take_answer()) is not None:
                return came_at if came_at <= deadline else None
            if overdue:
                return None
            time.sleep(_LOOK_PERIOD)

    def close(self) -> None:
        self._node.destroy_client(self._client)

    def _take_answer(self) -> float | None:
        while True:
            with self._client.handle:
                header, _ = self._client.handle.take_response(GetParameters.Response)
            if header is None:
                return None
            if header.request_id.sequence_number == self._request:
                # DDS notes the receipt by the date, which is believed only since the request.
                age: float = time.time() - header.received_timestamp / 1e9
                return max(self._asked_at, clock.now() - max(age, 0))
