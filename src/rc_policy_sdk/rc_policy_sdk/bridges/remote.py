"""Handles the address, the key and reconnection for the clients of all servers."""

import os
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from rc_core.errors import UserError
from rc_policy_sdk.bridges.bridge import Inputs
from rc_policy_sdk.profiles.profile import Profile

KEY_VARIABLE = 'COLOSSEUM_SERVER_KEY'
CONNECT_SECONDS = 10.0
# The arena decides what is late, and a rollout outlives a late reply. This only frees the slot.
REPLY_SECONDS = 600.0
RESTART_SECONDS = 30.0
_PORTS = {'ws': 80, 'http': 80, 'wss': 443, 'https': 443}


class ServerDownError(UserError):
    """Says that nothing answers at the server's address."""


@dataclass(frozen=True)
class Server:
    """Holds a server's address and key."""

    url: SplitResult = field(repr=False)
    host: str
    port: int
    key: str = field(repr=False)

    @classmethod
    def parse(cls, text: str, *schemes: str) -> 'Server':
        """A bare host:port takes the first scheme."""
        if '@' in text.partition('?')[0]:
            raise UserError(f'keep credentials out of the URL: put the key in ${KEY_VARIABLE}')
        try:
            url = urlsplit(text if '://' in text else f'{schemes[0]}://{text}')
            port = url.port or _PORTS.get(url.scheme)
        except ValueError:
            port = None
        if not (port and url.hostname and url.scheme in schemes):
            forms = ' or '.join(f'{scheme}://HOST:PORT' for scheme in schemes)
            raise UserError(f'{text.partition("?")[0]!r} is not an address of the form {forms}')
        key = os.environ.get(KEY_VARIABLE, '').strip()
        if not (key.isascii() and key.isprintable()):
            raise UserError(f'${KEY_VARIABLE} has a character that no header can carry')
        return cls(url, url.hostname, port, key)

    def __str__(self) -> str:
        return self.url.netloc


class ServerClient(ABC):
    """Talks to a server. Each episode gets a connection of its own, which any failure closes.

    So no reply is ever left unread, to be taken for the answer to a later observation.
    """

    def __init__(self, server: Server, profile: Profile) -> None:
        """Raises a UserError at once if the server is down, or does not suit the profile."""
        self._server = server
        self._profile = profile
        self._resources = ExitStack()
        with self._reporting_failures():
            self._connect()

    @abstractmethod
    def _connect(self) -> None:
        """Raises ServerDownError if nothing listens."""

    @abstractmethod
    def _ask(self, inputs: Inputs) -> object: ...

    def _begin_episode(self) -> None:  # noqa: B027 - two of the protocols have no reset
        pass

    def reset(self) -> None:
        patience = time.monotonic() + RESTART_SECONDS
        while True:
            self._resources.close()
            try:
                with self._reporting_failures():
                    self._connect()
                    return self._begin_episode()
            except ServerDownError:
                if time.monotonic() > patience:
                    raise
                time.sleep(0.2)

    def infer(self, inputs: Inputs) -> object:
        with self._reporting_failures():
            reply = self._ask(inputs)
            if isinstance(reply, dict) and reply.get('error'):
                raise UserError(f'failed: {reply["error"]}')
            return reply

    def close(self) -> None:
        self._resources.close()

    @contextmanager
    def _reporting_failures(self) -> Iterator[None]:
        """A failure's text goes to the arena, and servers and libraries quote what was sent."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - each transport has errors of its own
            self._resources.close()
            text = (
                str(error) if isinstance(error, UserError) else f'{type(error).__name__}: {error}'
            )
            for secret in filter(None, (self._server.key, self._server.url.query)):
                text = text.replace(secret, '[hidden]')
            kind = ServerDownError if isinstance(error, ServerDownError) else UserError
            # A server's traceback is long, and must not steer a terminal.
            if len(text) >= 3000:
                text = f'{text[:200]} ... {text[-2800:]}'
            text = ''.join(c for c in text if c.isprintable() or c == '\n')
            raise kind(f'the server at {self._server}: {text}') from None


@contextmanager
def dialling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ServerDownError(f'cannot connect ({error.strerror or error})') from None


@contextmanager
def time_limit(connection: socket.socket) -> Iterator[None]:
    """For a whole exchange: a socket's own timeout starts again with each byte."""
    expired = threading.Event()

    def hang_up() -> None:
        expired.set()
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(REPLY_SECONDS, hang_up)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if expired.is_set():
            raise no_reply()


def no_reply() -> UserError:
    return UserError(f'no reply in {REPLY_SECONDS:g} s')
