"""Reads another node's parameters without waiting for it, and keeps them up to date."""

import math
import re
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from rc_core import clock

_ASK_AGAIN_AFTER = 1.0


class RemoteParameters:
    """Keeps a copy of another node's parameters.

    It lists the names first: a node may answer nothing at all if one name is unknown to it.
    """

    def __init__(self, node: Node, owner: str, wanted: re.Pattern[str]) -> None:
        self._node = node
        self._wanted = wanted
        self._lister = node.create_client(ListParameters, f'{owner}/list_parameters')
        self._getter = node.create_client(GetParameters, f'{owner}/get_parameters')
        self._listing: Any = None
        self._getting: Any = None
        self._names: list[str] = []
        self._asked_at = -math.inf
        self._values: dict[str, Any] | None = None

    def get(self) -> dict[str, Any] | None:
        """The wanted parameters that the node has, or None if it has not said."""
        if not (self._lister.service_is_ready() and self._getter.service_is_ready()):
            self.forget()
        elif self._getting is not None and self._getting.done():
            values = map(parameter_value_to_python, self._getting.result().values)
            self._values = dict(zip(self._names, values, strict=False))
            self._getting = None
        elif self._listing is not None and self._listing.done():
            self._names = list(filter(self._wanted.fullmatch, self._listing.result().result.names))
            self._listing = None
            self._getting = self._getter.call_async(GetParameters.Request(names=self._names))
            self._asked_at = clock.now()
        elif clock.now() - self._asked_at > _ASK_AGAIN_AFTER:
            self._give_up()
            self._listing = self._lister.call_async(ListParameters.Request())
            self._asked_at = clock.now()
        return self._values

    def forget(self) -> None:
        """Drop what the node said, because it may come back with other values."""
        self._give_up()
        self._values, self._asked_at = None, -math.inf

    def close(self) -> None:
        self._node.destroy_client(self._lister)
        self._node.destroy_client(self._getter)

    def _give_up(self) -> None:
        if self._listing is not None:
            self._lister.remove_pending_request(self._listing)
        if self._getting is not None:
            self._getter.remove_pending_request(self._getting)
        self._listing = self._getting = None
