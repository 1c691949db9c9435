"""Parses the arena's address, as users write it."""

import ipaddress
import re
from dataclasses import dataclass

from rc_core.errors import UserError

_HOST_AND_PORT = re.compile(r'(\[[0-9A-Fa-f:.]+\]|[\w.-]+):([0-9]{1,5})')


@dataclass(frozen=True)
class Address:
    """Holds a host and a port."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> 'Address':
        match = _HOST_AND_PORT.fullmatch(text)
        if not match or int(match[2]) > 65535:
            raise UserError(f'{text!r} is not an address of the form host:port')
        return cls(match[1], int(match[2]))

    @staticmethod
    def is_written(text: str) -> bool:
        return _HOST_AND_PORT.fullmatch(text) is not None

    @property
    def bare_host(self) -> str:
        """Without an IPv6 address's brackets."""
        return self.host.strip('[]')

    @property
    def loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.bare_host).is_loopback
        except ValueError:
            return self.host == 'localhost'

    def __str__(self) -> str:
        return f'{self.host}:{self.port}'
