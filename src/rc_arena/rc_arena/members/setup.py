"""Sets up a shared arena's folder: its config, ledger and certificates, and the invitations."""

import os
from collections.abc import Mapping
from pathlib import Path

import certifi
import yaml

from rc_arena.ledger.store import writing
from rc_arena.ledger.tokens import Holder
from rc_arena.members import certificates
from rc_arena.members.accounts import issue_token
from rc_arena.members.tls import check_acceptable, read_pem
from rc_arena.settings import CONFIG_NAME, ArenaSettings, read_settings
from rc_core.client.address import Address
from rc_core.client.invitations import Invitation, holds_certificates, write_invitation
from rc_core.errors import UserError
from rc_core.files import create_private
from rc_core.models import parse

ORGANISERS_INVITATION = 'organiser.invitation'

_OWN_FILES = {'certificate': 'certificate.pem', 'key': 'key.pem', 'authority': 'authority.pem'}
_AUTHORITY_KEY = 'authority-key.pem'
_HEADING = '# A shared arena. docs/shared-arena.md is the guide, and docs/arena.md has every key.\n'


def found_arena(folder: Path, address: str, organiser: Holder, given: Mapping[str, Path]) -> None:
    """`given` has the user's certificate, key and perhaps authority. Without them, all are made."""
    public = Address.parse(address)
    listen = address if public.loopback else f'0.0.0.0:{public.port}'
    paths = {name: str(path.absolute()) for name, path in given.items()} or _OWN_FILES
    config = {'ledger': 'ledger.db', 'address': address, 'listen': listen, **paths}
    parse(ArenaSettings, config)
    if given:
        trusted = _authority(paths.get('authority', '')) or certifi.contents()
        trusted = trusted.encode('ascii', 'ignore').decode()
        check_acceptable(given['certificate'], given['key'], public.bare_host, trusted)
    files = {} if given else _own_certificates(public.bare_host)
    files[CONFIG_NAME] = (_HEADING + yaml.safe_dump(config, sort_keys=False)).encode()
    for name in (*files, 'ledger.db', ORGANISERS_INVITATION):
        if os.path.lexists(folder / name):
            raise UserError(f'{folder / name} exists, and is left as it is: name another folder')
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f'cannot create {folder}: {error.strerror}') from None
    for name, content in files.items():
        create_private(folder / name, content)
    settings = read_settings(folder)
    with writing(settings.ledger, create=True):
        pass
    settings.ledger.chmod(0o600)  # SQLite gives its other files the same permissions
    invite(settings, organiser, folder / ORGANISERS_INVITATION)


def invite(settings: ArenaSettings, holder: Holder, path: Path) -> str:
    """Returns the token's id. No token is entered unless its file is written."""
    address = _public_address(settings)
    fields = holder.model_dump(exclude={'supervises'}) | {
        'address': str(address),
        'tls': bool(settings.certificate) or not address.loopback,
        'authority': _authority(settings.authority),
    }

    def deliver(token: str) -> None:
        write_invitation(path, parse(Invitation, fields | {'token': token}))

    with writing(settings.ledger) as ledger:
        return issue_token(ledger, holder, deliver).partition('.')[0]


def renew_certificate(settings: ArenaSettings) -> None:
    """The authority and the key stay, so that invitations hold and only one file changes."""
    authority_key = (
        Path(settings.authority).with_name(_AUTHORITY_KEY) if settings.authority else None
    )
    if not (settings.certificate and authority_key and authority_key.exists()):
        raise UserError(
            f'only an arena with its own CA, and with {_AUTHORITY_KEY} beside it, can renew. '
            "Otherwise replace the certificate's and the key's files: the arena takes them up"
        )
    renewed = certificates.new_certificate(
        _public_address(settings).bare_host,
        read_pem(Path(settings.key)),
        read_pem(Path(settings.authority)),
        read_pem(authority_key),
    )
    draft = Path(f'{settings.certificate}.{os.getpid()}')
    create_private(draft, renewed)
    draft.replace(settings.certificate)


def _own_certificates(host: str) -> dict[str, bytes]:
    key, authority_key = certificates.new_key(), certificates.new_key()
    authority = certificates.new_authority(authority_key)
    certificate = certificates.new_certificate(host, key, authority, authority_key)
    return {
        _OWN_FILES['certificate']: certificate,
        _OWN_FILES['key']: key,
        _OWN_FILES['authority']: authority,
        _AUTHORITY_KEY: authority_key,
    }


def _public_address(settings: ArenaSettings) -> Address:
    if not settings.address:
        raise UserError(
            "this arena's config has no `address`: `colosseum arena init` makes a shared arena"
        )
    return Address.parse(settings.address)


def _authority(path: str) -> str:
    if not path:
        return ''
    pem = read_pem(Path(path)).decode('ascii', 'ignore')
    if 'PRIVATE KEY' in pem or not holds_certificates(pem):
        raise UserError(f'{path} goes into invitations: it must hold a certificate, and no key')
    return pem
