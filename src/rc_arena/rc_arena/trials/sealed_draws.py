"""Encrypts a draw for its site to keep, so that a ledger from an old backup can regain it."""

import base64
import hmac
import json
import secrets
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from rc_arena.errors import ConflictError, ForbiddenError, NotFoundError
from rc_arena.ledger.store import Ledger
from rc_arena.members.site_pauses import excuse
from rc_arena.records import Draw
from rc_core.wire import policy_label

_BLIND = ('policy_a', 'policy_b', 'ordered_for', 'scripted', 'block')
# More than those and both policies' rows can take, so that a seal's length tells nothing.
_BLIND_CHARACTERS = 4096
_RANDOM_CHARACTERS = 24


def new_id(key: bytes) -> str:
    return _signed(key, secrets.token_hex(_RANDOM_CHARACTERS // 2))


def is_own_id(key: bytes, assignment_id: str) -> bool:
    """A journal may also hold trials of another arena, or of a ledger that was given up."""
    return assignment_id == _signed(key, assignment_id[:_RANDOM_CHARACTERS])


def read_key(ledger: Ledger) -> bytes:
    (key,) = ledger.db.execute('select key from seal_keys where seq = 1').fetchone()
    return bytes.fromhex(key)


def seal(ledger: Ledger, assignment_id: str) -> str:
    row = _stored(ledger, 'select * from assignments where id = ?', assignment_id)[0]
    row['pool'] = _stored(ledger, 'select * from pools where seq = ?', row['pool'])[0]['policies']
    policies = [
        policy
        for label in (row['policy_a'], row['policy_b'])
        for policy in _stored(ledger, 'select * from policies where name = ?', label.split('@')[0])
        if (policy['embodiment'], policy_label(policy['name'], policy['revision']))
        == (row['embodiment'], label)
    ]
    length = len(json.dumps(row | dict.fromkeys(_BLIND))) + _BLIND_CHARACTERS
    text = json.dumps({'assignment': row, 'policies': policies}).ljust(length)
    return base64.b64encode(_cipher(ledger).encrypt(text.encode(), None)).decode()


def reinstate(ledger: Ledger, sealed: str, site: str) -> Draw | None:
    """Enter a site's sealed draw and return it, unless it is there. Call in a transaction."""
    try:
        content = json.loads(_cipher(ledger).decrypt(base64.b64decode(sealed), None))
    except (InvalidTag, ValueError):
        raise NotFoundError('this arena did not draw that assignment') from None
    row = content['assignment']
    if row['site'] != site:
        raise ForbiddenError("that assignment is another site's")
    if ledger.rows('assignments', id=row['id']):
        return None
    if row['campaign'] and not ledger.rows(
        'checkpoints', campaign=row['campaign'], card_version=row['card_version']
    ):
        raise ConflictError(f'the ledger lacks the campaign {row["campaign"]}: start it again')
    for policy in content['policies']:
        identity = {key: policy[key] for key in ('name', 'revision', 'embodiment')}
        if not ledger.rows('policies', **identity):
            _insert(ledger, 'policies', policy)
    row['pool'] = ledger.pool(json.loads(row['pool']))
    _insert(ledger, 'assignments', row)
    # The relay's records, which would say whose doing a dropped pair was, are lost.
    excuse(ledger, [row['id']], 'the ledger was restored from a backup')
    return ledger.draw(row['id'])


def _stored(ledger: Ledger, query: str, value: object) -> list[dict[str, Any]]:
    rows = ledger.db.query(query, [value])
    return [{column: cell for column, cell in row.items() if column != 'seq'} for row in rows]


def _insert(ledger: Ledger, table: str, stored: dict[str, Any]) -> None:
    columns, marks = ', '.join(stored), ', '.join('?' * len(stored))
    ledger.db.execute(f'insert into {table} ({columns}) values ({marks})', list(stored.values()))


def _signed(key: bytes, start: str) -> str:
    return (start + hmac.digest(key, start.encode(), 'sha256').hex())[:32]


def _cipher(ledger: Ledger) -> AESSIV:
    return AESSIV(read_key(ledger))
