"""Speaks openpi's protocol: msgpack over a WebSocket, after a greeting from the server."""

import logging
import socket
from typing import Any

from websockets import ConnectionClosed
from websockets.sync.client import connect

from rc_core.errors import UserError
from rc_policy_sdk.bridges import remote
from rc_policy_sdk.bridges.arrays import MAX_REPLY_BYTES, pack, unpack, write_openpi
from rc_policy_sdk.bridges.bridge import Inputs, flat_request

SCHEMES = ('ws', 'wss')

# The library logs its headers, and a broken connection just as a side of a blinded pair stops.
_SILENT = logging.Logger('websockets', logging.CRITICAL + 1)


class WebSocketClient(remote.ServerClient):
    """Exchanges messages in the framing that openpi and RoboArena share."""

    greeting: dict[Any, Any]

    def _connect(self) -> None:
        server = self._server
        with remote.dialling():
            line = socket.create_connection((server.host, server.port), remote.CONNECT_SECONDS)
        self._resources.enter_context(line).settimeout(None)
        # Inference blocks the server's loop: meanwhile it answers no ping, and greets nobody.
        connection = connect(
            server.url.geturl(),
            sock=line,
            additional_headers={'Authorization': f'Api-Key {server.key}'} if server.key else None,
            compression=None,
            open_timeout=remote.REPLY_SECONDS,
            ping_interval=None,
            close_timeout=0.5,
            max_size=MAX_REPLY_BYTES,
            logger=_SILENT,
        )
        self._connection = self._resources.enter_context(connection)
        self.greeting = read_map(self._connection.recv(remote.REPLY_SECONDS))

    def _exchange(self, request: dict[str, Any]) -> str | bytes:
        with remote.time_limit(self._connection.socket):
            self._send(request)
            return self._connection.recv()

    def _send(self, request: dict[str, Any]) -> None:
        self._connection.send(pack(request, write_openpi))

    def _request(self, inputs: Inputs) -> dict[str, Any]:
        return flat_request(inputs, self._profile, 'observation/state', 'prompt')

    def _ask(self, inputs: Inputs) -> object:
        request = self._request(inputs)
        try:
            return read_map(self._exchange(request))
        except ConnectionClosed as closed:
            # A server that was blocked may take its own silence for ours, and hang up.
            if not (closed.rcvd and closed.rcvd.reason == 'keepalive ping timeout'):
                raise
        self._resources.close()
        self._connect()
        return read_map(self._exchange(request))


class OpenpiClient(WebSocketClient):
    """Asks an openpi server, and refuses one that speaks RoboArena's dialect."""

    def _connect(self) -> None:
        super()._connect()
        if 'n_external_cameras' in self.greeting:
            raise UserError("it speaks RoboArena's dialect: use --roboarena")


def read_map(message: str | bytes) -> dict[Any, Any]:
    if isinstance(message, str):
        raise UserError(f'failed: {message}')
    content = unpack(message)
    if not isinstance(content, dict):
        raise UserError(f'it sent a {type(content).__name__}, not a map')
    return content
