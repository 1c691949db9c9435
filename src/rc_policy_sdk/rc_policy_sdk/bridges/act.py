"""Speaks MolmoAct2's protocol: JSON posted to /act."""

import json
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPSConnection

from rc_core.errors import UserError
from rc_policy_sdk.bridges import remote
from rc_policy_sdk.bridges.arrays import MAX_REPLY_BYTES, write_json_numpy
from rc_policy_sdk.bridges.bridge import Inputs, flat_request

SCHEMES = ('http', 'https')

# Not every server has the health check.
_UP = (HTTPStatus.OK, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)


class ActClient(remote.ServerClient):
    """Asks a MolmoAct2 server. It connects for each call, since servers drop idle connections."""

    def _connect(self) -> None:
        status, body = self._fetch('GET')
        if status not in _UP:
            kind = remote.ServerDownError if status >= HTTPStatus.BAD_GATEWAY else UserError
            raise kind(_describe(status, body))

    def _ask(self, inputs: Inputs) -> object:
        request = flat_request(inputs, self._profile, 'state', 'instruction')
        status, body = self._fetch('POST', json.dumps(request, default=write_json_numpy).encode())
        if status != HTTPStatus.OK:
            raise UserError(_describe(status, body))
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            raise UserError(f'the reply is not JSON: {body.decode(errors="replace")}') from None

    def _fetch(self, method: str, body: bytes | None = None) -> tuple[int, bytes]:
        server, url = self._server, self._server.url
        path = url.path if url.path.strip('/') else '/act'
        headers = {'Content-Type': 'application/json'}
        if server.key:
            headers['Authorization'] = f'Bearer {server.key}'
        kind = HTTPSConnection if url.scheme == 'https' else HTTPConnection
        with closing(kind(server.host, server.port, timeout=remote.CONNECT_SECONDS)) as connection:
            with remote.dialling():
                connection.connect()
            connection.sock.settimeout(None)
            with remote.time_limit(connection.sock):
                connection.request(method, path + (url.query and f'?{url.query}'), body, headers)
                with connection.getresponse() as response:
                    content = response.read(MAX_REPLY_BYTES + 1)
        if len(content) > MAX_REPLY_BYTES:
            raise UserError(f'the reply exceeds the limit of {MAX_REPLY_BYTES} bytes')
        return response.status, content


def _describe(status: int, body: bytes) -> str:
    return f'HTTP {status}: {body.decode(errors="replace")}'
