"""Issues and revokes the tokens of a shared arena's members."""

import hashlib
import secrets
from collections.abc import Callable

from rc_arena.ledger import tokens
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.tokens import Account, Holder
from rc_arena.records import checked_reason
from rc_core.errors import UserError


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
        owner = tokens.read_invited_sites(ledger).get(holder.name)
        if holder.role == 'site' and owner not in (None, holder.organisation):
            raise UserError(f'the site name {holder.name} belongs to {owner}')
        tokens.add_token(ledger, Account(id=token_id, **holder.model_dump()), token_hash(token))
        deliver(token)
    return token


def revoke_token(ledger: Ledger, token_id: str, reason: str) -> None:
    issued = {token.id: token for token in tokens.read_tokens(ledger)}
    if token_id not in issued:
        raise UserError('no invitation has that id: `colosseum arena invitations` lists them')
    if issued[token_id].revoked:
        raise UserError(f'token {token_id} is revoked already')
    tokens.add_revocation(ledger, token_id, checked_reason(reason))


def require_shared(ledger: Ledger) -> list[str]:
    """Return the organisations' names, or raise a UserError in a single lab."""
    names = tokens.read_organisations(ledger)
    if not names:
        raise UserError("this is a single lab's ledger: give a shared arena's folder last")
    return names
