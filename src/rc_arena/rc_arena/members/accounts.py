"""Keeps organisations and their tokens. An arena is shared from its first organisation on."""

import hashlib
import secrets
from collections.abc import Callable
from typing import Any

from sqlite_utils import Database

from rc_arena.ledger.store import Ledger
from rc_core.client.invitations import Role
from rc_core.errors import UserError
from rc_core.models import Identifier, Line, Model, parse


class Holder(Model):
    """Says whom a token is for, and in which role."""

    role: Role
    organisation: Identifier
    name: Identifier  # a site's token serves the site of this name, and no other
    supervises: bool = False  # whether this site runs new policies' first trials


class Account(Holder):
    """Identifies an issued token and its holder."""

    id: str  # the start of its token, and no secret


class _Revocation(Model):
    token_id: str
    reason: Line


def is_shared(db: Database) -> bool:
    return db.execute('select max(seq) from organisations').fetchone()[0] is not None


def token_hash(token: str) -> str:
    """A token is 256 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()


def issue_token(
    ledger: Ledger, holder: Holder, deliver: Callable[[str], None] = lambda _: None
) -> str:
    """Enters the organisation if it is new, and the token's hash, unless `deliver` raises."""
    if holder.supervises and holder.role != 'site':
        raise UserError('only a site can supervise')
    token_id = secrets.token_hex(4)
    token = f'{token_id}.{secrets.token_urlsafe(32)}'
    with ledger.transaction():
        namesakes = ledger.rows('tokens', role='site', name=holder.name)
        for earlier in namesakes if holder.role == 'site' else ():
            if earlier['organisation'] != holder.organisation:
                raise UserError(f'the site name {holder.name} belongs to {earlier["organisation"]}')
        if not ledger.rows('organisations', name=holder.organisation):
            ledger.append('organisations', {'name': holder.organisation})
        ledger.append('tokens', holder.model_dump() | {'id': token_id, 'hash': token_hash(token)})
        deliver(token)
    return token


def revoke_token(ledger: Ledger, token_id: str, reason: str) -> None:
    if not ledger.rows('tokens', id=token_id):
        raise UserError('no invitation has that id: `colosseum arena invitations` lists them')
    if ledger.rows('revocations', token_id=token_id):
        raise UserError(f'token {token_id} is revoked already')
    revocation = parse(_Revocation, {'token_id': token_id, 'reason': reason})
    ledger.append('revocations', revocation.model_dump())


def read_accounts(ledger: Ledger) -> dict[str, Account]:
    """Those that are not revoked, by their tokens' hashes."""
    rows = ledger.db.query("""select hash, id, role, organisation, name, supervises from tokens
        where id not in (select token_id from revocations)""")
    return {row.pop('hash'): Account(**row) for row in rows}


def list_invitations(db: Database) -> list[dict[str, Any]]:
    rows = db.query("""select id, role, organisation, name, supervises,
        tokens.recorded_at as issued, revocations.recorded_at as revoked, reason
        from tokens left join revocations on token_id = id order by tokens.seq""")
    return [row | {'supervises': bool(row['supervises'])} for row in rows]


def require_shared(ledger: Ledger) -> list[str]:
    """The organisations' names."""
    names = [row['name'] for row in ledger.db.query('select name from organisations')]
    if not names:
        raise UserError("this is a single lab's ledger: give a shared arena's folder last")
    return names
