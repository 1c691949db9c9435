"""Connects any client to an arena.

`arena` is a single lab's loopback host:port, or the path of an invitation. So a token is never in
a parameter or a command line.
"""

import ipaddress
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import certifi
import grpc

from rc_core.client.address import Address
from rc_core.client.invitations import TOKEN, Invitation, Role, holds_certificates, read_invitation
from rc_core.errors import UserError
from rc_core.wire import CLIENT_OPTIONS

PROXY_CA = 'COLOSSEUM_PROXY_CA'
_CLOSING_SECONDS = 2.0


def names_a_file(arena: str) -> bool:
    return not Address.is_written(arena)


def invitation_of(arena: str, role: Role | None = None) -> Invitation | None:
    """None for a single lab. Raises a UserError unless `arena` is fit to connect to."""
    if TOKEN.search(arena):
        raise UserError("give the path of the invitation's file, never the token in it")
    if not names_a_file(arena):
        if not Address.parse(arena).loopback:
            raise UserError(
                f'{arena} is not a loopback address, and nothing is sent unencrypted to another '
                "machine: give the path of an invitation from the arena's organiser"
            )
        return None
    if not os.path.lexists(path := os.path.expanduser(arena)):  # noqa: PTH111 - Path's can raise
        raise UserError(f'{arena!r} is not an address of the form host:port, nor a file')
    return read_invitation(Path(path), role)


def arena_address(arena: str) -> Address:
    invitation = invitation_of(arena)
    return Address.parse(invitation.address if invitation else arena)


def open_channel(arena: str) -> grpc.Channel:
    """It connects when first used, and again whenever needed."""
    invitation = invitation_of(arena)
    if invitation is None:
        return grpc.insecure_channel(f'dns:///{arena}', CLIENT_OPTIONS)
    target = f'dns:///{invitation.address}'
    if invitation.tls:
        options: dict[str, object] = dict(CLIENT_OPTIONS)
        if proxy := proxy_for(Address.parse(invitation.address)):
            options |= {'grpc.enable_http_proxy': 1, 'grpc.http_proxy': proxy.geturl()}
        credentials = grpc.ssl_channel_credentials(trusted_authorities(invitation).encode())
        channel = grpc.secure_channel(target, credentials, list(options.items()))
    else:
        channel = grpc.insecure_channel(target, CLIENT_OPTIONS)
    return grpc.intercept_channel(channel, _Bearer(invitation))


def close_or_abandon(close: Callable[[], None]) -> None:
    """Ctrl-C inside gRPC can leave a half-made call, for which closing its channel never ends."""
    closer = threading.Thread(target=close, daemon=True)
    closer.start()
    closer.join(_CLOSING_SECONDS)


def trusted_authorities(invitation: Invitation) -> str:
    """As PEM. An arena's own CA shuts the public ones out."""
    trusted = invitation.authority or certifi.contents()
    if file := os.environ.get(PROXY_CA):
        try:
            extra = Path(file).expanduser().read_bytes().decode('ascii', 'ignore')
        except OSError as error:
            raise UserError(f'{PROXY_CA}: cannot read {file}: {error.strerror}') from None
        if not holds_certificates(extra):
            raise UserError(f'{PROXY_CA}: {file} holds no certificate in PEM form')
        trusted += f'\n{extra}'
    return trusted.encode('ascii', 'ignore').decode()


def proxy_for(address: Address) -> SplitResult | None:
    """From https_proxy and no_proxy, in either case. It may hold a password: never show it."""
    proxies = getproxies_environment()
    if address.loopback or 'https' not in proxies or _is_exempt(address, proxies):
        return None
    text = proxies['https']
    with suppress(ValueError):
        proxy = urlsplit(text if '://' in text else f'http://{text}')
        if proxy.scheme == 'http' and proxy.hostname and proxy.port:
            return proxy._replace(path='')
    raise UserError('https_proxy must have the form http://[USER:PASSWORD@]HOST:PORT')


def _is_exempt(address: Address, proxies: dict[str, str]) -> bool:
    """gRPC reads no_proxy too, and knows ranges such as 10.0.0.0/8, which Python does not."""
    for entry in proxies.get('no', '').split(','):
        with suppress(ValueError):
            network = ipaddress.ip_network(entry.strip(), strict=False)
            if ipaddress.ip_address(address.bare_host) in network:
                return True
    return bool(proxy_bypass_environment(str(address), proxies))


class _Bearer(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Adds the token to each call. gRPC's own call credentials start a thread for every call."""

    def __init__(self, invitation: Invitation) -> None:
        self._token = invitation.token

    def _intercept(self, *args: Any, **_: Any) -> Any:
        call, details, request = args
        header = ('authorization', f'Bearer {self._token.get_secret_value()}')
        return call(details._replace(metadata=(*(details.metadata or ()), header)), request)

    intercept_unary_unary = intercept_unary_stream = _intercept
    intercept_stream_unary = intercept_stream_stream = _intercept
