"""Provides the arena's end of TLS."""

import logging
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc

from rc_core.errors import UserError

_log = logging.getLogger('rc_arena')


class Identity:
    """Reads its files again for each connection, so that a renewal needs no restart."""

    def __init__(self, certificate: Path, key: Path) -> None:
        self._certificate, self._key = certificate, key
        self._seen = self._read()
        _server_context(certificate, key)
        # gRPC holds no reference of its own to these.
        self.credentials = grpc.dynamic_ssl_server_credentials(self._configuration(), self._renewed)

    def _read(self) -> tuple[bytes, bytes]:
        return read_pem(self._key), read_pem(self._certificate)

    def _configuration(self) -> Any:
        return grpc.ssl_server_certificate_configuration([self._seen])

    def _renewed(self) -> Any:
        """None keeps the certificate in use."""
        with suppress(UserError):  # in the middle of being replaced
            if (files := self._read()) != self._seen:
                self._seen = files
                try:
                    _server_context(self._certificate, self._key)
                except UserError as error:
                    _log.error('The earlier certificate stays in use: %s', error)
                else:
                    return self._configuration()
        return None


def read_pem(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f'cannot read {path}: {error.strerror}') from None


def check_acceptable(certificate: Path, key: Path, host: str, trusted: str) -> None:
    """Shakes hands in memory, as a client that trusts these authorities would."""
    to_server, to_client = ssl.MemoryBIO(), ssl.MemoryBIO()
    server = _server_context(certificate, key).wrap_bio(to_server, to_client, server_side=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=trusted)
    client = context.wrap_bio(to_client, to_server, server_hostname=host)
    try:
        for end in (client, server, client):
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
    except ssl.SSLCertVerificationError as error:
        raise UserError(
            f'clients would refuse {certificate}: {error.verify_message.rstrip(".")}. It must be '
            f'for {host}, in date, and followed by its chain; a private CA goes in --authority'
        ) from None


def _server_context(certificate: Path, key: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password='')
    except ssl.SSLError:
        raise UserError(
            f'{certificate} and {key} are not a certificate and its key, '
            'in PEM form and without a password'
        ) from None
    except OSError as error:
        raise UserError(f'cannot read {certificate} or {key}: {error.strerror}') from None
    return context
