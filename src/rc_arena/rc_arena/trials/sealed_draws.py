"""Encrypts a draw for its site to keep, so that a ledger from an old backup can regain it."""

import base64
import hmac
import json
import secrets
from dataclasses import replace
from typing import Any, Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from pydantic import BaseModel

from rc_arena.errors import ConflictError, ForbiddenError, NotFoundError
from rc_arena.ledger import trials
from rc_arena.ledger.campaigns import read_checkpoints
from rc_arena.ledger.cards import read_card
from rc_arena.ledger.policies import add_policy, read_policy
from rc_arena.ledger.store import Ledger, as_model
from rc_arena.records import Budget, Draw, Entry, KnownSite
from rc_core.records import Assignment, Task

# More than a side's policy can take, and than the rest of what the site does not know.
_BLIND_BYTES = 1024
_RANDOM_CHARACTERS = 24


class _Contents(BaseModel):
    """Holds what a seal hides. Sites keep seals for good, so every version must stay readable."""

    version: Literal[2]
    draw: Draw
    policies: list[Entry]


def new_id(key: bytes) -> str:
    return _signed(key, secrets.token_hex(_RANDOM_CHARACTERS // 2))


def is_own_id(key: bytes, assignment_id: str) -> bool:
    """Tell this arena's trials from another's, and from those of a ledger that was given up."""
    return assignment_id == _signed(key, assignment_id[:_RANDOM_CHARACTERS])


def seal(ledger: Ledger, assignment_id: str) -> str:
    draw = trials.read_draw(ledger, assignment_id)
    as_drawn = draw.assignment.as_drawn
    entries = [read_policy(ledger, (draw.site.embodiment, label)) for label in draw.policies]
    contents = _Contents(
        version=2, draw=replace(draw, assignment=as_drawn), policies=list(filter(None, entries))
    )
    # The length depends only on what tells nothing of the policies that were drawn.
    harmless = as_drawn.model_dump_json() + draw.site.model_dump_json() + json.dumps(draw.pool)
    length = len(harmless.encode()) + _BLIND_BYTES * (len(draw.policies) + 1)
    padded = contents.model_dump_json().encode().ljust(length)
    return base64.b64encode(_cipher(ledger).encrypt(padded, None)).decode()


def reinstate(ledger: Ledger, sealed: str, site: str) -> Draw | None:
    """Enter a site's sealed draw and return it, unless it is there. Call in a transaction."""
    try:
        stored = json.loads(_cipher(ledger).decrypt(base64.b64decode(sealed), None))
    except (InvalidTag, ValueError):
        raise NotFoundError('this arena did not draw that assignment') from None
    contents = _Contents(**stored) if 'version' in stored else _from_version_1(ledger, stored)
    draw, trial = contents.draw, contents.draw.assignment.id
    if draw.site.name != site:
        raise ForbiddenError("that assignment is another site's")
    if trials.read_state(ledger, trial):
        return None
    if draw.campaign and (card := draw.assignment.task.card):
        _require_campaign(ledger, draw.campaign, card.version)
    for entry in contents.policies:
        if read_policy(ledger, entry.key) is None:
            add_policy(ledger, entry)
    trials.add_draw(ledger, draw)
    # The relay's records, which would say whose doing a dropped pair was, are lost.
    trials.add_excuses(ledger, [trial], 'the ledger was restored from a backup')
    return draw


def _from_version_1(ledger: Ledger, stored: dict[str, Any]) -> _Contents:
    """Read a seal that holds rows of a v1 ledger, in which a card is only its version."""
    row = stored['assignment']
    row |= {column: json.loads(row[column]) for column in ('cameras', 'conditions', 'pool')}
    card = None
    if row['card_version']:
        _require_campaign(ledger, row['campaign'], row['card_version'])
        card = read_card(ledger, row['card_version'])
    letters = 'a' if card else 'ab'
    parts = {
        'task': as_model(Task, row | {'card': card}),
        'tickets': [row[f'ticket_{letter}'] for letter in letters],
    }
    draw = Draw(
        assignment=as_model(Assignment, row | parts),
        site=as_model(KnownSite, row | {'name': row['site']}),
        policies=tuple(row[f'policy_{letter}'] for letter in letters),
        scripted=bool(row['scripted']),
        budget=as_model(Budget, row),
        pool=tuple(row['pool']),
        matchmaking=row['matchmaking'],
        campaign=row['campaign'],
        block=row['block'],
        ordered_for=row['ordered_for'],
        drawn_at=row['recorded_at'],
    )
    policies = [as_model(Entry, policy) for policy in stored['policies']]
    return _Contents(version=2, draw=draw, policies=policies)


def _require_campaign(ledger: Ledger, campaign: str, card_version: str) -> None:
    known = {(each.campaign, each.card_version) for each in read_checkpoints(ledger)}
    if (campaign, card_version) not in known:
        raise ConflictError(f'the ledger lacks the campaign {campaign}: start it again')


def _signed(key: bytes, start: str) -> str:
    return (start + hmac.digest(key, start.encode(), 'sha256').hex())[:32]


def _cipher(ledger: Ledger) -> AESSIV:
    return AESSIV(trials.read_seal_key(ledger))
