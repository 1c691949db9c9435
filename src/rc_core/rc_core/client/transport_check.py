"""Goes gRPC's way to an arena step by step, since gRPC itself says little of why it failed."""

import base64
import re
import socket
import ssl
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import SplitResult, unquote

from rc_core.client.address import Address
from rc_core.client.connection import PROXY_CA, proxy_for, trusted_authorities
from rc_core.client.invitations import Invitation
from rc_core.verdicts import FAIL, OK, WARN, Verdict

STEP_SECONDS = 5.0
WARN_DAYS = 21

# OpenSSL's X509_V_ERR_ numbers.
_NOT_YET_VALID, _EXPIRED, _OTHER_HOST, _OTHER_IP = 9, 10, 62, 64
_RENEW = 'The organiser renews it: `colosseum arena renew`.'


class _LayerError(Exception):
    """Reports the layer that failed.

    Its arguments are the layer, what was found, and how to mend it.
    """


def check_transport(invitation: Invitation) -> Verdict:
    """The first layer that fails, or else the certificate's standing."""
    address = Address.parse(invitation.address)
    try:
        proxy = proxy_for(address)
        with closing(_tunnel(proxy, address) if proxy else _dial(address)) as line:
            if not invitation.tls:
                return Verdict(OK, 'TCP', f'{address} answers, on loopback and without TLS')
            days = _shake_hands(line, address, trusted_authorities(invitation))
    except _LayerError as error:
        return Verdict(FAIL, *error.args)
    way = f', through the proxy {_shown(proxy)}' if proxy else ''
    text = f'the certificate of {address.host} holds for {days:.0f} more days{way}'
    return (
        Verdict(WARN, 'TLS expiry', text, _RENEW) if days < WARN_DAYS else Verdict(OK, 'TLS', text)
    )


def _shown(proxy: SplitResult) -> str:
    """Without its password."""
    return proxy.netloc.rpartition('@')[2]


def _dial(address: Address) -> socket.socket:
    behind_proxy = 'If this network has a proxy, set https_proxy.'
    try:
        return socket.create_connection((address.bare_host, address.port), STEP_SECONDS)
    except (socket.gaierror, UnicodeError):
        mend = f"Check this computer's network, and the name with the organiser. {behind_proxy}"
        raise _LayerError('DNS', f'the name {address.host} is not known here', mend) from None
    except OSError as error:
        mend = f'Ask whether the arena runs, and whether firewalls pass its port. {behind_proxy}'
        raise _LayerError('TCP', f'nothing answers at {address}: {_why(error)}', mend) from None


def _tunnel(proxy: SplitResult, address: Address) -> socket.socket:
    headers = {}
    if proxy.username is not None:
        secret = unquote(proxy.netloc.rpartition('@')[0]).encode()
        headers['Proxy-Authorization'] = f'Basic {base64.b64encode(secret).decode()}'
    connection = HTTPConnection(str(proxy.hostname), proxy.port, STEP_SECONDS)
    connection.set_tunnel(address.host, address.port, headers)
    try:
        connection.connect()
    except (OSError, HTTPException, UnicodeError) as error:
        reached = connection.sock is not None
        connection.close()
        status = re.match(r'Tunnel connection failed: (\d+)', str(error))
        if status and status[1] == '407':
            text = 'wants a user and password, or refuses yours'
            mend = 'Set https_proxy to http://USER:PASSWORD@HOST:PORT. Only Basic log-ins work.'
        elif status or reached:
            text = f'does not connect to {address} ({status[1] if status else _why(error)})'
            mend = (
                f'Ask whether the arena runs, and have the proxy allow CONNECT to {address}. '
                f'If the arena is inside your network, add {address.host} to no_proxy.'
            )
        else:
            text, mend = f'cannot be reached: {_why(error)}', 'Correct https_proxy, or unset it.'
        raise _LayerError('proxy', f'{_shown(proxy)} {text}', mend) from None
    line: socket.socket = connection.sock
    return line


def _shake_hands(line: socket.socket, address: Address, trusted: str) -> float:
    """Returns the days that the certificate has left."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=trusted)
    context.set_alpn_protocols(['h2'])
    try:
        with context.wrap_socket(line, server_hostname=address.bare_host) as secure:
            protocol, certificate = secure.selected_alpn_protocol(), secure.getpeercert() or {}
    except ssl.SSLCertVerificationError as error:
        raise _refused_certificate(error, address) from None
    except OSError as error:
        mend = 'Ask whether the arena runs on that port, and with a `certificate`.'
        raise _LayerError('TLS', f'{address} does not speak TLS: {_why(error)}', mend) from None
    if protocol != 'h2':
        mend = f'If a proxy inspects TLS, have it pass {address.host} through untouched.'
        raise _LayerError('HTTP/2', f'what answers for {address} does not speak HTTP/2', mend)
    return (ssl.cert_time_to_seconds(str(certificate['notAfter'])) - time.time()) / 86400


def _refused_certificate(error: ssl.SSLCertVerificationError, address: Address) -> _LayerError:
    if error.verify_code in (_NOT_YET_VALID, _EXPIRED):
        state = 'has expired' if error.verify_code == _EXPIRED else 'is not valid yet'
        mend = f"Check this computer's date. If that is right: {_RENEW}"
        return _LayerError('TLS expiry', f'the certificate of {address.host} {state}', mend)
    if error.verify_code in (_OTHER_HOST, _OTHER_IP):
        mend = "The invitation's `address` and the arena's certificate must name the same host."
        return _LayerError('TLS name', f'the certificate is not for {address.host}', mend)
    return _LayerError(
        'TLS CA',
        f'no trusted authority has signed the certificate: {error.verify_message}',
        f"If your company's proxy inspects TLS, set {PROXY_CA} to the PEM file of its CA. "
        'Otherwise this is not the arena that invited you: ask the organiser.',
    )


def _why(error: Exception) -> str:
    return str(getattr(error, 'reason', None) or getattr(error, 'strerror', None) or error)[:100]
