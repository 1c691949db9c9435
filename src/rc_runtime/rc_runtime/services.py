"""Serves services that answer with `success` and `message`, and makes calls that never hang."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from rc_core import clock
from rc_core.errors import UserError
from rc_core.problems import not_running, with_advice
from rc_runtime.scheduling import every

CALL_DEADLINE = 5.0

OnReply = Callable[[Any], object]


def serve(node: Node, kind: Any, name: str, handle: Callable[[Any], object]) -> None:
    """`handle` refuses by raising a UserError, and may return more fields as a dict."""

    def callback(request: Any, _: Any) -> Any:
        try:
            fields = handle(request)
        except UserError as error:
            return kind.Response(success=False, message=str(error))
        return kind.Response(success=True, **(fields if isinstance(fields, dict) else {}))

    node.create_service(kind, name, callback)


class Caller:
    """Calls services without blocking. An absent or silent server becomes a refusal."""

    def __init__(self, node: Node, services: dict[str, Any]) -> None:
        self._clients = {name: node.create_client(kind, name) for name, kind in services.items()}
        self._waiting: dict[Any, tuple[str, float, OnReply]] = {}
        every(node, 0.5, self._expire)

    @property
    def ready(self) -> bool:
        return all(client.service_is_ready() for client in self._clients.values())

    def call(self, name: str, on_reply: OnReply, /, **fields: object) -> None:
        client = self._clients[name]
        if not client.service_is_ready():
            self._refuse(name, on_reply, with_advice([not_running(_server_of(name))]))
            return
        future = client.call_async(client.srv_type.Request(**fields))
        self._waiting[future] = (name, clock.now() + CALL_DEADLINE, on_reply)
        future.add_done_callback(self._answer)

    def _answer(self, future: Any) -> None:
        if waiting := self._waiting.pop(future, None):
            _, _, on_reply = waiting
            on_reply(future.result())

    def _expire(self) -> None:
        for future, (name, deadline, on_reply) in list(self._waiting.items()):
            if clock.now() > deadline:
                del self._waiting[future]
                self._clients[name].remove_pending_request(future)
                why = f'the {_server_of(name)} did not answer. It may still have acted.'
                self._refuse(name, on_reply, why)

    def _refuse(self, name: str, on_reply: OnReply, why: str) -> None:
        on_reply(self._clients[name].srv_type.Response(message=why))


def _server_of(service: str) -> str:
    return service.split('/')[0].replace('_', ' ')
