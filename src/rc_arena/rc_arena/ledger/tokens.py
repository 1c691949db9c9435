"""Enters and looks up organisations and tokens. An arena is shared from its first organisation."""

from typing import NamedTuple

from rc_arena.ledger.store import Ledger, as_model
from rc_core.client.invitations import Role
from rc_core.models import Identifier, Model


class Holder(Model):
    """Says whom a token is for, and in which role."""

    role: Role
    organisation: Identifier
    name: Identifier  # a site's token serves the site of this name, and no other
    supervises: bool = False  # whether this site runs new policies' first trials


class Account(Holder):
    """Identifies an issued token and its holder."""

    id: str  # the start of its token, and no secret


class IssuedToken(NamedTuple):
    """Describes a token as the organiser's list shows it, without its secret."""

    id: str
    role: str
    organisation: str
    name: str
    supervises: bool
    issued: str
    revoked: str | None
    reason: str | None  # for revoking it


def is_shared(ledger: Ledger) -> bool:
    return ledger.newest('organisations') > 0


def read_organisations(ledger: Ledger) -> list[str]:
    return sorted(row['name'] for row in ledger.rows('organisations'))


def add_token(ledger: Ledger, account: Account, token_hash: str) -> None:
    """Enter a token's hash, and its organisation if that is new."""
    if not ledger.rows('organisations', name=account.organisation):
        ledger.append('organisations', {'name': account.organisation})
    ledger.append('tokens', account.model_dump() | {'hash': token_hash})


def add_revocation(ledger: Ledger, token_id: str, reason: str) -> None:
    ledger.append('revocations', {'token_id': token_id, 'reason': reason})


def read_accounts(ledger: Ledger) -> dict[str, Account]:
    """Return the accounts that are not revoked, by their tokens' hashes."""
    rows = ledger.query('select * from tokens where id not in (select token_id from revocations)')
    return {row['hash']: as_model(Account, row) for row in rows}


def read_tokens(ledger: Ledger) -> list[IssuedToken]:
    """Return every token that was issued, oldest first."""
    rows = ledger.query("""select id, role, organisation, name, supervises,
        tokens.recorded_at as issued, revocations.recorded_at as revoked, reason
        from tokens left join revocations on token_id = id order by tokens.seq""")
    return [IssuedToken(**row)._replace(supervises=bool(row['supervises'])) for row in rows]


def read_invited_sites(ledger: Ledger) -> dict[str, str]:
    """Return the organisation of each site that has ever had a token."""
    return {row['name']: row['organisation'] for row in ledger.rows('tokens', role='site')}
