"""Reads and writes the file that lets one site, team or organiser into a shared arena."""

import re
import ssl
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

import yaml
from pydantic import SecretStr, field_validator, model_validator

from rc_core.client.address import Address
from rc_core.errors import UserError
from rc_core.files import create_private
from rc_core.models import Identifier, Model, read_yaml

Role = Literal['site', 'policy', 'organiser']

VERSION = 1
TOKEN = re.compile(r'[0-9a-f]{8}\.[A-Za-z0-9_-]{43}')

_LIKE_A_SECRET = re.compile(r'[0-9a-f]{8}\.[A-Za-z0-9_-]{20,}|[A-Za-z0-9_-]{43}')
_HEADING = '# An invitation to a RoboColosseum arena. Keep it secret: it is a password.\n'


class Invitation(Model):
    """Holds an arena's address, a token, and how to verify the arena."""

    version: int = VERSION
    address: str
    role: Role
    organisation: Identifier
    name: Identifier
    token: SecretStr
    tls: bool = True
    authority: str = ''  # the arena's own CA, as PEM; without it, the public ones are trusted

    @field_validator('version')
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError('this invitation needs another release of robocolosseum-ros')
        return version

    @field_validator('token')
    @classmethod
    def _is_whole(cls, token: SecretStr) -> SecretStr:
        if not TOKEN.fullmatch(token.get_secret_value()):
            raise ValueError('it is damaged: get the file again, as an attachment')
        return token

    @field_validator('authority')
    @classmethod
    def _is_a_certificate(cls, text: str) -> str:
        if text and not holds_certificates(text):
            raise ValueError('it is damaged: get the file again, as an attachment')
        return text

    @model_validator(mode='after')
    def _keeps_its_token_private(self) -> 'Invitation':
        try:
            loopback = Address.parse(self.address).loopback
        except UserError as error:
            raise ValueError(str(error)) from None
        if not (self.tls or loopback):
            raise ValueError('without TLS, the address must be a loopback one')
        return self


def holds_certificates(pem: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError, ValueError):
        return False
    return True


def read_invitation(path: Path, role: Role | None = None) -> Invitation:
    """A mail program saves a file for all to read, so this takes that right away."""
    try:
        invitation = read_yaml(Invitation, path)
    except UserError as error:
        problem = str(error).removeprefix(f'{path}: ')
        words = f'{path} is not a usable invitation: {_LIKE_A_SECRET.sub("...", problem)}'
        raise UserError(TOKEN.sub('...', words)) from None
    with suppress(OSError):  # a read-only mount
        if (mode := path.stat().st_mode) & stat.S_IRWXO:
            path.chmod(stat.S_IMODE(mode) & stat.S_IRWXU)
    if role and invitation.role != role:
        raise UserError(
            f'{path} has the role {invitation.role}, and this needs the role {role}: '
            f"ask the arena's organiser for `colosseum arena invite {role}`"
        )
    return invitation


def write_invitation(path: Path, invitation: Invitation) -> None:
    fields = invitation.model_dump(exclude={'authority'})
    fields['token'] = invitation.token.get_secret_value()
    text = _HEADING + yaml.safe_dump(fields, sort_keys=False)
    if invitation.authority:
        text += 'authority: |\n' + ''.join(
            f'  {line}\n' for line in invitation.authority.splitlines()
        )
    create_private(path, text.encode())
